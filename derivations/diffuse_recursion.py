"""Derive the S, V, W recursion from the information matrix, checking each step exactly."""

from pathlib import Path

import workbench as wb
from workbench.papers.skorokhod.derivation import diffuse_recursion_blocks


def main(folder: Path) -> None:
    title = "The diffuse Gauss–Newton recursion"
    wb.report(folder / "diffuse_recursion.tex", *diffuse_recursion_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

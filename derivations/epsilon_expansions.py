"""Expand the finite-ε covariance in powers of ε, and check the closed forms against laurent."""

from pathlib import Path

import workbench as wb
from workbench.papers.skorokhod.derivation import epsilon_expansion_blocks


def main(folder: Path) -> None:
    title = "The covariance as ε falls to zero"
    wb.report(folder / "epsilon_expansions.tex", *epsilon_expansion_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

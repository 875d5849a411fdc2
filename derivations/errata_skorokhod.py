"""Check the claims of Skorokhod's paper, and set each failure beside its correction."""

from pathlib import Path

import workbench as wb
from workbench.papers.skorokhod.derivation import errata_blocks


def main(folder: Path) -> None:
    title = "Errata to Skorokhod's paper on separable models"
    wb.report(folder / "errata_skorokhod.tex", *errata_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

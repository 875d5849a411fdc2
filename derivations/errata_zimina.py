"""Check the twelve claims of the jitter paper, and set out each verdict with its evidence."""

from pathlib import Path

import workbench as wb
from workbench.papers.zimina.derivation import errata_blocks


def main(folder: Path) -> None:
    title = "Errata to Zimina (2015)"
    wb.report(folder / "errata_zimina.tex", *errata_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

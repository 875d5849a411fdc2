"""Measure what the two-stage method drops when the prior for β is narrow."""

from pathlib import Path

import workbench as wb
from workbench.papers.skorokhod.derivation import two_stage_blocks


def main(folder: Path) -> None:
    title = "The two-stage method as a limit"
    wb.report(folder / "two_stage_limit.tex", *two_stage_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

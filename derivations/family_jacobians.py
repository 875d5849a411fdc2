"""Derive Φ and the Jacobian of perceptrons, radial basis networks and Sugeno systems."""

from pathlib import Path

import workbench as wb
from workbench.papers.skorokhod.families import family_blocks


def main(folder: Path) -> None:
    title = "The Jacobians of the model families"
    wb.report(folder / "family_jacobians.tex", *family_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

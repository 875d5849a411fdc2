"""Substitute R -> K B in the neuron terms, collect powers of K, and compare with eqs. (9)-(12)."""

from pathlib import Path

import workbench as wb
from workbench.papers.zimina.derivation import layer_coefficients_blocks


def main(folder: Path) -> None:
    title = "The layer coefficients, printed and derived"
    wb.report(folder / "layer_coefficients.tex", *layer_coefficients_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

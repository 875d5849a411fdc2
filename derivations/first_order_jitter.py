"""The steady-state correlation of an adaptive neuron: closed forms, and their derivation."""

from pathlib import Path

import workbench as wb
from workbench.papers.zimina.derivation import first_order_blocks


def main(folder: Path) -> None:
    title = "Weight jitter to first order in the step"
    wb.report(folder / "first_order_jitter.tex", *first_order_blocks(), title=title)


if __name__ == "__main__":
    main(Path(__file__).parent / "tex")

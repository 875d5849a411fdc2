"""Equations, tables and figures as LaTeX, notebook display and plain text."""

from workbench.typeset.blocks import Block as Block
from workbench.typeset.blocks import Equation, Figure, Heading, Items, Paragraph, Table, Typeset
from workbench.typeset.blocks import Inline as Inline
from workbench.typeset.document import latex
from workbench.typeset.names import TexName
from workbench.typeset.numerals import measured as measured
from workbench.typeset.numerals import number as number
from workbench.typeset.numerals import rounded as rounded
from workbench.typeset.order import in_order
from workbench.typeset.order import with_values as with_values
from workbench.typeset.plots import new_figure as new_figure
from workbench.typeset.plots import plot_label as plot_label
from workbench.typeset.reports import report, save_figures
from workbench.typeset.terminal import plain_text

__all__ = [
    "Equation",
    "Figure",
    "Heading",
    "Items",
    "Paragraph",
    "Table",
    "TexName",
    "Typeset",
    "in_order",
    "latex",
    "plain_text",
    "report",
    "save_figures",
]

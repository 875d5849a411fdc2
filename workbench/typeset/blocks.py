"""The pieces a typeset object is made of. A `str` is always text; SymPy is always mathematics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import sympy as sp

if TYPE_CHECKING:
    import matplotlib.figure

Inline: TypeAlias = "str | int | float | complex | sp.Basic | sp.MatrixBase | tuple[Inline, ...]"


@dataclass(frozen=True)
class Heading:
    """The title of a section (level 1) or a subsection (level 2)."""

    text: Inline
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    """Running text; a tuple mixes text with inline mathematics."""

    content: Inline


@dataclass(frozen=True)
class Items:
    """A bulleted list."""

    items: Sequence[Inline]


@dataclass(frozen=True)
class Equation:
    """A displayed relation, broken into lines that fit the page; `left=None` shows `right` alone.

    `relation` is a character such as "=", "≈", "≤" or "→", and `tag` the equation's number.
    `condition` follows the formula, as in "i = 1, …, n". `where` defines names that it uses.
    Terms and factors are sorted by the place of their symbols in `order`.
    """

    left: Inline | None
    right: Inline
    relation: str = "="
    tag: str | None = None
    condition: Inline | None = None
    where: Sequence[Equation] = ()
    order: Sequence[sp.Basic] = ()


@dataclass(frozen=True)
class Table:
    """Rows of text, numbers and mathematics under a header."""

    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    caption: Inline = ""


@dataclass(frozen=True)
class Figure:
    """A plot, drawn only when a document needs it."""

    draw: Callable[[], matplotlib.figure.Figure]
    caption: Inline = ""


Block: TypeAlias = Heading | Paragraph | Items | Equation | Table | Figure


class Typeset:
    """Base of whatever `latex`, `report` and Jupyter can show."""

    def blocks(self) -> list[Block]:
        """The object as headings, text, equations, tables and figures."""
        raise NotImplementedError

    # The renderers import this module, so they are imported late.
    def _repr_html_(self) -> str:
        from workbench.typeset.notebook import html

        return html(self)

    def _repr_latex_(self) -> str:
        from workbench.typeset.document import latex

        return str(latex(self))

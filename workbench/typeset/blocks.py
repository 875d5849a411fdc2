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

    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    """Running text; a tuple mixes text with inline mathematics."""

    content: Inline


@dataclass(frozen=True)
class Equation:
    """A displayed relation, broken into lines that fit the page."""

    left: sp.Basic | sp.MatrixBase
    right: sp.Basic | sp.MatrixBase
    relation: str = "="
    tag: str | None = None


@dataclass(frozen=True)
class Table:
    """Rows of text, numbers and mathematics under a header."""

    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    """A plot, drawn only when a document needs it."""

    draw: Callable[[], matplotlib.figure.Figure]
    caption: str = ""


Block: TypeAlias = Heading | Paragraph | Equation | Table | Figure


class Typeset:
    """Base of whatever `latex`, `report` and Jupyter can show."""

    def blocks(self) -> list[Block]:
        """The object as headings, text, equations, tables and figures."""
        raise NotImplementedError

"""Blocks as LaTeX source."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from numbers import Real
from typing import Any

from workbench.errors import InputError
from workbench.typeset.blocks import Block, Equation, Figure, Heading, Items, Paragraph, Typeset
from workbench.typeset.characters import escape
from workbench.typeset.gather import gather
from workbench.typeset.layout import Display, Layout
from workbench.typeset.running import after_break, aligned, extent, running
from workbench.typeset.tables import table_tex

ARTICLE_WIDTH = 345  # points: a line of LaTeX's article class
PAGE_WIDTH = 455  # points: a line of A4 with margins of 2.5 cm
_SECTIONS = {1: "section", 2: "subsection"}


class Source(str):
    """LaTeX source, which a notebook shows as it is to be copied: unquoted."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def checked_width(width: float) -> float:
    """A line width that formulas can be broken to."""
    if not (isinstance(width, Real) and 150 <= width < math.inf):
        raise InputError(f"width is the line width in points, at least 150, not {width!r}.")
    return float(width)


def environment(display: Display, text: Callable[[str], str]) -> str:
    """A display as an amsmath environment; `text` escapes its tags."""
    single = len(display.rows) == 1
    lines = [
        after_break(f"{row.left} {'' if single else '&'}{row.right}".strip())
        + ("" if row.tag is None else rf" \tag{{{text(str(row.tag))}}}")
        for row in display.rows
    ]
    name = "equation*" if single else "align*"
    return f"\\begin{{{name}}}\n  " + " \\\\\n  ".join(lines) + f"\n\\end{{{name}}}"


def _equations(equations: Sequence[Equation], layout: Layout) -> Iterator[str]:
    for display in layout.displays(equations):
        if display.lead:
            yield display.lead
        tex = environment(display, escape)
        long = len(display.rows) > 4 or sum(row.right.count(r"\\") for row in display.rows) > 12
        yield rf"\begingroup\allowdisplaybreaks{tex}\endgroup" if long else tex


def _block(block: Block, layout: Layout, image: Callable[[Figure], str] | None) -> str:
    room = layout.room
    if isinstance(block, Heading):
        title = running(block.text, layout, room / 1.7)
        ragged = r"\raggedright " if extent(block.text)[0] > room / 1.8 else ""
        return rf"\{_SECTIONS.get(block.level, 'subsubsection')}*{{{ragged}{title}}}"
    if isinstance(block, Paragraph):
        return running(block.content, layout, room - 20, display=True)
    if isinstance(block, Items):
        items = [rf"\item {running(item, layout, room - 30, display=True)}" for item in block.items]
        return "\n".join([r"\begin{itemize}\sloppy", *items, r"\end{itemize}"]) if items else ""
    if isinstance(block, Figure):
        if image is None:
            return ""
        caption = running(block.caption, layout, room)
        below = f"\\par\\nopagebreak\n{caption}" if caption else ""
        return f"\\begin{{center}}\n{image(block)}{below}\n\\end{{center}}"
    assert not isinstance(block, Equation)
    return table_tex(block, layout)


def body(blocks: Sequence[Block], room: float, image: Callable[[Figure], str] | None = None) -> str:
    """The blocks as the body of a document; `image` gives the LaTeX that includes a figure."""
    layout = Layout(blocks, room)
    parts: list[tuple[Block, str]] = []
    for is_equation, group in groupby(blocks, lambda block: isinstance(block, Equation)):
        run: list[Any] = list(group)
        if not is_equation:
            parts += ((block, _block(block, layout, image)) for block in run)
            continue
        tex = "\n".join(_equations(run, layout))
        if parts and isinstance(parts[-1][0], Paragraph):
            # A blank line before a display would leave a gap under the words that lead to it.
            parts[-1] = parts[-1][0], f"{parts[-1][1]}\n{tex}"
        else:
            parts.append((run[0], tex))
    return "\n\n".join(_loosened(block, tex, room) for block, tex in parts if tex) + "\n"


def _loosened(block: Block, tex: str, room: float) -> str:
    """TeX would sooner run into the margin than loosen a line of a paragraph."""
    if isinstance(block, Paragraph) and extent(block.content)[0] > room - 20:
        return f"{{\\emergencystretch=\\linewidth {tex}\\par}}"
    return tex


def packages(tex: str) -> list[str]:
    r"""The \usepackage lines that this LaTeX needs."""
    encodings = [name for name in ("LGR", "T2A") if rf"\fontencoding{{{name}}}" in tex]
    names = ["amsmath", "amssymb"]
    names += ["graphicx"] * (r"\includegraphics" in tex or r"\resizebox" in tex)
    names += ["longtable"] * (r"\begin{longtable}" in tex)
    return [
        rf"\usepackage[{','.join([*encodings, 'T1'])}]{{fontenc}}",
        rf"\usepackage{{{','.join(names)}}}",
    ]


def latex(obj: Any, *, width: float = ARTICLE_WIDTH) -> str:
    r"""LaTeX for a manuscript, broken to fit lines of `width` points.

    A workbench object, or a list or dictionary, gives text, displays and tables for the body of a
    document. A lone SymPy expression or matrix gives a formula without delimiters, as
    `sympy.latex` does. Figures are left to `report`.

    >>> import sympy as sp
    >>> A = sp.MatrixSymbol("A", 2, 2)
    >>> print(latex(sp.Identity(2) - A.T * A))
    I - A^{\mathsf{T}} A
    """
    blocks, room = gather(obj), checked_width(width)
    whole = isinstance(obj, Typeset | Block | dict | list | tuple)
    if not whole and len(blocks) == 1 and isinstance(blocks[0], Equation):
        return Source(aligned(Layout(blocks, room).displays([blocks[0]])))
    return Source(body(blocks, room).rstrip())

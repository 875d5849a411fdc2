"""Running text with mathematics in it, for pdfLaTeX."""

from __future__ import annotations

from typing import Any

from workbench.typeset.blocks import Equation
from workbench.typeset.characters import escape
from workbench.typeset.gather import pieces
from workbench.typeset.layout import Display, Layout
from workbench.typeset.printer import Printer
from workbench.typeset.widths import width


def aligned(displays: list[Display], position: str = "") -> str:
    """Displays as one formula, for use between dollar signs or in an equation environment."""
    rows = []
    for display in displays:
        if display.lead:
            rows.append(rf"& \text{{{display.lead}}}")
        rows += [f"{row.left} &{row.right}".strip() for row in display.rows]
    if len(rows) == 1:
        only = displays[0].rows[0]
        return f"{only.left} {only.right}".strip()
    body = " \\\\\n  ".join(map(after_break, rows))
    return f"\\begin{{aligned}}{position}\n  {body}\n\\end{{aligned}}"


def after_break(tex: str) -> str:
    r"""Keep a leading [ or * from being read as an option of the \\ before it."""
    return "{}" + tex if tex.startswith(("[", "*")) else tex


def running(content: Any, layout: Layout, room: float, *, display: bool = False) -> str:
    """Inline content. A formula wider than `room` is broken into lines, or displayed."""
    parts = []
    for piece in pieces(content):
        if isinstance(piece, str):
            parts.append(escape(piece))
            continue
        tex = Printer().doprint(piece)
        wide = width(tex) > room
        if wide:
            tex = aligned(layout.displays([Equation(None, piece)], room), "[t]")
        parts.append(rf"\[{tex}\]" if wide and display else rf"\({tex}\)")
    return "".join(parts)


def extent(content: Any) -> tuple[float, float]:
    """The width of inline content on one line, and that of its widest word or formula."""
    total = widest = 0.0
    for piece in pieces(content):
        text = isinstance(piece, str)
        tex = escape(piece) if text else Printer().doprint(piece)
        total += width(tex, text=text)
        words = tex.replace(r"\allowbreak{}", " ").replace("selectfont ", "selectfont{}").split()
        widest = max([widest, *(width(word, text=text) for word in (words if text else [tex]))])
    return total, widest

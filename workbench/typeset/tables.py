"""Tables for pdfLaTeX: wide text wraps, many columns are split, and many rows turn the page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy as sp

from workbench.typeset.blocks import Table
from workbench.typeset.gather import pieces
from workbench.typeset.layout import Layout, spans
from workbench.typeset.running import after_break, extent, running

_GAP = 12  # points between columns
_NARROWEST = 60  # points: a wrapped column
_MOST_LINES = 20  # in a table that stays on one page


def is_numeric(table: Table, column: int) -> bool:
    """Whether most of a column is plain numbers, which are set flush right."""
    cells = [list(pieces(row[column])) for row in table.rows]
    return 2 * sum(map(_is_number, cells)) > len(cells)


def _is_number(cell: list[Any]) -> bool:
    return len(cell) == 1 and isinstance(cell[0], sp.Expr) and not cell[0].free_symbols


def _share(wanted: Sequence[float], needed: Sequence[float], room: float) -> list[float]:
    """Column widths: the widest columns give way first."""
    limit = max(wanted)
    while True:
        sizes = [max(low, min(high, limit)) for low, high in zip(needed, wanted, strict=True)]
        if sum(sizes) + _GAP * len(sizes) <= room or limit < 0:
            return sizes
        limit = min(limit, room) - 2


def table_tex(table: Table, layout: Layout) -> str:
    """One table, or several that each repeat the first column."""
    if not table.header:
        return ""
    room = layout.room
    columns = list(zip(table.header, *table.rows, strict=True))
    extents = [[extent(cell) for cell in column] for column in columns]
    wanted = [max(total for total, _ in column) for column in extents]
    needed = [
        min(whole, room / 2 - _GAP, max(_NARROWEST, *(widest for _, widest in column)))
        for whole, column in zip(wanted, extents, strict=True)
    ]
    parts: list[str] = []
    for span in spans([size + _GAP for size in needed[1:]], room - needed[0] - _GAP):
        chosen = [0, *(place + 1 for place in span)]
        sizes = _share([wanted[c] for c in chosen], [needed[c] for c in chosen], room)
        cells, heights, alignment = [], [], ""
        for c, size in zip(chosen, sizes, strict=True):
            texts = [running(cell, layout, size) for cell in columns[c]]
            if size < wanted[c]:
                alignment += f"p{{{size:.0f}pt}}"
                texts = [rf"\raggedright\hspace{{0pt}}{text}\strut" for text in texts]
            else:
                alignment += "r" if is_numeric(table, c) else "l"
            cells.append(texts)
            shares = (total / (size + 1) for total, _ in extents[c])
            heights.append(list(map(_height, texts, shares)))
        # \raggedright takes over \\.
        end = r" \tabularnewline" if alignment.endswith("}") else r" \\"
        header, *rows = (after_break(" & ".join(row)) + end for row in zip(*cells, strict=True))
        lines = sum(map(max, zip(*heights, strict=True)))
        caption = running(table.caption, layout, room)
        caption += " (continued)" if caption and parts else ""
        form = _long if lines > _MOST_LINES else _short
        parts.append("\n".join(form(alignment, sizes, caption, header, rows)))
    return "\n\n".join(parts)


def _height(tex: str, columns_filled: float) -> float:
    """A cell's height in lines of text."""
    rows = tex.count("\\\\")
    return 2.5 * (rows + 1) if rows else 1 + int(1.3 * columns_filled) * (columns_filled > 1)


def _stretch(rows: list[str]) -> str:
    tall = any(r"\frac" in row or r"\begin" in row for row in rows)
    return rf"\renewcommand{{\arraystretch}}{{{1.5 if tall else 1.2}}}"


def _short(alignment: str, _: list[float], caption: str, header: str, rows: list[str]) -> list[str]:
    return [
        r"\begin{center}" + _stretch(rows),
        *([caption + r"\par\nopagebreak\smallskip"] if caption else []),
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        r"\end{center}",
    ]


def _long(
    alignment: str, sizes: list[float], caption: str, header: str, rows: list[str]
) -> list[str]:
    head = [r"\hline", header, r"\hline"]
    box = rf"\makebox[0pt]{{\parbox{{\linewidth}}{{\centering {caption}}}}}"
    title = rf"\multicolumn{{{len(sizes)}}}{{c}}{{{box}}} \\[3pt]"
    return [
        "{" + _stretch(rows),
        rf"\begin{{longtable}}{{{alignment}}}",
        # Without this unprinted row, head and body line up only from TeX's second run.
        " & ".join(rf"\makebox[{size:.0f}pt]{{}}" for size in sizes) + r" \kill",
        *([title, *head, r"\endfirsthead"] if caption else []),
        *(*head, r"\endhead", r"\hline", r"\endfoot", *rows),
        r"\end{longtable}}",
    ]

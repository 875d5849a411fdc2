"""Blocks as HTML whose mathematics MathJax renders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import Any

from workbench.typeset.blocks import Block, Equation, Heading, Items, Paragraph, Table
from workbench.typeset.document import environment
from workbench.typeset.gather import gather, pieces
from workbench.typeset.layout import Layout
from workbench.typeset.printer import Printer
from workbench.typeset.tables import is_numeric

_WIDTH = 460  # points of 10 pt type: about 760 pixels in JupyterLab


def _text(text: str) -> str:
    # MathJax looks for its delimiters within one element, never across two.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", escape(text))


def _tag(text: str) -> str:
    return f"${Printer(mathjax=True).text(text)}$" if re.search(r"[^\w .,'′-]|_", text) else text


def _inline(content: Any) -> str:
    printer = Printer(mathjax=True)
    return "".join(
        _text(piece) if isinstance(piece, str) else rf"\({escape(printer.doprint(piece), False)}\)"
        for piece in pieces(content)
    )


def _table(table: Table) -> str:
    sides = ["right" if is_numeric(table, c) else "left" for c in range(len(table.header))]

    def row(cells: Any, tag: str) -> str:
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{side}">{_inline(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
        )

    caption = _inline(table.caption)
    rows = "\n".join(row(cells, "td") for cells in table.rows)
    return (
        f"<p><em>{caption}</em></p>\n" * bool(caption)
        + f"<table>\n<thead>{row(table.header, 'th')}</thead>\n<tbody>\n{rows}\n</tbody>\n</table>"
    )


def _block(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        level = min(block.level + 2, 6)
        yield f"<h{level}>{_inline(block.text)}</h{level}>"
    elif isinstance(block, Paragraph):
        yield f"<p>{_inline(block.content)}</p>"
    elif isinstance(block, Items):
        yield "<ul>{}</ul>".format("".join(f"<li>{_inline(item)}</li>" for item in block.items))
    elif isinstance(block, Table):
        yield _table(block)


def html(obj: Any) -> str:
    """What a notebook shows. Figures are left to the object's plot methods."""
    blocks = gather(obj)
    layout = Layout(blocks, _WIDTH, mathjax=True)
    parts: list[str] = []
    for is_equation, group in groupby(blocks, lambda block: isinstance(block, Equation)):
        run: list[Any] = list(group)
        if not is_equation:
            parts += (part for block in run for part in _block(block))
            continue
        for display in layout.displays(run):
            parts += [f"<p>{display.lead}</p>"] * bool(display.lead)
            parts.append(rf"<div>\[{escape(environment(display, _tag), False)}\]</div>")
    return "<div>\n{}\n</div>".format("\n".join(parts))

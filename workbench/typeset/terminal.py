"""Blocks as plain text."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from workbench.typeset.blocks import Block, Equation, Heading, Items, Paragraph, Table
from workbench.typeset.characters import RELATIONS
from workbench.typeset.gather import gather, pieces
from workbench.typeset.tables import is_numeric

_RELATIONS = {tex: character for character, tex in reversed(RELATIONS.items())}


class _Printer(StrPrinter):
    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        return str(self._print(matrix.tolist()))


def _inline(content: Any) -> str:
    printer = _Printer({"full_prec": False})
    return "".join(p if isinstance(p, str) else printer.doprint(p) for p in pieces(content))


def _equation(equation: Equation) -> str:
    line = _inline(equation.right)
    if equation.left is not None:
        relation = _RELATIONS.get(equation.relation, equation.relation)
        line = f"{_inline(equation.left)} {relation} {line}"
    if equation.condition is not None:
        line += f",  {_inline(equation.condition)}"
    if equation.tag is not None:
        line += f"  ({equation.tag})"
    return "\n  where ".join([f"  {line}", *(_equation(e).lstrip() for e in equation.where)])


def _table(table: Table) -> str:
    rows = [[" ".join(_inline(c).split()) for c in row] for row in (table.header, *table.rows)]
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if is_numeric(table, c) else str.ljust for c in range(len(sizes))]
    rows.insert(1, ["-" * size for size in sizes])
    lines = (
        "  ".join(pad(cell, size) for pad, cell, size in zip(pads, row, sizes, strict=True))
        for row in rows
    )
    return "\n".join(filter(None, [_inline(table.caption), *map(str.rstrip, lines)]))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        title = _inline(block.text)
        return f"{title}\n{('=' if block.level == 1 else '-') * len(title)}"
    if isinstance(block, Paragraph):
        return _inline(block.content)
    if isinstance(block, Items):
        return "\n".join(f"- {_inline(item)}" for item in block.items)
    if isinstance(block, Equation):
        return _equation(block)
    return _table(block) if isinstance(block, Table) else ""


def plain_text(obj: Any) -> str:
    """Whatever `latex` takes, for a terminal: tables aligned, figures left out.

    >>> print(plain_text(Table(["name", "value"], [["k", 0.25], ["offset", -12]])))
    name    value
    ------  -----
    k        0.25
    offset    -12
    """
    text = ""
    for block in gather(obj):
        if part := _block(block):
            text += ("\n" if isinstance(block, Equation) else "\n\n") + part
    return text.lstrip("\n")

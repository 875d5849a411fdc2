"""Whatever a user hands over, as a flat list of blocks."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any

import sympy as sp

from workbench.errors import InputError
from workbench.typeset.blocks import Block, Equation, Figure, Heading, Paragraph, Table, Typeset
from workbench.typeset.printer import as_formula

_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}


def _is(item: Any, module: str, kind: str) -> bool:
    """An isinstance that imports nothing: an instance exists only if its module is loaded."""
    return isinstance(item, getattr(sys.modules.get(module), kind, ()))


def _is_mathematics(item: Any) -> bool:
    plain = isinstance(item, sp.Basic | sp.MatrixBase | Number) or _is(item, "numpy", "ndarray")
    return plain and not isinstance(item, Typeset)


def _holds_numbers(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and all(map(_holds_numbers, item))
    return isinstance(item, Number) and not isinstance(item, sp.Basic)


def _as_point(item: Any) -> Any:
    """A tuple of numbers as one formula, (0, 1); anything else as it is."""
    numeric = isinstance(item, tuple) and _holds_numbers(list(item))
    return sp.Tuple(*map(as_formula, item)) if numeric else item


def _entry(key: Any, value: Any) -> list[Block]:
    key, value = _as_point(key), _as_point(value)
    if _is_mathematics(value) or _holds_numbers(value):
        name = sp.Symbol(key) if isinstance(key, str) else key
        return [Equation(name, value, ":" if isinstance(name, Number | sp.Tuple) else "=")]
    if isinstance(value, str):
        return [Paragraph((key, ": ", value))]
    return [Heading(key, level=2), *gather(value)]


def _frame(frame: Any) -> Table:
    header = [str(name) for name in frame.columns]
    rows = [
        [cell if _is_mathematics(cell) else str(cell) for cell in row]
        for row in frame.itertuples(index=False)
    ]
    if _is(frame.index, "pandas", "RangeIndex") and frame.index.name is None:
        return Table(header, rows)
    labelled = [[str(label), *row] for label, row in zip(frame.index, rows, strict=True)]
    return Table([str(frame.index.name or ""), *header], labelled)


def gather(item: Any) -> list[Block]:
    """The blocks of a workbench object, text, mathematics, a table, a figure or a collection."""
    if isinstance(item, Typeset):
        return gather(list(item.blocks()))
    if isinstance(item, Table) and any(len(row) != len(item.header) for row in item.rows):
        raise InputError(
            f"Each row of the table needs {len(item.header)} cells, as its header has."
        )
    item = _as_point(item)
    if isinstance(item, Block):
        return [item]
    if isinstance(item, str):
        return [Paragraph(text) for text in re.split(r"\n\s*\n", item) if text.strip()]
    if isinstance(item, sp.Rel):
        return [Equation(item.lhs, item.rhs, _RELATIONS.get(item.rel_op, item.rel_op))]
    if _is(item, "matplotlib.figure", "Figure"):
        return [Figure(lambda: item)]
    if _is(item, "matplotlib.axes", "Axes"):
        return gather(item.figure.figure)
    if _is(item, "pandas", "DataFrame"):
        return [_frame(item)]
    if _is(item, "pandas", "Series"):
        return [_frame(item.to_frame(item.name or ""))]
    if isinstance(item, Mapping):
        return [block for key, value in item.items() for block in _entry(key, value)]
    if isinstance(item, tuple) and _is_sentence(item):
        return [Paragraph(item)]
    if isinstance(item, list | tuple) and not _holds_numbers(item):
        return [block for part in item for block in gather(part)]
    return [Equation(None, as_formula(item))]


def _is_sentence(parts: tuple[Any, ...]) -> bool:
    texts = [isinstance(part, str) for part in parts]
    return any(texts) and all(isinstance(part, str) or _is_mathematics(part) for part in parts)


def pieces(content: Any) -> Iterator[Any]:
    """Inline content as a flat run of strings and SymPy objects."""
    if isinstance(content, tuple):
        for part in content:
            yield from pieces(part)
    else:
        yield as_formula(content)

"""Names for the parts of a formula that repeat, or that are too wide to stay where they are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sympy as sp

from workbench.typeset.blocks import Block
from workbench.typeset.names import name_tex
from workbench.typeset.printer import Printer, is_reciprocal
from workbench.typeset.widths import width

_LETTERS = "uqvwshgprd"
_WORTH_A_NAME = 42  # points
_WORTH_A_LINE = 75  # points saved


def nodes(roots: Iterable[Any]) -> Counter[sp.Basic]:
    """How often each part occurs, outermost first. The parts of a repeated part count once."""
    counts: Counter[sp.Basic] = Counter()
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, sp.MatrixBase):
            pending += node.flat()[::-1]
        elif isinstance(node, sp.Basic):
            counts[node] += 1
            if counts[node] == 1:
                pending += node.args[::-1]
    return counts


def _contents(item: Any) -> Iterator[Any]:
    if isinstance(item, Block):
        item = list(vars(item).values())
    if isinstance(item, list | tuple):
        for part in item:
            yield from _contents(part)
    else:
        yield item


class Names:
    """Hands out u₁, u₂, ..., in a letter that the given blocks do not use."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        names = {node.name for node in nodes(_contents(blocks)) if hasattr(node, "name")}
        used = {re.sub(r"\\[A-Za-z]+|\W", "", name_tex(name))[:1].lower() for name in names}
        self._letter = next((letter for letter in _LETTERS if letter not in used), None)
        self._count = 0

    def fresh(self, *, matrix: bool) -> str:
        """The LaTeX of the next name: a capital for a matrix."""
        self._count += 1
        letter = self._letter or "u"
        letter = letter.upper() if matrix else letter
        return (letter if self._letter else rf"\breve{{{letter}}}") + f"_{{{self._count}}}"


def _nameable(node: Any) -> bool:
    return isinstance(node, sp.Expr | sp.MatrixBase) and not is_reciprocal(node)


def _parts(node: Any) -> Iterator[Any]:
    """The largest parts of a formula that could have a name."""
    if isinstance(node, sp.BlockMatrix):
        node = node.blocks
    for part in node.flat() if isinstance(node, sp.MatrixBase) else node.args:
        if _nameable(part):
            yield part
        elif isinstance(part, sp.Basic):
            yield from _parts(part)


class Abbreviator:
    """Makes a printer show parts of some formulas by name."""

    def __init__(self, printer: Printer, names: Names, formulas: Iterable[Any]) -> None:
        self._printer, self._names = printer, names
        self._counts = nodes(formulas)
        self._indices: set[sp.Basic] = set()
        for node in self._counts:
            self._indices.update(getattr(node, "bound_symbols", ()))
            if isinstance(node, sp.Indexed):
                self._indices.update(*(index.free_symbols for index in node.indices))

    def _width(self, node: Any) -> float:
        return width(self._printer.doprint(node))

    def name(self, part: sp.Basic) -> str:
        """Name a part. One that depends on a running index shows it: u₁(i)."""
        indices = sorted(map(self._printer.doprint, part.free_symbols & self._indices))
        name = self._names.fresh(matrix=part.is_Matrix)
        self._printer.named[part] = name + (f"({', '.join(indices)})" if indices else "")
        return self._printer.named[part]

    def name_repeats(self) -> None:
        """Name the repeated parts that save more room than their definitions take."""
        for node, count in self._counts.items():
            if count > 1 and _nameable(node) and node.args and not isinstance(node, sp.Indexed):
                tex = self._printer.doprint(node)
                size = 0 if tex.startswith("-") else width(tex)
                if size >= _WORTH_A_NAME and (count - 1) * size >= _WORTH_A_LINE:
                    self.name(node)

    def name_tall_matrices(self, tallest: int) -> None:
        """Name the matrices inside formulas that one page cannot hold."""
        for node in self._counts:
            for part in node.args:
                tall = isinstance(part, sp.MatrixBase) and part.rows > tallest
                if tall and node.is_Matrix and not self._printer.is_named(part):
                    self.name(part)

    def _widest(self, node: Any) -> tuple[Any, float]:
        sizes = ((p, self._width(p)) for p in _parts(node) if not self._printer.is_named(p))
        return max(sizes, key=lambda pair: pair[1], default=(None, 0.0))

    def shorten(self, formula: Any, room: float, *, smallest: float = 25) -> None:
        """Name the widest parts, none narrower than `smallest`, until the formula fits."""
        while not self._printer.is_named(formula) and self._width(formula) > room:
            part, size = self._widest(formula)
            if size < smallest:
                return
            # Of exp(long), name only what is long.
            while not isinstance(part, sp.Add | sp.MatrixBase):
                inner, inner_size = self._widest(part)
                if inner_size < max(0.8 * size, size - 60):
                    break
                part = inner
            self.name(part)

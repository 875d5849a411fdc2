"""Sentences that mix text and mathematics, as plain text."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from workbench.typeset.blocks import Inline


class BigO(sp.Expr):
    """O(·) as written, for display. SymPy's own would absorb the terms beside it."""

    is_commutative = True

    def _latex(self, printer: Any) -> str:
        return f"O({printer._print(self.args[0])})"

    def _sympystr(self, printer: Any) -> str:
        return self._latex(printer)


def joined(parts: Iterable[Inline], separator: str) -> Inline:
    """The parts with the separator between them."""
    return tuple(piece for part in parts for piece in (separator, part))[1:]


def as_text(content: Any) -> str:
    """Inline content on one line, with matrices as nested lists."""
    if isinstance(content, tuple):
        return "".join(map(as_text, content))
    if isinstance(content, sp.MatrixBase):
        return str(content.tolist())
    return " ".join(str(content).splitlines())


def readable(value: Any, digits: int = 12) -> Any:
    """A number or a matrix, with floats and very long fractions rounded to `digits`."""
    if isinstance(value, sp.MatrixBase):
        return value.applyfunc(lambda entry: readable(entry, digits))
    long = any(max(abs(x.p), x.q) > 10**digits for x in value.atoms(sp.Rational))
    return value.evalf(digits) if long or value.has(sp.Float) else value

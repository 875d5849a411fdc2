"""The order in which terms and factors are written."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cmp_to_key
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.precedence import PRECEDENCE

from workbench.typeset.numerals import Numeral, as_mathematics


class OrderedSum(sp.Expr):
    """A sum that SymPy neither sorts nor simplifies. For display only."""

    is_commutative = True
    precedence = PRECEDENCE["Add"]

    def _sympystr(self, printer: Any) -> str:
        return " + ".join(map(printer._print, self.args)).replace("+ -", "- ")


class OrderedMatrixSum(sp.MatrixExpr):
    """The same for matrices."""

    precedence = OrderedSum.precedence
    _sympystr = OrderedSum._sympystr

    @property
    def shape(self) -> Any:
        return self.args[0].shape


SUMS = (sp.Add, OrderedSum, OrderedMatrixSum)


def in_order(*terms: Any) -> sp.Expr:
    """A sum of scalars or of matrices that is shown in exactly this order."""
    parts = [sp.ImmutableMatrix(t) if isinstance(t, sp.MatrixBase) else t for t in terms]
    parts = [as_mathematics(part) for part in parts] or [sp.S.Zero]
    if len(parts) == 1:
        return parts[0]
    return (OrderedMatrixSum if parts[0].is_Matrix else OrderedSum)(*parts)


def is_negative(term: sp.Basic) -> bool:
    """Whether a term is written with a minus sign in front."""
    if isinstance(term, sp.Mul):
        return sum(map(is_negative, term.args)) % 2 == 1
    if isinstance(term, sp.Add) and not term.is_Matrix:  # -x (a + b), not x (-a - b)
        return _is_sorted(term.args) and all(t.as_coeff_Mul()[0] < 0 for t in term.args)
    return bool(term.is_Number and term.is_extended_negative)


def _is_sorted(parts: Sequence[sp.Basic]) -> bool:
    """Whether SymPy could have put these in this order; otherwise their author did."""
    rest = list(parts[1:] if parts[0].is_Number else parts)
    return not any(part.is_Number for part in rest) and rest == sorted(
        rest, key=cmp_to_key(sp.Basic.compare)
    )


def _degree(term: sp.Basic) -> Any:
    scalars = (factor for factor in sp.Mul.make_args(term) if not factor.is_Matrix)
    powers = (factor.as_base_exp()[1] for factor in scalars if factor.free_symbols)
    return sum(power for power in powers if power.is_Rational)


class Order:
    """Sorts by symbols: the given ones first, the others by name, with a2 before a10."""

    def __init__(self, symbols: Sequence[sp.Basic] = ()) -> None:
        self._places = {symbol: place for place, symbol in enumerate(symbols)}

    def _key(self, part: sp.Basic) -> list[Any]:
        def key(symbol: sp.Basic) -> Any:
            name = str(getattr(symbol, "name", symbol))
            natural = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), name)
            return self._places.get(symbol, len(self._places)), natural

        return sorted(map(key, part.free_symbols))

    def terms(self, total: sp.Basic) -> list[sp.Basic]:
        """The terms of a sum, a positive one first and any O(·) last."""
        terms = list(total.args)
        if isinstance(total, sp.MatAdd):
            if terms != sorted(terms, key=sp.default_sort_key):
                return terms
            terms.sort(key=lambda term: (_degree(term), not term.is_Identity, _size(term)))
            if self._places:
                terms.sort(key=lambda term: [p for p, _ in self._key(term)][:1])
        elif not isinstance(total, sp.Add) or not _is_sorted(terms):
            return terms
        elif total.getO() is not None:
            return list(total.as_ordered_terms())
        else:
            terms = self._scalar_terms(total)
        first = next((i for i, term in enumerate(terms) if not is_negative(term)), 0)
        return [terms[first], *terms[:first], *terms[first + 1 :]]

    def _scalar_terms(self, total: sp.Expr) -> list[sp.Basic]:
        terms = sorted(total.args, key=sp.default_sort_key)
        if len(total.free_symbols) == 1 and total.is_polynomial():
            return sorted(terms, key=_degree, reverse=True)  # x² + x + 1
        # A symbol that every term holds says nothing about their order.
        keys = {term: self._key(term) for term in terms}
        varying = [set(key) for key in keys.values() if key]
        common = set.intersection(*varying) if varying else set()
        terms.sort(key=lambda t: (t.has(sp.I), [k for k in keys[t] if k not in common], _degree(t)))
        # 1 + exp(-x), but x + y + 1.
        linear = all(term.as_coeff_Mul()[1].is_Atom for term in terms)
        return sorted(terms, key=lambda t: not keys[t] and (linear or t != 1) and bool(varying))

    def factors(self, product: sp.Basic) -> list[sp.Basic]:
        """The factors of a product: numbers, symbols, brackets, functions, then matrices."""
        scalars = [factor for factor in product.args if factor.is_commutative]
        others = [factor for factor in product.args if not factor.is_commutative]
        if scalars and _is_sorted(scalars):
            scalars.sort(key=lambda factor: (_kind(factor), self._key(factor)))
        return scalars + others


def _size(term: sp.Basic) -> int:
    return sum(1 for node in sp.preorder_traversal(term) if getattr(node, "is_Matrix", False))


def _kind(factor: sp.Basic) -> int:
    base = factor.base if isinstance(factor, sp.Pow) else factor
    if factor.is_Number or isinstance(base, Numeral):
        return 0
    if base.is_Atom and not base.is_Number:
        return 2 if base.free_symbols else 1
    if isinstance(base, sp.Indexed | MatrixElement):
        return 2
    if isinstance(base, sp.Sum | sp.Product | sp.Integral):
        return 6
    if isinstance(base, sp.exp):
        return 4
    return 5 if base.is_Function else 3 if base.free_symbols else 1


def with_values(
    expression: sp.Basic, values: Mapping[sp.Basic, Any], order: Sequence[sp.Basic] = ()
) -> sp.Basic:
    """The expression with numbers in place of symbols, and its terms where they were.

    >>> a, c, x = sp.symbols("a c x")
    >>> with_values(a * x + c, {a: 2.5, c: -1e-7})
    2.5*x - 1e-7
    """
    terms = Order(order).terms

    def fill(node: sp.Basic) -> sp.Basic:
        if node in values:
            return as_mathematics(values[node])
        if isinstance(node, SUMS):
            return in_order(*map(fill, terms(node)))
        if isinstance(node, sp.Piecewise):  # evaluating would turn x < -2 into 2 < -x
            return sp.Piecewise(*map(fill, node.args), evaluate=False)
        filled = node.func(*map(fill, node.args)) if node.args else node
        backwards = isinstance(filled, sp.Rel) and not filled.lhs.free_symbols
        return filled.reversed if backwards else filled

    return fill(expression)

"""Polynomials in the data whose coefficients are Taylor series in the weight error theta.

theta stacks the free coordinates t and their conjugates, as independent variables.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter.fields import Array, Floats

# A sorted tuple of (index of the input, whether it is conjugated).
Monomial = tuple[tuple[int, bool], ...]


@dataclass(frozen=True)
class Jet:
    """Each monomial's coefficient is (c0, c1, c2): c0 + c1 . theta + theta . c2 . theta.

    Most c2 are zero, and are kept as a 1 x 1 zero that broadcasts.
    """

    field: Floats
    size: int
    terms: dict[Monomial, tuple[Any, Array, Array]]

    def _from(self, terms: Iterable[tuple[Monomial, tuple[Any, Array, Array]]]) -> Jet:
        total: dict[Monomial, Any] = {}
        for monomial, series in terms:
            known = total.get(monomial)
            total[monomial] = series if known is None else tuple(map(add, known, series))
        return Jet(self.field, self.size, total)

    def affine(self, value: Any, slope: Array | None = None, monomial: Monomial = ()) -> Jet:
        """(value + slope . theta) * monomial, in the same variables as this jet."""
        slope = self.field.zeros(self.size) if slope is None else slope
        return self._from([(monomial, (value, slope, self.field.zeros(1, 1)))])

    def times(self, number: Any) -> Jet:
        return self._from(
            (monomial, (c0 * number, c1 * number, c2 * number))
            for monomial, (c0, c1, c2) in self.terms.items()
            if number
        )

    def __add__(self, other: Jet) -> Jet:
        return self._from([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Jet) -> Jet:
        return self + other.times(self.field.number(-1))

    def __mul__(self, other: Jet) -> Jet:
        return self._from(
            (
                tuple(sorted(p + q)),
                (a0 * b0, a1 * b0 + b1 * a0, a2 * b0 + b2 * a0 + self._outer(a1, b1)),
            )
            for p, (a0, a1, a2) in self.terms.items()
            for q, (b0, b1, b2) in other.terms.items()
        )

    def _outer(self, left: Array, right: Array) -> Array:
        return np.outer(left, right) if left.any() and right.any() else self.field.zeros(1, 1)

    def conjugate(self) -> Jet:
        conj, swap = self.field.conj, np.roll(np.arange(self.size), self.size // 2)
        return self._from(
            (
                tuple(sorted((index, not star) for index, star in monomial)),
                (conj(c0), conj(c1[swap]), c2 if c2.size == 1 else conj(c2[np.ix_(swap, swap)])),
            )
            for monomial, (c0, c1, c2) in self.terms.items()
        )

    def order(self, k: int) -> dict[Monomial, Any]:
        """The polynomial in the data that multiplies the terms of degree k in theta."""
        return {
            monomial: series[k]
            for monomial, series in self.terms.items()
            if k < 2 or series[k].size > 1
        }

    def through(self, function: sp.Lambda) -> Jet:
        """A smooth function of a jet that holds no data, by its Taylor series."""
        if set(self.terms) != {()}:
            raise NotPolynomialError
        centre, (x,) = self.terms[()][0], function.variables
        taylor = [function.expr.diff(x, k).subs(x, self.field.symbolic(centre)) for k in range(3)]
        if not all(c.is_number and c.is_finite and not c.has(sp.Derivative) for c in taylor):
            raise NotPolynomialError
        c0, c1, c2 = map(self.field.number, (taylor[0], taylor[1], taylor[2] / 2))
        offset = self - self.affine(centre)
        return self.affine(c0) + offset.times(c1) + (offset * offset).times(c2)


class NotPolynomialError(InputError):
    """Isserlis' theorem does not apply."""


def expand(expression: sp.Expr, known: dict[sp.Expr, Jet]) -> Jet:
    """The jet of a SymPy expression, given those of its letters; `known` gains its parts."""
    if expression not in known:
        try:
            known[expression] = _expand(expression, known)
        except NotPolynomialError:
            raise InputError(
                f"The first-order theory needs a rule that is a polynomial in the data and smooth "
                f"in the weights, and {expression} is not. simulate() takes any rule."
            ) from None
    return known[expression]


def _expand(node: sp.Expr, known: dict[sp.Expr, Jet]) -> Jet:
    some, x = next(iter(known.values())), sp.Dummy("x")
    if node.is_number:
        return some.affine(some.field.number(node))
    if node.is_Add:
        return reduce(add, (expand(part, known) for part in node.args))
    if node.is_Mul:
        constant, rest = node.as_independent(*node.free_symbols)
        product: Jet = reduce(mul, (expand(part, known) for part in sp.Mul.make_args(rest)))
        return product.times(some.field.number(constant))
    if isinstance(node, sp.conjugate):
        return expand(node.args[0], known).conjugate()
    if isinstance(node, sp.re | sp.im):
        inner = expand(node.args[0], known)
        half = inner.times(some.field.number(sp.S.Half if node.func == sp.re else -sp.I / 2))
        return half + half.conjugate()
    base, power = node.as_base_exp()
    if isinstance(base, sp.Abs) and power.is_number:
        inner = expand(base.args[0], known)
        return _power(inner * inner.conjugate(), power / 2)
    if node.is_Pow and power.is_number:
        return _power(expand(base, known), power)
    if node.is_Function and len(node.args) == 1:
        return expand(node.args[0], known).through(sp.Lambda(x, node.func(x)))
    raise NotPolynomialError


def _power(base: Jet, power: sp.Expr) -> Jet:
    if power > 0 and float(power).is_integer():
        return reduce(mul, [base] * int(power))
    x = sp.Dummy("x")
    return base.through(sp.Lambda(x, x**power))

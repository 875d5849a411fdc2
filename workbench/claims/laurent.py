"""The Laurent coefficients of a matrix function of one small parameter."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.rational_functions import NotRational, RationalMatrix
from workbench.claims.evaluation import no_value, positive_whole
from workbench.claims.evaluator import Evaluator
from workbench.claims.inventory import Inventory, shape_of
from workbench.claims.rules import Rules, read
from workbench.claims.wording import BigO, as_text, joined
from workbench.errors import ClaimError
from workbench.symbolic.nodes import is_matrix
from workbench.typeset.blocks import Block, Equation, Inline, Paragraph, Typeset
from workbench.typeset.numerals import number

_SPARE_NODES = 2
_DEEPEST_POLE = 50


class LaurentSeries(dict[int, Any], Typeset):
    """Coefficients by power, from the pole, or from 0 if there is none, up to the last asked for.

    Attributes:
        exact: whether they were derived in rational arithmetic.
        error: for each power, an estimate of the largest error of an entry; 0 if exact.
    """

    def __init__(
        self,
        expression: sp.Basic,
        small: sp.Symbol,
        upto: int,
        coefficients: Mapping[int, sp.MatrixBase],
        error: Mapping[int, Any] | None = None,
    ) -> None:
        matrix = is_matrix(expression)
        super().__init__({k: sp.Matrix(c) if matrix else c[0] for k, c in coefficients.items()})
        self.expression, self.small, self.upto = expression, small, upto
        self.exact = error is None
        self.error = dict.fromkeys(self, 0) if error is None else dict(error)

    def truncated(self) -> Any:
        """The sum of the terms, ready to be the right side of an `Expansion`."""
        terms = [coefficient * self.small**power for power, coefficient in self.items()]
        return sum(terms[1:], terms[0]) if terms else sp.S.Zero

    def blocks(self) -> list[Block]:
        """The series with named coefficients, their values, and how they were found."""
        letter = "A" if is_matrix(self.expression) else "a"
        names = {power: sp.IndexedBase(letter)[power] for power in self}
        terms: list[Inline] = [
            name if power == 0 else sp.Mul(self.small**power, name, evaluate=False)
            for power, name in names.items()
        ]
        right = joined([*terms, BigO(self.small ** (self.upto + 1))], " + ")
        values = [Equation(names[k], c if self.exact else c.evalf(10)) for k, c in self.items()]
        symbols = sorted(set().union(*(c.free_symbols for c in self.values())), key=str)
        method: Inline = "The coefficients are exact."
        if not self.exact:
            worst = number(max(self.error.values(), default=0), 1)
            method = ("The coefficients are extrapolated; their estimated error is ", worst, ".")
        elif symbols:
            method = ("The coefficients are exact, for generic real ", joined(symbols, ", "), ".")
        return [Equation(self.expression, right, where=values), Paragraph(method)]

    def __str__(self) -> str:
        lines = [f"{self.small}^{power}: {as_text(value)}" for power, value in self.items()]
        worst = mp.nstr(max(self.error.values(), default=0), 1)
        return "\n".join([*lines, "exact" if self.exact else f"estimated error {worst}"])


def laurent(
    expression: Any,
    small: sp.Symbol,
    upto: int = 0,
    *,
    where: Mapping[Any, Any] | None = None,
    digits: int = 30,
) -> LaurentSeries:
    """The coefficients of `expression` in powers of `small`, as that falls to 0, up to `upto`.

    A rational function gives exact coefficients, and may hold other symbols, taken as real and
    generic. Anything else is extrapolated to `digits` digits, with an estimate of the error.
    `where` gives values to matrix symbols, and rules to sequences, as in a `Lemma`.

    >>> from workbench.symbolic import pinv
    >>> eps = sp.Symbol("varepsilon", positive=True)
    >>> print(laurent(pinv(sp.Matrix([[1, 1], [1, 1 + eps]])), small=eps, upto=0))
    varepsilon^-1: [[1, -1], [-1, 1]]
    varepsilon^0: [[1, 0], [0, 0]]
    exact
    """
    if not isinstance(small, sp.Symbol):
        raise ClaimError(f"small must be a SymPy symbol, not {small!r}.")
    if not isinstance(upto, int | np.integer | sp.Integer):
        raise ClaimError(f"upto must be a whole number, not {upto!r}.")
    expression, rules, upto = read(expression), Rules(where), int(upto)
    inventory = Inventory(rules, [expression])
    digits = positive_whole("digits", digits)
    others = _other_symbols(inventory, small)
    try:
        try:
            return LaurentSeries(
                expression, small, upto, _exact(expression, rules, small, others, upto)
            )
        except NotRational:
            if others:
                raise ClaimError(
                    f"{expression} is not rational, so its coefficients are found numerically. "
                    f"Give values to {', '.join(map(str, others))} in where=."
                ) from None

        def function(point: Exact) -> Array:
            return Evaluator(rules, lambda key: point if key == small else no_value(key))(
                expression
            )

        found, error = _extrapolated(function, upto, digits, inventory.literal_digits)
        return LaurentSeries(expression, small, upto, found, error)
    except Undefined as reason:
        raise ClaimError(f"{expression} has no Laurent series, because of {reason}.") from None


def _other_symbols(inventory: Inventory, small: sp.Symbol) -> list[sp.Symbol]:
    others = [v for v in inventory.variables if isinstance(v, sp.Symbol) and v != small]
    for variable in inventory.variables:
        if shape_of(variable) and isinstance(variable, sp.Basic):
            raise ClaimError(
                f"laurent needs the entries of {variable}: use where={{{variable}: ...}}. "
                "To check an expansion for all matrices, use wb.Expansion."
            )
    for symbol in others:
        if symbol.name == small.name:
            raise ClaimError(f"Two symbols are called {small}: their assumptions differ.")
        if symbol in inventory.counts or (symbol.is_complex and not symbol.is_real):
            no_value(symbol)
    return sorted(others, key=str)


def _exact(
    expression: sp.Basic, rules: Rules, small: sp.Symbol, others: list[sp.Symbol], upto: int
) -> dict[int, sp.ImmutableMatrix]:
    symbols = [small, *others]
    values = dict(zip(symbols, RationalMatrix.generators(symbols), strict=True))
    evaluator = Evaluator(rules, lambda key: values.get(key) or no_value(key))
    value = evaluator(expression)
    if evaluator.rounded:
        raise NotRational
    return (value if isinstance(value, RationalMatrix) else values[small].adopt(value)).series(upto)


def _extrapolated(
    function: Callable[[Exact], Array], upto: int, digits: int, literal_digits: int
) -> tuple[dict[int, sp.ImmutableMatrix], dict[int, Any]]:
    """Interpolate at ε = h, 2h, 3h, … for a tiny h; two smaller h estimate the error."""
    decade = max(digits // 2, 30) + 20 + literal_digits
    upper, lower = (_value(function, 1, d, 4 * d).size for d in (decade, decade + 10))
    growth = float(mp.log10(lower / upper)) / 10 if lower and upper else 0
    if growth > _DEEPEST_POLE:
        raise Undefined("a growth faster than any power")
    lowest = min(0, math.floor(1e-6 - growth))
    try:
        return _settled(function, range(lowest, upto + 1), decade, digits)
    except Undefined:  # a pole with a tiny coefficient does not show in the growth
        return _settled(function, range(lowest - 2, upto + 1), decade, digits)


def _settled(
    function: Callable[[Exact], Array], powers: range, decade: int, digits: int
) -> tuple[dict[int, sp.ImmutableMatrix], dict[int, Any]]:
    count = max(powers.stop, 1) - powers.start + _SPARE_NODES
    rounds = [_interpolated(function, powers.start, count, decade + d) for d in (0, 10, 20)]
    found: dict[int, sp.ImmutableMatrix] = {}
    error = {}
    with mp.workdps(3 * decade):
        for power, rough, better, best in zip(powers, *rounds, strict=False):
            first, second = Approximate.of(rough - better), Approximate.of(better - best)
            estimate = second.size + second.noise
            # A ratio, so that a logarithm is found however small its coefficient is.
            shrinks = second.is_zero() or 10 * second.size < first.size
            if not shrinks or estimate > mp.mpf(10) ** -8 * max(1, best.size):
                raise Undefined(f"a fractional power or a logarithm at or before power {power}")
            coefficient = Approximate(best.entries, estimate / 50)
            if found or power >= 0 or not coefficient.is_zero():
                found[power] = coefficient.to_sympy().evalf(digits)
                error[power] = 2 * estimate + best.size / mp.mpf(10) ** digits
    return found, error


def _interpolated(
    function: Callable[[Exact], Array], lowest: int, count: int, decade: int
) -> list[Approximate]:
    nodes = range(1, count + 1)
    powers = range(lowest, lowest + count)
    weights = sp.Matrix([[sp.Integer(j) ** power for power in powers] for j in nodes])
    inverse = Exact.from_sympy(weights)
    assert inverse is not None
    precision = decade * (count + 1)
    values = [_value(function, j, decade, precision) for j in nodes]
    with mp.workdps(precision + decade * abs(lowest)):
        found = []
        for power, row in zip(powers, inverse.inverse().real.tolist(), strict=True):
            scale = Exact.scalar(10).integer_power(decade * power)
            terms = [v.scaled(Exact.scalar(w) @ scale) for v, w in zip(values, row, strict=True)]
            found.append(Approximate.of(sum(terms[1:], terms[0])))
        return found


def _value(function: Callable[[Exact], Array], node: int, decade: int, digits: int) -> Approximate:
    """The function at node·10^−decade, with `digits` digits clear of rounding."""
    earlier = None
    for doubling in range(6):
        with mp.workdps((digits + decade) * 2**doubling):
            value = Approximate.of(function(Exact.scalar(node, 10**decade)))
            settled = earlier is not None and (value - earlier).is_zero()
            if settled and value.noise * 10**digits <= max(1, value.size):
                return value
            earlier = value
    raise Undefined("values that do not settle as the precision is raised")

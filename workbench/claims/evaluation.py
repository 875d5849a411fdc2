"""The value of a statement's expression for values that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.double import Double
from workbench.claims.evaluator import Evaluator, Key
from workbench.claims.inventory import Inventory
from workbench.claims.rules import Rules, read
from workbench.errors import ClaimError
from workbench.symbolic.nodes import is_matrix


def symbol_of(key: Key) -> sp.Basic:
    """The symbol, or the term of a sequence, that a key stands for."""
    return key[0](key[1]) if isinstance(key, tuple) else key


def no_value(key: Key) -> Array:
    """The lookup of an evaluation in which nothing is drawn."""
    raise ClaimError(f"{symbol_of(key)} has no value; give it one in where=.")


def positive_whole(name: str, value: Any) -> int:
    """An option that must be a positive whole number."""
    if not isinstance(value, int | np.integer | sp.Integer) or value < 1:
        raise ClaimError(f"{name} must be a positive whole number, not {value!r}.")
    return int(value)


def evaluate(
    expression: Any,
    where: Mapping[Any, Any] | None = None,
    *,
    digits: int = 30,
    float64: bool = False,
) -> Any:
    """The value of an expression, given values and rules as in a claim's `where=`.

    The result is exact if it is rational, and otherwise has `digits` digits. With `float64=True`
    every step is rounded as NumPy would round it, and the result is an array or a float.

    >>> from workbench.symbolic import pinv
    >>> n = sp.Symbol("n", integer=True)
    >>> A = sp.MatrixSymbol("A", 1, n)
    >>> evaluate(sp.Identity(n) - pinv(A) * A, {A: [[3, 4]]}).tolist()
    [[16/25, -12/25], [-12/25, 9/25]]
    """
    digits = positive_whole("digits", digits)
    expression, rules = read(expression, keep_floats=float64), Rules(where, keep_floats=float64)
    precision = digits + 20 + Inventory(rules, [expression]).literal_digits
    try:
        if float64:
            entries = Double.of(in_float64(rules, no_value, expression)).entries
            return entries if is_matrix(expression) else entries.item()
        matrix = _to_digits(rules, expression, digits, precision)
    except Undefined as reason:
        raise ClaimError(f"{expression} has no value here, because of {reason}.") from None
    return sp.Matrix(matrix) if is_matrix(expression) else matrix[0]


def in_float64(rules: Rules, lookup: Any, expression: sp.Basic) -> Array:
    """The value as plain NumPy code would compute it."""
    with mp.workdps(17), np.errstate(all="ignore"):
        return Evaluator(rules, lookup, double=True)(expression)


def _to_digits(rules: Rules, expression: sp.Basic, digits: int, precision: int) -> Any:
    for doubling in range(1, 7):
        with mp.workdps(precision * 2**doubling):
            value = Evaluator(rules, no_value)(expression)
            if not isinstance(value, Approximate):
                return value.to_sympy()
            if value.noise * 10**digits <= value.size or (value.is_zero() and doubling > 2):
                return value.to_sympy().evalf(digits)
    raise ClaimError(f"{expression} does not settle to {digits} digits as the precision is raised.")

"""Powers and scalar functions of arrays: exact where the result is rational, else in mpmath."""

from collections.abc import Callable, Sequence
from typing import Any

import gmpy2
import sympy as sp
from mpmath import mp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined, in_one_type
from workbench.arithmetic.double import Double
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.rational_functions import NotRational, RationalMatrix


def _unfactored_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return sp.Pow(base, exponent, evaluate=False)  # left to evaluate, SymPy would factor the base


_MOST_BITS = 2**16
_ALWAYS_QUICK = {_unfactored_power, sp.Pow, sp.exp, sp.log, sp.Abs, sp.sign, sp.re, sp.im}
_ALWAYS_QUICK |= {sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.Heaviside, sp.KroneckerDelta}


def exceeds(number: Array, limit: int) -> bool:
    """Whether an exact or mpmath scalar is larger than `limit` in size."""
    ratio = number.rational() if isinstance(number, Exact) else None
    if ratio is not None:
        return bool(abs(ratio) > limit)
    return isinstance(number, Exact | Approximate) and Approximate.of(number).size > limit


def from_numbers(matrix: sp.MatrixBase) -> Array:
    """A matrix of SymPy numbers: exact if it can be, else at the working precision."""
    return Exact.from_sympy(matrix) or Approximate.from_sympy(matrix)


def sign(number: Array) -> int:
    """The sign of a real scalar; 0 for what is only rounding."""
    if isinstance(number, RationalMatrix):
        raise NotRational
    if not (number - number.conjugate()).is_zero():
        raise Undefined("a comparison of numbers that are not real")
    assert isinstance(number, Exact | Approximate | Double)
    return number.least_sign()


def power(base: Array, exponent: Array, *, scalar: bool) -> Array:
    """A whole power, the principal power of a scalar, or a real power of a semidefinite matrix."""
    ratio = exponent.rational() if isinstance(exponent, Exact) else None
    if ratio is not None and abs(ratio.p) < 1000 and ratio.q < 1000:
        root = base if ratio.q == 1 else _exact_root(base, int(ratio.q))
        if root is not None:
            return root.integer_power(int(ratio.p))
    if scalar:
        if base.is_zero() and isinstance(base, Exact):
            return apply(sp.Pow, [base, exponent])
        return apply(_unfactored_power, [base, exponent])
    if ratio is not None and ratio.q == 1:
        if abs(ratio) > _MOST_BITS:
            raise Undefined("a number too large to compute")
        return base.integer_power(int(ratio))
    base, exponent = in_one_type([base, exponent])
    if isinstance(base, RationalMatrix):
        raise NotRational
    if 0 in base.shape:
        return base
    if isinstance(base, Double):
        return base.semidefinite_power(Double.of(exponent))
    return Approximate.of(base).semidefinite_power(Approximate.of(exponent))


def apply(function: Callable[..., Any], arguments: Sequence[Array]) -> Array:
    """A SymPy function of scalars."""
    if any(isinstance(x, RationalMatrix) for x in arguments):
        raise NotRational
    if function not in _ALWAYS_QUICK and any(exceeds(x, 1000) for x in arguments):
        # SymPy would write out gamma(10**7) in full.
        arguments = [Approximate.of(x) if isinstance(x, Exact) else x for x in arguments]
    numbers = [x.to_sympy()[0] for x in arguments]
    if any(isinstance(x, Double) for x in arguments):
        return Double.of(_call(function, numbers))
    if any(mp.mag(Approximate.of(x).size) > _MOST_BITS for x in arguments):
        raise Undefined("a number too large to compute")
    value = _call(function, numbers)
    if all(isinstance(x, Exact) for x in arguments):
        return value
    # The change under a shift of each argument by its own error bounds the error of the result.
    error = mp.zero
    for i, argument in enumerate(arguments):
        if isinstance(argument, Approximate) and argument.error:
            shift = sp.Float(2 * argument.noise, mp.dps)
            for moved in (numbers[i] + shift, numbers[i] - shift):
                other = _call(function, [*numbers[:i], moved, *numbers[i + 1 :]])
                error += Approximate.of(other - value).size
    if isinstance(value, Exact) and not error:
        return value
    return Approximate(Approximate.of(value).entries, error)


def _call(function: Callable[..., Any], numbers: Sequence[sp.Expr]) -> Array:
    try:
        value = function(*numbers)
        exact = all(part.is_Rational for part in sp.core.evalf.pure_complex(value, True) or [value])
        matrix = sp.ImmutableMatrix([[value]])
        return from_numbers(matrix) if exact else Approximate.from_sympy(matrix)
    except (ValueError, TypeError, ZeroDivisionError, OverflowError) as error:
        # SymPy's ways of saying so: Max of complex numbers, a pole of gamma, Mod by zero.
        raise Undefined("a function outside its domain") from error


def _exact_root(base: Array, degree: int) -> Exact | None:
    number = base.rational() if isinstance(base, Exact) and base.shape == (1, 1) else None
    if number is None or number < 0:
        return None
    (top, whole), (bottom, too) = (gmpy2.iroot(int(x), degree) for x in (number.p, number.q))
    return Exact.scalar(int(top), int(bottom)) if whole and too else None

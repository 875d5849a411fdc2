"""Floats read as the numbers that their author meant."""

from fractions import Fraction
from math import isqrt
from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps

from workbench.errors import ClaimError


def number_meant(number: sp.Float) -> sp.Rational | None:
    """The short decimal or small fraction that rounds to `number`, if there is one.

    Short enough, that is, for the match not to be chance: the float nearest to π has none.

    >>> [number_meant(sp.Float(x)) for x in (0.1, 1 / 3, 0.1 + 0.2, 3.141592653589793)]
    [1/10, 1/3, 3/10, None]
    """
    binary = sp.Rational(number)
    value, digits = Fraction(binary.p, binary.q), prec_to_dps(number._prec)
    if value == 0 or (value.denominator == 1 and abs(value) < 10**digits):
        return binary
    half_ulp = abs(value) / 2**number._prec

    def decimal(places: int) -> Fraction:
        return Fraction(str(sp.Float(binary, max(places, 1))))

    decade = Fraction(10) ** int(str(f"{sp.Float(binary, 5):e}").split("e")[1])
    # SymPy folds constants as a statement is typed, so short numbers get a few roundings' slack.
    candidates = [
        (decimal(digits - 6), 4 * half_ulp),
        ((value / decade).limit_denominator(10 ** (digits // 3)) * decade, 4 * half_ulp),
        (decimal(digits - 3), half_ulp),
    ]
    if 1e-6 < abs(value) < 1e6:
        simple = value.limit_denominator(10 ** (digits // 3) // (1 + isqrt(int(abs(value)))) or 1)
        candidates.insert(1, (simple, 4 * half_ulp))
    for candidate, slack in candidates:
        if abs(candidate - value) <= slack:
            return sp.Rational(candidate.numerator, candidate.denominator)
    return None


def read_floats(expression: Any) -> Any:
    """`expression` with each float replaced by the number meant; refuses one that is unclear."""
    meant = {number: number_meant(number) for number in expression.atoms(sp.Float)}
    for number, rational in meant.items():
        if rational is None:
            raise ClaimError(
                f"The float {number} is no short decimal or small fraction, so its rounding would "
                "decide the result. Write the number exactly, as in sp.sqrt(2), sp.pi or "
                f'sp.Rational("{number}").'
            )
    return expression.xreplace(meant) if meant else expression

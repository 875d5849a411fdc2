"""The scalars that a hypothesis and a symbol's own assumptions allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from typing import Any

import sympy as sp

from workbench.arithmetic.array import Array, Undefined
from workbench.claims.generators import Generator
from workbench.claims.hypotheses import Between


@dataclass(frozen=True)
class Span:
    """A range whose ends are fractions or infinite."""

    low: Any = -math.inf
    high: Any = math.inf
    includes: tuple[bool, bool] = (False, False)

    @classmethod
    def of(cls, between: Between | None, whole: bool, value: Callable[[sp.Basic], Array]) -> Span:
        """The range for one draw; an irrational end is moved slightly inward."""
        if between is None:
            return cls()

        def end(bound: sp.Expr, inward: int) -> Any:
            if bound.is_infinite:
                return float(bound)
            number = bound if bound.is_Rational else value(bound).to_sympy()[0]
            if not number.is_real:
                raise Undefined("a range whose end is not real")
            if number.is_Rational:
                return Fraction(number.p, number.q)
            return Fraction(f"{float(number + inward * abs(number) / 10**8):.9e}")

        return cls(end(between.low, 1), end(between.high, -1), between.includes(whole))

    @property
    def is_bounded(self) -> bool:
        """Whether both ends are finite."""
        return bool(-math.inf < self.low and self.high < math.inf)

    def __contains__(self, number: Fraction) -> bool:
        ends = zip((self.low, self.high), self.includes, strict=True)
        return bool(self.low < number < self.high or any(ok and number == x for x, ok in ends))

    def whole(self, generator: Generator, attempt: int) -> int:
        """A whole number of a range that is open on at least one side."""
        number = generator.whole() + attempt // 10
        if self.low > -math.inf:
            return int(math.ceil(self.low) + abs(number))
        return number if self.high == math.inf else int(math.floor(self.high) - abs(number))

    def real(self, generator: Generator, attempt: int, *, square: bool) -> Fraction:
        """A number in or near the range. A square has a rational root, so a check stays exact."""
        number: Fraction
        if self.is_bounded:
            number = self.low + (self.high - self.low) * generator.share()
        elif self.low > -math.inf:
            number = self.low + abs(generator.real())
        else:
            number = (
                generator.real() if self.high == math.inf else self.high - abs(generator.real())
            )
        if square and number > 0 and attempt < 20:
            return Fraction(math.sqrt(number)).limit_denominator(2 * number.denominator) ** 2
        return number


def landmarks(literals: Iterable[Fraction]) -> list[Fraction]:
    """Where a statement with these numbers is likely to have a root, a threshold or a gap.

    >>> [str(x) for x in landmarks([Fraction(7), Fraction(1)]) if x > 0]
    ['1/7', '4', '7']
    """
    numbers = [x for x in literals if 2 < max(x.numerator, x.denominator) < 10**6]
    pairs = permutations([Fraction(1), *sorted(numbers)[-8:]], 2)
    found = {x for a, b in pairs for x in (a * b, a / b, (a + b) / 2)}
    return sorted(found | {-x for x in found})


@lru_cache(maxsize=10_000)
def admits(variable: Any, real: Fraction, imag: Fraction) -> bool:
    """Whether a number has what the symbol was declared with: positive, odd, and so on."""
    facts = dict(getattr(variable, "assumptions0", {}))
    if facts.keys() <= {"commutative", "complex", "finite", "infinite"}:
        return True
    number = sp.Rational(real) + sp.I * sp.Rational(imag)
    return all(getattr(number, f"is_{fact}") in (truth, None) for fact, truth in facts.items())

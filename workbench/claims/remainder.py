"""The size of an expansion's remainder at ε = 10⁻ᵈ, at whatever precision that takes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from mpmath import mp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.double import Double
from workbench.arithmetic.exact import Exact
from workbench.claims.draws import Draw
from workbench.claims.evaluation import in_float64
from workbench.claims.evaluator import Evaluator, Key
from workbench.claims.rules import Rules
from workbench.claims.search import Unresolved

_SPARE_ORDERS = 5  # a remainder so many orders below the stated one, and still unseen, is zero


def slope(upper: tuple[int, Any], lower: tuple[int, Any]) -> float:
    """The order that two rungs (decade, size) show."""
    if not lower[1] or not upper[1]:
        return -math.inf if lower[1] else math.inf
    order = float(mp.log10(upper[1] / lower[1]) / (lower[0] - upper[0]))
    return order if abs(order) < 1000 else math.copysign(math.inf, order)


@dataclass
class Remainder:
    """The largest entry of `left − right` for one draw; call it with the decade d."""

    left: sp.Basic
    right: sp.Basic
    small: sp.Symbol
    order: float
    rules: Rules
    draw: Draw
    digits: int
    highest_power: int
    """Of any scalar in the statement: ε to that power must stand clear of rounding."""
    precisions: tuple[int, ...] = ()
    """The highest pair of precisions that was needed; empty while all is exact."""
    _sizes: dict[int, Any] = field(default_factory=dict)

    def __call__(self, decade: int) -> Any:
        if decade not in self._sizes:
            self._sizes[decade] = self._measure(decade)
        return self._sizes[decade]

    def in_float64(self, decade: int) -> float:
        """The same size as float64 computes it; NaN where that fails outright."""
        try:
            sides = (
                in_float64(self.rules, self._lookup(decade), x) for x in (self.left, self.right)
            )
            left, right = (Double.of(side).entries for side in sides)
        except Undefined:
            return math.nan
        return float(abs(left - right).max(initial=0))

    def sides(self, decade: int) -> tuple[Array, Array, bool]:
        """Both sides at the working precision, and whether anything was rounded."""
        evaluator = Evaluator(self.rules, self._lookup(decade))
        left, right = evaluator(self.left), evaluator(self.right)
        self.draw.rounded_entries = evaluator.rounded
        return left, right, bool(evaluator.rounded)

    def _lookup(self, decade: int) -> Callable[[Key], Array]:
        small = Exact.scalar(1, 10**decade)
        return lambda key: small if key == self.small else self.draw.lookup(key)

    def _measure(self, decade: int) -> Any:
        precision = self.digits + math.ceil(decade * (abs(self.order) + 1 + self.highest_power))
        earlier: tuple[int, Any] = (0, None)
        for _ in range(7):
            with mp.workdps(precision):
                size = self._resolved(decade)
                if isinstance(size, Exact):
                    return Approximate.of(size).size
                if None not in (size, earlier[1]) and abs(size - earlier[1]) <= size / 10**6:
                    self.precisions = max(self.precisions, (earlier[0], precision))
                    return size
            earlier = precision, size
            precision += precision // (1 if size is None else 3)
            if size is None and self.draw.has_floats:
                break
        raise Unresolved

    def _resolved(self, decade: int) -> Any:
        """The exact remainder, or its size if that stands clear of rounding, or None."""
        left, right, rounded = self.sides(decade)
        if not rounded:
            return left - right
        gap = Approximate.of(left - right)
        if gap.noise * 10**10 < gap.size:
            return gap.size
        unseen = gap.noise < mp.mpf(10) ** (-decade * (max(self.order, 0) + _SPARE_ORDERS))
        return mp.zero if gap.is_zero() and unseen else None

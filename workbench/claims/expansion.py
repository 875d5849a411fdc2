"""Asymptotic expansions: the order of a remainder, measured on a ladder of ε."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import sympy as sp

from workbench.claims.claim import Claim
from workbench.claims.draws import Draw
from workbench.claims.ladder import OrderVerdict
from workbench.claims.remainder import Remainder, slope
from workbench.claims.rules import read
from workbench.claims.search import Trial, Unresolved
from workbench.claims.wording import BigO
from workbench.errors import ClaimError
from workbench.typeset.blocks import Equation

# Below 10⁻⁴⁸ a coefficient that is wrong by one part in 10⁴⁰ outweighs the next term.
_FIRST_DECADE, _STEP = 48, 12
_FAR = 14  # rungs
# A factor log(1/ε) lowers the slope by 0.001 or more on every rung that is used.
_SLACK = 1e-4


class Expansion(Claim):
    """The statement `left = right + O(small**order)` as `small` falls to 0.

    The other arguments are those of `Lemma`. A scalar `right` may end in `sp.O(small**k)`
    instead of giving `order`, which is otherwise 1.

    >>> eps = sp.Symbol("varepsilon", positive=True)
    >>> Expansion("Root", sp.sqrt(1 + eps), 1 + eps / 2, small=eps, order=2).check().order
    2.0
    """

    def __init__(
        self,
        name: str,
        left: Any,
        right: Any,
        small: sp.Symbol,
        order: Any = None,
        *,
        given: Mapping[Any, Any] | None = None,
        where: Mapping[Any, Any] | None = None,
        provided: Any = (),
        entries: str | None = None,
    ) -> None:
        if not isinstance(small, sp.Symbol):
            raise ClaimError(f"small must be a SymPy symbol, not {small!r}.")
        if isinstance(right, sp.Expr) and not right.is_Matrix and right.getO() is not None:
            order = right.getO().expr.as_coeff_exponent(small)[1] if order is None else order
            right = right.removeO()
        self.small, self.order = small, read(1 if order is None else order)
        if not self.order.is_Rational:
            raise ClaimError(f"order must be a rational number, not {order!r}.")
        if isinstance(given, Mapping):
            given = {key: value for key, value in given.items() if key != small}
        super().__init__(name, left, right, given, where, provided, entries)
        inventory = self.assumptions.inventory
        if small not in inventory.variables or small in inventory.counts:
            raise ClaimError(
                f"The statement does not depend on the small parameter {small}. If it has a symbol "
                "of that name, the two were declared with different assumptions."
            )
        if any(condition.has(small) for condition in self.assumptions.provided):
            raise ClaimError(f"provided= cannot involve {small}, which falls to 0.")

    def check(
        self, *, seed: int = 0, draws: int = 300, largest: int = 5, digits: int = 60
    ) -> OrderVerdict:
        """Measure the order for each draw; the claim holds if none is below the stated one.

        The remainder is exact where it is rational. Otherwise mpmath starts above `digits`
        digits, and adds more until two precisions agree on it.
        """
        return OrderVerdict(self, self._search(seed, draws, largest, digits, self.small))

    def statement(self) -> Equation:
        """The two sides, with the order of the remainder."""
        rest = BigO(self.small**self.order)
        zero = self.right.is_zero or isinstance(self.right, sp.ZeroMatrix)
        return Equation(self.left, rest if zero else (self.right, " + ", rest))

    def remainder(self, draw: Draw, digits: int) -> Remainder:
        """The size of left − right for one draw, as a function of ε."""
        rules, power = self.assumptions.rules, min(self.assumptions.inventory.highest_power, 30)
        order = float(self.order)
        return Remainder(self.left, self.right, self.small, order, rules, draw, digits, power)

    def rungs(self, count: int) -> list[int]:
        """The decades of ε at which the order is measured."""
        first = _FIRST_DECADE + 2 * self.assumptions.inventory.literal_digits
        return [first + _STEP * k for k in range(count)]

    def _judge(self, draw: Draw, digits: int) -> Trial:
        remainder, claimed = self.remainder(draw, digits), float(self.order)

        def slopes(start: int, stop: int) -> list[float]:
            points = [(decade, remainder(decade)) for decade in self.rungs(stop)[start:]]
            return [slope(*pair) for pair in pairwise(points)]

        def trial(holds: bool, order: float) -> Trial:
            return Trial(draw, holds, remainder.precisions, order=order)

        def steady(first: float, last: float) -> bool:
            return (
                first == last or abs(first - last) < _SLACK / 100 or min(first, last) > claimed + 1
            )

        if steady(*(found := slopes(0, 3))) and found[-1] >= claimed - _SLACK:
            return trial(True, found[-1])
        # A tiny eigenvalue can delay the true order, so a fault must persist much further down.
        if steady(*(found := slopes(_FAR, _FAR + 3))):
            return trial(found[-1] >= claimed - _SLACK, found[-1])
        # No plain power: a logarithm or an oscillation.
        found = slopes(_FAR - 12, _FAR + 3)
        if max(found) < claimed - _SLACK or min(found) >= claimed - _SLACK:
            return trial(found[-1] >= claimed - _SLACK, found[-1])
        average = sum(found) / len(found)
        if average >= claimed - 0.02:
            return trial(True, max(average, claimed))
        if average < claimed - 0.1:
            return trial(False, average)
        raise Unresolved

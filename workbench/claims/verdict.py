"""The outcome of a check: what was found, and what was tried."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import sympy as sp
from mpmath import mp

from workbench.claims.claim import Claim
from workbench.claims.draws import Case
from workbench.claims.search import Search, Tally
from workbench.claims.special_cases import cases_that_hold
from workbench.claims.wording import as_text, joined
from workbench.symbolic.nodes import is_matrix
from workbench.typeset.blocks import Block, Equation, Inline, Paragraph, Typeset


class Verdict(Typeset):
    """The result of `check`. It is true only if the claim held, so it can be asserted.

    Attributes:
        status: "held", "refuted" or "inconclusive". "held" is evidence from sampling, no more.
        counterexample: the smallest failing values found, by symbol, sizes included; else None.
        seed: `claim.check(seed=seed)` with the same options gives this verdict again.
        draws: the number of different valid draws.
    """

    def __init__(self, claim: Claim, search: Search) -> None:
        self.claim, self.seed = claim, search.settings.seed
        self._search, self._tally = search, search.run()
        self._failure = self._tally.counterexample
        self.status = self._tally.status
        self.counterexample = None if self._failure is None else self._failure.draw.as_sympy()
        self.draws = len(self._tally.distinct)

    def __bool__(self) -> bool:
        return self.status == "held"

    @property
    def exact(self) -> bool:
        """Whether the verdict rests on rational arithmetic alone."""
        return not self._precisions()

    @property
    def left(self) -> Any:
        """The left side at the counterexample, or None."""
        return self._sides[0]

    @property
    def right(self) -> Any:
        """The right side at the counterexample, or None."""
        return self._sides[1]

    @property
    def holds_when(self) -> tuple[str, ...]:
        """For a refuted claim, the special cases in which a further search found no fault."""
        return tuple(as_text(case.words) for case in self._cases)

    @cached_property
    def _cases(self) -> list[Case]:
        return [] if self._failure is None else cases_that_hold(self._search)

    @cached_property
    def _sides(self) -> tuple[Any, ...]:
        if self._failure is None or not self._failure.sides:
            return None, None
        with mp.workdps(self._search.settings.digits):
            values = [side.to_sympy() for side in self._failure.sides]
        pairs = zip(values, (self.claim.left, self.claim.right), strict=True)
        return tuple(value if is_matrix(side) else value[0] for value, side in pairs)

    def _precisions(self) -> tuple[int, ...]:
        trials = [self._failure] if self._failure else self._tally.distinct.values()
        return min((trial.precisions for trial in trials if trial.precisions), default=())

    def _arithmetic(self) -> str:
        if any(trial.draw.has_floats for trial in self._tally.distinct.values()):
            return "to about 6 digits, since the sampler gives floats"
        return "exactly" if self.exact else "at {} and {} digits".format(*self._precisions())

    def summary(self) -> Inline:
        """The status and the evidence for it, in one sentence."""
        tally, counts = self._tally, self.claim.assumptions.inventory.counts
        if self.counterexample is not None:
            sizes = [(s, f" = {value}") for s, value in self.counterexample.items() if s in counts]
            place = (", at ", joined(sizes, ", ")) if sizes else ""
            return f"refuted, {self._arithmetic()}", place, self._measured(), self._replay()
        doubt = f"{tally.doubt}; " if tally.doubt else ""
        plural = "s" * (self.draws != 1)
        tried: list[Inline] = [
            f"{self.status}: {doubt}no counterexample in {self.draws} draw{plural}"
        ]
        if tally.distinct:
            tried += [f"checked {self._arithmetic()}", *self._coverage()]
        return joined(tried, ", "), self._measured(), _skipped(tally), self._replay()

    def _measured(self) -> Inline:
        return ""

    def _replay(self) -> str:
        return f" (seed {self.seed})"

    def _coverage(self) -> list[Inline]:
        assumptions, draws = self.claim.assumptions, [t.draw for t in self._tally.distinct.values()]
        found: list[Inline] = []
        for symbol in filter(assumptions.inventory.counts.__contains__, assumptions.variables):
            found.append((symbol, f" = {_span({draw.counts()[symbol] for draw in draws})}"))
        if ranks := set().union(*(draw.ranks for draw in draws)):
            found.append(f"rank{'s' * (len(ranks) > 1)} {_span(ranks)}")
        return found + ["complex entries"] * assumptions.is_complex

    def _values(self) -> dict[sp.Basic, Any]:
        """The counterexample without the sizes, which the summary has."""
        counts = self.claim.assumptions.inventory.counts
        return {s: value for s, value in (self.counterexample or {}).items() if s not in counts}

    def _details(self) -> list[Block]:
        """What follows the values of the counterexample."""
        return []

    def _help(self) -> list[Block]:
        cases = joined((case.words for case in self._cases), "; or when ")
        return [Paragraph(("No counterexample was found when ", cases, "."))] if cases else []

    def evidence(self) -> list[Block]:
        """The verdict's own blocks, without the statement of the claim."""
        return [
            Paragraph(("The verdict is ", self.summary(), ".")),
            *(Equation(symbol, value) for symbol, value in self._values().items()),
            *self._details(),
            *self._help(),
        ]

    def blocks(self) -> list[Block]:
        """The claim, the verdict, and the counterexample or the table of orders."""
        return [*self.claim.blocks(), *self.evidence()]

    def _detail_lines(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        values = [f"{symbol} = {as_text(value)}" for symbol, value in self._values().items()]
        one_line = "    ".join(values)
        lines = [one_line] if 0 < len(one_line) < 90 else values
        lines += self._detail_lines()
        lines += [f"no counterexample when {case}" for case in self.holds_when]
        return "\n  ".join([f"{self.claim.name}: {as_text(self.summary())}", *lines])


def _span(numbers: set[int]) -> str:
    low, high = min(numbers), max(numbers)
    if len(numbers) == high - low + 1 > 1:
        return f"{low}..{high}"
    return "/".join(map(str, sorted(numbers)))


def _skipped(tally: Tally) -> str:
    reasons = [f"{count} for {reason}" for reason, count in sorted(tally.undefined.items())]
    reasons += [f"{tally.rejected} that missed the hypotheses"] * bool(tally.rejected)
    reasons += [f"{tally.unresolved} that rounding left open"] * bool(tally.unresolved)
    return f"; skipped {', '.join(reasons)}" if reasons else ""

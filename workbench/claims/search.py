"""The search for a counterexample: smallest sizes first, then a smaller one still."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random

import numpy as np
import sympy as sp
from mpmath import mp

from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.exact import Exact
from workbench.claims.assumptions import Assumptions
from workbench.claims.draws import Case, Draw, Rejected, Source, Stage
from workbench.claims.generators import Style
from workbench.symbolic.definitions import Sequence

FEWEST_VALID = 20
FEWEST_GENERIC = 4
_SHRINKING_DRAWS = 160
_STYLES = list(Style)
_COST_OF_ROUNDING = 6  # a draw with mpmath matrices takes the place of so many exact ones


class Unresolved(Exception):
    """Rounding hides the answer even at the highest precision tried."""


@dataclass(frozen=True)
class Settings:
    """The options of one check."""

    seed: int
    draws: int
    largest: int
    digits: int


@dataclass(frozen=True)
class Trial:
    """What one draw showed."""

    draw: Draw
    holds: bool
    precisions: tuple[int, ...] = ()
    """The two numbers of digits that agreed; empty for exact arithmetic."""
    sides: tuple[Array, ...] = ()
    order: float = 0.0

    def rank(self) -> tuple[float, tuple[int, ...]]:
        """Lower for a better counterexample: the worst order, then the least draw."""
        return round(self.order, 2), self.draw.weight()


@dataclass
class Tally:
    """What a search tried."""

    valid: int = 0
    generic: int = 0
    unresolved: int = 0
    rejected: int = 0
    undefined: Counter[str] = field(default_factory=Counter)
    distinct: dict[tuple[object, ...], Trial] = field(default_factory=dict)
    counterexample: Trial | None = None

    @property
    def status(self) -> str:
        """One of "held", "refuted" and "inconclusive"."""
        if self.counterexample is not None:
            return "refuted"
        return "inconclusive" if self.doubt else "held"

    @property
    def doubt(self) -> str:
        """Why the draws so far are too weak as evidence, or "" if they are not."""
        if 10 * self.unresolved > self.valid:
            return "rounding hid the answer too often (a sampler should give no floats)"
        if self.valid < FEWEST_VALID:
            return f"too few valid draws ({self.valid}, and {FEWEST_VALID} are needed)"
        if self.generic < FEWEST_GENERIC:
            return "the statement is defined only for special values"
        return ""


@dataclass(frozen=True)
class Search:
    """Draws for one claim, or one special case of it, each put to `judge`."""

    assumptions: Assumptions
    judge: Callable[[Draw, int], Trial]
    settings: Settings
    not_drawn: sp.Basic | None = None

    def run(self, case: Case | None = None, *, shrink: bool = True) -> Tally:
        """Search until a draw fails or the draws are spent."""
        settings, tally = self.settings, Tally()
        source = Source(self.assumptions, case or Case(), Random(settings.seed), settings.largest)
        with mp.workdps(settings.digits):
            for _ in range(3):
                self._sweep(source, tally)
                skipped = tally.undefined or tally.rejected
                if tally.status != "inconclusive" or not (skipped and tally.valid):
                    break
            if shrink and tally.counterexample is not None:
                tally.counterexample = self._simplified(self._smallest(tally.counterexample))
        return tally

    def _sweep(self, source: Source, tally: Tally) -> None:
        spent, draws, largest = 0, self.settings.draws, self.settings.largest
        for step in range(draws):
            if spent >= draws or tally.counterexample is not None:
                return
            # The first twentieth of the draws has size 1; larger sizes get ever fewer.
            progress = max(0.0, (spent / draws - 0.05) / 0.95)
            size = min(largest, 2 + int((largest - 1) * progress**1.5)) if progress else 1
            # Filled: every other sparse draw, and every fourth of the next two styles.
            stage = Stage(_STYLES[step % len(_STYLES)], size, filled=step % 20 in (1, 2, 3, 11))
            trial = self._try(source, stage, tally)
            spent += 1
            if trial is not None:
                tally.valid += 1
                tally.generic += stage.style is Style.GENERIC and size >= min(2, largest)
                tally.counterexample = None if trial.holds else trial
                cost = _COST_OF_ROUNDING if trial.draw.rounded_entries > 1 else 2
                spent += min(cost, max(1, draws // 25)) - 1 if trial.precisions else 0
                # Large matrices are slow: a few will do once the evidence is enough.
                bulk = trial.draw.rounded_entries // 15 + trial.draw.entries // 200
                spent += 0 if tally.doubt else bulk

    def _try(self, source: Source, stage: Stage, tally: Tally) -> Trial | None:
        try:
            draw = self._draw(source, stage)
            # The terms of a sequence are drawn during the trial, so its draws cannot be looked up.
            if any(isinstance(v, Sequence) for v in self.assumptions.inventory.variables):
                trial = self.judge(draw, self.settings.digits)
                return tally.distinct.setdefault(draw.fingerprint(), trial)
            if (key := draw.fingerprint()) not in tally.distinct:
                tally.distinct[key] = self.judge(draw, self.settings.digits)
            return tally.distinct[key]
        except Rejected:
            tally.rejected += 1
        except Undefined as reason:
            tally.undefined[str(reason)] += 1
        except Unresolved:
            tally.unresolved += 1
        return None

    def _draw(self, source: Source, stage: Stage) -> Draw:
        for attempt in range(12):
            # A hypothesis such as rank 3 or n > m may need more room than this stage has.
            draw = Draw(
                source, Stage(stage.style, stage.size + max(0, attempt - 6)) if attempt else stage
            )
            try:
                draw.complete(self.not_drawn)
            except Rejected:
                continue
            return draw
        raise Rejected

    def _smallest(self, best: Trial) -> Trial:
        source, tally = best.draw.source, Tally()
        for step in range(_SHRINKING_DRAWS // (8 if best.precisions else 1)):
            style = (Style.TINY, Style.SPARSE, Style.SMALL)[step % 3]
            source.ceilings = best.draw.counts()
            trial = self._try(source, Stage(style, best.draw.stage.size), tally)
            if trial is not None and not trial.holds and trial.rank() < best.rank():
                best = trial
        return best

    def _simplified(self, best: Trial) -> Trial:
        """Set entries of the unconstrained matrices to 0 or 1, one by one, while it still fails."""
        budget = _SHRINKING_DRAWS // 8 if best.precisions else 2 * _SHRINKING_DRAWS
        for key in list(best.draw.values):
            variable = key[0] if isinstance(key, tuple) else key
            if not getattr(variable, "shape", ()) or variable in self.assumptions.given:
                continue
            for part, place, number in _edits(best.draw.values[key]):
                value = best.draw.values[key]
                assert isinstance(value, Exact)
                parts = value.parts()
                if parts[part][place] in (0, number) or (budget := budget - 1) < 0:
                    continue
                parts[part][place] = number
                draw = best.draw.replaced(key, Exact.of(*parts))
                try:
                    draw.complete(self.not_drawn)
                    trial = self.judge(draw, self.settings.digits)
                except (Rejected, Undefined, Unresolved):
                    continue
                if not trial.holds and trial.rank() < best.rank():
                    best = trial
        return best


def _edits(value: Array | sp.MatrixBase) -> Iterator[tuple[int, tuple[int, ...], int]]:
    for number in (0, 1):
        for part in (1, 0):
            yield from ((part, place, number) for place in np.ndindex(*value.shape))

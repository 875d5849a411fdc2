"""The default method: the recursion, restarted from a batch fit whenever that is clearly better.

While the buffer holds every sample, refits come at geometrically growing intervals. After that the
recursion knows more than the buffer does, and is only audited against it. Every rule depends on
the samples alone, never on how they were cut into calls.
"""

from dataclasses import replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family, Scaling
from workbench.training.online import state as at
from workbench.training.online.buffered import Buffered
from workbench.training.online.contest import WILD, Candidate, Contest
from workbench.training.online.factor import MASK, vector
from workbench.training.online.guards import GATE
from workbench.training.online.outliers import Judge
from workbench.training.online.refit import Samples
from workbench.training.online.restart import restart, stored_prior


class Auto(Buffered):
    """method="auto" for a nonlinear or robust fit: when to refit, and whether to accept."""

    def on_event(self) -> None:
        numbers, outputs = self.state.numbers, self.state.outputs
        now, numbers[at.TRAVEL] = numbers[at.SAMPLES], 0
        haste = 32 if now > len(self.state.buffer) and not numbers[at.SLIDING] else 10
        pause = max(1, self._memory() // haste)
        samples, alarmed = self._samples(), now < numbers[at.NEXT_EVENT]
        with np.errstate(all="ignore"):
            calm = not alarmed and self._is_calm(samples)
            replaced = not calm and self._review(samples, forced=False)
            unsettled = not calm and bool(samples.count) and self._is_unsettled(samples)
        # Late in a stream, a new estimate with undetermined parameters has met something new.
        if alarmed or (replaced and not self._is_lossless and self._resting.any()):
            if now > numbers[at.LAST_ALARM] + 3 * pause:
                numbers[at.FIRST_ALARM] = now
            numbers[at.LAST_ALARM] = now
        # A surprise is news however long the calm before it, so the pauses start short again.
        pause = min(pause, 8 + (now - numbers[at.FIRST_ALARM]) // 2)
        memory = max(self._memory(), 4 * (now - numbers[at.LAST_ALARM]))
        numbers[at.NEXT_EVENT] = now + (
            pause if unsettled else max(1, min(now, memory) // (1 if calm else 3))
        )
        wait = pause if alarmed else min(pause, 8)
        numbers[at.NEXT_ALARM] = min(now + wait, numbers[at.NEXT_EVENT])
        outputs[at.ALARM] = np.maximum(3 * numbers[at.LEVEL], 1.5 * outputs[at.RECENT])

    def _is_calm(self, samples: Samples) -> bool:
        """The quick audit of a long stream: errors of the expected size, and none far beyond."""
        numbers, outputs, count = self.state.numbers, self.state.outputs, samples.count
        alarmed = numbers[at.SAMPLES] < 1.3 * numbers[at.LAST_ALARM]
        if alarmed or self._is_lossless or numbers[at.SLIDING] or samples.is_sweeping:
            return False
        squares = samples.weights * outputs[at.PRECISION] * self._residuals(samples) ** 2
        level, expected = numbers[at.LEVEL], self._expected_misfit(count)
        return bool(
            expected / 2 < squares.sum() <= expected + np.sqrt(count) * squares.std()
            and squares.max() < 4 * GATE**2 * level
            and outputs[at.RECENT].max() < 3 * level
        )

    def _expected_misfit(self, count: float) -> float:
        return float((count + 4 * np.sqrt(count)) * self.state.numbers[at.LEVEL])

    def _is_unsettled(self, samples: Samples) -> bool:
        """Whether the next samples may well overturn the estimate without raising an alarm."""
        numbers = self.state.numbers
        if not self._is_lossless and self.state.outputs[at.RECENT].max() > 100 * numbers[at.LEVEL]:
            return True  # the gate stands open, and the buffer may not show why yet
        if not isinstance(self.model, Family) and samples.is_sweeping:
            return not numbers[at.SLIDING]
        judge = Judge(self._weighted(samples, self.state.outputs[at.PRECISION]), self._is_robust)
        return judge.is_torn(self._residuals(samples))

    def _memory(self) -> float:
        """The number of samples that the criterion remembers."""
        numbers = self.state.numbers
        return float(numbers[at.WEIGHT_SUM if numbers[at.SLIDING] else at.SAMPLES])

    def on_failure(self, row: int, z: Array, y: Array, again: bool) -> None:
        """Look for an estimate whose domain holds this sample too, without learning from it yet."""
        with np.errstate(all="ignore"):
            before, widened = self._samples(), self._samples(z, y)
            stray = not (widened.usual_inputs == z).all(axis=1).any()
            misfit = np.median(np.abs(self._residuals(before))) if stray else np.inf
            if again or not self._review(widened, forced=True):
                remedy = "No estimate was found that is finite there. Check the row's values."
            elif stray and np.median(np.abs(self._residuals(before))) > 2 * misfit:
                remedy = "Its inputs lie far from all the others. Check them."
            else:
                return
        raise self._divergence(row, "The model or its update is not finite", remedy)

    def _review(self, samples: Samples, forced: bool) -> bool:
        """Audit the estimate, and replace it if a refit is better. Returns whether it did."""
        state, numbers, count = self.state, self.state.numbers, samples.count
        # After a spell of zero weights the buffer has only faded, and has nothing new to say.
        if not count or (numbers[at.SLIDING] and not forced and samples.shares.max() < 0.5):
            return False
        raw, x, residuals = samples.inputs, self.estimate(), self._residuals(samples)
        fitted = vector(state.factor, MASK).any()
        lossless = forced or not fitted or self._is_lossless
        judge = Judge(self._weighted(samples, state.outputs[at.PRECISION]), self._is_robust)
        misfit = judge.misfit(residuals, judge.limits(residuals))
        expected = self._expected_misfit(count)
        # Errors far below the expected ones may hide a lag, but an idle input cannot show it.
        lively = (
            np.ptp(raw.T.copy(), axis=1) >= (state.scaling[at.HIGH] - state.scaling[at.LOW]) / 3
        )
        stale = misfit < expected / 6 and lively.all()
        doubtful = lossless or stale or samples.is_sweeping or judge.is_torn(residuals)
        if not doubtful and misfit <= expected:
            return False

        scaling, start = self._rescaled(samples.usual_inputs, x)
        relative = self._relative_precisions(samples, judge.trust(residuals), residuals)
        samples = replace(self._weighted(samples, relative), inputs=scaling(raw))
        judge = Judge(samples, self._is_robust)
        best = self._best(judge, start, residuals, relative)
        if best is None:
            return False
        limits = judge.limits(best.residuals)
        gain = judge.misfit(residuals, limits) - judge.misfit(best.residuals, limits)
        # A buffer's own fit gains about σ² a parameter by chance, which is no reason to forget.
        chance = self.size + 5 * np.sqrt(2 * self.size) + 12
        if not (lossless or gain > chance * best.refit.noise**2):
            numbers[at.LEVEL] = max(misfit / count, 1e-6 * numbers[at.LEVEL])
            return False
        noise = 1.0 if self.options.noise is not None else best.refit.noise
        restart(self.model, state, best, samples, relative, noise, self._free)
        state.scaling[:2] = scaling.centre, 1 / scaling.spread
        return True

    @staticmethod
    def _weighted(samples: Samples, precisions: Array) -> Samples:
        return replace(samples, weights=samples.weights * precisions)

    def _rescaled(self, inputs: Array, x: Array) -> tuple[Scaling, Array | None]:
        """The scaling for these inputs, and the estimate in it if that is worth starting from."""
        old, fitted = self._scaling(self.state.scaling), vector(self.state.factor, MASK).any()
        if self._family is None:
            return old, x if fitted else None
        low, high = inputs.min(axis=0), inputs.max(axis=0)
        new = self._family.scaling(low, high)
        # So wide a scale hides an input that has not varied yet, whatever its unit turns out to be.
        new = replace(new, spread=np.where(high > low, new.spread, 1e9 * np.maximum(new.spread, 1)))
        ratio = old.spread / new.spread
        if not fitted or ratio.max() > 1e3:
            return new, None
        return new, self._family.to_user(x, Scaling(new(old.centre), ratio))

    def _relative_precisions(self, samples: Samples, trust: Array, residuals: Array) -> Array:
        """Each output's weight, up to a common factor."""
        if self.options.noise is not None or self.outputs == 1:
            return self._given_precisions()
        squares = samples.spreads(trust)[1] ** 2
        if samples.count > 3 * self.size and np.isfinite(residuals).all():
            weights = samples.weights * trust
            found = (weights * residuals**2).sum(axis=0) / weights.sum(axis=0)
            squares = np.fmin(np.maximum(found, 1e-10 * squares), squares)
        return np.asarray(1 / squares)

    def _best(
        self, judge: Judge, start: Array | None, residuals: Array, relative: Array
    ) -> Candidate | None:
        """A descent from the estimate; fresh starts too, if those are due or it falls short."""
        numbers, count = self.state.numbers, judge.samples.count
        centre, deviation = stored_prior(self.state)[:, : self.l]
        layout = (centre, deviation) if self._family else None
        rng, noise_is_known = self._rng(numbers[at.SAMPLES]), self.options.noise is not None
        contest = Contest(self.model, self.prior, judge, layout, rng, noise_is_known)
        found = [] if start is None else contest.from_estimate(start, residuals)
        expected = numbers[at.LEVEL] * np.mean(relative / self.state.outputs[at.PRECISION])
        as_good = found and found[0].refit.noise ** 2 <= (1 + 4 / np.sqrt(count)) * expected
        if (
            not as_good
            or contest.wildness(found[0]) > WILD
            or judge.is_torn(found[0].residuals)
            or numbers[at.SAMPLES] >= numbers[at.NEXT_RESTART]
        ):
            # A sweep uncovers new parts of a formula, and with them new minima.
            is_formula = not isinstance(self.model, Family)
            uncovering = is_formula and self._is_lossless and judge.samples.is_sweeping
            numbers[at.NEXT_RESTART] = (1.3 if uncovering else 2) * numbers[at.SAMPLES]
            fresh = contest.from_scratch()
            # Of a formula's equal fits, the one from the first few samples may be an alias.
            early = isinstance(self.model, Family) or count < 2 * self.size
            found = found + fresh if early else fresh + found
        best = contest.winner(found)
        return best and contest.tidied(best)

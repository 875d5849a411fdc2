"""The default method: the recursion, restarted from a batch fit whenever that is clearly better.

While the buffer holds every sample, refits come at geometrically growing intervals. After that the
recursion knows more than the buffer does, and is only audited against it. Every rule depends on
the samples alone, never on how they were cut into calls.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from workbench.codegen.kernel import Array
from workbench.models.family import Family, Scaling
from workbench.training.online import roots
from workbench.training.online import state as at
from workbench.training.online.contest import WILD, Candidate, Contest
from workbench.training.online.factor import MASK, vector
from workbench.training.online.guards import GATE
from workbench.training.online.outliers import Judge
from workbench.training.online.recursion import Recursion
from workbench.training.online.refit import Samples
from workbench.training.online.restart import DEPENDENT, TRUSTED_SHARE, restart, stored_prior
from workbench.training.online.state import State, new_state


class Auto(Recursion):
    """method="auto" for a nonlinear or robust fit. A family without a prior sees scaled inputs."""

    def first_state(self) -> State:
        model, n, first = self.model, len(self.model.inputs), self.options.forgetting_at(1)
        factor = self._factor(0, self.l, self.size - self.l)
        roots.set_settled(factor, np.ones(self.size), np.eye(self.size))
        vector(factor, MASK)[:] = 0  # nothing moves before the first refit
        state = new_state(at.JOINT, self._first_x(), n, self._given_precisions(), [factor])
        length = max(2048 if isinstance(model, Family) else 8192, 8 * self.size)
        if first < 1 and self.options.forgetting_at(2) == first:
            length = min(length, max(int(5 / (1 - first)), 4 * self.size))
            state.numbers[at.SLIDING] = 1
        gate = GATE**2 if self._is_robust else np.inf
        state.numbers[[at.GUARDED, at.NEXT_EVENT, at.NEXT_ALARM, at.LEVEL]] = gate, 1, 1, 1
        state.outputs[[at.RECENT, at.ALARM]] = 1
        extra = np.zeros(len(state.x) + 2 * self.size)
        return state._replace(buffer=np.zeros((length, state.buffer.shape[1])), extra=extra)

    @property
    def _family(self) -> Family | None:
        """The model, if it is trained on scaled inputs."""
        return self.model if isinstance(self.model, Family) and self.prior is None else None

    @property
    def _is_robust(self) -> bool:
        return self.options.robust is not False

    @property
    def _is_lossless(self) -> bool:
        """Nothing is lost by a refit while the buffer holds every sample."""
        return bool(self.state.numbers[at.KEPT] <= len(self.state.buffer))

    def _first_x(self) -> Array:
        beta = np.ones(self.l) if self.prior is None else self.prior.mean
        if self._family:
            beta = self._family.layout(np.zeros((1, len(self.model.inputs))), self._rng(0))[0]
        return np.pad(beta, (0, self.size - self.l))

    def _rng(self, time: float) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, int(time)])

    def on_event(self) -> None:
        numbers, outputs = self.state.numbers, self.state.outputs
        now = numbers[at.SAMPLES]
        haste = 32 if now > len(self.state.buffer) and not numbers[at.SLIDING] else 10
        pause = max(1, self._memory() // haste)
        if now < numbers[at.NEXT_EVENT]:
            if now > numbers[at.LAST_ALARM] + 3 * pause:
                numbers[at.FIRST_ALARM] = now
            numbers[at.LAST_ALARM] = now
        samples = self._samples()
        with np.errstate(all="ignore"):
            self._review(samples, forced=False)
            unsettled = bool(samples.count) and self._is_unsettled(samples)
        # A surprise is news however long the calm before it, so the pauses start short again.
        pause = min(pause, 8 + (now - numbers[at.FIRST_ALARM]) // 2)
        memory = max(self._memory(), 4 * (now - numbers[at.LAST_ALARM]))
        numbers[at.NEXT_EVENT] = now + (pause if unsettled else max(1, min(now, memory) // 3))
        numbers[at.NEXT_ALARM] = min(now + pause, numbers[at.NEXT_EVENT])
        outputs[at.ALARM] = np.maximum(3 * numbers[at.LEVEL], 1.5 * outputs[at.RECENT])

    def _is_unsettled(self, samples: Samples) -> bool:
        """Whether the next samples may well overturn the estimate without raising an alarm."""
        numbers = self.state.numbers
        if not self._is_lossless and self.state.outputs[at.RECENT].max() > 100 * numbers[at.LEVEL]:
            return True  # the gate stands open, and the buffer may not show why yet
        if not isinstance(self.model, Family) and samples.is_sweeping:
            return not numbers[at.SLIDING]
        judge = Judge(self._weighted(samples, self.state.outputs[at.PRECISION]), self._is_robust)
        return judge.is_torn(self._residuals(samples))

    def _residuals(self, samples: Samples) -> Array:
        scaled = replace(samples, inputs=self.scaled(samples.inputs))
        return scaled.residuals(self.model, self.estimate())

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

    def _samples(self, *trial: Array) -> Samples:
        numbers, n, m = self.state.numbers, len(self.model.inputs), self.outputs
        rows = self.state.buffer[: int(numbers[at.KEPT])]
        rows = rows[np.argsort(rows[:, -2], kind="stable")]
        shares = np.exp(rows[:, -1] - numbers[at.AGE])
        if trial:
            rows = np.vstack([rows, np.r_[*trial, np.ones(m), 0, 0]])
            shares = np.r_[shares, 1e-12 if shares.size else 1]
        weights = rows[:, n + m : -2] * shares[:, None]
        used = weights.any(axis=1)
        return Samples(rows[used, :n], rows[used, n : n + m], weights[used], shares[used])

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
        expected = (count + 4 * np.sqrt(count)) * numbers[at.LEVEL]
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

    @property
    def _free(self) -> Array:
        """Which parameters the prior does not hold fixed."""
        free = np.ones(self.size, bool)
        if self.prior is not None:
            free[: self.l] = np.diag(self.prior.covariance) > 0
        return free

    @staticmethod
    def _scaling(stored: Array) -> Scaling:
        return Scaling(stored[0].copy(), 1 / stored[1])

    def scaled(self, inputs: Array) -> Array:
        centre, inverse = self.state.scaling[:2]
        return np.asarray((inputs - centre) * inverse) if self._family else inputs

    def params(self) -> dict[str, Any]:
        if self._family is None:
            return super().params()
        return self._family.user_params(self.estimate(), self._scaling(self.state.scaling))

    def in_user_units(self, x: Array, scaling: Array) -> Array:
        return self._family.to_user(x, self._scaling(scaling)) if self._family else x

    def to_user(self, covariance: Array) -> Array:
        if self._family is None:
            return covariance
        return self._family.user_covariance(covariance, self._scaling(self.state.scaling))

    def initial_beta(self) -> Array:
        if self._family is None:
            return self._first_x()[: self.l]
        x = self._first_x()
        if self.state.numbers[at.FITTED]:
            x[: self.l] = stored_prior(self.state)[0, : self.l]
        return self.in_user_units(x, self.state.scaling)[: self.l]

    def fitted_parameters(self, rank: int) -> float:
        return float(self.state.numbers[at.FITTED])

    def inverse_root(self) -> tuple[Array, Array]:
        """For a family, without the damping that only keeps its steps short."""
        numbers = self.state.numbers
        if not (self._family and numbers[at.FITTED]):
            return super().inverse_root()
        pivots, root = roots.information_root(self.state.factor)
        deviation = stored_prior(self.state)[1]
        damping = np.exp(numbers[at.REFIT_AGE] - numbers[at.AGE]) / TRUSTED_SHARE**2
        sizes, directions = np.linalg.eigh(roots.gram(pivots, root * deviation))
        return 1 / np.maximum(sizes - damping, 1), directions.T * deviation

    def blind_directions(self) -> Array:
        """The changes of a formula's parameters that leave the buffer's predictions as they are."""
        inputs, unknown = self._samples().inputs, np.eye(self.size)
        if self._family or (self.prior is not None and isinstance(self.model, Family)):
            return unknown[:0]
        unknown = unknown[0 if self.prior is None else self.l :]
        jacobian = self.model.evaluate(inputs, self.estimate(), "parameters")[1]
        rows = np.nan_to_num(jacobian.reshape(-1, self.size), posinf=0, neginf=0) @ unknown.T
        sizes = np.abs(rows).max(axis=0, initial=0)
        sizes[sizes == 0] = 1
        weak = scipy.linalg.null_space(np.linalg.qr(rows / sizes, mode="r"), DEPENDENT).T
        blind = np.where(np.abs(weak) < 1e-6, 0, weak) / sizes @ unknown
        resting = self._free & (vector(self.state.factor, MASK)[: self.size] == 0)
        return np.vstack([blind, np.eye(self.size)[resting]])

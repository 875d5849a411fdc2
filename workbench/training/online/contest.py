"""Refits from several starts, compared on one robust criterion."""

from dataclasses import dataclass

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.models.priors import Prior
from workbench.training.batch.solver import Problem, values
from workbench.training.batch.symmetry import preferred_twin
from workbench.training.online.outliers import Judge
from workbench.training.online.refit import Refit, refit_family, refit_formula

# The `wildness` at which other minima are worth looking for.
WILD = 40


@dataclass(frozen=True)
class Candidate:
    """A refit, its residuals, and the weights that kept wild samples out of it."""

    refit: Refit
    residuals: Array
    trust: Array


@dataclass(frozen=True)
class Contest:
    """`layout` is the centre and deviations of β that a scaled family's estimate was fitted to."""

    model: Model
    prior: Prior | None
    judge: Judge
    layout: tuple[Array, Array] | None
    rng: np.random.Generator
    noise_is_known: bool

    def from_estimate(self, start: Array, residuals: Array) -> list[Candidate]:
        """The minimum next to the present estimate."""
        return self._fits(self.judge.trust(residuals), start, self.layout)

    def from_scratch(self) -> list[Candidate]:
        """Minima that owe nothing to the present estimate."""
        judge, layout = self.judge, None
        if isinstance(self.model, Family) and self.layout is not None:
            layout = self.model.layout(judge.samples.inputs, self.rng)
        trust = judge.trust(judge.from_median)
        found = self._fits(trust, None, layout)
        # What is far from the median may be a peak. A family, though, could fit any lone point.
        lone = 2 + judge.samples.count / 100 if isinstance(self.model, Family) else 0
        if (trust < 0.5).sum() > lone:
            found += self._fits(np.ones_like(trust), None, layout)
        best = self.winner(found)
        if layout is None and self.prior is None and (not best or self.wildness(best) > WILD):
            found += self._fits(trust, None, None, again=0, descend=False)
        return found

    def _fits(
        self,
        trust: Array,
        start: Array | None,
        layout: tuple[Array, Array] | None,
        again: int = 2,
        descend: bool = True,
    ) -> list[Candidate]:
        """Fit, and fit `again` while the samples that look wild change."""
        model, samples = self.model, self.judge.samples
        if isinstance(model, Family) and layout is not None:
            refits = [refit_family(model, samples, trust, start, layout)]
        else:
            seed = int(self.rng.integers(2**31))
            refits = refit_formula(
                model,
                samples,
                trust,
                start,
                self.prior,
                seed,
                noise_is_known=self.noise_is_known,
                descend=descend,
            )
        found = []
        for refit in refits:
            sizes = np.linalg.norm(refit.solution.columns, axis=0) / refit.noise
            if not (refit.solution.cost < np.inf and (sizes < 1e120).all()):
                continue
            residuals = samples.residuals(model, refit.solution.x)
            updated = self.judge.trust(residuals)
            if again and ((updated > 0.5) != (trust > 0.5)).any():
                found += self._fits(updated, refit.solution.x, layout, again - 1)
            else:
                found.append(Candidate(refit, residuals, trust))
        return found

    def winner(self, found: list[Candidate]) -> Candidate | None:
        """The best; of equivalent ones the first."""
        if len(found) < 2:
            return found[0] if found else None
        limits = np.min([self.judge.limits(one.residuals) for one in found], axis=0)
        variance = min(one.refit.noise for one in found) ** 2
        scores = [
            self.judge.misfit(one.residuals, limits) / variance
            + one.refit.prior_cost
            + self.wildness(one)
            for one in found
        ]
        return found[int(np.argmax(np.array(scores) <= np.nanmin(scores) + 0.5))]

    def tidied(self, best: Candidate) -> Candidate:
        """The equivalent signs and order of like terms that a batch fit would report."""
        samples, x = self.judge.samples, best.refit.solution.x
        if isinstance(self.model, Family) or self.prior is not None or samples.count < 2 * len(x):
            return best
        problem = Problem(self.model, samples.inputs, samples.outputs, samples.weights * best.trust)
        twin = preferred_twin(problem, x, np.full(len(x), np.nan))
        return best if twin is x else [*self._fits(best.trust, twin, None, again=0), best][0]

    def wildness(self, candidate: Candidate) -> float:
        """A charge for exploding between the samples, or just outside where a sweep goes next."""
        samples = self.judge.samples
        middle, half = samples.spreads(candidate.trust)
        away = (values(self.model, samples.probes(100), candidate.refit.solution.x) - middle) / half
        return float(4 * np.log1p(np.nan_to_num(away / 3, nan=0).clip(-1e150, 1e150) ** 2).max())

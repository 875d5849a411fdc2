"""The fit without a ridge: from a start or a search to the minimum that is reported."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.formulas import Formula
from workbench.training.batch import marquardt
from workbench.training.batch.corners import scanned
from workbench.training.batch.descent import Penalty, Solution
from workbench.training.batch.domain import nowhere_finite
from workbench.training.batch.record import Record
from workbench.training.batch.robust import (
    bounded_cost,
    first_weights,
    float_noise,
    outlier_notes,
    robust_scale,
    robust_variance,
    robust_weights,
    rounding_noise,
)
from workbench.training.batch.search import candidates, search
from workbench.training.batch.shared import SharedProblem
from workbench.training.batch.solver import Problem
from workbench.training.batch.structure import structure_of
from workbench.training.batch.symmetry import preferred_twin
from workbench.training.batch.task import Data, Options
from workbench.training.batch.uncertainty import Diagnosis, diagnose, lengths, spread_of

_MAX_STEPS = 1000
UNFINISHED = {
    marquardt.STALLED: "The descent stalled away from a stationary point.",
    marquardt.EXHAUSTED: "The descent was still making progress at its limit of steps.",
}


def fit_least_squares(
    data: Data, options: Options, absolute_sigma: bool, effort: float, seed: int
) -> Record:
    """Minimise criterion (7), or without a prior the sum of squares."""
    known = absolute_sigma and data.weights is not None
    job = _Job(data, options, known, effort, seed)
    problem, solution, diagnosis = job.solve()
    x, spread, rank = solution.x[None], diagnosis.spread[None], diagnosis.rank
    if isinstance(problem, SharedProblem):
        l = len(problem.model.nonlinear)
        own, null = spread_of(solution.columns[:l, :l], _free(problem, solution.x)[:l])
        x, spread, ranks = problem.all_parameters(solution.x, own)
        rank = int(np.count_nonzero(_free(problem, solution.x)[:l]) - len(null) + ranks.sum())
    dof = data.outputs.size - rank + _borne_by_prior(problem, diagnosis)
    rss, notes, robust = solution.rss, diagnosis.notes + job.notes, None
    noise = deviation = 1.0 if known else np.sqrt(rss / dof) if dof > 1e-9 else np.inf
    if options.loss is not None and dof > 1e-9:
        residuals = job.standardised(problem, solution.x)
        rss, noise, known = float(np.sum(residuals**2)), job.robust_noise(residuals), False
        robust = robust_weights(residuals, options.loss, noise)
        deviation = np.sqrt(robust_variance(residuals, options.loss, noise, dof))
        notes += outlier_notes(residuals, noise)
    undetermined = diagnosis.undetermined
    if deviation == np.inf:
        undetermined, deviation = _free(problem, solution.x), 0.0
        notes.append("There are as many parameters as values, so nothing shows their errors.")
    if not solution.converged:
        notes.append(UNFINISHED[solution.status])
    return Record(
        data,
        x,
        deviation * spread,
        undetermined,
        rss,
        dof,
        np.full(len(problem.model.outputs), noise),
        known,
        solution.converged and not diagnosis.runaway,
        solution.steps,
        tuple(notes),
        options.bounds,
        problem.penalty,
        options.loss,
        robust,
    )


def _free(problem: Problem, x: Array) -> Array:
    if problem.bounds is None:
        return np.ones(len(x), bool)
    return np.asarray((problem.bounds[0] < x) & (x < problem.bounds[1]))


def _head_start(problem: Problem, start: Array) -> Array:
    """With many rows, the minimum on a sample of them saves most of the steps on all."""
    count = len(problem.inputs)
    if count < 30_000 or problem.penalty is not None or not problem.model.nonlinear:
        return start
    sample = problem.rows(np.random.default_rng(0).integers(count, size=count // 25))
    found = sample.minimise(start, 50, 1e-6)
    if not found.converged:
        return start
    # A feature that the sample barely sees could have led it anywhere.
    diagnosis, l = diagnose(sample, found, _free(sample, found.x)), len(problem.model.nonlinear)
    errors = lengths(diagnosis.spread.T) * np.sqrt(found.rss / sample.outputs.size)
    sharp = not diagnosis.degenerate and (errors[:l] <= 0.05 * np.abs(found.x[:l])).all()
    return found.x if sharp else start


def _borne_by_prior(problem: Problem, diagnosis: Diagnosis) -> float:
    """How many of the parameters the prior determines, and the data need not."""
    penalty = problem.penalty
    return 0 if penalty is None else float(np.sum((penalty.matrix @ diagnosis.spread) ** 2))


Outcome = tuple[Problem, Solution, Diagnosis]


@dataclass
class _Job:
    data: Data
    options: Options
    noise_is_known: bool
    effort: float
    seed: int

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.plain = self.data.problem(self.options.bounds, self.options.prior)
        self.l = len(self.plain.model.nonlinear)
        self.searchable = self.l > 0 and isinstance(self.plain.model, Formula)
        self.reweighs = self.options.loss is not None or (
            self.options.prior is not None and not self.noise_is_known
        )
        weights = self.plain.weights
        if isinstance(self.plain, SharedProblem) and weights is not None:
            one = weights[:, : len(self.plain.model.outputs)]
            if (np.tile(one, self.data.curves) == weights).all():
                self.plain = replace(self.plain, weights=one)

    def solve(self) -> Outcome:
        start, prior = self.options.start, self.options.prior
        complete = not np.isnan(start[: self.l]).any()
        first = np.where(np.isnan(start), 0.0 if prior is None else prior.centre, start)
        first[self.l :] = 0.0
        problem = self._first_problem()
        outcome = None
        if complete or prior is not None:
            outcome = self._finished(
                problem, problem.minimise(_head_start(problem, first), _MAX_STEPS)
            )
        sound = outcome is not None and outcome[1].converged and not outcome[2].degenerate
        if self.searchable and not (complete and sound):
            outcome = self._searched(problem, outcome, None if complete else start[: self.l])
        if outcome is None:
            raise nowhere_finite(self.plain, first)
        problem, solution, _ = outcome
        twin = preferred_twin(problem, solution.x, start) if self.searchable else solution.x
        if twin is not solution.x:
            outcome = self._finished(problem, problem.minimise(twin, _MAX_STEPS)) or outcome
        return outcome

    def _first_problem(self) -> Problem:
        """Before any fit: wild values discounted, and the prior at a guessed noise level."""
        if not self.reweighs:
            return self.plain
        robust, noise = first_weights(self.data.inputs, self.data.outputs, self.data.weights)
        return self._reweighed(robust if self.options.loss else None, noise)

    def _searched(
        self, problem: Problem, old: Outcome | None, given: Array | None
    ) -> Outcome | None:
        """The better of `old` and a search. A search under new weights may find more."""

        def tried(problem: Problem, best: Outcome | None) -> Outcome | None:
            new = self._finished(problem, self._search(problem, given))
            return new if new and (best is None or self._is_better(new, best)) else best

        best = tried(problem, old)
        for view in self._other_views(best):
            best = tried(view, best)
        if self.reweighs:
            best = tried(problem if best is None else best[0], best)
        if given is None and best is not old and (old is None or old[1].rss > 1.001 * best[1].rss):  # type: ignore[index]
            self.notes.append("The start led to no sound minimum, so this one was searched for.")
        return best

    def _other_views(self, best: Outcome | None) -> list[Problem]:
        """Other first weights, if `best` leaves outliers, which may be the wrong ones.

        Judged by its neighbours, a sharp peak looks wild and a burst of outliers does not.
        """
        if self.options.loss is None or best is None:
            return []
        residuals = self.standardised(self.plain, best[1].x)
        noise, outputs = self.robust_noise(residuals), self.data.outputs
        if not outlier_notes(residuals, noise):
            return []
        level = robust_weights(outputs - np.median(outputs, axis=0))
        return [self._reweighed(robust, noise) for robust in (None, level)]

    def _search(self, problem: Problem, given: Array | None) -> Solution:
        if not isinstance(problem, SharedProblem):
            return search(problem, given=given, effort=self.effort, seed=self.seed)
        # Any mixture of the curves has their β, and several mixtures show every term.
        rng, curves = np.random.default_rng(self.seed), problem.curves
        mixtures = [curves.mean(axis=1), curves[:, problem.strongest]]
        if problem.bounds is None or not np.isfinite(np.array(problem.bounds)[:, self.l :]).any():
            left, singular, _ = np.linalg.svd(curves - mixtures[0][:, None], full_matrices=False)
            leading = left[:, : len(problem.model.linear)]
            mixtures += [
                mixtures[0] + leading @ (rng.normal(size=leading.shape[1]) * sizes)
                for sizes in [np.sqrt(singular[0] * singular[: leading.shape[1]] / len(curves.T))]
                * 2
            ]
        starts = [
            x
            for curve in mixtures
            for x in candidates(
                problem.single(curve), given=given, effort=self.effort / 2, seed=self.seed
            )[:3]
        ]
        ends, costs = problem.explore(np.array(starts), 15, 1e-7)
        return problem.minimise(ends[np.argmin(costs)], 200)

    def _is_better(self, new: Outcome, old: Outcome) -> bool:
        scores = self._scores([new[1], old[1]])
        rounding = 1e-27 * float(np.vdot(self.data.outputs, self.data.outputs))
        rounding *= 1.0 if self.data.weights is None else float(self.data.weights.mean())
        if abs(scores[0] - scores[1]) <= 1e-7 * scores[1] + rounding:
            return new[1].converged and not old[1].converged
        return scores[0] < scores[1]

    def _scores(self, solutions: list[Solution]) -> list[float]:
        """Like sums of squares, but comparable between different weights and noise levels."""
        if not self.reweighs:
            return [solution.cost for solution in solutions]
        loss, prior, count = self.options.loss, self.options.prior, self.data.outputs.size
        sizes = [solution.rss for solution in solutions]
        if loss is not None:
            residuals = [self.standardised(self.plain, solution.x) for solution in solutions]
            scale = min(map(self.robust_noise, residuals))
            sizes = [bounded_cost(own, scale) for own in residuals]
        return [
            float(size * np.exp(min(prior(solution.x) / count, 600) if prior else 0))
            for size, solution in zip(sizes, solutions, strict=True)
        ]

    def _finished(self, problem: Problem, solution: Solution) -> Outcome | None:
        """Carry a descent on over corners, and until its weights and noise level stand still."""
        if solution.cost == np.inf:
            return None
        cornered = self.searchable and structure_of(problem.model).cornered
        solution = scanned(problem, solution) if cornered else solution
        if self.reweighs:
            problem, solution = self._settled(problem, solution)
            solution = scanned(problem, solution) if cornered else solution
        return problem, solution, diagnose(problem, solution, _free(problem, solution.x))

    def _settled(self, problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
        loss, residuals = self.options.loss, self.standardised(problem, solution.x)
        blur = float_noise(self.data.outputs, self.data.weights)
        for _ in range(300):
            if loss is None:
                diagnosis = diagnose(problem, solution, _free(problem, solution.x))
                dof = residuals.size - self._parameter_count + _borne_by_prior(problem, diagnosis)
                problem = self._reweighed(None, np.sqrt(solution.rss / max(dof, 1)))
            else:
                noise = self.robust_noise(residuals)
                problem = self._reweighed(robust_weights(residuals, loss, noise), noise)
            solution = problem.minimise(solution.x, 50)
            before, residuals = residuals, self.standardised(problem, solution.x)
            if np.abs(residuals - before).max() <= 1e-9 * self.robust_noise(residuals) + blur:
                return problem, solution
        return problem, replace(solution, status=marquardt.EXHAUSTED)

    def _reweighed(self, robust: Array | None, noise: float) -> Problem:
        weights, prior = self.plain.weights, self.options.prior
        if robust is not None:
            weights = robust if self.data.weights is None else robust * self.data.weights
        if prior is not None and not self.noise_is_known:
            prior = Penalty(prior.centre, noise * prior.root)
        return replace(self.plain, weights=weights, penalty=prior)

    def standardised(self, problem: Problem, x: Array) -> Array:
        """Residuals over sigma."""
        residuals = problem.residuals(x)
        return residuals if self.data.weights is None else residuals * np.sqrt(self.data.weights)

    def robust_noise(self, residuals: Array) -> float:
        spent = np.sqrt(residuals.size / max(residuals.size - self._parameter_count, 1))
        return max(robust_scale(residuals) * float(spent), self._least_noise)

    @property
    def _parameter_count(self) -> int:
        bounds, n = self.options.bounds, len(self.options.start)
        free = np.ones(n, bool) if bounds is None else bounds[0] < bounds[1]
        return int(free[: self.l].sum() + self.data.curves * free[self.l :].sum())

    @cached_property
    def _least_noise(self) -> float:
        return rounding_noise(self.data.outputs, self.data.weights)

"""Find a formula's best minimum without starting values: `search`."""

from dataclasses import replace
from math import ceil

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.batch.descent import Solution
from workbench.training.batch.guesses import guesses
from workbench.training.batch.solver import Problem
from workbench.training.batch.structure import Term, structure_of

_MOST_ROWS = 1200
_SAME = 1e-6  # relative difference in cost within which two minima count as one
Found = tuple[float, Array]


def search(
    problem: Problem, *, given: Array | None = None, effort: float = 1.0, seed: int = 0
) -> Solution:
    """The lowest minimum found from guesses that suit the formula and the data.

    `given` is β with NaN where no start is known; the rest begins at its given value.
    The work grows with `effort`; at 0.1 there is one round of few guesses. The cost is infinite if
    the model was finite nowhere.

    >>> from workbench.models import formula
    >>> t = np.linspace(0, 5, 60)[:, None]
    >>> search(Problem(formula("a*exp(-k*t) + c"), t, 900 - 4 * np.exp(-7 * t))).x.round(6)
    array([  7.,  -4., 900.])
    """
    starts = candidates(problem, given=given, effort=effort, seed=seed)
    if len(problem.inputs) > _MOST_ROWS:  # the ranking came from a sample of the rows
        ends, costs = problem.explore(np.array(starts[:3]), 3)
        starts = [ends[np.argmin(costs)]]
    return problem.minimise(starts[0], max_steps=ceil(1000 * min(effort, 1)))


def candidates(
    problem: Problem,
    *,
    given: Array | None = None,
    incumbent: Array | None = None,
    effort: float = 1.0,
    seed: int = 0,
) -> list[Array]:
    """The distinct minima that `search` chooses from, best first.

    `incumbent` is an earlier x, which stays first unless something beats it.
    """
    if not problem.model.nonlinear:
        return [np.zeros(len(problem.model.linear))]
    with np.errstate(all="ignore"):
        hunt = _Hunt(problem, given, effort, np.random.default_rng(seed))
        found = [] if incumbent is None else [hunt.refined(hunt.sample, incumbent[None])]
        size = len(problem.model.nonlinear)
        enough = ceil(effort * (2 + min(size, 4)))
        for attempt in range(ceil(effort * (8 + 2 * min(size, 8)) / (1 if effort >= 1 else 2.5))):
            staged = len(hunt.terms) > 1 and attempt % 3 != 1
            found.append(hunt.improved(hunt.term_by_term() if staged else hunt.all_at_once()))
            if structure_of(problem.model).has_intricate_wave:
                found[-1] = min(found[-1], hunt.outwards(), key=lambda entry: entry[0])
            lowest = min(cost for cost, _ in found)
            agreeing = sum(not hunt.beats(lowest, cost) for cost, _ in found)
            if lowest <= hunt.exact or (agreeing >= enough and lowest < np.inf):
                break
        if len(hunt.problem.inputs) > _MOST_ROWS:
            found = hunt.looked_closer(found)
    distinct: list[Found] = []
    while found:  # of equal minima, the first found
        lowest = min(cost for cost, _ in found)
        distinct.append(next(entry for entry in found if not hunt.beats(lowest, entry[0])))
        found = [entry for entry in found if hunt.beats(lowest, entry[0])]
    return [x for _, x in distinct]


class _Hunt:
    """Guesses come from all the data, and are judged on a sample of it."""

    def __init__(
        self, problem: Problem, given: Array | None, effort: float, rng: np.random.Generator
    ) -> None:
        model = problem.model
        self.l, self.n, self.rng = len(model.nonlinear), len(model.parameters), rng
        # In a fixed order of rows, the result does not depend on the order they came in.
        if len(problem.inputs) > 200_000:
            problem = problem.rows(rng.choice(len(problem.inputs), 200_000, replace=False))
        self.problem = problem.rows(np.lexsort([*problem.outputs.T, *problem.inputs.T]))
        self.sample = _sample(self.problem, rng)
        self.low, self.high = problem.bounds or (np.full(self.n, -np.inf), np.full(self.n, np.inf))
        self.given = np.full(self.l, np.nan) if given is None else given
        self.given = np.where(self.low == self.high, self.low, np.resize(self.given, self.n))
        self.given = self.given[: self.l]
        self.terms = structure_of(model).terms
        self.breadth = min(max(effort, 0.3), 1.0)
        weights = 1.0 if self.sample.weights is None else self.sample.weights
        self.exact = 1e-27 * float(np.sum(weights * self.sample.outputs**2))

    def beats(self, cost: float, other: float) -> bool:
        return cost < other * (1 - _SAME) - self.exact

    def refined(self, problem: Problem, starts: Array) -> Found:
        """Descend a little from the more promising starts, and far from the best of those."""
        for steps, keep in ((-1, 16), (5, 3), (40, 1)):
            ends, costs = problem.explore(starts, steps, tolerance=1e-9)
            ranked, keep = np.argsort(costs, kind="stable"), ceil(keep * self.breadth)
            if steps < 0 and len(ranked) > 2 * keep:  # the very best tend to share one basin
                later = np.geomspace(keep // 2 + 1, len(ranked) // 2, keep - keep // 2)
                ranked = np.r_[ranked[: keep // 2], ranked[later.astype(int)]]
            starts = ends[ranked[:keep]]
        return float(costs[ranked[0]]), starts[0]

    def redrawn(self, x: Array | None, free: list[int], count: int) -> Array:
        """Copies of x with new guesses for the `free` parameters."""
        held, residuals = self.given.copy(), self.problem.outputs
        if x is not None:
            held = x[: self.l].copy()
            held[free] = self.given[free]
            residuals = np.nan_to_num(self.problem.residuals(x), posinf=0, neginf=0)
        if self.problem.weights is not None:
            residuals = (residuals - np.median(residuals, axis=0)) * np.sqrt(self.problem.weights)
        count = ceil(count * self.breadth) if np.isnan(held).any() else 1
        shapes = guesses(self.problem, held, residuals, count, self.rng)
        return np.hstack([shapes, np.zeros((count, self.n - self.l))])

    def all_at_once(self) -> Found:
        return self.refined(self.sample, self.redrawn(None, [], 40 * min(self.l, 5)))

    def term_by_term(self) -> Found:
        """Add terms in a random order, each where those before it leave the most to explain."""
        ends, costs = self.sample.explore(self.redrawn(None, [], 20), -1)
        order = [self.terms[i] for i in self.rng.permutation(len(self.terms))]
        order.sort(key=lambda term: bool(term.amplitudes))
        cost, x = np.inf, self._only([]).explore(ends[[np.argmin(costs)]], -1)[0][0]
        for count, term in enumerate(order, 1):
            placed = {j for earlier in order[: count - 1] for j in earlier.shape}
            free = [j for j in term.shape if j not in placed]
            starts = self.redrawn(x, free, 30 * len(free))
            cost, x = self.refined(self._only(order[:count]), starts)
        return cost, x

    def outwards(self) -> Found:
        """Fit a patch of the samples, where a wave makes few turns, and widen it by degrees."""
        inputs, count = self.problem.inputs, len(self.problem.inputs)
        away = (inputs - inputs[self.rng.integers(count)]) / (np.ptp(inputs, axis=0) + 1e-300)
        nearest = np.argsort((away**2).sum(axis=1), kind="stable")
        size = int(np.exp(self.rng.uniform(*np.log([5 * self.n, 5 * self.n + count / 6]))))
        patch = _Hunt(self.problem.rows(nearest[:size]), self.given, self.breadth, self.rng)
        _, x = patch.improved(patch.all_at_once())
        while (size := size * 4 // 3) < count:
            x = _sample(self.problem.rows(nearest[:size]), self.rng).explore(x[None], 8)[0][0]
        return self.improved(self.refined(self.sample, x[None]))

    def looked_closer(self, found: list[Found]) -> list[Found]:
        """Judge again on rows that favour the best fit's misses, such as a line a few rows wide."""
        cost, x = min(found, key=lambda entry: entry[0])
        residuals = self.problem.residuals(x)
        if not (self.exact < cost < np.inf and np.isfinite(residuals).all()):
            return found
        self.sample = _sample(self.problem, self.rng, residuals)
        ends, costs = self.sample.explore(np.array([x for _, x in found]), 40, tolerance=1e-12)
        found = list(zip(costs.tolist(), ends, strict=True))
        return [*found, self.improved(found[np.argmin(costs)])]

    def _only(self, active: list[Term]) -> Problem:
        """The problem with the amplitudes of the other terms held at zero."""
        silent = {j for term in self.terms for j in term.amplitudes}
        silent -= {j for term in active for j in term.amplitudes}
        low, high = self.low.copy(), self.high.copy()
        low[list(silent)] = high[list(silent)] = 0.0
        return replace(self.sample, bounds=(low, high))

    def improved(self, found: Found) -> Found:
        """Guess again for one term at a time, or for part of a lone term, while that helps."""
        groups = structure_of(self.problem.model).parts
        cost, x = found
        idle = 0
        for turn in range(ceil(4 * self.breadth) * len(groups)):
            if idle == len(groups) or not self.exact < cost < np.inf:
                break
            free = groups[turn % len(groups)]
            new_cost, new = self.refined(self.sample, self.redrawn(x, free, 25 * min(len(free), 4)))
            idle = 0 if new_cost < cost * (1 - 1e-3) else idle + 1
            if self.beats(new_cost, cost):
                cost, x = new_cost, new
        ends, costs = self.sample.explore(x[None], ceil(200 * self.breadth), tolerance=1e-12)
        return float(costs[0]), ends[0]


def _sample(problem: Problem, rng: np.random.Generator, *misfits: Array) -> Problem:
    """Rows drawn with a preference for unusual outputs and misfits, and weighted to undo it."""
    count = len(problem.inputs)
    if count <= _MOST_ROWS:
        return problem
    weights = np.ones_like(problem.outputs) if problem.weights is None else problem.weights
    share = np.full(count, 0.8 / count)
    for misfit in (problem.outputs - np.median(problem.outputs, axis=0), *misfits):
        squares = (weights * misfit**2).sum(axis=1)
        share += 0.2 * squares / (squares.sum() or 1)
    chance = np.minimum(_MOST_ROWS * share, 1)
    chosen = np.flatnonzero(rng.random(count) < chance)
    return replace(problem.rows(chosen), weights=weights[chosen] / chance[chosen, None])

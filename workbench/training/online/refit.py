"""Batch fits of the default trainer's buffer, from which its recursion starts again."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.models.priors import Prior
from workbench.training.batch.corners import scanned
from workbench.training.batch.descent import Penalty, Solution
from workbench.training.batch.guesses import guesses
from workbench.training.batch.ridge import LEAST_NOISE, fit_ridge
from workbench.training.batch.search import candidates
from workbench.training.batch.solver import Problem, values
from workbench.training.online.roots import factorise

_STEPS, _GUESSES = 20, 12
# Stands for the spread of outputs that have all been zero, so that any unit will exceed it.
_NOTHING = 1e-60


@dataclass(frozen=True)
class Samples:
    """A buffer's samples, oldest first. `weights` include the `shares` that forgetting leaves."""

    inputs: Array
    outputs: Array
    weights: Array
    shares: Array

    @property
    def count(self) -> float:
        """The number of observations, discounted by age."""
        return float(self.shares @ (self.weights > 0).sum(axis=1))

    @property
    def is_sweeping(self) -> bool:
        """Whether some input's later half lies well apart from its earlier half."""
        early, late = (np.array(half.T, order="C") for half in np.array_split(self.inputs[::8], 2))
        if late.shape[1] < 8:
            return False
        return bool((np.abs(late.mean(1) - early.mean(1)) > early.std(1) + late.std(1)).any())

    @cached_property
    def usual_inputs(self) -> Array:
        """The inputs without the few that lie far from all the others."""
        inputs, few = self.inputs, 1 + len(self.inputs) // 200
        if len(inputs) < 20:
            return inputs
        low, high = np.sort(inputs.T, axis=1)[:, [few, -1 - few]].T
        margin = np.where(high > low, 3 * (high - low), np.inf)
        usual = ((low - margin <= inputs) & (inputs <= high + margin)).all(axis=1)
        return inputs[usual] if usual.mean() > 0.9 else inputs

    def probes(self, count: int = 2) -> Array:
        """`count` points along each input, from a little below the samples to a little above."""
        inputs = self.usual_inputs
        low, high = inputs[inputs.argmin(axis=0)], inputs[inputs.argmax(axis=0)]
        beyond = 0.2 + 5 / len(inputs)
        along = np.linspace(-beyond, 1 + beyond, count)[:, None, None]
        return np.asarray(low + along * (high - low)).reshape(-1, inputs.shape[1])

    def residuals(self, model: Model, x: Array) -> Array:
        """Outputs minus model; infinite outside its domain."""
        residuals = self.outputs - values(model, self.inputs, x)
        return np.where(np.isnan(residuals), np.inf, residuals)

    def spreads(self, trust: Array, centred: bool = True) -> tuple[Array, Array]:
        """Each output's midpoint and half range, over the trusted samples."""
        used = (trust > 0.5) & (self.weights > 0)
        used |= ~used.any(axis=0)
        low = self.outputs.min(axis=0, where=used, initial=np.inf)
        high = self.outputs.max(axis=0, where=used, initial=-np.inf)
        middle = centred * (low + high) / 2
        half = np.maximum(high - middle, middle - low)
        return middle, np.maximum(half, 1e-9 * np.abs(middle)) + _NOTHING * (high == 0) * (low == 0)


@dataclass(frozen=True)
class Refit:
    """A minimum. Its information is solution.information / noise²."""

    solution: Solution
    noise: float
    fitted_parameters: float
    prior_cost: float = 0.0
    prior: Penalty | None = None


def refit_family(
    model: Family, samples: Samples, trust: Array, start: Array | None, layout: tuple[Array, Array]
) -> Refit:
    """A ridge fit on scaled inputs, around the `layout` of β."""
    centre, deviation, middles, halves = _linear_prior(model, samples, trust)
    shift = np.r_[np.zeros_like(layout[0]), centre]
    prior = Penalty(np.r_[layout[0], centre], 1 / np.r_[layout[1], deviation])
    # The ridge's noise level is relative to outputs of about ±1.
    unit = np.sqrt(np.mean(samples.weights * halves**2) / samples.shares.mean())
    found = fit_ridge(
        model,
        samples.inputs,
        samples.outputs - middles,
        replace(prior, centre=prior.centre - shift),
        weights=samples.weights * trust / unit**2,
        start=None if start is None else start - shift,
        # Few samples can be fitted exactly, which says nothing about the noise.
        least_noise=max(LEAST_NOISE, 0.02 * min(1, len(prior.centre) / (2 * samples.count)) ** 4),
        count=samples.count,
        max_steps=max(_STEPS, 1500 // len(shift)) // (1 if start is None else 2),
        precision=0.3,
    )
    solution = replace(found.solution, x=found.x + shift, columns=found.solution.columns * unit)
    return Refit(solution, found.noise * unit, found.effective_parameters, prior(solution.x), prior)


def _linear_prior(model: Family, samples: Samples, trust: Array) -> tuple[Array, ...]:
    """α's centre and deviation, which suit the outputs' range, and that range's middle and half."""
    constant = model.constant_output
    middle, half = samples.spreads(trust, centred=bool(constant.any()))
    each = len(constant) // len(half)
    return constant * middle.repeat(each), half.repeat(each), middle, half


def refit_formula(
    model: Model,
    samples: Samples,
    trust: Array,
    start: Array | None,
    prior: Prior | None,
    seed: int,
    *,
    noise_is_known: bool,
    descend: bool = True,
) -> list[Refit]:
    """Least squares from `start`, or else the best minima of a search; with a prior, eq. (7).

    Unless it may `descend`, β is a plausible guess and only α is fitted.
    """
    size, weights = len(model.parameters), samples.weights * trust
    problem = Problem(model, samples.inputs, samples.outputs, weights)
    middle, half = samples.spreads(trust)
    typical = np.mean(weights, axis=0) / samples.shares.mean()
    spread = np.sqrt(np.mean(typical * half**2))
    least = 1e-9 * spread + 1e-13 * np.sqrt(np.mean(typical * middle**2))
    # Going on past a thirtieth of a standard error only follows valleys to absurd values.
    limits = 3 * _STEPS, 1e-3 / (samples.count + size)
    effort = 0.1 if samples.count < 2 * size else 0.5

    def noise_of(rss: float) -> float:
        freedom = samples.count - size
        return float(max(np.sqrt(rss / freedom), least) if freedom >= 2 else spread)

    # On too few samples a descent would only interpolate, wildly.
    if prior is None and (samples.count < size + 2 or not descend) and model.nonlinear:
        l, rng = len(model.nonlinear), np.random.default_rng(seed)
        if start is None:
            shapes = guesses(problem, np.full(l, np.nan), samples.outputs, _GUESSES, rng)
            if len(np.unique(samples.inputs, axis=0)) == 1:  # they may all sit on a domain's edge
                moved = np.where(shapes == 0, 1, shapes) * rng.lognormal(size=shapes.shape)
                shapes = np.vstack([shapes, moved, -moved])
        else:
            shapes = start[None, :l]
        starts = [np.r_[shape, np.zeros(size - l)] for shape in shapes]
        solutions = [problem.minimise(x, -1) for x in starts]
        return [Refit(solution, noise_of(solution.rss), size) for solution in solutions]
    if prior is None:
        starts = [start] if start is not None else candidates(problem, effort=effort, seed=seed)
        solutions = [problem.minimise(x, *limits) for x in starts[:4]]
        solutions[0] = scanned(problem, solutions[0])
        if start is not None and samples.count < 30 * size:  # in case the descent runs wild
            solutions.append(problem.minimise(start, -1))
        return [Refit(solution, noise_of(solution.rss), size) for solution in solutions]

    penalty, bounds = _given_prior(model, samples, trust, prior)
    x, noise = penalty.centre, spread
    if start is not None:
        x, noise = (
            start,
            min(noise_of(np.sum(weights * samples.residuals(model, start) ** 2)), noise),
        )
    must_search = start is None and not isinstance(model, Family)
    noise = 1.0 if noise_is_known else noise
    for _ in range(8):  # the noise, which weighs the prior, is found along with the fit
        weighed = replace(
            problem, penalty=replace(penalty, root=noise * penalty.root), bounds=bounds
        )
        solution, used = weighed.minimise(x, *limits), noise
        if must_search:
            x = candidates(weighed, incumbent=solution.x, effort=effort, seed=seed)[0]
            solution, must_search = weighed.minimise(x, *limits), False
        x, noise = solution.x, max(noise_of(solution.rss), noise / 30)
        if noise_is_known or not 0.1 < abs(noise / used - 1) < np.inf:
            break
    noise = noise_of(solution.rss) if noise_is_known else used
    cost = penalty(x) * (used / noise) ** 2
    return [Refit(solution, noise, len(prior.free) + len(model.linear), cost)]


def _given_prior(
    model: Model, samples: Samples, trust: Array, prior: Prior
) -> tuple[Penalty, tuple[Array, Array]]:
    size, l, free = len(model.parameters), len(prior.mean), prior.free
    centre, root = np.r_[prior.mean, np.zeros(size - l)], np.zeros((size, size))
    pivots, upper = factorise(prior.covariance[np.ix_(free, free)])
    root[np.ix_(free, free)] = np.sqrt(pivots)[:, None] * upper
    if isinstance(model, Family):  # like units are nearly dependent, and need a ridge
        centre[l:], deviation, *_ = _linear_prior(model, samples, trust)
        root[l:, l:] = np.diag(0.1 / deviation)
    held = np.r_[np.diag(prior.covariance) == 0, np.zeros(size - l, bool)]
    bounds = np.where(held, centre, -np.inf), np.where(held, centre, np.inf)
    return Penalty(centre, root), bounds

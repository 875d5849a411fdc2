"""Batch fits of the default trainer's buffer, from which its recursion starts again."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.models.priors import Prior
from workbench.training.batch.descent import Penalty, Solution
from workbench.training.batch.ridge import fit_ridge
from workbench.training.batch.search import candidates
from workbench.training.batch.solver import Problem, values
from workbench.training.online.roots import factorise

_STEPS = 20
# Stands for the spread of outputs that have all been zero, so that any unit will exceed it.
_NOTHING = 1e-60


@dataclass(frozen=True)
class Samples:
    """A buffer's contents. `shares` are their weights from forgetting, and `weights` include them."""

    inputs: Array
    outputs: Array
    weights: Array
    shares: Array

    @property
    def count(self) -> float:
        """The number of observations, discounted by age."""
        return float(self.shares @ (self.weights > 0).sum(axis=1))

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
        return middle, np.maximum(half, 1e-9 * np.abs(middle) + _NOTHING)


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
    centre, deviation, halves = _linear_prior(model, samples, trust)
    prior = Penalty(np.r_[layout[0], centre], 1 / np.r_[layout[1], deviation])
    # The ridge's noise level is relative to outputs of about ±1.
    unit = np.sqrt(np.mean(samples.weights * halves**2) / samples.shares.mean())
    found = fit_ridge(
        model,
        samples.inputs,
        samples.outputs,
        prior,
        weights=samples.weights * trust / unit**2,
        start=start,
        count=samples.count,
        max_steps=_STEPS if start is None else _STEPS // 2,
        precision=0.3,
    )
    solution = replace(found.solution, columns=found.solution.columns * unit)
    return Refit(solution, found.noise * unit, found.effective_parameters, prior(found.x), prior)


def _linear_prior(model: Family, samples: Samples, trust: Array) -> tuple[Array, Array, Array]:
    """α's centre and deviation, which suit the outputs' range, and half that range."""
    constant = model.constant_output
    middle, half = samples.spreads(trust, centred=constant.any())
    each = len(constant) // len(half)
    return constant * middle.repeat(each), half.repeat(each), half


def refit_formula(
    model: Model,
    samples: Samples,
    trust: Array,
    start: Array | None,
    prior: Prior | None,
    seed: int,
) -> list[Refit]:
    """Least squares from `start`, or else the best minima of a search; with a prior, eq. (7)."""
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

    if prior is None:
        starts = [start] if start is not None else candidates(problem, effort=effort, seed=seed)
        solutions = [problem.minimise(x, *limits) for x in starts[:4]]
        return [Refit(solution, noise_of(solution.rss), size) for solution in solutions]

    penalty, bounds = _given_prior(model, samples, trust, prior)
    x, noise = penalty.centre, spread
    if start is not None:
        x, noise = (
            start,
            min(noise_of(np.sum(weights * samples.residuals(model, start) ** 2)), noise),
        )
    must_search = start is None and not isinstance(model, Family)
    for _ in range(8):  # the noise, which weighs the prior, is found along with the fit
        weighed = replace(
            problem, penalty=replace(penalty, root=noise * penalty.root), bounds=bounds
        )
        solution, used = weighed.minimise(x, *limits), noise
        if must_search:
            x = candidates(weighed, incumbent=solution.x, effort=effort, seed=seed)[0]
            solution, must_search = weighed.minimise(x, *limits), False
        x, noise = solution.x, max(noise_of(solution.rss), noise / 30)
        if not 0.1 < abs(noise / used - 1) < np.inf:
            break
    return [Refit(solution, used, len(prior.free) + len(model.linear), penalty(x))]


def _given_prior(
    model: Model, samples: Samples, trust: Array, prior: Prior
) -> tuple[Penalty, tuple[Array, Array]]:
    size, l, free = len(model.parameters), len(prior.mean), prior.free
    centre, root = np.r_[prior.mean, np.zeros(size - l)], np.zeros((size, size))
    pivots, upper = factorise(prior.covariance[np.ix_(free, free)])
    root[np.ix_(free, free)] = np.sqrt(pivots)[:, None] * upper
    if isinstance(model, Family):  # like units are nearly dependent, and need a ridge
        centre[l:], deviation, _ = _linear_prior(model, samples, trust)
        root[l:, l:] = np.diag(0.1 / deviation)
    held = np.r_[np.diag(prior.covariance) == 0, np.zeros(size - l, bool)]
    bounds = np.where(held, centre, -np.inf), np.where(held, centre, np.inf)
    return Penalty(centre, root), bounds

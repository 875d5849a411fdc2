"""Fit a family on scaled data, with a ridge whose strength follows the noise that is found."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.training.batch.descent import Bounds, Descent, Penalty, Solution
from workbench.training.batch.solver import Problem

LINEAR_DEVIATION = 2.0
LEAST_NOISE = 1e-6


@dataclass(frozen=True)
class RidgeFit:
    """The minimum of rss + noise²·prior(x), and how many parameters the data determine there."""

    solution: Solution
    noise: float
    prior: Penalty
    effective_parameters: float

    @property
    def x(self) -> Array:
        return self.solution.x

    @property
    def penalty(self) -> Penalty:
        """The penalty that was added to rss."""
        return Penalty(self.prior.centre, self.noise * self.prior.root)


def family_prior(model: Family, scaled: Array, rng: np.random.Generator) -> Penalty:
    """The family's layout for β, and α near 0: for inputs and outputs of about ±1."""
    mean, deviation = model.layout(scaled, rng)
    r = len(model.linear)
    return Penalty(np.r_[mean, np.zeros(r)], 1 / np.r_[deviation, np.full(r, LINEAR_DEVIATION)])


def fit_ridge(
    model: Family,
    inputs: Array,
    outputs: Array,
    prior: Penalty,
    *,
    weights: Array | None = None,
    start: Array | None = None,
    noise: float | None = None,
    least_noise: float = LEAST_NOISE,
    bounds: Bounds | None = None,
    count: float | None = None,
    max_steps: int = 20,
    precision: float = 0.1,
) -> RidgeFit:
    """Minimise rss/noise² + prior(x), while noise² follows rss/(count − effective parameters).

    That is MacKay's evidence rule (Neural Computation 4, 1992). Arrays are as for `Problem`, and
    any N ≥ 1 will do. `prior` has a positive vector for its root; see `family_prior`. `count`
    defaults to the sum of the weights. Without `start`, the descent begins at the prior's centre
    with noise 1, which falls gradually; with one, at `noise` or the error there. It ends once a
    Gauss–Newton step would lower the criterion by less than `precision`, or after `max_steps`.
    """
    problem = Problem(model, inputs, outputs, weights, prior, bounds)
    count = count or float(outputs.size if weights is None else weights.sum()) or 1.0
    x = prior.centre if start is None else start
    descent = problem.descent(x, max_steps, precision / (count + len(x)))
    precisions = prior.root[problem.order] ** 2
    with np.errstate(all="ignore"):
        gram = problem.gram(descent.point)
        if noise is None:
            noise = 1.0 if start is None else float(np.fmin(np.sqrt(gram[-1, -1] / count), 1))
        variance, effective, changes = max(noise, least_noise) ** 2, 0.0, 0
        while True:
            point, cost = descent.point.copy(), descent.cost
            running = descent.advance(problem.penalised(gram, point, variance))
            if descent.cost < cost and changes < max_steps + 20:
                gram = _moved(gram, descent.best - point)
                effective = _effective_parameters(descent, variance * precisions)
                found = gram[-1, -1] / max(count - effective, 1)
                found = max(found, variance / 10, least_noise**2)
                # A change waits for a step, so that the parameters keep up with the falling noise.
                if abs(found / variance - 1) > 0.1 and (cost < np.inf or not running):
                    variance, changes = found, changes + 1
                    descent.reopen()
                    continue
            if not running:
                break
            gram = problem.gram(descent.point)
        noise = float(np.sqrt(variance))
        ended = replace(problem, penalty=Penalty(prior.centre, noise * prior.root))
        return RidgeFit(ended.solution(descent), noise, prior, effective)


def _moved(gram: Array, step: Array) -> Array:
    """The Gram matrix after a step in the linear parameters, which changes only the residual."""
    mix = np.append(-step, 1.0)
    column = gram @ mix
    gram[-1, :] = gram[:, -1] = column
    gram[-1, -1] = max(column @ mix, 0.0)
    return gram


def _effective_parameters(descent: Descent, precisions: Array) -> float:
    inverse = dtrtri(descent.factor[:-1, :-1].T, lower=True)[0]
    return float(len(precisions) - np.einsum("ij,ij->j", inverse, inverse) @ precisions)

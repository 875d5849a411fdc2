"""Steps and corners, where derivatives say too little: their parameters are scanned instead."""

from dataclasses import replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.batch.descent import Solution
from workbench.training.batch.guesses import guesses
from workbench.training.batch.marquardt import CONVERGED
from workbench.training.batch.solver import Problem
from workbench.training.batch.structure import structure_of


def scanned(problem: Problem, solution: Solution) -> Solution:
    """Move each parameter of a corner or step up and down a ladder of distances while that helps.

    The result counts as converged if no move helps and the smooth parameters are stationary.
    """
    cornered, l = structure_of(problem.model).cornered, len(problem.model.nonlinear)
    n = len(solution.x)
    low, high = problem.bounds or (np.full(n, -np.inf), np.full(n, np.inf))
    cornered = [j for j in cornered if low[j] < high[j]]
    if not cornered or solution.cost == np.inf:
        return solution
    curve = replace(problem, outputs=problem.outputs[:, : len(problem.model.outputs)])
    typical = guesses(curve, np.full(l, np.nan), curve.outputs, 64, np.random.default_rng(0))
    reach = np.subtract(*np.nanpercentile(typical, [75, 25], axis=0))
    ladder = np.geomspace(0.1, 0.1 / len(problem.inputs), int(2 * np.log2(len(problem.inputs))) + 2)
    for _ in range(50):
        starts = np.tile(solution.x, (len(cornered), 2 * len(ladder), 1))
        for own, j in zip(starts, cornered, strict=True):
            own[:, j] += reach[j] * np.r_[ladder, -ladder]
        ends, costs = problem.explore(starts.reshape(-1, n), 3)
        if not costs.min() < solution.cost * (1 - 1e-9):
            break
        solution = problem.minimise(ends[np.argmin(costs)])
    else:
        return solution
    for j in cornered:
        if (
            not solution.columns[:, j].any()
            and (ends := plateau(problem, solution, j, reach[j])).all()
        ):
            centred = problem.minimise(np.where(np.arange(n) == j, ends.mean(), solution.x))
            solution = centred if centred.cost <= solution.cost * (1 + 1e-9) else solution
    if solution.converged:
        return solution
    held = np.isin(np.arange(n), cornered)
    bounds = np.where(held, solution.x, low), np.where(held, solution.x, high)
    smooth = replace(problem, bounds=bounds).minimise(solution.x)
    return replace(smooth, status=CONVERGED) if smooth.converged else solution


def plateau(problem: Problem, solution: Solution, j: int, reach: float) -> Array:
    """How far parameter j can go either way with no change in the curve; zeros if without end."""
    curve, unit = problem.residuals(solution.x), np.eye(len(solution.x))[j]

    def unchanged(shift: float) -> bool:
        return bool((problem.residuals(solution.x + shift * unit) == curve).all())

    ends = np.zeros(2)
    for side, outside in enumerate((-reach, reach)):
        if unchanged(outside):
            return np.zeros(2)
        inside = 0.0
        for _ in range(12 + len(curve).bit_length()):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if unchanged(middle) else (inside, middle)
        ends[side] = solution.x[j] + inside
    return ends

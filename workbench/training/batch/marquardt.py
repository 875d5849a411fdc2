"""Levenberg–Marquardt with variable projection, as a machine that asks for one point at a time.

The caller evaluates the triangular factor of [Jacobian, residual] at row POINT of `vectors` and
calls `advance`, for as long as that returns RUNNING. So one copy serves compiled loops and Python.
The linear parameters come first. They are solved for at every point and never damped, which is
Kaufman's form of variable projection.
"""

import math

from workbench.codegen.jit import jitable
from workbench.codegen.kernel import Array
from workbench.training.batch.triangles import (
    BOX_ROWS,
    DAMPING,
    HELD,
    NORM,
    POINT,
    STEP,
    box_step,
    length,
    take_step,
)

RUNNING, CONVERGED, STALLED, EXHAUSTED, UNDEFINED = range(5)
# Further rows of `vectors`: the best point, its columns' norms, and the weights of the damping.
BEST, _BEST_NORM, METRIC, VECTOR_ROWS = range(BOX_ROWS, BOX_ROWS + 4)
# Entries of `state`: the caller's settings, then what `begin` resets.
LINEAR, MAX_STEPS, TOLERANCE, FIXED_METRIC, FIRST_DAMPING, COST, STEPS, MU = range(8)
_PROMISED, _NEWTON, _NOISE, _STRIDE, _EASE, _REPEATS, _FAILURES, _STALE, STATE_SIZE = range(8, 17)
_EPSILON = 2.0**-52


@jitable
def begin(state: Array) -> None:
    """Forget the last descent, and keep the settings."""
    for i in range(COST, STATE_SIZE):
        state[i] = 0.0
    state[COST] = state[_NEWTON] = math.inf
    state[MU], state[_EASE] = state[FIRST_DAMPING], 3.0


@jitable
def _measure(R: Array, vectors: Array, work: Array) -> float:
    """Set NORM, leave Rᵀ in work[1], and return the sum of squares: NaN unless all is finite."""
    n, block, size = len(R) - 1, work[1], 0.0
    finite = True
    for j in range(n + 1):
        for i in range(j + 1):
            block[j, i] = R[i, j]
        size = length(block, j, j + 1)
        vectors[NORM, j] = size
        finite = finite and size < math.inf
    return size * size if finite and size < 1e150 else math.nan


@jitable
def _project(R: Array, vectors: Array, work: Array, state: Array) -> tuple[float, float]:
    """Move the linear parameters to their best values.

    Returns the sum of squares there, and their relative change: the error left in the Jacobian.
    """
    linear, n = int(state[LINEAR]), len(R) - 1
    typical = stale = cost = 0.0
    for j in range(linear):
        vectors[DAMPING, j] = vectors[HELD, j] = 0.0
    box_step(R, linear, vectors, work)
    take_step(vectors, linear, POINT)
    for j in range(linear):
        R[j, n] -= work[1, 0, j]
        typical += abs(vectors[POINT, j]) * vectors[NORM, j] / linear
    # Where the damping is the same for every unit, a weak unit's columns hardly matter.
    slack = typical * (3.0 if state[FIXED_METRIC] else 1e-8) + 1e-300
    for j in range(linear):
        size = abs(vectors[POINT, j]) * vectors[NORM, j] + slack
        stale = max(stale, abs(vectors[STEP, j]) * vectors[NORM, j] / size)
    for i in range(n + 1):
        cost += R[i, n] * R[i, n]
    return cost, stale


@jitable
def _accept(new: Array, R: Array, vectors: Array, work: Array, state: Array) -> None:
    linear, n = int(state[LINEAR]), len(R) - 1
    rounding = own = given = 0.0
    block = work[1]
    for j in range(n + 1):
        for i in range(j + 1):
            R[i, j] = new[i, j]
    for j in range(n):
        vectors[BEST, j], vectors[_BEST_NORM, j] = vectors[POINT, j], vectors[NORM, j]
        rounding += _EPSILON * abs(vectors[POINT, j]) * vectors[NORM, j]
    for j in range(linear, n):
        for i in range(linear, j + 1):
            block[j, i - linear] = R[i, j]
        size = length(block, j, j + 1 - linear)
        if not state[FIXED_METRIC]:
            vectors[METRIC, j] = max(vectors[METRIC, j], size, 1e-10 * vectors[NORM, j])
        own += size * size
        given += vectors[METRIC, j] * vectors[METRIC, j]
    if state[FIXED_METRIC] and state[STEPS] == 0 and own > 0:
        for j in range(linear, n):
            vectors[METRIC, j] *= math.sqrt(own / given)
    state[_NOISE] = rounding * (rounding + math.sqrt(state[COST])) + 20 * _EPSILON * state[COST]


@jitable
def _adapt(state: Array, gain: float) -> None:
    """Change the damping after a step that made `gain` times the progress it promised."""
    if gain > 0.75:
        state[MU] = max(state[MU] / state[_EASE], 1e-40)
        trusted = abs(gain - 1) < 0.1 and not state[FIXED_METRIC]
        state[_EASE] = min(state[_EASE] * 4, 1e4) if trusted else 3.0
    else:
        state[MU] *= 2.0 if gain < 0.25 else 1.0
        state[_EASE] = 3.0


@jitable
def _damped_step(R: Array, vectors: Array, work: Array, state: Array, mu: float) -> float:
    """Set STEP and what it promises, and return its length."""
    linear, n = int(state[LINEAR]), len(R) - 1
    for j in range(n):
        vectors[DAMPING, j] = 0.0 if j < linear else math.sqrt(mu) * vectors[METRIC, j]
    state[_PROMISED] = box_step(R, n, vectors, work)
    stride = 0.0
    for j in range(linear, n):
        move = vectors[STEP, j] * vectors[METRIC, j]
        stride += move * move
    return math.sqrt(stride)


@jitable
def propose(R: Array, vectors: Array, work: Array, state: Array) -> int:
    """Set POINT to the next trial, or say why there is none."""
    n, cost, noise = len(R) - 1, state[COST], state[_NOISE]
    for j in range(n):
        vectors[POINT, j], vectors[NORM, j] = vectors[BEST, j], vectors[_BEST_NORM, j]
        vectors[HELD, j] = 0.0
    mu = 0.0
    stride = _damped_step(R, vectors, work, state, mu)
    newton, before, failed = state[_PROMISED], state[_NEWTON], state[_FAILURES] > 0
    state[_NEWTON] = newton
    # Once the sum of squares is too coarse to show progress, the shrinking steps show it.
    if newton <= state[TOLERANCE] * cost or (newton <= noise and newton >= 0.95 * before):
        return CONVERGED
    if state[STEPS] >= state[MAX_STEPS]:
        return CONVERGED if newton <= noise else EXHAUSTED
    if state[_FAILURES] > 40:
        return STALLED
    if not newton <= noise:
        for _ in range(60):
            stride = _damped_step(R, vectors, work, state, state[MU])
            if failed and not stride <= 0.6 * state[_STRIDE]:
                state[MU] *= 4.0 if stride < 0.97 * state[_STRIDE] else 30.0
            elif not failed and state[_PROMISED] <= min(10 * noise, newton / 2):
                state[MU] = max(state[MU] / 100, 1e-40)
            else:
                break
        if failed and not state[_PROMISED] > noise:
            return CONVERGED if newton <= max(1e-11 * cost, 100 * noise) else STALLED
    state[_STRIDE] = stride
    take_step(vectors, n, POINT)
    return RUNNING


@jitable
def advance(new: Array, R: Array, vectors: Array, work: Array, state: Array) -> int:
    """Judge POINT by its factor `new`. R is the factor at BEST.

    A negative MAX_STEPS asks only for the best linear parameters and their sum of squares.
    """
    best, glance = state[COST], state[MAX_STEPS] < 0
    cost = unprojected = _measure(new, vectors, work)
    # A step too small to show in the sum of squares is taken on trust, within reason.
    limit = best + 1000 * state[_NOISE] if state[_NEWTON] <= state[_NOISE] else best
    stale = 0.0
    if cost >= 0 and state[LINEAR] > 0:
        cost, stale = _project(new, vectors, work, state)
        promising = cost <= limit + state[_NOISE] or unprojected > 1e24 * best
        rough = stale > 0.1 or unprojected > 1e4 * cost
        if promising and rough and state[_REPEATS] < 3 and not glance:
            state[_REPEATS] += 1
            return RUNNING
    state[_REPEATS] = 0.0
    if cost < limit:
        state[COST], state[_FAILURES] = cost, 0.0
        if best < math.inf:
            _adapt(state, (best - cost) / max(state[_PROMISED], 1e-300))
            state[STEPS] += 1
        state[_STALE] = 0.0 if state[_STALE] < 0 else stale
        _accept(new, R, vectors, work, state)
    elif best == math.inf:
        return UNDEFINED
    else:
        state[_FAILURES] += 1
        state[MU] *= 4
        state[_EASE] = 2.0
    if glance:
        return EXHAUSTED
    status = propose(R, vectors, work, state)
    doubted = status in (CONVERGED, STALLED) or state[_FAILURES] == 3
    if doubted and state[_STALE] > 1e-8:  # the verdict needs the Jacobian at the best point itself
        for j in range(len(R) - 1):
            vectors[POINT, j] = vectors[BEST, j]
        state[COST], state[_NEWTON], state[_STALE] = math.inf, math.inf, -1.0
        return RUNNING
    return status


def reopen(state: Array) -> None:
    """Make `advance` accept the next point whatever its cost."""
    state[COST] = state[_NEWTON] = math.inf

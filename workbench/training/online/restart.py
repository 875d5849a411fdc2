"""Start the default trainer's recursion again from a refit."""

import numpy as np
import scipy.linalg

from workbench.codegen.kernel import Array
from workbench.models.model import Model
from workbench.training.batch.solver import values
from workbench.training.online import roots
from workbench.training.online import state as at
from workbench.training.online.contest import Candidate
from workbench.training.online.factor import LIMITS, MASK, vector
from workbench.training.online.refit import Samples
from workbench.training.online.state import State

# A formula's parameter rests until the next refit if its column is this close to the others' span.
DEPENDENT = 1e-9
# A family's linearisation holds for about this share of its prior's deviations.
TRUSTED_SHARE = 0.1
# How far forgetting may inflate a variance, and how many deviations one step may take.
_WIND_UP, _REACH = 30.0, 30.0


def stored_prior(state: State) -> Array:
    """A scaled family's prior at the latest refit: its centre, and its deviations."""
    return state.extra[len(state.x) :].reshape(2, -1)


def restart(
    model: Model,
    state: State,
    best: Candidate,
    samples: Samples,
    relative: Array,
    noise: float,
    free: Array,
) -> None:
    """Take the refit's estimate and information. The outputs get weights `relative`/`noise`²."""
    refit, size = best.refit, len(free)
    root = refit.solution.columns / noise
    norms = np.linalg.norm(root, axis=0)
    moves = free & (norms > 1e-120)
    if refit.prior is None and moves.any():
        # Moving along a curved valley of equal fits would pass for information about it.
        upper, order = scipy.linalg.qr(root[:, moves] / norms[moves], mode="r", pivoting=True)
        moves[np.flatnonzero(moves)[order[np.abs(upper.diagonal()) < DEPENDENT]]] = False
    damping = np.zeros(size) if refit.prior is None else refit.prior.root / TRUSTED_SHARE
    root = np.vstack([root * moves, np.diag(np.where(moves, damping, 1.0))])
    roots.set_settled(state.factor, *roots.unit_triangle(root))
    vector(state.factor, MASK)[:size] = moves
    variances, spread = roots.covariance_root(state.factor)
    reach, ceilings = _REACH * np.sqrt(variances @ spread**2), _WIND_UP * variances
    if refit.prior is not None:
        stored_prior(state)[:] = refit.prior.centre, 1 / refit.prior.root
        reach = np.minimum(reach, 1 / refit.prior.root)
        ceilings = np.minimum(ceilings, reach**2)
    else:
        reach = _tamed(model, best, samples, reach)
    vector(state.factor, LIMITS)[:size] = ceilings
    state.x[:size], state.extra[:size] = refit.solution.x, np.where(moves, 1 / reach, 0)

    outputs, numbers, level = state.outputs, state.numbers, (refit.noise / noise) ** 2
    recent = outputs[at.RECENT] / outputs[at.PRECISION] * (numbers[at.SAMPLES] > 1)
    outputs[at.PRECISION] = relative / noise**2
    outputs[at.RECENT] = np.fmin(np.fmax(recent * outputs[at.PRECISION], level), 1e4 * level)
    outputs[at.COUNT] = samples.shares @ (samples.weights > 0)
    squares = (samples.weights * best.trust * best.residuals**2).sum(axis=0) / noise**2
    # Even an exact fit is only as good as rounding, which decides if its amplitudes vanish.
    outputs[at.RSS] = np.maximum(squares, 1e-4 * level * outputs[at.COUNT])
    numbers[[at.LEVEL, at.FITTED, at.REFIT_AGE]] = level, refit.fitted_parameters, numbers[at.AGE]
    numbers[at.WEIGHT_SUM] = samples.shares.sum()
    numbers[at.WEIGHT_SQUARES] = samples.shares @ samples.shares


def _tamed(model: Model, best: Candidate, samples: Samples, reach: Array) -> Array:
    """Shorten each reach until a step that long moves no output by more than the outputs' range."""
    x, reach = best.refit.solution.x, reach.copy()
    inputs = np.vstack([samples.inputs[:: len(samples.inputs) // 100 + 1], samples.probes()])
    allowed, before = 2 * samples.spreads(best.trust)[1], values(model, inputs, x)

    def change(*steps: Array) -> float:
        after = [values(model, inputs, x + step) for step in steps]
        sizes = np.where(np.isfinite(before), np.abs(after - before) / allowed, 0)
        return float(np.nan_to_num(sizes.max(), nan=4))

    for j, direction in enumerate(np.eye(len(x))):
        nonlinear = j < len(model.nonlinear)
        # A long step can land safely beyond a pole at 0, as in exp(-t/tau); a shorter one cannot.
        if nonlinear and reach[j] > abs(x[j]) / 4 > 0 and change(-1.01 * x[j] * direction) > 1e3:
            reach[j] = abs(x[j]) / 4
        for _ in range(12):
            excess = change(reach[j] * direction, -reach[j] * direction)
            if excess <= 1:
                break
            reach[j] /= np.clip(excess, 2, 10 if nonlinear else 1e30)
    return reach

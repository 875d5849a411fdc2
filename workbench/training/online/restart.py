"""Start the default trainer's recursion again from a refit."""

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.online import roots
from workbench.training.online import state as at
from workbench.training.online.contest import Candidate
from workbench.training.online.factor import LIMITS, MASK, vector
from workbench.training.online.refit import Samples
from workbench.training.online.state import State

# Damping, relative to each column, that keeps a formula's information invertible.
DAMPING = 1e-8
# A family's linearisation holds for about this share of its prior's deviations.
TRUSTED_SHARE = 0.1
# How far forgetting may inflate a variance, and how many deviations one step may take.
_WIND_UP, _REACH = 30.0, 30.0


def stored_prior(state: State) -> Array:
    """A scaled family's prior at the latest refit: its centre, and its deviations."""
    return state.extra[len(state.x) :].reshape(2, -1)


def restart(
    state: State, best: Candidate, samples: Samples, relative: Array, noise: float, free: Array
) -> None:
    """Take the refit's estimate and information. The outputs get weights `relative`/`noise`²."""
    refit, size = best.refit, len(free)
    root = refit.solution.columns / noise
    norms = np.linalg.norm(root, axis=0)
    moves = free & (norms > 1e-120)
    damping = DAMPING * norms if refit.prior is None else refit.prior.root / TRUSTED_SHARE
    root = np.vstack([root * moves, np.diag(np.where(moves, damping, 1.0))])
    roots.set_settled(state.factor, *roots.unit_triangle(root))
    vector(state.factor, MASK)[:size] = moves
    variances, spread = roots.covariance_root(state.factor)
    reach = _REACH * np.sqrt(variances @ spread**2)
    if refit.prior is not None:
        stored_prior(state)[:] = refit.prior.centre, 1 / refit.prior.root
        reach = np.minimum(reach, 1 / refit.prior.root)
    vector(state.factor, LIMITS)[:size] = np.minimum(_WIND_UP * variances, reach**2)
    state.x[:size], state.extra[:size] = refit.solution.x, np.where(moves, 1 / reach, 0)

    outputs, numbers, level = state.outputs, state.numbers, (refit.noise / noise) ** 2
    recent = outputs[at.RECENT] / outputs[at.PRECISION] * (numbers[at.SAMPLES] > 1)
    outputs[at.PRECISION] = relative / noise**2
    outputs[at.RECENT] = np.clip(recent * outputs[at.PRECISION], level, 1e4 * level)
    outputs[at.RSS] = (samples.weights * best.trust * best.residuals**2).sum(axis=0) / noise**2
    numbers[[at.LEVEL, at.FITTED, at.REFIT_AGE]] = level, refit.fitted_parameters, numbers[at.AGE]
    numbers[at.WEIGHT_SUM] = samples.shares.sum()
    numbers[at.WEIGHT_SQUARES] = samples.shares @ samples.shares

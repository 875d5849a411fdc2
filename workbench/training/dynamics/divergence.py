"""Tell a run that has diverged from one that is merely large."""

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DivergenceError
from workbench.training.dynamics.loop import Loop

_GROWTH = 1e6


class DivergedRun(DivergenceError):
    """A run left its limit at row `step`. `outputs` holds the rows before that."""

    step: int
    outputs: Array


def require_bounded(
    loop: Loop, x: Array, signals: Array, outputs: Array, first: int, limit: float | None
) -> None:
    """Raise `DivergedRun` at the first row that is not finite, or is beyond the limit."""
    sizes = np.abs(outputs)
    largest = sizes.max(axis=0)
    if limit is None and (largest <= _GROWTH * sizes[:first].max(axis=0, initial=0)).all():
        return
    bounds = _default_limit(loop, x, signals, sizes, first) if limit is None else limit
    rows = np.flatnonzero(~(sizes[first:] <= bounds).all(axis=1))
    if not len(rows):
        return
    step = first + int(rows[0])
    size = sizes[step].max()
    found = f"reached {size:.3g} and" if np.isfinite(size) else "is not a finite number: the run"
    error = DivergedRun(
        f"At step {step} of {len(outputs)} the output {found} has diverged. A model that is good "
        "one step ahead can be unstable on its own outputs; lags.refine(fit, u, y) fits the free "
        "run itself." + " If the growth is meant, raise limit=." * bool(np.isfinite(size))
    )
    error.step, error.outputs = step, outputs[:step].squeeze(1 if outputs.shape[1] == 1 else ())
    raise error


def _default_limit(loop: Loop, x: Array, signals: Array, sizes: Array, first: int) -> Array:
    """A million times what one step can reach, for an output that keeps growing geometrically.

    An integrator or a slow filter goes as far, but does not double in the last tenth of the run.
    """
    one_step = np.abs(loop.run(x, signals, first, horizon=1))
    reach = np.fmax.reduce(one_step, axis=0, initial=0)
    tail = len(sizes) - max((len(sizes) - first) // 10, 1)
    settled = sizes[tail:].max(axis=0) / 2 <= sizes[:tail].max(axis=0, initial=0)
    return np.where(settled | (reach == 0), np.inf, _GROWTH * np.minimum(reach, 1e300))

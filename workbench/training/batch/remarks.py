"""Remarks on a finished fit that need not be worked out until someone reads it."""

import numpy as np
from scipy.special import chdtr

from workbench.codegen.kernel import Array
from workbench.training.batch.record import Record


def remarks(record: Record, x: Array) -> list[str]:
    """Active bounds, a `sigma` that the residuals contradict, and a curve that explains little."""
    notes, data = _bound_notes(record, x), record.data
    if record.noise_is_known and record.dof > 0:
        ratio = np.sqrt(record.rss / record.dof)
        if not 1e-4 < chdtr(record.dof, record.rss) < 1 - 1e-4 and not 0.8 < ratio < 1.25:
            notes.append(
                f"The residuals are {ratio:.2g} times as large as sigma says, and the errors trust "
                "sigma. If it gives only relative weights, pass absolute_sigma=False."
            )
    if not record.converged or record.undetermined.any():
        spans = np.ptp(data.inputs, axis=0)
        far = (np.abs(data.inputs).min(axis=0) > 100 * spans) & (spans > 0)
        notes += [
            f"{name} lies far from 0 for its range, which can take parameters beyond float64. "
            "Measure it from a nearer origin."
            for name in np.array(data.input_columns.names)[far & (record.scaling is None)]
        ]
    if data.model.nonlinear and record.loss is None:
        level = np.average(data.outputs, axis=0, weights=data.weights)
        squares = (data.outputs - level) ** 2
        total = np.sum(squares if data.weights is None else squares * data.weights)
        if record.rss > 0.9 * total > 0:
            notes.append(
                "The curve explains under a tenth of the variance of y. If you gave a start, try "
                "without one."
            )
    return notes


def _bound_notes(record: Record, x: Array) -> list[str]:
    if record.bounds is None:
        return []
    model, (low, high), notes = record.data.real_model, record.bounds, []
    for side, bound in (("lower", low), ("upper", high)):
        counts = ((x == bound) & (low < high)).sum(axis=0)
        for j in np.flatnonzero(counts):
            shared = len(x) == 1 or j < len(model.nonlinear)
            where = "" if shared else f" in {counts[j]} of {len(x)} curves"
            notes.append(
                f"{model.parameters[j]} is at its {side} bound, {bound[j]:g}{where}. It has no "
                "standard error there, and the other errors take it as fixed."
            )
    return notes

"""Remarks on a finished fit that need not be worked out until someone reads it."""

import numpy as np
from scipy.special import chdtr

from workbench.codegen.kernel import Array
from workbench.training.batch.record import Record
from workbench.training.batch.structure import structure_of


def remarks(record: Record, x: Array, residuals: Array) -> list[str]:
    """Active bounds, a distant origin, and whatever the residuals say against the fit."""
    notes, data = _bound_notes(record, x), record.data
    if record.noise_is_known and record.dof > 0:
        ratio = np.sqrt(record.rss / record.dof)
        if not 1e-4 < chdtr(record.dof, record.rss) < 1 - 1e-4 and not 0.8 < ratio < 1.25:
            notes.append(
                f"The residuals are {ratio:.2g} times as large as sigma says, and the errors trust "
                "sigma. If it gives only relative weights, pass absolute_sigma=False."
            )
    if record.scaling is None and (not record.converged or _smooth_but_undetermined(record)):
        spans = np.ptp(data.inputs, axis=0)
        far = (np.abs(data.inputs).min(axis=0) > 100 * spans) & (spans > 0)
        notes += [
            f"{name} lies far from 0 for its range, which can take parameters beyond float64. "
            "Measure it from a nearer origin."
            for name in np.array(data.input_columns.names)[far]
        ]
    if record.loss is None and not record.refined and record.dof > 0:
        notes += _misfit_notes(record, residuals)
    return notes


def _smooth_but_undetermined(record: Record) -> bool:
    """The place of a step has no error wherever the origin lies."""
    unknown = set(np.flatnonzero(record.undetermined).tolist())
    return bool(unknown and unknown - set(structure_of(record.data.real_model).cornered))


def _misfit_notes(record: Record, residuals: Array) -> list[str]:
    """Ways in which the residuals contradict what the standard errors assume."""
    data, notes = record.data, []
    roots = 1.0 if data.weights is None else np.sqrt(data.weights)
    residuals, count = residuals * roots, data.outputs.size
    if record.rss <= 1e-20 * np.sum((data.outputs * roots) ** 2):  # they are rounding errors
        return []
    level = np.average(data.outputs, axis=0, weights=data.weights)
    total = np.sum(((data.outputs - level) * roots) ** 2)
    if data.model.nonlinear and total > 0:
        # Among N places or frequencies, the best lowers the χ² of pure noise by about 2 ln N.
        by_chance = 2 * np.log(count) + 2 * (count - record.dof)
        if total - record.rss < by_chance * record.rss / record.dof:
            notes.append(
                "The curve beats a constant by no more than it could on pure noise, so the errors "
                "may mean nothing. If you gave a start, try without one."
            )
        elif record.rss > 0.9 * total:
            notes.append(
                "The curve explains under a tenth of the variance of y. If you gave a start, try "
                "without one."
            )
    if len(residuals) < 20:
        return notes
    sizes = np.sqrt((residuals**2).reshape(len(residuals), len(data.curve_names), -1).mean((0, 2)))
    if sizes.max() > 3 * sizes.min() > 0:
        noisy, quiet = (data.curve_names[k] for k in (sizes.argmax(), sizes.argmin()))
        notes.append(
            f"The residuals in column {noisy} are {sizes.max() / sizes.min():.2g} times those in "
            f"{quiet}, but the fit and its errors take them as alike. Give each column its sigma."
        )
    if data.inputs.shape[1] == 1:
        ordered = residuals[data.inputs[:, 0].argsort(kind="stable")]
        correlation = np.vdot(ordered[1:], ordered[:-1]) / np.vdot(ordered, ordered)
        if correlation > max(0.5, 3.5 / np.sqrt(count)):
            notes.append(
                f"Neighbouring residuals are correlated ({correlation:.2f}), so the errors are too "
                "small. The model misses something, the noise is not independent, or this is only "
                "a local minimum."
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

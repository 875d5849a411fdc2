"""The error for a model that no search could evaluate."""

from dataclasses import replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, ModelError
from workbench.models.formulas import Formula
from workbench.training.batch.guesses import guesses
from workbench.training.batch.solver import Problem, values
from workbench.training.batch.uncertainty import listed


def nowhere_finite(problem: Problem, first: Array) -> Exception:
    """Blame the rows, if only some fail under every guess, and otherwise the model."""
    model, l = problem.model, len(problem.model.nonlinear)
    curve = replace(problem, outputs=problem.outputs[:, : len(model.outputs)])
    points = np.tile(np.r_[first[:l], np.ones(len(first) - l)], (20, 1))
    if l and isinstance(model, Formula):
        rng = np.random.default_rng(0)
        points[:, :l] = guesses(curve, np.full(l, np.nan), curve.outputs, len(points), rng)
    failing = np.ones(len(problem.inputs), bool)
    for x in points:
        failing &= ~np.isfinite(values(model, problem.inputs, x)).all(axis=1)
    rows = np.flatnonzero(failing)
    if 0 < len(rows) < len(failing):
        place = ", ".join(map("{} = {:g}".format, model.inputs, problem.inputs[rows[0]]))
        return DataError(
            f"The model cannot be evaluated in row {listed(rows)} ({place}): it is not finite "
            "there for any parameter values tried. Leave such rows out, or change the formula."
        )
    return ModelError(
        "The model cannot be evaluated: it or a derivative is not finite on these inputs for any "
        "parameter values tried. Look for a logarithm, root or division outside its domain, for "
        "overflow, and at the bounds and fixed values."
    )

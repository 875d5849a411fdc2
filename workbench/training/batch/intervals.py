"""Confidence bands and profile intervals."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from workbench.codegen.kernel import Array
from workbench.errors import InputError
from workbench.training.batch.record import Record
from workbench.training.batch.task import read_weights
from workbench.training.batch.uncertainty import lengths

_CHUNK = 200_000  # entries of the Jacobian


def quantile(record: Record, level: float) -> float:
    """How many standard errors either way hold the share `level`."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, as in 0.95, not {level!r}.")
    if record.noise_is_known:
        return float(ndtri((1 + level) / 2))
    return float(stdtrit(record.dof, (1 + level) / 2)) if record.dof > 1e-9 else np.inf


def curve_errors(record: Record, inputs: Array) -> Array:
    """The standard error of the fitted curve at (scaled) inputs, shaped like the outputs."""
    model = record.data.real_model
    m, n = len(model.outputs), len(model.parameters)
    errors, count = np.empty((len(inputs), len(record.x), m)), _CHUNK // (m * n) + 1
    if record.noise[0] == np.inf:
        return np.full((len(inputs), len(record.x) * m), np.inf)
    for k, (x, spread) in enumerate(zip(record.x, record.spread, strict=True)):
        for first in range(0, len(inputs), count):
            jacobian = model.evaluate(inputs[first : first + count], x, "parameters")[1]
            with np.errstate(all="ignore"):
                own = lengths((jacobian.reshape(-1, n) @ spread).T)
            errors[first : first + count, k] = own.reshape(-1, m)
    return errors.reshape(len(inputs), -1)


def new_noise(record: Record, count: int, sigma: Any, same_inputs: bool) -> Array:
    """The standard deviation of `count` new measurements."""
    data = record.data
    weights, noise = data.weights, np.tile(record.noise, data.curves)
    if sigma is not None:
        given = read_weights(sigma, (count, len(data.curve_names)), data.curve_names)
        given = given.repeat(1 + data.is_complex, axis=1)
        return np.asarray((1.0 if weights is None else noise) / np.sqrt(given))
    if weights is None:
        return noise
    if not same_inputs and (weights != weights[0]).any():
        raise InputError("sigma varied over the data, so give sigma= for the new measurements too.")
    return np.asarray(noise / np.sqrt(weights if same_inputs else weights[0]))


def profile(record: Record, name: str, level: float) -> tuple[float, float]:
    """Where the criterion, minimised over the other parameters, has risen by t² noise variances."""
    from scipy.optimize import brentq

    data, model = record.data, record.data.real_model
    if data.is_complex and name in data.model.linear:
        real, imaginary = data.places(name)
        if record.bounds is None or record.bounds[0][imaginary] < record.bounds[1][imaginary]:
            raise InputError(f"{name} is complex: profile '{name}.real' or '{name}.imag'.")
        name = model.parameters[real]
    model.check_names([name], "profile")
    j, x = model.parameters.index(name), record.x[0]
    if record.refined:
        raise InputError(f"A refined fit has no profile intervals. Use interval({name!r}).")
    if record.scaling is not None or (data.curves > 1 and name in model.linear):
        raise InputError(
            "Profiles are for a formula's parameters, and in a global fit for the shared ones. "
            f"Use interval({name!r})."
        )
    low, high = record.bounds or (np.full(len(x), -np.inf), np.full(len(x), np.inf))
    problem, t = data.problem((low, high), record.penalty), quantile(record, level)
    if record.robust_weights is not None:
        weights = record.robust_weights * (1 if data.weights is None else data.weights)
        problem = replace(problem, weights=weights)
    best = problem.minimise(x)
    # A robust fit's errors have a factor of their own, which the covariance carries.
    variance = record.noise[0] ** 2
    if record.robust_weights is not None:
        variance = float(np.max(lengths(best.columns @ record.spread[0]))) ** 2
    if low[j] == high[j] or variance == 0:
        return float(x[j]), float(x[j])
    if variance == np.inf:
        return float(low[j]), float(high[j])
    visited = {float(x[j]): x}

    def excess(value: float) -> float:
        held = np.arange(len(x)) == j
        bounds = np.where(held, value, low), np.where(held, value, high)
        nearest = visited[min(visited, key=lambda other: abs(other - value))]
        found = replace(problem, bounds=bounds).minimise(nearest, tolerance=1e-12)
        rise = min(max(found.cost - best.cost, 0) / variance, 1e6)
        if rise < 2 * t * t:
            visited[value] = found.x
        return float(np.sqrt(rise) - t)

    with np.errstate(divide="ignore"):
        conditional = np.sqrt(variance) / lengths(best.columns)[j]
    first = float(lengths(record.spread[0, j])) or conditional
    first = first if first < np.inf else 1e-6 * (abs(x[j]) or 1.0)
    ends = []
    for sense, bound in ((-1, low[j]), (1, high[j])):
        inner, end = float(x[j]), float(bound)
        for stride in first * np.cumprod(np.linspace(1, 4, 40)):
            outer = float(np.clip(inner + sense * stride, low[j], high[j]))
            if excess(outer) > 0:
                end = brentq(excess, inner, outer, xtol=1e-7 * stride)
                break
            if outer == bound or stride > 1e7 * max(first, abs(x[j])):
                break
            inner = outer
        ends.append(end)
    return ends[0], ends[1]

"""Polish a fit in mpmath by Newton's method."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.numbers import exact_number, numeric, to_mpmath
from workbench.models.priors import Prior
from workbench.training.batch.record import Record
from workbench.training.batch.task import Data

# The normal equations square a condition number of up to 1e13.
GUARD_DIGITS = 40


def polished(
    record: Record, data: Data, prior: Prior | None, fixed: Mapping[str, Any], digits: int
) -> Record:
    """`record` to so many digits. `data` is exact; call this at digits + GUARD_DIGITS."""
    system = _System(record, data, prior)
    x, settled = system.start, False
    for name, value in fixed.items():
        if not isinstance(value, float | complex | np.inexact):  # floats are decimals already
            x[system.places[:, data.places(str(name))[0]]] = mp.re(to_mpmath(value))
    tolerance, last_size, inverse = mp.mpf(10) ** -(digits + 3), mp.inf, None
    try:
        for _ in range(20 + digits):
            gradient = system.gradient(x)
            inverse = system.inverse_hessian(x, gradient) if inverse is None else inverse
            step = inverse @ gradient
            x = system.moved(x, step)
            size = max(abs(step) / (abs(x[system.moving]) + system.reach / 10**12), default=0)
            if (settled := size < tolerance) or not mp.isfinite(size):
                break
            inverse, last_size = inverse if size < last_size / 1000 else None, size
        rss, errors = system.statistics(x)
        settled = settled and rss <= (mp.sqrt(record.rss) * (1 + 1e-6) + system.rounding) ** 2
        settled = settled and system.within_bounds(x)
    except ZeroDivisionError:
        settled = False
    if not settled:
        note = f"Newton's method did not reach {digits} digits here; the values are float64."
        return replace(record, converged=False, notes=(*record.notes, note))
    # The float64 covariance keeps its shape, and takes the exact noise level.
    noise = record.noise
    if not record.noise_is_known and record.dof > 0:
        noise = np.full_like(noise, float(mp.sqrt(rss / record.dof)))
    ratio = noise[0] / record.noise[0] if 0 < record.noise[0] < np.inf else 1.0
    with mp.workdps(digits):
        exact = {"digits": digits, "x": +x[system.places], "errors": +errors, "rss": +rss}
    return replace(
        record,
        x=x[system.places].astype(float),
        spread=record.spread * ratio,
        rss=float(rss),
        noise=noise,
        exact=exact,
    )


class _System:
    """The stationarity conditions in one vector: β, then the α of each curve in turn."""

    def __init__(self, record: Record, data: Data, prior: Prior | None) -> None:
        self.record, self.data, self.model = record, data, data.real_model
        (curves, n), l = record.x.shape, len(self.model.nonlinear)
        self.places = np.arange(n) + np.outer(np.arange(curves), (np.arange(n) >= l) * (n - l))
        low, high = record.bounds or (np.full(n, -np.inf), np.full(n, np.inf))
        self.low, self.high = self._flat(low), self._flat(high)
        x = self._flat(record.x)
        free = (self.low < x) & (x < self.high)
        self.start = np.array([to_mpmath(exact_number(value, "x")) for value in x.tolist()])
        information = self._sums(self.start)[2]
        self.moving = np.flatnonzero(free)
        if record.undetermined.any():  # keep only as many as the data determine
            self.moving = self._independent(information, self.moving)
        squares = float(np.sum(record.data.outputs**2 * _weights(record.data)))
        self.rounding = 1e-12 * mp.sqrt(squares)
        self.reach = np.array([mp.sqrt((squares or 1) / information[j, j]) for j in self.moving])
        self.precision, self.centre = np.zeros((len(x), len(x)), object), np.zeros(len(x), object)
        self.prior_weight: Any = 0
        if prior is not None and len(prior.free):
            self.centre[:l], covariance = prior.arrays(precise=True)
            own = np.ix_(prior.free, prior.free)
            self.precision[own], self.prior_weight = _inverse(covariance[own]), 1

    def _flat(self, table: Array) -> Array:
        flat = np.empty(self.places.max() + 1)
        flat[self.places] = table
        return flat

    def _independent(self, information: Array, free: Array) -> Array:
        rest, kept = information.copy(), []
        for j in free[::-1]:
            if rest[j, j] > information[j, j] * 1e-26:
                rest = rest - np.outer(rest[j], rest[j]) / rest[j, j]
                kept.append(j)
        return np.array(kept[::-1], int)

    def _sums(self, x: Array, with_information: bool = True) -> tuple[Any, Array, Array]:
        """rss, JᵀWr and JᵀWJ."""
        m, weights = len(self.model.outputs), _weights(self.data)
        rss, pull, information = 0, np.zeros(len(x), object), np.zeros((len(x), len(x)), object)
        for k, own in enumerate(self.places):
            value, jacobian = self.model.evaluate(self.data.inputs, x[own], "parameters")
            columns = slice(k * m, (k + 1) * m)
            residual, w = (
                (self.data.outputs[:, columns] - value).ravel(),
                weights[:, columns].ravel(),
            )
            slopes, weighted = jacobian.reshape(len(residual), -1).T, w * residual
            rss += mp.fdot(weighted, residual)
            pull[own] += [mp.fdot(slope, weighted) for slope in slopes]
            if with_information:
                products = [[mp.fdot(a, b) for b in slopes] for a in slopes * w]
                information[np.ix_(own, own)] += np.array(products)
        return rss, pull, information

    def _variance(self, rss: Any) -> Any:
        return 1 if self.record.noise_is_known else rss / max(self.record.dof, 1e-9)

    def gradient(self, x: Array) -> Array:
        rss, pull, _ = self._sums(x, with_information=False)
        if self.prior_weight:
            pull = pull - self.precision @ (x - self.centre) * self._variance(rss)
        return np.asarray(pull[self.moving])

    def moved(self, x: Array, step: Array) -> Array:
        x = x.copy()
        x[self.moving] += step
        return x

    def inverse_hessian(self, x: Array, gradient: Array) -> Array:
        """From differences of the exact gradient, since Gauss-Newton gains few digits a step."""
        steps = np.diag(self.reach * mp.mpf(10) ** -(mp.mp.dps // 2 + 8))
        rows = [(gradient - self.gradient(self.moved(x, h))) / sum(h) for h in steps]
        return _inverse(np.array(rows).reshape(steps.shape).T)

    def within_bounds(self, x: Array) -> bool:
        return all(self.low[j] <= x[j] <= self.high[j] for j in self.moving)

    def statistics(self, x: Array) -> tuple[Any, Array]:
        """rss, and the standard errors as (curves, n)."""
        rss, _, information = self._sums(x)
        variance, errors = self._variance(rss), numeric(np.zeros(len(x)), "x", precise=True)
        information = (information + self.precision * variance)[np.ix_(self.moving, self.moving)]
        errors[self.moving] = [mp.sqrt(v * variance) for v in _inverse(information).diagonal()]
        return rss, errors[self.places]


def _weights(data: Data) -> Array:
    return np.ones(data.outputs.shape, int) if data.weights is None else data.weights


def _inverse(matrix: Array) -> Array:
    """Scaled first, because mpmath judges singularity by the largest entry."""
    if not matrix.size:
        return matrix
    sizes = np.array([mp.sqrt(abs(entry)) for entry in matrix.diagonal()])
    scale = np.outer(sizes, sizes)
    return np.asarray(np.array(mp.inverse(mp.matrix((matrix / scale).tolist())).tolist()) / scale)

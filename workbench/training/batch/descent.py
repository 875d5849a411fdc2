"""Least squares for any source of residuals: `descend`, and the pieces that it is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from workbench.codegen.jit import compiled
from workbench.codegen.kernel import Array
from workbench.training.batch import marquardt
from workbench.training.batch.loops import NO_DATA, NO_SCRATCH, fit_by_variable_projection
from workbench.training.batch.marquardt import BEST, COST, METRIC, RUNNING, STEPS
from workbench.training.batch.triangles import HIGH, LOW, POINT

Bounds: TypeAlias = tuple[Array, Array]
# Parameters -> the upper triangular factor of [Jacobian, residual]; None outside the domain.
Source: TypeAlias = Callable[[Array], Array | None]
# A descent ends when a Gauss-Newton step would remove less than this share of the criterion.
TOLERANCE = 1e-22


@dataclass(frozen=True)
class Penalty:
    """The term ‖root·(x − centre)‖². `root` is a vector of inverse deviations, or a matrix."""

    centre: Array
    root: Array

    @property
    def matrix(self) -> Array:
        """`root` as rows of a least-squares problem."""
        return self.root if self.root.ndim == 2 else np.diag(self.root)

    def __call__(self, x: Array) -> float:
        misfit = self.matrix @ (x - self.centre)
        return float(misfit @ misfit)


@dataclass(frozen=True)
class Solution:
    """Where a descent ended.

    `cost` is `rss`, the weighted sum of squares, plus the penalty; both are infinite if the start
    was outside the model's domain. `converged` means that x is stationary within the bounds.
    `columns` is any square matrix whose Gram matrix is the information, penalty included.
    """

    x: Array
    rss: float
    cost: float
    status: int
    steps: int
    columns: Array

    @property
    def converged(self) -> bool:
        return self.status == marquardt.CONVERGED

    @property
    def information(self) -> Array:
        """JᵀWJ plus the penalty's rootᵀroot."""
        return np.asarray(self.columns.T @ self.columns)

    @cached_property
    def root(self) -> Array:
        """The upper triangular R with RᵀR = `information`."""
        return np.asarray(np.linalg.qr(self.columns, mode="r"))


class Descent:
    """The state of one descent: evaluate at `point`, pass that to `advance`, and repeat.

    The first `linear` parameters must enter the residuals linearly. `metric` fixes the relative
    weights of the damping, which otherwise follow the Jacobian's columns.
    """

    def __init__(
        self,
        start: Array,
        linear: int,
        bounds: Bounds | None,
        metric: Array | None,
        max_steps: int,
        tolerance: float,
    ) -> None:
        n = len(start)
        self.vectors = np.zeros((marquardt.VECTOR_ROWS, n + 1))
        self.point, self.best = self.vectors[POINT, :n], self.vectors[BEST, :n]
        self.vectors[LOW, :n], self.vectors[HIGH, :n] = bounds or (-np.inf, np.inf)
        self.point[:] = self.best[:] = start if bounds is None else np.clip(start, *bounds)
        if metric is not None:
            self.vectors[METRIC, :n] = metric
        self.factor, self.work = np.zeros((n + 1, n + 1)), np.zeros((2, n + 1, n + 1))
        self.state = np.zeros(marquardt.STATE_SIZE)
        self.state[:COST] = linear, max_steps, tolerance, metric is not None, 1e-3
        marquardt.begin(self.state)
        self.status = RUNNING

    @property
    def cost(self) -> float:
        return float(self.state[COST])

    @property
    def steps(self) -> int:
        return int(self.state[STEPS])

    def advance(self, factor: Array | None) -> bool:
        """Take the factor at `point`, which is overwritten. True if another point is wanted."""
        new = np.full_like(self.factor, np.nan) if factor is None else np.ascontiguousarray(factor)
        machine = self.factor, self.vectors, self.work, self.state
        self.status = compiled(fit_by_variable_projection)(*NO_DATA, new, *NO_SCRATCH, *machine)
        return self.status == RUNNING

    def reopen(self) -> None:
        """Ask for `best` again, because the criterion has changed. The damping carries over."""
        self.point[:] = self.best
        marquardt.reopen(self.state)


def descend(
    source: Source,
    start: Array,
    *,
    penalty: Penalty | None = None,
    bounds: Bounds | None = None,
    metric: Array | None = None,
    max_steps: int = 200,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Minimise a sum of squares, not necessarily separable, by Levenberg–Marquardt.

    `source(x)` returns `factor_of(jacobian, residual)`, where the residual is data minus model and
    the Jacobian is the model's, or None to refuse x. For networks, pass `metric=penalty.root`.

    >>> t = np.arange(5.0)
    >>> def source(x):
    ...     return factor_of((t * np.exp(x * t))[:, None], np.exp(-t) - np.exp(x * t))
    >>> descend(source, np.array([0.0])).x.round(12)
    array([-1.])
    """
    descent = Descent(start, 0, bounds, metric, max_steps, tolerance)

    def penalised(x: Array) -> Array | None:
        factor = source(x.copy())
        if factor is None or penalty is None:
            return factor
        rows = penalty.matrix
        return factor_of(rows, rows @ (penalty.centre - x), factor)

    with np.errstate(all="ignore"):
        while descent.advance(penalised(descent.point)):
            pass
    x, cost = descent.best.copy(), descent.cost
    rss = cost if penalty is None else max(cost - penalty(x), 0.0)
    return Solution(x, rss, cost, descent.status, descent.steps, descent.factor[:-1, :-1])


def factor_of(jacobian: Array, residual: Array, earlier: Array | None = None) -> Array:
    """The triangular factor of [jacobian, residual], below the rows that `earlier` stands for."""
    from scipy.linalg.lapack import dtpqrt

    size = jacobian.shape[1] + 1
    rows = np.empty((len(residual), size), order="F")
    rows[:, :-1], rows[:, -1] = jacobian, residual
    above = np.zeros((size, size)) if earlier is None else earlier
    return np.asarray(dtpqrt(0, min(size, 16), above, rows, overwrite_b=True)[0])


def factor_of_gram(gram: Array) -> Array | None:
    """The triangular factor from the Gram matrix of [jacobian, residual]: faster, less accurate."""
    from scipy.linalg.lapack import dpotrf

    # Rounding can leave a singular Gram matrix just indefinite.
    padded = gram.copy()
    padded.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-13) + 1e-300
    lower, failed = dpotrf(padded.T, lower=True, overwrite_a=True)
    return None if failed else np.asarray(lower.T)

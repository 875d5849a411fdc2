"""Variable projection for a model on arrays: `Problem`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from workbench.codegen.jit import compiled
from workbench.codegen.kernel import Array, Kernel
from workbench.errors import InputError
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.training.batch.descent import (
    TOLERANCE,
    Bounds,
    Descent,
    Penalty,
    Solution,
    factor_of_gram,
)
from workbench.training.batch.loops import evaluate_rows, fit_by_variable_projection

_BLOCK_ROWS = 256
_GRAM_ENTRIES = 60_000  # of the Jacobian at a time, to stay in cache
_GRAM_FROM = 24  # parameters


@dataclass(frozen=True)
class Problem:
    """Σ weights·(outputs − model)² + penalty, with low ≤ x ≤ high, prepared for many descents.

    Arrays are finite float64: inputs (N, n), outputs and weights (N, m). Equal bounds fix a
    parameter.

    >>> from workbench.models import formula
    >>> t = np.arange(6.0)[:, None]
    >>> problem = Problem(formula("a*exp(-k*t)"), t, 3 * np.exp(-t / 2))
    >>> problem.minimise(np.array([1.0, 0.0])).x.round(9)
    array([0.5, 3. ])
    """

    model: Model
    inputs: Array
    outputs: Array
    weights: Array | None = None
    penalty: Penalty | None = None
    bounds: Bounds | None = None

    def minimise(
        self, start: Array, max_steps: int = 200, tolerance: float = TOLERANCE
    ) -> Solution:
        """Descend from (β, α) until a step would remove less than `tolerance` of the cost."""
        descent = self.descent(start, max_steps, tolerance)
        with np.errstate(all="ignore"):
            if isinstance(self.model, Family) and len(start) >= _GRAM_FROM:
                while descent.advance(self.penalised(self.gram(descent.point), descent.point)):
                    pass
            else:
                self._run(descent, descent.point[None].copy())
            return self.solution(descent)

    def explore(
        self, starts: Array, max_steps: int, tolerance: float = 1e-8
    ) -> tuple[Array, Array]:
        """The ends and costs of descents from each row of `starts`; -1 steps only solves for α."""
        points = starts if self.bounds is None else np.clip(starts, *self.bounds)
        points = np.ascontiguousarray(points[:, self.order])
        with np.errstate(all="ignore"):
            costs = self._run(self.descent(starts[0], max_steps, tolerance), points)
        return points[:, self._restoring], costs

    def residuals(self, x: Array) -> Array:
        """Outputs minus model, unweighted."""
        with np.errstate(all="ignore"):
            return np.asarray(self.outputs - values(self.model, self.inputs, x))

    def rows(self, chosen: Any) -> Self:
        """The problem on some of its samples."""
        weights = None if self.weights is None else self.weights[chosen]
        return replace(
            self, inputs=self.inputs[chosen], outputs=self.outputs[chosen], weights=weights
        )

    @cached_property
    def order(self) -> Array:
        """Where each of a descent's parameters (α, β) lies in x = (β, α)."""
        n, l = len(self.model.parameters), len(self.model.nonlinear)
        return np.arange(l, l + n) % max(n, 1)

    @cached_property
    def _restoring(self) -> Array:
        return self.order.argsort()

    def descent(self, start: Array, max_steps: int, tolerance: float) -> Descent:
        """A descent that has not begun, in the order (α, β)."""
        order, metric = self.order, None
        bounds = self.bounds and (self.bounds[0][order], self.bounds[1][order])
        if isinstance(self.model, Family) and self.penalty is not None:
            root = self.penalty.root
            sizes = root if root.ndim == 1 else np.linalg.norm(root, axis=0)
            metric = sizes[order] if sizes[: len(self.model.nonlinear)].all() else None
        return Descent(start[order], len(self.model.linear), bounds, metric, max_steps, tolerance)

    def solution(self, descent: Descent) -> Solution:
        """The best point of a descent, in the order (β, α)."""
        x = descent.best[self._restoring]
        rss = cost = descent.cost
        if self.penalty is not None and cost < np.inf:
            rss = cost - self.penalty(x)
            if rss < 1e-4 * cost:  # the difference has lost its digits
                squares = self.residuals(x) ** 2
                rss = float(np.sum(squares if self.weights is None else squares * self.weights))
        columns = descent.factor[:-1].take(self._restoring, axis=1)
        return Solution(x, rss, cost, descent.status, descent.steps, columns)

    @cached_property
    def _data(self) -> tuple[Kernel, Array, Array, Array]:
        """The kernel, the inputs, and as flat arrays the outputs and the roots of any weights."""
        shapes = [
            (len(self.inputs), len(names)) for names in (self.model.inputs, self.model.outputs)
        ]
        roots = np.empty(0) if self.weights is None else np.sqrt(self.weights, dtype=float).ravel()
        fitting = [self.inputs.shape, self.outputs.shape] == shapes  # compiled code can't tell
        if not fitting or len(roots) not in (0, self.outputs.size):
            raise InputError("The arrays do not have the model's sizes.")
        return self.model.kernel(), _plain(self.inputs), _plain(self.outputs).ravel(), roots

    @cached_property
    def _penalty_rows(self) -> Array:
        """By column, in the order (α, β), with the centre as a last row."""
        if self.penalty is None:
            return np.empty((len(self.order), 1))
        rows = self.penalty.matrix
        return _plain(np.vstack([rows[rows.any(axis=1)], self.penalty.centre]).T[self.order])

    def _run(self, descent: Descent, points: Array) -> Array:
        n, m = len(self.order), self.outputs.shape[1]
        height = max(min(self.outputs.size, _BLOCK_ROWS), m, self._penalty_rows.shape[1])
        costs = np.empty(len(points))
        # Eight spare rows keep the columns of a block out of one another's cache sets.
        scratch = np.empty((n + 1, n + 1)), np.empty((2, n + 1, height + 8)), np.empty(n)
        machine = descent.factor, descent.vectors, descent.work, descent.state
        descent.status = compiled(fit_by_variable_projection)(
            *self._data, self._penalty_rows, points, costs, *scratch, *machine
        )
        return costs

    def gram(self, point: Array) -> Array:
        """The weighted Gram matrix of [Φ, ∂/∂β, residual] at a descent's point (α, β)."""
        kernel, inputs, outputs, roots = self._data
        n, m = len(point), self.outputs.shape[1]
        count, x = max(_GRAM_ENTRIES // (n * m), 256 // m, 1), point[self._restoring]
        block = np.empty((min(count, len(inputs)) * m, n + 1))
        gram = np.zeros((n + 1, n + 1))
        for first in range(0, len(inputs), count):
            z, own = inputs[first : first + count], slice(first * m, (first + count) * m)
            rows, value = block[: len(z) * m], np.empty(len(z) * m)
            compiled(evaluate_rows)(kernel, z, x, value, rows)
            rows[:, n] = outputs[own] - value
            if len(roots):
                rows *= roots[own, None]
            gram += rows.T @ rows
        order = np.append(self.order, n)
        return gram.take(order, axis=0).take(order, axis=1)

    def penalised(self, gram: Array, point: Array, scale: float = 1.0) -> Array | None:
        """The factor of `gram` plus `scale` times the penalty."""
        if self.penalty is None:
            return factor_of_gram(gram)
        n, total = len(point), gram.copy()
        root, away = self.penalty.root[..., self.order], self.penalty.centre[self.order] - point
        if root.ndim == 2:
            rows = np.column_stack([root, root @ away])
            return factor_of_gram(total + scale * (rows.T @ rows))
        precision = scale * root**2
        total.flat[: n * (n + 2) : n + 2] += precision
        total[:n, n] += precision * away
        total[n, :n] = total[:n, n]
        total[n, n] += precision @ away**2
        return factor_of_gram(total)


def values(model: Model, inputs: Array, x: Array) -> Array:
    """The outputs (N, m), in bounded memory, from the code that a fit has compiled anyway."""
    m, kernel, inputs, x = len(model.outputs), model.kernel(), _plain(inputs), _plain(x)
    result = np.empty((len(inputs), m))
    count = max(_GRAM_ENTRIES // (len(x) * m + 1), 1)
    block = np.empty((min(count, len(inputs)) * m, len(x)))
    with np.errstate(all="ignore"):
        for first in range(0, len(inputs), count):
            own = slice(first, first + count)
            compiled(evaluate_rows)(kernel, inputs[own], x, result[own].reshape(-1), block)
    return result


def _plain(array: Array) -> Array:
    """The one kind of array that the loops are compiled for."""
    array = np.ascontiguousarray(array, dtype=float)
    return array if array.flags.writeable and array.flags.aligned else array.copy()

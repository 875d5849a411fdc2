"""Global fits: many curves on the same inputs share β, and each has its own α."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.batch.descent import (
    TOLERANCE,
    Descent,
    Penalty,
    Solution,
    descend,
    factor_of,
)
from workbench.training.batch.solver import Problem
from workbench.training.batch.triangles import DEPENDENT
from workbench.training.batch.uncertainty import lengths


@dataclass(frozen=True)
class _Group:
    """Curves with the same weights and the same active bounds, and so with one projection."""

    curves: Array
    amplitudes: Array  # (curves, 1 + r): 1 for the offset, then α
    residuals: Array  # (rows, curves), weighted
    phi: Array  # (rows, r), weighted
    slopes: Array  # (1 + r, rows, l): the derivatives in β of the offset and of Φ, weighted
    basis: Array  # orthonormal, spanning the free columns of Φ
    inverse: Array  # takes coordinates in `basis` to α


@dataclass(frozen=True)
class SharedProblem(Problem):
    """Outputs and weights hold the curves side by side; weights may be one curve wide.

    A solution's x has the α of the strongest curve; `all_parameters` gives the others.
    """

    @cached_property
    def curves(self) -> Array:
        """The outputs as (rows, curves)."""
        return self._by_curve(self.outputs)

    @cached_property
    def strongest(self) -> int:
        return int(np.argmax(np.einsum("ij,ij->j", self.curves, self.curves)))

    def _by_curve(self, table: Array) -> Array:
        m = len(self.model.outputs)
        return table.reshape(len(table), -1, m).transpose(0, 2, 1).reshape(len(table) * m, -1)

    def single(self, curve: Array) -> Problem:
        """The ordinary problem for one curve of this kind, with each row's typical weight."""
        shape, weights = (len(self.inputs), -1), self.weights
        if weights is not None:
            weights = np.median(self._by_curve(weights), axis=1).reshape(shape)
        outputs = curve.reshape(shape)
        return Problem(self.model, self.inputs, outputs, weights, self.penalty, self.bounds)

    def minimise(
        self, start: Array, max_steps: int = 200, tolerance: float = TOLERANCE
    ) -> Solution:
        l, n = len(self.model.nonlinear), len(self.model.parameters)
        own = self.penalty and Penalty(self.penalty.centre[:l], self.penalty.matrix[:, :l])
        bounds = self.bounds and (self.bounds[0][:l], self.bounds[1][:l])
        last: dict[bytes, list[_Group]] = {}

        def source(beta: Array) -> Array | None:
            last.clear()
            groups = last[beta.tobytes()] = self._groups(beta)
            return _factor(groups, l) if groups else None

        found = descend(
            source, start[:l], penalty=own, bounds=bounds, max_steps=max_steps, tolerance=tolerance
        )
        x, columns = np.r_[found.x, np.zeros(n - l)], np.zeros((n, n))
        for group in last.get(found.x.tobytes()) or self._groups(found.x):
            for amplitudes in group.amplitudes[group.curves == self.strongest]:
                basis = np.linalg.qr(group.phi)[0]
                x[l:], columns[:l, :l] = amplitudes[1:], found.columns
                columns[l:, :l] = basis.T @ np.tensordot(amplitudes, group.slopes, 1)
                columns[l:, l:] = basis.T @ group.phi
        return replace(found, x=x, columns=columns)

    def explore(
        self, starts: Array, max_steps: int, tolerance: float = 1e-8
    ) -> tuple[Array, Array]:
        ends = [self.minimise(start, max_steps, tolerance) for start in starts]
        return np.array([end.x for end in ends]), np.array([end.cost for end in ends])

    def residuals(self, x: Array) -> Array:
        parameters, l = self.all_parameters(x, None)[0], len(self.model.nonlinear)
        offset, phi, _ = self._pieces(x[:l])
        fitted = (offset[:, None] + phi @ parameters[:, l:].T).reshape(
            len(self.inputs), -1, len(parameters)
        )
        return np.asarray(self.outputs - fitted.transpose(0, 2, 1).reshape(self.outputs.shape))

    def all_parameters(self, x: Array, spread: Array | None) -> tuple[Array, Array, Array]:
        """Each curve's (β, α), a root of its covariance given one of β's, and how many α are free.

        The first l columns of a root stand for errors that all curves have in common.
        """
        l, n, count = len(self.model.nonlinear), len(x), self.curves.shape[1]
        parameters, roots, ranks = np.tile(x, (count, 1)), np.zeros((count, n, n)), np.zeros(count)
        for group in self._groups(x[:l]):
            parameters[group.curves, l:] = group.amplitudes[:, 1:]
            rank = ranks[group.curves] = group.basis.shape[1]
            if spread is not None:
                pull = group.inverse @ (group.basis.T @ group.slopes) @ spread
                roots[group.curves, :l, :l] = spread
                roots[group.curves, l:, :l] = -np.tensordot(group.amplitudes, pull, 1)
                roots[group.curves, l:, l : l + rank] = group.inverse
        return parameters, roots, ranks

    def _pieces(self, beta: Array) -> tuple[Array, Array, Array]:
        """The offset, Φ, and the derivatives of both in β."""
        l, r, rows = len(beta), len(self.model.linear), len(self.curves)
        x = np.r_[beta, np.zeros(r)]
        offset, jacobian = self.model.evaluate(self.inputs, x, "parameters")
        phi, slopes = jacobian.reshape(rows, -1)[:, l:], np.empty((1 + r, rows, l))
        slopes[0] = jacobian.reshape(rows, -1)[:, :l]
        # An amplitude that matches the offset keeps the digits of both in their difference.
        sizes = (np.abs(offset).max() or 1.0) / np.maximum(np.abs(phi).max(axis=0), 1e-150)
        for j, size in enumerate(sizes):
            x[l:], x[l + j] = 0.0, size
            jacobian = self.model.evaluate(self.inputs, x, "parameters")[1]
            slopes[1 + j] = (jacobian.reshape(rows, -1)[:, :l] - slopes[0]) / size
        return offset.ravel(), phi, slopes

    def _groups(self, beta: Array) -> list[_Group]:
        """All curves at their best α; none if the model is not finite at β."""
        with np.errstate(all="ignore"):
            offset, phi, slopes = self._pieces(beta)
            if not np.isfinite(offset.sum() + phi.sum() + slopes.sum()):
                return []
            y = self.curves - offset[:, None] if offset.any() else self.curves
            every = np.arange(y.shape[1])
            if self.weights is None:
                return list(self._split(every, y, phi, slopes))
            roots = np.sqrt(self._by_curve(self.weights)).T[:, :, None]
            alike = [every] if len(roots) == 1 else every[:, None]
            return [
                group
                for own, w in zip(alike, roots, strict=True)
                for group in self._split(own, w * y[:, own], w * phi, w * slopes)
            ]

    def _split(self, curves: Array, y: Array, phi: Array, slopes: Array) -> Iterator[_Group]:
        l, r = slopes.shape[2], phi.shape[1]
        basis, inverse = _projection(phi, np.ones(r, bool))
        alpha = (y.T @ basis) @ inverse.T
        patterns, pattern_of = np.ones((1, r), bool), np.zeros(len(curves), int)
        if self.bounds is not None and np.isfinite([side[l:] for side in self.bounds]).any():
            low, high = (side[l:] for side in self.bounds)
            outside = ((alpha < low) | (alpha > high)).any(axis=1)
            alpha[outside] = _bounded(phi, y[:, outside], low, high)
            patterns, pattern_of = np.unique(
                (low < alpha) & (alpha < high), return_inverse=True, axis=0
            )
        residuals = phi @ alpha.T
        np.subtract(y, residuals, out=residuals)
        amplitudes = np.column_stack([np.ones(len(alpha)), alpha])
        for k, free in enumerate(patterns):
            own = slice(None) if len(patterns) == 1 else pattern_of.ravel() == k
            projection = (basis, inverse) if free.all() else _projection(phi, free)
            yield _Group(curves[own], amplitudes[own], residuals[:, own], phi, slopes, *projection)


def _projection(phi: Array, free: Array) -> tuple[Array, Array]:
    sizes = lengths(phi)
    scale = np.divide(free, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-300)
    left, singular, right = np.linalg.svd(phi * scale, full_matrices=False)
    kept = singular > DEPENDENT
    return left[:, kept], scale[:, None] * right[kept].T / singular[kept]


def _bounded(phi: Array, y: Array, low: Array, high: Array) -> Array:
    """The least-squares α within bounds, for each column of y."""
    r = phi.shape[1]
    basis, triangle = np.linalg.qr(phi)
    alpha, factor, start = (
        np.empty((y.shape[1], r)),
        np.zeros((r + 1, r + 1)),
        np.clip(0, low, high),
    )
    factor[:r, :r] = triangle
    for k, target in enumerate(y.T @ basis - triangle @ start):
        factor[:r, r] = target
        descent = Descent(start, r, (low, high), None, -1, 0.0)
        descent.advance(factor)
        alpha[k] = descent.best
    return alpha


def _factor(groups: list[_Group], l: int) -> Array:
    """The factor of [projected Jacobian, residual] of all curves, without forming that Jacobian.

    Each curve's Jacobian mixes the same 1 + r slopes, so 1 + r mixtures of the curves tell all.
    """
    factor, unreached, whole = np.zeros((l + 1, l + 1)), 0.0, np.zeros(l)
    for group in groups:
        mixtures, mixing = np.linalg.qr(group.amplitudes)
        slopes = np.tensordot(mixing, group.slopes, 1)
        whole += np.einsum("ijk,ijk->k", slopes, slopes)
        slopes -= group.basis @ (group.basis.T @ slopes)
        residuals = (group.residuals @ mixtures).T.ravel()
        factor = factor_of(slopes.reshape(len(residuals), l), residuals, factor)
        unreached += np.einsum("ij,ij->", group.residuals, group.residuals) - residuals @ residuals
    factor[:, :l] *= lengths(factor[:, :l]) > DEPENDENT * np.sqrt(whole)
    factor[l, l] = np.sqrt(factor[l, l] ** 2 + max(unreached, 0.0))
    return factor

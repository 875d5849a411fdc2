"""Between a factor's storage and ordinary matrices, in float64 or mpmath."""

from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.online.factor import (
    DIFFUSE,
    LIMITS,
    MASK,
    MORE_SCRATCH,
    PIVOTS,
    PLAIN,
    RANK,
    ROW,
    SETTLED,
    SMALLEST_PIVOT,
    basis_of,
    column_origin,
    padded,
    row_origin,
    size_of,
    triangle_of,
    vector,
)

# The covariance form keeps the rounding error of its start, which grows with this.
_WORST_CONDITION_TO_SETTLE = 1e10


def unit_inverse(upper: Array) -> Array:
    """The inverse of a unit upper triangular matrix."""
    if upper.dtype != object:
        return np.linalg.inv(upper)
    inverse = np.eye(len(upper), dtype=object)
    for j in range(len(upper) - 2, -1, -1):
        inverse[j] -= upper[j, j + 1 :] @ inverse[j + 1 :]
    return inverse


def factorise(covariance: Array) -> tuple[Array, Array]:
    """(D, U) with (UᵀDU)⁻¹ = `covariance`."""
    left, inverse = covariance.copy(), np.eye(len(covariance), dtype=covariance.dtype)
    if np.triu(covariance, 1).any():
        for j in range(len(left) - 1, 0, -1):
            inverse[:j, j] = left[:j, j] / left[j, j]
            left[:j, :j] -= np.outer(inverse[:j, j], left[j, :j])
        inverse = unit_inverse(inverse)
    return 1 / np.diag(left), inverse


def unit_triangle(root: Array) -> tuple[Array, Array]:
    """(D, U) with UᵀDU = rootᵀ·root, for a float64 root of full column rank."""
    upper = np.linalg.qr(root, mode="r")
    return np.diag(upper) ** 2, upper / np.diag(upper)[:, None]


def _places(factor: Array, count: int) -> tuple[tuple[Array, Array], Any]:
    """The entries above the diagonal, and where each is stored."""
    rows, columns = above = np.triu_indices(count, 1)
    if factor[SETTLED]:
        return above, column_origin(columns) + rows  # type: ignore[arg-type]
    return above, row_origin(rows, padded(size_of(factor) + 1)) + columns  # type: ignore[arg-type]


def _stored(factor: Array, count: int | None = None) -> tuple[Array, Array]:
    count = int(factor[PLAIN] + factor[RANK]) if count is None else count
    above, places = _places(factor, count)
    upper = np.eye(count, dtype=factor.dtype)
    upper[above] = triangle_of(factor)[places]
    return vector(factor, PIVOTS)[:count].copy(), upper


def triangle_and_side(factor: Array) -> tuple[Array, Array, Array]:
    """(D, U, right-hand side) of a factor that is kept in the original coordinates."""
    n = size_of(factor)
    side = triangle_of(factor)[row_origin(np.arange(n), padded(n + 1)) + n]  # type: ignore[arg-type]
    return *_stored(factor, n), side


def set_information(factor: Array, pivots: Array, upper: Array) -> None:
    """Make the leading block of an unsettled factor's M equal to UᵀDU."""
    above, places = _places(factor, len(pivots))
    vector(factor, PIVOTS)[: len(pivots)], triangle_of(factor)[places] = pivots, upper[above]


def set_settled(factor: Array, pivots: Array, upper: Array) -> None:
    """Make M equal to UᵀDU, in the original coordinates and in the covariance form."""
    n, triangle = size_of(factor), triangle_of(factor)
    factor[SETTLED], factor[RANK] = 1, factor[DIFFUSE]
    above, places = _places(factor, n)
    triangle[:] = 0
    for scratch in (
        PIVOTS,
        *range(ROW, MORE_SCRATCH + 1),
    ):  # a failed step leaves NaN in the padding
        vector(factor, scratch)[:] = 0
    triangle[places] = unit_inverse(upper)[above]
    triangle[column_origin(np.arange(n)) + np.arange(n)] = 1  # type: ignore[arg-type]
    vector(factor, PIVOTS)[:n], vector(factor, LIMITS)[:] = 1 / pivots, 1 / SMALLEST_PIVOT


def basis(factor: Array) -> Array:
    """The vectors of B as rows."""
    r = int(factor[DIFFUSE])
    return basis_of(factor)[0].reshape(r, padded(r))[: int(factor[RANK]), :r]


def complement(factor: Array) -> Array:
    """Orthonormal float64 rows that complete B, with rounding error set to zero."""
    known = basis(factor).astype(float)
    if len(known) == known.shape[1]:
        return known[:0]
    rest = np.linalg.qr(known.T, mode="complete")[0].T[len(known) :]
    return np.where(np.abs(rest) < 1e-9, 0.0, rest)


def _in_original_coordinates(factor: Array, rows: Array) -> Array:
    l = int(factor[PLAIN])
    return rows if factor[SETTLED] else np.hstack([rows[:, :l], rows[:, l:] @ basis(factor)])


def information_root(factor: Array) -> tuple[Array, Array]:
    """(D, R) with M = RᵀDR. R's first rows are (R_ββ, R_βα); the others are (0, R_αα)."""
    pivots, upper = _stored(factor)
    if factor[SETTLED]:
        pivots, upper = 1 / pivots, unit_inverse(upper)
    return pivots, _in_original_coordinates(factor, upper)


def covariance_root(factor: Array) -> tuple[Array, Array]:
    """(D, G) with M⁺ = GᵀDG. Its first rows, one for each plain coordinate, alone give S."""
    pivots, upper = _stored(factor)
    if not factor[SETTLED]:
        pivots, upper = 1 / pivots, unit_inverse(upper)
    mask = vector(factor, MASK)[: size_of(factor)]
    return pivots, _in_original_coordinates(factor, upper.T) * mask


def gram(pivots: Array, root: Array) -> Array:
    """rootᵀ·diag(pivots)·root."""
    return np.asarray((root.T * pivots) @ root)


def settle_if_safe(factor: Array) -> None:
    """Switch a float64 factor to the covariance form, if M is invertible and well conditioned."""
    if factor[SETTLED] or factor[RANK] < factor[DIFFUSE] or not size_of(factor):
        return
    pivots, root = information_root(factor)
    root = np.sqrt(pivots)[:, None] * root
    scaled = root / np.linalg.norm(root, axis=0)
    if np.isfinite(scaled).all() and np.linalg.cond(scaled, 1) < _WORST_CONDITION_TO_SETTLE:
        set_settled(factor, *unit_triangle(root))

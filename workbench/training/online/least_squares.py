"""The estimate of a linear model, read from its triangle. The rank is decided here."""

from typing import NamedTuple

import numpy as np

from workbench.codegen.jit import compiled
from workbench.codegen.kernel import Array
from workbench.training.online import roots
from workbench.training.online.factor import PIVOTS, RANK, SOLUTION, size_of, vector
from workbench.training.online.information import back_substitute

# A pivot this large against its column cannot have come from rounding.
_TRUSTED_PIVOT = 1e-10


class LeastSquares(NamedTuple):
    """α of least norm; W's rank, W⁺ = rootᵀ·diag(variances)·root, and W's null space."""

    alpha: Array
    rank: int
    variances: Array
    root: Array
    null: Array


def _is_trustworthy(factor: Array, norms: Array, forgets: bool) -> bool:
    """Whether every pivot is real, so that back-substitution gives the estimate."""
    r = size_of(factor)
    if factor[RANK] < r:
        return False
    # Forgetting makes real pivots tiny, and there the rotation itself screens out rounding.
    pivots = vector(factor, PIVOTS)[:r]
    exact = forgets or factor.dtype == object
    return exact or bool((pivots > _TRUSTED_PIVOT**2 * norms[:r]).all())


def estimate(factor: Array, norms: Array, forgets: bool) -> Array:
    """α alone, in O(r²) once the rank is safely full."""
    if factor.dtype == object or not _is_trustworthy(factor, norms, forgets):
        return solve(factor, norms, forgets).alpha
    compiled(back_substitute)(factor, False)
    return vector(factor, SOLUTION)[: size_of(factor)]


def solve(factor: Array, norms: Array, forgets: bool) -> LeastSquares:
    """The least-squares solution, at whatever rank the rows so far have."""
    pivots, upper, side = roots.triangle_and_side(factor)
    if factor.dtype != object and not _is_trustworthy(factor, norms, forgets):
        return _by_singular_values(np.sqrt(pivots)[:, None] * upper, np.sqrt(pivots) * side)
    real = pivots != 0
    root = roots.unit_inverse(upper).T[real]
    if not real.all():
        root = root @ roots.basis(factor).T @ roots.basis(factor)
    return LeastSquares(
        side[real] @ root, int(real.sum()), 1 / pivots[real], root, roots.complement(factor)
    )


def _by_singular_values(triangle: Array, side: Array) -> LeastSquares:
    scale = np.linalg.norm(triangle, axis=0)
    scale[scale == 0] = 1
    left, singular, right = np.linalg.svd(triangle / scale)
    cut_off = max(len(scale), 64) * np.finfo(float).eps * singular.max(initial=0)
    rank = int((singular > cut_off).sum())
    root, along = right[:rank] / scale, side @ left[:, :rank] / singular[:rank]
    # That is least in scaled norm. Removing its part in the null space makes it least in norm,
    # but is worth doing only where the null space is known well enough to leave the fit alone.
    unseen = np.where(np.abs(right[rank:]) < 1e-9, 0.0, right[rank:]) / scale
    null = np.linalg.qr(unseen.T)[0]
    least = root - root @ null @ null.T
    if np.linalg.norm(triangle @ (along @ (least - root))) <= 1e-9 * np.linalg.norm(side):
        root = least
    return LeastSquares(along @ root, rank, singular[:rank] ** -2.0, root, unseen)

"""Losses that give outliers less say, as weights for iteratively reweighted least squares."""

from collections.abc import Callable

import numpy as np

from workbench.codegen.kernel import Array

# Name: the constant that keeps 95% of the efficiency on normal noise, the weight ψ(u)/u, and ψ′(u).
LOSSES: dict[str, tuple[float, Callable[[Array], Array], Callable[[Array], Array]]] = {
    "huber": (1.345, lambda u: 1 / np.maximum(np.abs(u), 1), lambda u: 1.0 * (np.abs(u) <= 1)),
    "soft_l1": (1.287, lambda u: (1 + u**2) ** -0.5, lambda u: (1 + u**2) ** -1.5),
    "cauchy": (2.385, lambda u: 1 / (1 + u**2), lambda u: (1 - u**2) / (1 + u**2) ** 2),
    "tukey": (
        4.685,
        lambda u: np.maximum(1 - u**2, 0) ** 2,
        lambda u: np.maximum(1 - u**2, 0) * (1 - 5 * u**2),
    ),
}


def robust_scale(residuals: Array) -> float:
    """The standard deviation of normal noise with the same median size of residual."""
    return float(np.median(np.abs(residuals))) / 0.6744897501960817


def robust_weights(residuals: Array, loss: str = "cauchy", scale: float | None = None) -> Array:
    """Weights in [0, 1] for squared residuals. `scale` defaults to `robust_scale(residuals)`.

    >>> robust_weights(np.array([0.5, -1.0, 13.45]), "huber", scale=1).round(3)
    array([1. , 1. , 0.1])
    """
    return LOSSES[loss][1](_standardised(residuals, loss, scale))


def robust_variance(residuals: Array, loss: str, scale: float, dof: float) -> float:
    """What multiplies (JᵀWJ)⁻¹, W being the robust weights, in the covariance of an M-estimate."""
    u = _standardised(residuals, loss, scale)
    weights, slopes = LOSSES[loss][1](u), LOSSES[loss][2](u)
    return float(np.sum((weights * residuals) ** 2) / dof * weights.mean() / slopes.mean() ** 2)


def _standardised(residuals: Array, loss: str, scale: float | None) -> Array:
    limit = LOSSES[loss][0] * (robust_scale(residuals) if scale is None else scale)
    limit = max(limit, 1e-50 * float(np.abs(residuals).max()), 1e-300)
    return residuals / limit

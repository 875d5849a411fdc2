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


def bounded_cost(residuals: Array, scale: float) -> float:
    """Tukey's criterion, as a sum of squares, to choose between the minima of any robust loss.

    Under an unbounded one such as Huber's, a peak would gain by sitting on one wild value.
    """
    inside = np.maximum(1 - _standardised(residuals, "tukey", scale) ** 2, 0)
    return float(np.sum(1 - inside**3) / 3 * (LOSSES["tukey"][0] * scale) ** 2)


def float_noise(outputs: Array, weights: Array | None) -> float:
    """The size of float64's rounding errors in a weighted residual."""
    return 1e-14 * float(
        np.quantile(np.abs(outputs) * (1 if weights is None else weights**0.5), 0.9)
    )


def rounding_noise(outputs: Array, weights: Array | None) -> float:
    """A floor for the scale: that of float64, or of the steps in which counts and readings come.

    Where most values are equal, a curve through those would otherwise have a scale of zero.
    """
    root = 1.0 if weights is None else np.median(weights) ** 0.5
    levels = np.unique(outputs)
    step = np.diff(levels).min() if 1 < len(levels) <= outputs.size / 2 else 0.0
    return max(float_noise(outputs, weights), float(root * step / np.sqrt(12)))


def robust_variance(residuals: Array, loss: str, scale: float, dof: float) -> float:
    """What multiplies (JᵀWJ)⁻¹, W being the robust weights, in the covariance of an M-estimate."""
    u = _standardised(residuals, loss, scale)
    weights, slopes = LOSSES[loss][1](u), LOSSES[loss][2](u)
    return float(np.sum((weights * residuals) ** 2) / dof * weights.mean() / slopes.mean() ** 2)


def _standardised(residuals: Array, loss: str, scale: float | None) -> Array:
    limit = LOSSES[loss][0] * (robust_scale(residuals) if scale is None else scale)
    limit = max(limit, 1e-50 * float(np.abs(residuals).max()), 1e-300)
    return residuals / limit


def first_weights(inputs: Array, outputs: Array, weights: Array | None) -> tuple[Array, float]:
    """Robust weights and a noise level before any fit, from each value's neighbours.

    Along one input those are its running median; with several, the median of all.
    """
    from scipy.ndimage import median_filter

    level = np.broadcast_to(np.median(outputs, axis=0), outputs.shape).copy()
    roots, order = 1.0 if weights is None else np.sqrt(weights), inputs[:, 0].argsort(kind="stable")
    if inputs.shape[1] == 1:
        level[order] = median_filter(outputs[order], size=(7, 1), mode="mirror")
    residuals = (outputs - level) * roots
    # Where the curve is steep a value is its own running median, so differences give the scale.
    steps = np.diff((outputs * roots)[order], axis=0) if len(order) > 1 else residuals
    noise = robust_scale(steps) / np.sqrt(2) or float(np.std(steps)) or 1.0
    return robust_weights(residuals, "cauchy", 2 * noise), noise


def outlier_notes(residuals: Array, scale: float) -> list[str]:
    """A sentence on the rows that lie more than five times `scale` from the curve, if any do."""
    rows = np.flatnonzero((np.abs(residuals) > 5 * scale).any(axis=1))
    first = ", ".join(map(str, rows[:10])) + ", ..." * (len(rows) > 10)
    return [f"The loss discounted outliers in {len(rows)} row(s): {first}."] * bool(len(rows))

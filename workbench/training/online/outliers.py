"""Which of a buffer's samples are wild."""

from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from workbench.codegen.kernel import Array
from workbench.training.online.refit import Samples

_RUN = 15


def _bulk(sizes: Array, samples: Samples) -> Array:
    """For each output, the size that four fifths of the samples do not exceed."""
    sizes = np.where(samples.weights > 0, sizes, 0.0)
    counts = (samples.weights > 0).sum(axis=0)
    places = len(sizes) - 1 - np.maximum(counts - 1, 0) // 5
    return np.take_along_axis(np.sort(sizes, axis=0), places[None], axis=0)


class Judge:
    """Sizes residuals against their bulk, and against the spread of the outputs themselves."""

    def __init__(self, samples: Samples, robust: bool) -> None:
        self.samples, self.robust = samples, robust

    @cached_property
    def _roots(self) -> Array:
        return np.asarray(np.sqrt(self.samples.weights / self.samples.shares[:, None]))

    @cached_property
    def from_median(self) -> Array:
        """The residuals of a constant."""
        return np.asarray(self.samples.outputs - np.median(self.samples.outputs, axis=0))

    @cached_property
    def _harmless(self) -> Array:
        """An error within a quarter of the outputs' spread cannot wreck a fit."""
        return _bulk(self._sizes(self.from_median), self.samples) / 4

    def _sizes(self, residuals: Array) -> Array:
        return np.where(self._roots > 0, np.abs(residuals) * self._roots, 0.0)

    def limits(self, residuals: Array) -> Array:
        """The size from which each residual is wild: 8σ for Gaussian noise, and more in a run.

        Large residuals that arrive together are a change or a feature, not outliers, unless they
        have ended and dwarf all that the model does: that is a burst.
        """
        if not self.robust:
            return np.full(residuals.shape, np.inf)
        sizes = self._sizes(residuals)
        limits = np.maximum(6.2 * _bulk(sizes, self.samples), self._harmless) + np.zeros_like(sizes)
        if (sizes > limits).any():
            nearby = np.transpose([median_filter(own, _RUN, mode="mirror") for own in sizes.T])
            lasting = np.logical_and.accumulate((nearby > limits)[::-1])[::-1]
            span = np.ptp(self.samples.outputs - residuals, axis=0) * self._roots
            limits = np.maximum(limits, np.fmin(3 * nearby, np.where(lasting, np.inf, 2 * span)))
        return np.where(limits > 0, limits, np.inf)

    def is_torn(self, residuals: Array) -> bool:
        """Whether a run of residuals far beyond the outputs' spread counts in full, for now."""
        sizes = self._sizes(residuals)
        far = sizes > 12 * self._harmless
        if not (self.robust and far.any()):
            return False
        far &= sizes > 3 * _bulk(sizes, self.samples)
        return bool((far & (sizes <= self.limits(residuals))).any())

    def trust(self, residuals: Array) -> Array:
        """Weights that are 1 up to the limit, and fall fast beyond it."""
        excess = np.nan_to_num(self._sizes(residuals) / self.limits(residuals), nan=1.0, posinf=1.0)
        return np.asarray(np.clip(excess, 1, 1e30) ** -6.0)

    def misfit(self, residuals: Array, limits: Array) -> float:
        """The weighted sum of squares, in which no residual counts for more than the limit."""
        sizes = self._sizes(residuals)
        if not np.isfinite(sizes).all():
            return np.inf
        return float(self.samples.shares @ (np.minimum(sizes, limits) ** 2).sum(axis=1))

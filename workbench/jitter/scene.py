"""What an array hears: a covariance and a steering vector, from geometry or from a recording."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import DataError, InputError
from workbench.jitter import inputs
from workbench.jitter.evaluation import Array
from workbench.jitter.network import LMSNetwork
from workbench.jitter.pattern import pattern_db, plot_pattern, response

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """A covariance, a steering vector and the correlation r of successive samples.

    Build one with `linear_array` or `from_snapshots`. `r` is None for a recording that no single
    value describes.

    >>> scene = Scene.linear_array(3, interferers=[(30, 20)])
    >>> scene.pattern([0, 30]).round()
    array([  0., -58.])
    """

    covariance: Array
    steering: Array
    r: float | None = 0.0
    spacing: float = 0.5
    angle: float | None = None
    interferer_angles: tuple[float, ...] = ()

    @classmethod
    def linear_array(
        cls,
        elements: int,
        *,
        angle: float = 0,
        signal_db: float = 0,
        interferers: Any = (),
        spacing: float = 0.5,
        r: float = 0,
    ) -> Scene:
        """A line of elements `spacing` wavelengths apart, each with noise of unit power.

        The wanted signal comes from `angle`, and `interferers` lists (angle, level) pairs.
        Angles are in degrees from broadside, and levels in decibels over one element's noise.
        """
        elements = inputs.whole_number(elements, "elements", least=1)
        pairs = list(interferers.items()) if isinstance(interferers, Mapping) else interferers
        others = inputs.real_numbers(pairs, "interferers").floats.real
        if others.size and (others.ndim != 2 or others.shape[1] != 2):
            raise InputError("interferers must be (angle, decibels) pairs, such as [(30, 20)].")
        wanted = inputs.real_number(angle, "angle"), inputs.real_number(signal_db, "signal_db")
        angles, levels = np.vstack([wanted, others.reshape(-1, 2)]).T
        arrivals = response(elements, angles, spacing)
        covariance = (arrivals.T * 10 ** (levels / 10)) @ arrivals.conj() + np.eye(elements)
        return cls(
            inputs.covariance_matrix(covariance).floats,
            arrivals[0],
            inputs.single(inputs.sample_correlation(r), "r").value,
            float(spacing),
            wanted[0],
            tuple(angles[1:].tolist()),
        )

    @classmethod
    def from_snapshots(
        cls,
        snapshots: Any,
        steering: Any = None,
        *,
        angle: float | None = None,
        spacing: float = 0.5,
    ) -> Scene:
        """Estimate the covariance and r from successive snapshots, one a row.

        The wanted signal appears in a row as a multiple of `steering`; for a uniform linear array
        give its `angle` instead. No mean is removed.
        """
        z = inputs.numbers(snapshots, "snapshots").floats
        if z.ndim != 2 or not 0 < z.shape[1] < len(z):
            raise DataError(
                "snapshots must have a row for each sample and a column for each element, and "
                f"more rows than columns; its shape is {z.shape}."
            )
        if (steering is None) == (angle is None):
            raise InputError("Give either the steering vector of the wanted signal or its angle.")
        if angle is not None:
            steering = response(z.shape[1], inputs.real_number(angle, "angle"), spacing)
        S = inputs.vector(steering, "steering", inputs.labels_of(snapshots))
        inputs.same_size(S, "steering", z.shape[1], "a snapshot")
        covariance = inputs.covariance_matrix(z.T @ z.conj() / len(z)).floats
        spacing = inputs.positive_number(spacing, "spacing")
        return cls(covariance, S.floats, _sample_correlation(z, covariance), spacing, angle)

    def network(self, step: Any, **options: Any) -> LMSNetwork:
        """An `LMSNetwork` in this scene, with that class's other arguments."""
        if self.r is None and "r" not in options:
            raise InputError(
                "These snapshots do not fit the model R r^|n|: their sources differ in bandwidth "
                "or lie off the centre frequency. To use the model anyway, give r=."
            )
        scene: dict[str, Any] = {
            "covariance": self.covariance,
            "steering": self.steering,
            "r": self.r,
        }
        return LMSNetwork(step=step, **scene | options)

    @property
    def weights(self) -> Array:
        """Capon's weights, at unit gain."""
        return LMSNetwork(self.covariance, self.steering, 0).weights[0]

    def pattern(self, angles: Any) -> Array:
        """The gain of Capon's weights at `angles`, in decibels over that for the wanted signal."""
        return pattern_db(self.weights, np.asarray(self.steering), self.spacing, angles)

    def plot_pattern(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The beam pattern of Capon's weights."""
        sources = self.angle, self.interferer_angles
        return plot_pattern(self.weights, np.asarray(self.steering), self.spacing, ax, *sources)

    def __repr__(self) -> str:
        parts = [f"{len(self.steering)} elements"]
        parts += [] if self.angle is None else [f"signal at {self.angle:g}°"]
        parts += [f"interferer at {angle:g}°" for angle in self.interferer_angles]
        return (
            f"Scene({', '.join(parts)}, {'no single r' if self.r is None else f'r={self.r:.3g}'})"
        )


def _sample_correlation(z: Array, covariance: Array) -> float | None:
    """r, if the whitened snapshots' lag-one covariance is r I to within sampling error."""
    count, width = z.shape
    white = np.linalg.solve(np.linalg.cholesky(covariance), z.T)
    lagged = white[:, :-1] @ white[:, 1:].conj().T / count
    r = float(np.trace(lagged).real / width)
    misfit = np.linalg.norm(lagged - r * np.eye(width), 2)
    return r if misfit <= 0.05 + 4 * np.sqrt(width / count) else None

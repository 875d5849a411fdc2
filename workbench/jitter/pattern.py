"""A uniform linear array's response to a direction, and its beam pattern."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import InputError
from workbench.jitter import inputs
from workbench.jitter.evaluation import Array
from workbench.typeset.plots import new_figure

if TYPE_CHECKING:
    import matplotlib.figure

_FLOOR_DB = -80


def response(elements: int, angles: Any, spacing: float) -> Array:
    """exp(2 pi i q spacing sin(angle)) for element q, along a last axis; angles in degrees."""
    degrees = inputs.real_numbers(angles, "angle").floats.real
    if np.abs(degrees).max(initial=0) > 90:
        raise InputError(f"Angles are in degrees from broadside, from -90 to 90; got {angles}.")
    phase = 2 * np.pi * inputs.positive_number(spacing, "spacing") * np.sin(np.radians(degrees))
    return np.asarray(np.exp(1j * np.multiply.outer(phase, np.arange(elements))))


def pattern_db(weights: Array, steering: Array, spacing: float, angles: Any) -> Array:
    """The power gain at `angles`, over that for the wanted signal, in decibels."""
    wanted = np.vdot(steering, weights) / np.sqrt(np.mean(np.abs(steering) ** 2))
    if wanted == 0:
        raise InputError("These weights null the wanted signal, to which the pattern is scaled.")
    gain = response(len(weights), angles, spacing).conj() @ weights / wanted
    return np.asarray(20 * np.log10(np.maximum(np.abs(gain), 1e-16)))


def plot_pattern(
    weights: Array,
    steering: Array,
    spacing: float,
    ax: Any = None,
    signal: float | None = None,
    interferers: Sequence[float] = (),
) -> matplotlib.figure.Figure:
    """The adapted pattern beside the unadapted one, with the sources' directions if known."""
    angles = np.union1d(np.linspace(-90, 90, max(721, 40 * len(weights))), interferers)
    adapted, plain = (pattern_db(x, steering, spacing, angles) for x in (weights, steering))
    figure, ax = new_figure(ax)
    ax.plot(angles, adapted, label="adapted")
    ax.plot(angles, plain, color="0.6", linestyle="--", linewidth=1, label="delay and sum")
    if signal is not None:
        ax.axvline(signal, color="C2", linestyle=":", label="signal")
    for k, angle in enumerate(interferers):
        ax.axvline(angle, color="C3", linestyle=":", label=None if k else "interferer")
    limits = max(_FLOOR_DB, min(adapted.min() - 3, -30)), max(adapted.max(), 0) + 3
    ax.set(xlabel="angle from broadside, degrees", ylabel="gain, dB", xlim=(-90, 90), ylim=limits)
    ax.set_xticks(range(-90, 91, 30))
    ax.legend()
    return figure

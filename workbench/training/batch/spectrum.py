"""Frequencies worth trying for a wave, from the spectrum of what a fit has left unexplained."""

import numpy as np

from workbench.codegen.kernel import Array

_MOST_BINS = 2**21
_CHEAP_BINS = 2**16
_PEAKS = 12


def likely_frequencies(t: Array, residuals: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` angular frequencies in t, which may be uneven: mostly at peaks of the spectrum."""
    usable = np.isfinite(t)
    t, residuals = t[usable], residuals[usable]
    gaps = np.diff(np.unique(t))
    if len(gaps) < 2:
        return np.ones(count)
    t = t - t.min()
    span, gap = t.max(), np.median(gaps)
    # Even sampling cannot tell a frequency from its aliases, but uneven sampling can.
    on_a_grid = np.abs(gaps / gap - np.round(gaps / gap)).max() < 0.05
    highest = np.pi / gap * (1 if on_a_grid else 1.5)
    slow = np.exp(rng.uniform(np.log(0.5 / span), np.log(highest), count))
    # The samples go to the nearest of many bins, padded to four times the span.
    fineness = 1 if on_a_grid else np.clip(_CHEAP_BINS * gap / (4 * span), 6, 120)
    width = max(gap / fineness, 4 * span / _MOST_BINS)
    size = 2 ** int(np.ceil(np.log2(4 * span / width)))
    bins, centred = np.round(t / width).astype(int), t - t.mean()
    level = residuals - residuals.mean(axis=0)
    level -= np.outer(centred / span, centred @ level / (centred @ (centred / span)))
    power = sum(np.abs(np.fft.rfft(np.bincount(bins, r, size))) ** 2 for r in level.T)
    spacing = 2 * np.pi / (size * width)
    power = np.asarray(power)[: int(max(highest, np.pi / width / 4) / spacing) + 1]
    # Far above the rate of sampling, only a peak that chance cannot explain is worth trying.
    explained = min(2 * power.max() / (len(t) * np.sum(level**2) + 1e-300), 0.9)
    if power.argmax() * spacing > highest and len(power) * (1 - explained) ** (len(t) / 2) < 1e-3:
        highest = len(power) * spacing
    power = power[: int(highest / spacing) + 1]
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    if not len(peaks):
        return slow
    peaks = peaks[np.argsort(-power[peaks], kind="stable")[:_PEAKS]]
    chosen = rng.choice(peaks, count, p=power[peaks] / power[peaks].sum())
    near = spacing * chosen + rng.normal(size=count) * rng.choice([0.5, 3], count) / span
    return np.where(rng.random(count) < 0.75, np.minimum(np.abs(near), highest), slow)

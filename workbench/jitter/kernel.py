"""The simulator's inner loops. Each works on one block of samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Rules. The first two are the sign sigma of eq. (1).
WORKING, PRINTED, FROST, LMS = -1, 1, 2, 3
UNIT_GAIN, UNIT_NORM, RAW, ERROR = range(4)

# Averaged over these, any moment of order below 1024 is that of a uniform phase.
_PHASES = np.exp(2j * np.pi * np.arange(1024) / 1024)


def draw_input(
    generator: np.random.Generator,
    turns: Array,
    real: bool,
    r: Array,
    scale: Array,
    state: Array,
    z: Array,
) -> None:
    """Fill `z` with independent Gaussian first-order autoregressions, one a column.

    A complex innovation is the root of an exponential variate times a phase, which the random
    whole numbers `turns` pick. That takes two thirds of the time of two normal variates.
    """
    gain = np.empty(len(state))
    for q in range(len(state)):
        gain[q] = scale[q] * np.sqrt(1 - r[q] * r[q])
    for k in range(len(z)):
        for q in range(len(state)):
            if real:
                size, phase = gain[q] * generator.standard_normal(), 1 + 0j
            else:
                size = gain[q] * np.sqrt(generator.standard_exponential())
                phase = _PHASES[turns[k * len(state) + q] % 1024]
            z[k, q] = state[q] = complex(
                r[q] * state[q].real + size * phase.real, r[q] * state[q].imag + size * phase.imag
            )


def adapt(
    z: Array,
    desired: Array,
    W: Array,
    S: Array,
    rule: int,
    mu: float,
    a1: float,
    output: int,
    rescale: bool,
    F: Callable[[float, float], complex] | None,
    direction: Callable[..., None] | None,
    recorded: Array,
) -> tuple[float, complex]:
    """Run one neuron over the rows of `z`, recording its output before each update.

    `F` is a1 y if None, and `direction` replaces the built-in `rule`. With `rescale`, W is kept
    within range by positive factors. Returns ln |W|^2 so removed, and the sum of the gains.
    """
    width, removed, gains, length = len(W), 0.0, 0j, 0.0
    h = np.empty_like(W)
    for q in range(width):
        length += S[q].real ** 2 + S[q].imag ** 2
    for k in range(len(z)):
        y, g = 0j, 0j
        for q in range(width):
            y += z[k, q].conjugate() * W[q]
            g += S[q].conjugate() * W[q]
        gains += g
        power = g.real**2 + g.imag**2
        seen = y
        if output == UNIT_GAIN:
            seen = y * g.conjugate() * (1 / power)
        elif output == UNIT_NORM:
            norm = 0.0
            for q in range(width):
                norm += W[q].real ** 2 + W[q].imag ** 2
            seen = y * (1 / np.sqrt(norm))
        d = desired[k]
        if F is None:
            Fy, Fg, Fd, recorded[k] = a1 * y, a1 * g, a1 * d, a1 * seen
        else:
            Fy, Fg = F(y.real, y.imag), F(g.real, g.imag)
            Fd = F(d.real, d.imag) if rule == LMS else d
            recorded[k] = Fy if output == RAW else F(seen.real, seen.imag)
        if output == ERROR:
            recorded[k] = Fd - Fy

        if direction is not None:
            direction(z[k], W, y, g, d - y, h)
            for q in range(width):
                W[q] -= mu * a1 * h[q]
        else:
            # Every built-in rule moves W along z and along S.
            along_z, along_S = mu * Fy, 0j
            if rule == LMS:
                along_z = mu * (Fy - Fd)
            elif rule == FROST:
                for q in range(width):
                    along_S += S[q].conjugate() * z[k, q]
                along_S *= along_z * (-1 / length)
            else:
                ratio = (Fy.real**2 + Fy.imag**2) / (Fg.real**2 + Fg.imag**2)
                along_S = Fg * (rule * mu * ratio)
            for q in range(width):
                W[q] -= along_z * z[k, q] + along_S * S[q]

        if rescale and not 1e-8 < power < 1e8:
            removed += np.log(power)
            for q in range(width):
                W[q] *= 1 / np.sqrt(power)
    return removed, gains


def filter_rows(z: Array, weights: Array, out: Array) -> None:
    """out = conj(z) @ weights, summed in one order whatever threads BLAS has."""
    for k in range(len(z)):
        total = 0j
        for q in range(len(weights)):
            total += z[k, q].conjugate() * weights[q]
        out[k] = total


def add_lag_products(signal: Array, count: int, lags: Array, totals: Array) -> None:
    """Add conj(x(k - n)) x(k) over the last `count` samples to the total of each lag n."""
    late = signal[len(signal) - count :]
    for i in range(len(lags)):
        early = signal[len(signal) - count - lags[i] :]
        total = 0j
        for k in range(count):
            total += early[k].conjugate() * late[k]
        totals[i] += total

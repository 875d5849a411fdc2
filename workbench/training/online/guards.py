"""What the default trainer adds to each sample: bounded steps, a gate for outliers, a buffer."""

import math

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, total
from workbench.training.online.state import (
    AGE,
    ALARM,
    CENTRE,
    ERROR,
    HIGH,
    INVERSE_SPREAD,
    KEPT,
    LOW,
    RANDOM,
    RECENT,
    SAMPLES,
    SCALED,
    SLIDING,
    TRAVEL,
    WEIGHT,
)

# Gaussian noise never reaches this many standard deviations, so it is fitted by least squares.
GATE = 6.0
_RECENT_SAMPLES = 24
_SHORT_STEP = 0.2
_WIDENING = 0.02


@inlined
def discount_outliers(outputs: Array, gate: float) -> bool:
    """Lower the weight of an error far beyond the recent ones. Returns whether those run high.

    A clipped error still raises the recent level, so the gate opens to a lasting change.
    """
    alarming = False
    for i in range(outputs.shape[1]):
        square = outputs[WEIGHT, i] * outputs[ERROR, i] * outputs[ERROR, i]
        limit = gate * outputs[RECENT, i]
        if square > limit:
            outputs[WEIGHT, i] *= limit / square
        if outputs[WEIGHT, i] > 0:
            # The floor keeps the gate from closing for good on an exact, idle stream.
            recent = (
                outputs[RECENT, i] + (min(square, limit / 4) - outputs[RECENT, i]) / _RECENT_SAMPLES
            )
            outputs[RECENT, i] = max(recent, outputs[ALARM, i] / 300)
        alarming |= outputs[RECENT, i] > outputs[ALARM, i]
    return alarming


@inlined
def scale_inputs(scaling: Array, z: Array) -> bool:
    """Write the scaled sample. Returns whether it widens the inputs' range noticeably."""
    widens = False
    for j in range(len(z)):
        scaling[SCALED, j] = (z[j] - scaling[CENTRE, j]) * scaling[INVERSE_SPREAD, j]
        low, high = scaling[LOW, j], scaling[HIGH, j]
        if not low <= z[j] <= high:
            margin, widens = _WIDENING * max(high - low, 0.0), True
            scaling[LOW, j] = z[j] - margin if z[j] < low else low
            scaling[HIGH, j] = z[j] + margin if z[j] > high else high
    return widens


@inlined
def shortening(step: Array, inverse_reach: Array, numbers: Array) -> float:
    """The factor, at most 1, that keeps a step within its reach. NaN if the step is not finite."""
    squares = 0.0 * load(inverse_reach, 0)
    for k in range(0, len(step), LANES):
        relative = load(step, k) * load(inverse_reach, k)
        squares = squares + relative * relative
    length = total(squares)
    if length <= _SHORT_STEP**2:
        return 1.0
    numbers[TRAVEL] += min(math.sqrt(length), 1.0)
    return 1.0 if length <= 1 else 1 / math.sqrt(length) + 0 * length


@inlined
def remember(buffer: Array, numbers: Array, z: Array, y: Array, weights: Array) -> None:
    """Keep the latest samples when forgetting, and otherwise a uniform draw from all of them."""
    size, slot = len(buffer), int(numbers[KEPT])
    numbers[KEPT] += 1
    if numbers[SLIDING]:
        slot %= size
    elif slot >= size:
        numbers[RANDOM] = int(numbers[RANDOM]) * 48271 % 2147483647  # Lehmer's generator
        slot = int(numbers[RANDOM] * (1 / 2147483647) * numbers[KEPT])
    if slot < size:
        n, m = len(z), len(y)
        for j in range(n):
            buffer[slot, j] = z[j]
        for i in range(m):
            buffer[slot, n + i], buffer[slot, n + m + i] = y[i], weights[i] if len(weights) else 1.0
        buffer[slot, n + 2 * m], buffer[slot, n + 2 * m + 1] = numbers[SAMPLES], numbers[AGE]

"""The loop over samples that every online method runs."""

import math

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array, Kernel, evaluate
from workbench.training.online.factor import (
    FIRST,
    MASK,
    SOLUTION,
    add_multiple,
    clear,
    dot,
    size_of,
    vector,
)
from workbench.training.online.guards import discount_outliers, remember, scale_inputs, shortening
from workbench.training.online.information import back_substitute
from workbench.training.online.state import (
    AGE,
    COUNT,
    ERROR,
    FORM,
    GRADIENT,
    GUARDED,
    HISTORY_ROWS,
    HISTORY_STRIDE,
    KEPT,
    LINEAR,
    NEXT_ALARM,
    NEXT_EVENT,
    NEXT_RECORD,
    PRECISION,
    RSS,
    SAMPLES,
    SCALED,
    SEPARATE,
    SQUARED_ERRORS,
    TOLERANCE,
    TRAVEL,
    VALUE,
    WEIGHT,
    WEIGHT_SQUARES,
    WEIGHT_SUM,
    State,
)
from workbench.training.online.steps import gauss_newton_step, gradient_step, least_squares_step

# Why a sweep returned.
FINISHED, EVENT, NOT_FINITE = range(3)
_FARTHEST = 2.5


@inlined
def online_sweep(
    kernel: Kernel,
    state: State,
    z: Array,
    y: Array,
    weights: Array,
    errors: Array,
    start: int,
    stop: int,
    forgetting: float,
) -> tuple[int, int]:
    """Absorb rows start to stop of (z, y), until an event is due. Returns (next row, why).

    `weights` has the shape of y, or no columns. With NOT_FINITE, the next row is the one at fault.
    """
    numbers, x, step, outputs, jacobian, factor, beta_factor, extra, scaling, _, buffer = state
    form, guarded, tolerance = int(numbers[FORM]), numbers[GUARDED] != 0, numbers[TOLERANCE]
    l, room = int(factor[FIRST]), len(x)
    size, ageing = l + size_of(factor), -math.log(forgetting)
    for t in range(start, stop):
        sample = z[t]
        if guarded:
            # In new territory the recursion may bend what it learnt before, with no error to show.
            if scale_inputs(scaling, sample) and numbers[KEPT] > len(buffer):
                numbers[NEXT_EVENT] = numbers[NEXT_ALARM]
            sample = scaling[SCALED]
        evaluate(
            kernel, 1, sample, extra if form == LINEAR else x, outputs[VALUE], jacobian, room, 1
        )
        for i in range(y.shape[1]):
            outputs[ERROR, i] = y[t, i] - outputs[VALUE, i]
            outputs[WEIGHT, i] = outputs[PRECISION, i] * (weights[t, i] if weights.size else 1.0)
            outputs[RSS, i] *= forgetting
        alarming = guarded and discount_outliers(outputs, numbers[GUARDED])

        length = 1.0
        if form == LINEAR:
            least_squares_step(factor, jacobian, outputs, extra[room:], forgetting, tolerance)
            length += 0 * dot(extra, room, vector(factor, MASK), 0)  # NaN if a norm is not finite
        else:
            clear(step)
            for part in range(1 + (form == SEPARATE)):
                own = beta_factor if part else factor
                gauss_newton_step(own, jacobian, outputs, step, size, forgetting, tolerance)
            if form == GRADIENT:
                gradient_step(beta_factor, l, jacobian, outputs, step)
            length = shortening(step, extra, numbers)
        squares = 0.0
        for i in range(y.shape[1]):
            errors[t, i] = outputs[ERROR, i]
            squares += errors[t, i] * errors[t, i]
        if not length + squares < math.inf:
            return t, NOT_FINITE
        if form != LINEAR:
            add_multiple(x, length, step, 0)

        numbers[SAMPLES] += 1
        numbers[AGE] += ageing
        counted = 0.0
        for i in range(y.shape[1]):
            outputs[COUNT, i] *= forgetting
            if outputs[WEIGHT, i] != 0:
                outputs[COUNT, i], counted = outputs[COUNT, i] + 1, 1.0
        numbers[WEIGHT_SUM] = forgetting * numbers[WEIGHT_SUM] + counted
        numbers[WEIGHT_SQUARES] = forgetting * forgetting * numbers[WEIGHT_SQUARES] + counted
        numbers[SQUARED_ERRORS] += squares
        if guarded and counted:
            remember(buffer, numbers, z[t], y[t], weights[t])
        if numbers[SAMPLES] >= numbers[NEXT_RECORD]:
            _record(state, size)
        # Steps that are each safe may still add up to a crossing of a formula's pole.
        astray = numbers[TRAVEL] > _FARTHEST and numbers[KEPT] <= len(buffer)
        if astray or numbers[SAMPLES] >= numbers[NEXT_ALARM if alarming else NEXT_EVENT]:
            return t + 1, EVENT
    return stop, FINISHED


@inlined
def _record(state: State, size: int) -> None:
    """Append to the history; when it is full, merge its rows in pairs and halve the rate."""
    numbers, history, factor = state.numbers, state.history, state.factor
    if numbers[FORM] == LINEAR:
        back_substitute(factor, False)
        for j in range(size_of(factor)):
            state.x[size - size_of(factor) + j] = vector(factor, SOLUTION)[j]
    row, inputs = history[int(numbers[HISTORY_ROWS])], state.scaling.shape[1]
    row[0], row[1], numbers[SQUARED_ERRORS] = numbers[SAMPLES], numbers[SQUARED_ERRORS], 0.0
    for j in range(size):
        row[2 + j] = state.x[j]
    for j in range(2 * inputs):
        row[2 + size + j] = state.scaling[j // inputs, j % inputs]
    numbers[HISTORY_ROWS] += 1
    if numbers[HISTORY_ROWS] == len(history):
        for k in range(len(history) // 2):
            history[2 * k + 1, 1] += history[2 * k, 1]
            for j in range(len(row)):
                history[k, j] = history[2 * k + 1, j]
        numbers[HISTORY_ROWS] /= 2
        numbers[HISTORY_STRIDE] *= 2
    numbers[NEXT_RECORD] += numbers[HISTORY_STRIDE]

"""Everything a sweep reads and writes, laid out so that one copy can undo an update."""

from typing import NamedTuple

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES
from workbench.training.online.factor import DIFFUSE, FIRST, PLAIN, RANK, padded

# Entries of `numbers`. GUARDED is 0, or the default method's gate for squared errors.
FORM, TOLERANCE, GUARDED, SLIDING = range(4)
SAMPLES, NEXT_EVENT, WEIGHT_SUM, WEIGHT_SQUARES, AGE = range(4, 9)  # AGE is −Σ ln λ
HISTORY_ROWS, HISTORY_STRIDE, NEXT_RECORD, SQUARED_ERRORS = range(9, 13)
# For the default method. LEVEL is the mean weighted square that an audit expects.
KEPT, RANDOM, NEXT_ALARM, FIRST_ALARM, LAST_ALARM, NEXT_RESTART = range(13, 19)
TRAVEL, LEVEL, REFIT_AGE, FITTED = range(19, 23)  # TRAVEL: long steps since an event, in reaches
# The forms of the recursion: Theorem 1, two-stage, hybrid, and least squares in α alone.
JOINT, SEPARATE, GRADIENT, LINEAR = range(4)
# Rows of `outputs`, which has a column for each output. COUNT is its own WEIGHT_SUM.
VALUE, ERROR, WEIGHT, PRECISION, RSS, COUNT, RECENT, ALARM = range(8)
# Rows of `scaling`, which has a column for each input.
CENTRE, INVERSE_SPREAD, SCALED, LOW, HIGH = range(5)
HISTORY_LENGTH = 256


class State(NamedTuple):
    """Views of one flat array, followed by the two logs that a sample only appends to."""

    numbers: Array
    x: Array  # (β, α)
    step: Array
    outputs: Array
    jacobian: Array  # of the latest sample
    factor: Array
    beta_factor: Array  # SEPARATE: the factor for β. GRADIENT: the fixed matrix S.
    extra: (
        Array  # LINEAR: (β̄, 0), then the columns' squared norms. GUARDED: 1/reach, then β's layout.
    )
    scaling: Array
    history: Array  # rows of (samples, squared errors since the last row, x, centres, 1/spreads)
    buffer: Array  # GUARDED: rows of (z, y, weights, SAMPLES, AGE)


class Memory:
    """The storage behind a `State`."""

    def __init__(self, state: State, precise: bool) -> None:
        *working, history, buffer = state
        ends = np.cumsum([padded(part.size) for part in working])
        self.flat = _aligned(ends[-1], precise)
        views = []
        for part, end in zip(working, ends, strict=True):
            views.append(self.flat[end - padded(part.size) :][: part.size].reshape(part.shape))
            views[-1][...] = part * mp.mpf(1) if precise and part.dtype != object else part
        self.state = State._make([*views, history.astype(self.flat.dtype), buffer.copy()])

    def load(self, saved: State) -> None:
        """Take on a state from a file, which compiled code will trust."""
        for own, given in zip(self.state, saved, strict=True):
            if own.shape != given.shape or own.dtype != given.dtype:
                raise ValueError("its arrays do not fit its model")
        counters = saved.numbers[[HISTORY_ROWS, KEPT, RANDOM]]
        sound = (counters >= 0).all() and (counters < [HISTORY_LENGTH, 2**53, 2**31]).all()
        sound &= (saved.numbers[[FORM, GUARDED]] == self.state.numbers[[FORM, GUARDED]]).all()
        factors = [(self.state.factor, saved.factor), (self.state.beta_factor, saved.beta_factor)]
        for own, given in factors[: 1 + (saved.numbers[FORM] == SEPARATE)]:
            sizes = [PLAIN, DIFFUSE, FIRST]
            sound &= (own[sizes] == given[sizes]).all() and 0 <= given[RANK] <= given[DIFFUSE]
        if not sound:
            raise ValueError("its counters are out of range")
        for own, given in zip(self.state, saved, strict=True):
            own[...] = given

    def snapshot(self, logs_too: bool) -> list[Array]:
        """Copies from which `restore` brings the present state back."""
        if logs_too:
            return [self.flat.copy(), self.state.history.copy(), self.state.buffer.copy()]
        return [self.flat.copy()]

    def restore(self, snapshot: list[Array]) -> None:
        """Return to an earlier state."""
        parts = (self.flat, self.state.history, self.state.buffer)
        for part, before in zip(parts, snapshot, strict=False):
            part[...] = before


def _aligned(length: int, precise: bool) -> Array:
    if precise:
        return np.full(length, mp.mpf(0), dtype=object)
    # A lane that straddles two cache lines takes twice as long to load and store.
    room = np.zeros(length + LANES)
    start = -room.ctypes.data % (8 * LANES) // 8
    return room[start : start + length]


def new_state(form: int, x: Array, inputs: int, precisions: Array, factors: list[Array]) -> State:
    """The state before the first sample. `precisions` are the outputs' weights."""
    n, m = len(x), len(precisions)
    numbers = np.zeros(FITTED + 1)
    numbers[[FORM, HISTORY_STRIDE, NEXT_RECORD, RANDOM]] = form, 1, 1, 1
    numbers[[NEXT_EVENT, NEXT_ALARM]] = np.inf
    outputs = np.zeros((ALARM + 1, m), precisions.dtype)
    outputs[PRECISION] = precisions
    room = padded(n + 1) + 2 * LANES  # whole lanes are read from any column on
    return State(
        numbers=numbers,
        x=np.r_[x, np.zeros(room - n)],
        step=np.zeros(room),
        outputs=outputs,
        jacobian=np.zeros((m, room)),
        factor=factors[0],
        beta_factor=factors[-1] if len(factors) > 1 else np.zeros(0),
        extra=np.r_[x, np.zeros(2 * room - n)] if form == LINEAR else np.zeros(room),
        scaling=np.outer([0, 1, 0, np.inf, -np.inf], np.ones(inputs)),
        history=np.zeros((HISTORY_LENGTH, 2 + n + 2 * inputs)),
        buffer=np.zeros((0, inputs + 2 * m + 2)),
    )

"""Least squares on the triangular factor R of [Jacobian, residual], in compiled loops."""

import math

from workbench.codegen.jit import inlined, jitable
from workbench.codegen.kernel import Array

# A column is a combination of the earlier ones if less than this share of it is its own.
DEPENDENT = 1e-13
# Rows of the `vectors` that `box_step` works in; the caller's own rows follow.
POINT, LOW, HIGH, NORM, DAMPING, STEP, HELD, _TARGET, _FLOOR, _FREE, BOX_ROWS = range(11)


@jitable
def length(block: Array, j: int, rows: int) -> float:
    """The norm of block[j, :rows], whose squares may leave the range of float64."""
    total = 0.0
    for i in range(rows):
        total += block[j, i] * block[j, i]
    if not (total < 1e-280 or total > 1e280):
        return math.sqrt(total)
    largest = total = 0.0
    for i in range(rows):
        if abs(block[j, i]) > largest:
            largest = abs(block[j, i])
    if largest < 1e-300:
        return 0.0
    for i in range(rows):
        share = block[j, i] / largest
        total += share * share
    return largest * math.sqrt(total)


@inlined
def _reflect_four(R: Array, block: Array, j: int, k: int, rows: int, tau: float) -> None:
    """Four columns at once share their loads of the reflector."""
    a, b, c, d = R[j, k], R[j, k + 1], R[j, k + 2], R[j, k + 3]
    for i in range(rows):
        v = block[j, i]
        a += v * block[k, i]
        b += v * block[k + 1, i]
        c += v * block[k + 2, i]
        d += v * block[k + 3, i]
    for column, total in ((k, a), (k + 1, b), (k + 2, c), (k + 3, d)):
        _subtract(R, block, j, column, rows, tau * total)


@inlined
def _subtract(R: Array, block: Array, j: int, k: int, rows: int, amount: float) -> None:
    R[j, k] -= amount
    for i in range(rows):
        block[k, i] -= amount * block[j, i]


@jitable
def reflect(R: Array, block: Array, j: int, rows: int, columns: int, floor: float) -> None:
    """Move column j of some rows into R by a Householder reflection, unless it is below `floor`.

    The rows are stored by column, as block[column, row]. Doing this for every j in turn adds them
    to the least-squares problem that R stands for.
    """
    size = length(block, j, rows)
    if size <= floor:
        return
    pivot = -math.copysign(math.hypot(R[j, j], size), R[j, j])
    lead = R[j, j] - pivot
    tau, shrink = -lead / pivot, 1 / lead
    R[j, j] = pivot
    for i in range(rows):
        block[j, i] *= shrink
    k = j + 1
    while k + 4 <= columns:
        _reflect_four(R, block, j, k, rows, tau)
        k += 4
    while k < columns:
        total = R[j, k]
        for i in range(rows):
            total += block[j, i] * block[k, i]
        _subtract(R, block, j, k, rows, tau * total)
        k += 1


@jitable
def _free_step(R: Array, count: int, vectors: Array, work: Array) -> None:
    """The best values of the free steps, given the others, as _TARGET."""
    T, block, last = work[0], work[1], len(R) - 1
    direct = True
    for j in range(count):
        plain = vectors[_FREE, j] != 0 and vectors[DAMPING, j] == 0
        direct = direct and plain and abs(R[j, j]) > vectors[_FLOOR, j]
    if direct:
        T = R
    else:
        for i in range(count):
            total = R[i, last]
            for j in range(i, count):
                T[i, j] = 0.0
                block[j, i] = R[i, j] * vectors[_FREE, j]
                total -= (R[i, j] - block[j, i]) * vectors[STEP, j]
            T[i, i], T[i, count] = vectors[DAMPING, i] * vectors[_FREE, i], 0.0
            block[count, i] = total
        for j in range(count):
            reflect(T, block, j, j + 1, count + 1, vectors[_FLOOR, j])
        last = count
    for j in range(count - 1, -1, -1):
        total = T[j, last]
        for k in range(j + 1, count):
            total -= T[j, k] * vectors[_TARGET, k]
        vectors[_TARGET, j] = 0.0 if T[j, j] == 0 else total / T[j, j]
        if T[j, j] == 0 and vectors[_FREE, j] != 0:
            vectors[HELD, j] = 1.0


@jitable
def box_step(R: Array, count: int, vectors: Array, work: Array) -> float:
    """Minimise ‖R (STEP, −1)‖² + ‖DAMPING·STEP‖² with LOW ≤ POINT + STEP ≤ HIGH, by active sets.

    Only the first `count` variables move, and none that is HELD; one that depends on those before
    it becomes HELD. Leaves R·STEP in work[1, 0], and returns the fall in the sum of squares.
    """
    last = len(R) - 1
    for j in range(count):
        inside = vectors[LOW, j] < vectors[POINT, j] < vectors[HIGH, j]
        vectors[_FREE, j] = 1.0 if inside and vectors[HELD, j] == 0 else 0.0
        vectors[STEP, j], vectors[_FLOOR, j] = 0.0, DEPENDENT * vectors[NORM, j]
    fall = 0.0
    for _ in range(3 * count + 1):
        _free_step(R, count, vectors, work)
        share, blocked, wall = 1.0, -1, 0.0
        for j in range(count):
            side = LOW if vectors[_TARGET, j] < vectors[STEP, j] else HIGH
            room = vectors[side, j] - vectors[POINT, j]
            wanted = abs(vectors[_TARGET, j] - vectors[STEP, j]) * vectors[_FREE, j]
            if abs(room - vectors[STEP, j]) < share * wanted:
                share, blocked, wall = abs(room - vectors[STEP, j]) / wanted, j, room
        for j in range(count):
            if vectors[_FREE, j] != 0:
                vectors[STEP, j] += share * (vectors[_TARGET, j] - vectors[STEP, j])
        if blocked >= 0:
            vectors[STEP, blocked], vectors[_FREE, blocked] = wall, 0.0
        fall = 0.0
        for i in range(count):
            change = 0.0
            for j in range(i, count):
                change += R[i, j] * vectors[STEP, j]
            work[1, 0, i] = change
            fall += change * (2 * R[i, last] - change)
        if blocked < 0 and not _release(R, count, vectors, work):
            break
    return fall


@jitable
def _release(R: Array, count: int, vectors: Array, work: Array) -> bool:
    """Free the variable that is pulled hardest away from its bound, if there is one."""
    strongest, chosen = 0.0, -1
    for j in range(count):
        if vectors[_FREE, j] != 0 or vectors[HELD, j] != 0 or vectors[NORM, j] == 0:
            continue
        pull = -vectors[DAMPING, j] * (vectors[DAMPING, j] * vectors[STEP, j])
        for i in range(j + 1):
            pull += R[i, j] * (R[i, len(R) - 1] - work[1, 0, i])
        room = vectors[LOW if pull < 0 else HIGH, j] - vectors[POINT, j]
        if room != vectors[STEP, j] and abs(pull) / vectors[NORM, j] > strongest:
            strongest, chosen = abs(pull) / vectors[NORM, j], j
    if chosen >= 0:
        vectors[_FREE, chosen] = 1.0
    return chosen >= 0


@jitable
def take_step(vectors: Array, count: int, into: int) -> None:
    """Row `into` becomes POINT + STEP, exactly on any bound that the step reaches."""
    for j in range(count):
        point, step = vectors[POINT, j], vectors[STEP, j]
        value = point + step
        if step <= vectors[LOW, j] - point:
            value = vectors[LOW, j]
        if step >= vectors[HIGH, j] - point:
            value = vectors[HIGH, j]
        vectors[into, j] = value

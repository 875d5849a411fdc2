"""What one sample does to a factor and to the estimate, in each form of the recursion."""

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, store
from workbench.training.online.covariance import absorb, forget_covariance
from workbench.training.online.factor import (
    FIRST,
    MASK,
    PLAIN,
    RANK,
    ROW,
    SCRATCH,
    SETTLED,
    SOLUTION,
    add_multiple,
    dot,
    size_of,
    vector,
)
from workbench.training.online.information import (
    back_substitute,
    forget_information,
    into_basis,
    out_of_basis,
    rotate,
)
from workbench.training.online.state import ERROR, RSS, WEIGHT


@inlined
def _fill_row(factor: Array, jacobian: Array) -> None:
    row, mask, first = vector(factor, ROW), vector(factor, MASK), int(factor[FIRST])
    for k in range(0, len(row), LANES):
        store(row, k, load(mask, k) * load(jacobian, first + k))


@inlined
def gauss_newton_step(
    factor: Array,
    jacobian: Array,
    outputs: Array,
    step: Array,
    size: int,
    forgetting: float,
    tolerance: float,
) -> None:
    """Add K·e of eq. (43) to `step`, taking the outputs as scalar observations, one by one."""
    n, l, first = size_of(factor), int(factor[PLAIN]), int(factor[FIRST])
    solution, settled = vector(factor, SOLUTION), factor[SETTLED] != 0
    row, own = vector(factor, ROW), step[first : first + len(solution)]
    if forgetting != 1:
        if settled:
            forget_covariance(factor, forgetting)
        else:
            forget_information(factor, forgetting)
    for i in range(len(jacobian)):
        weight, error = outputs[WEIGHT, i], outputs[ERROR, i]
        if weight == 0:
            continue
        _fill_row(factor, jacobian[i])
        if settled:
            if i > 0:
                error -= dot(row, 0, own, 0)
            weight = absorb(factor, weight)
            add_multiple(own, weight * error, solution, 0)
        else:
            if l < n:
                into_basis(factor, row[l:], tolerance)
            row[n] = error
            weight, error = rotate(factor, weight, row[:0], False)[0], row[n]
        if first + n == size:  # of two factors, the one for α keeps the account
            outputs[RSS, i] += weight * error * error
    if not settled:
        back_substitute(factor, True)
        out_of_basis(factor, solution[l:], int(factor[RANK]))
        add_multiple(own, 1.0, solution, 0)


@inlined
def gradient_step(matrix: Array, l: int, jacobian: Array, outputs: Array, step: Array) -> None:
    """The hybrid method's step for β: a fixed matrix S times the gradient."""
    for i in range(len(jacobian)):
        for j in range(l):
            for k in range(l):
                slope = jacobian[i, k] * outputs[WEIGHT, i] * outputs[ERROR, i]
                step[j] += matrix[j * l + k] * slope


@inlined
def least_squares_step(
    factor: Array,
    jacobian: Array,
    outputs: Array,
    norms: Array,
    forgetting: float,
    tolerance: float,
) -> None:
    """Rotate (Φ, y) into the triangle, which keeps its right-hand side and its own coordinates.

    The errors arrive as y minus the offset, and leave as the errors before the update.
    """
    r, m = size_of(factor), len(jacobian)
    alpha, rounding, rank = vector(factor, SOLUTION), vector(factor, SCRATCH), int(factor[RANK])
    # At full rank the rotation leaves the error behind, and α need not be solved for.
    solve = rank < r or m > 1 or outputs[WEIGHT, 0] == 0
    if solve:
        back_substitute(factor, False)
    if forgetting != 1:
        forget_information(factor, forgetting)
    row, doubt = vector(factor, ROW), rank < r or forgetting != 1
    for i in range(m):
        weight, target = outputs[WEIGHT, i], outputs[ERROR, i]
        _fill_row(factor, jacobian[i])
        decay = forgetting if i == 0 else 1.0
        for k in range(0, len(row), LANES):
            squares = decay * load(norms, k) + weight * (load(row, k) * load(row, k))
            store(norms, k, squares)
            store(rounding, k, (tolerance * tolerance) * squares)
        predicted = dot(row, 0, alpha, 0) if solve else 0.0
        row[r] = target
        weight, started = rotate(factor, weight, rounding if doubt else row[:0], forgetting != 1)
        outputs[RSS, i] += weight * row[r] * row[r]
        error = target - predicted if solve else row[r]
        # Every solution predicts the same within the rows seen so far; beyond them, the least does.
        if started or factor[RANK] > rank:
            _fill_row(factor, jacobian[i])
            grown = factor[RANK] + started
            into_basis(factor, row, 0.0 if started else 1.0)
            factor[RANK] = grown
            out_of_basis(factor, row, rank)
            error = target - dot(row, 0, alpha, 0)
        outputs[ERROR, i] = error

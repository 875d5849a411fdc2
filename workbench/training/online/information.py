"""One observation absorbed into M = UᵀDU, at any rank, in O(n²) and without square roots."""

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, store
from workbench.training.online.factor import (
    DIFFUSE,
    LIMITS,
    PIVOTS,
    RANK,
    ROW,
    SOLUTION,
    add_multiple,
    basis_of,
    clear,
    dot,
    row_origin,
    size_of,
    triangle_of,
    vector,
)


@inlined
def forget_information(factor: Array, forgetting: float) -> None:
    """M ← λM."""
    pivots, floors = vector(factor, PIVOTS), vector(factor, LIMITS)
    for j in range(len(pivots)):
        pivots[j] = max(forgetting * pivots[j], min(pivots[j], floors[j]))


@inlined
def rotate(factor: Array, weight: float, rounding: Array, doubt_all: bool) -> tuple[float, int]:
    """M ← M + weight·cᵀc for the factor's row (c, e), by Gentleman's rotations.

    The row's last entry becomes the residual before the update. Returns the weight with which its
    square adds to the residual sum of squares, and the number of pivots started (0 or 1).
    Unless `rounding` is empty, an entry whose weighted square is below it is taken for rounding
    error: it starts no pivot and, with `doubt_all`, adds to none.
    """
    pivots, row, triangle = vector(factor, PIVOTS), vector(factor, ROW), triangle_of(factor)
    width, started = len(row), 0
    for j in range(size_of(factor)):
        entry, pivot = row[j], pivots[j]
        gain = weight * entry
        if len(rounding) and (doubt_all or pivot == 0) and gain * entry <= rounding[j]:
            continue
        grown = pivot + gain * entry
        if grown == 0:
            continue
        keep, take = pivot / grown, gain / grown
        pivots[j], weight = grown, weight * keep
        started += pivot == 0
        start = row_origin(j, width)
        # This also writes at and left of the diagonal, where nothing is ever read.
        for k in range(j & -LANES, width, LANES):
            u, c = load(triangle, start + k), load(row, k)
            store(row, k, c - entry * u)
            store(triangle, start + k, keep * u + take * c)
    return weight, started


@inlined
def back_substitute(factor: Array, restart: bool) -> None:
    """Solve U·solution = right-hand side. With `restart`, the side is 0 again for the next step."""
    solution, triangle = vector(factor, SOLUTION), triangle_of(factor)
    n, width = size_of(factor), len(solution)
    for j in range(n - 1, -1, -1):
        start, next_lane = row_origin(j, width), (j & -LANES) + LANES
        value = triangle[start + n]
        if restart:
            triangle[start + n] = 0.0
        if next_lane < width:
            value -= dot(triangle, start, solution, next_lane)
        for k in range(j + 1, min(next_lane, n)):
            value -= triangle[start + k] * solution[k]
        solution[j] = value


@inlined
def into_basis(factor: Array, values: Array, tolerance: float) -> None:
    """Replace `values` by coordinates in B, which grows if over `tolerance` of them is left."""
    basis, spare = basis_of(factor)
    rank, r, width = int(factor[RANK]), int(factor[DIFFUSE]), len(spare)
    for k in range(r):
        spare[k], values[k] = values[k], 0.0
    left = enough = tolerance * tolerance * dot(spare, 0, spare, 0)
    for _ in range(2):  # Gram-Schmidt, twice where it matters
        for k in range(rank):
            along = dot(basis, k * width, spare, 0)
            values[k] += along
            add_multiple(spare, -along, basis, k * width)
        left = dot(spare, 0, spare, 0)
        if rank == r or not left > enough:
            return
    values[rank] = left**0.5
    for k in range(r):
        basis[rank * width + k] = spare[k] / values[rank]
    factor[RANK] += 1


@inlined
def out_of_basis(factor: Array, coordinates: Array, rank: int) -> None:
    """Replace the first `rank` coordinates in B by the vector that they stand for."""
    basis, spare = basis_of(factor)
    clear(spare)
    for k in range(rank):
        add_multiple(spare, coordinates[k], basis, k * len(spare))
    for k in range(int(factor[DIFFUSE])):
        coordinates[k] = spare[k]

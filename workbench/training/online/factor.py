"""How the information matrix M = UᵀDU is stored: one flat array, of floats or mpmath numbers.

U is unit upper triangular. The first `plain` coordinates have a prior. The other `diffuse` ones
have none, and are held in an orthonormal basis B of the range of W, which makes every step the one
of least norm. Once B is complete and M well conditioned, the factor may be *settled*: it then holds
U⁻¹ and D⁻¹ in the original coordinates, which update faster.
"""

import numpy as np

from workbench.codegen.jit import inlined, view
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, store, total

# The header. FIRST is the column of the Jacobian that belongs to the first coordinate.
PLAIN, DIFFUSE, RANK, SETTLED, FIRST = range(5)
# The vectors after it. Forgetting stops at LIMITS; MASK is 0 for a parameter that is held fixed.
PIVOTS, LIMITS, MASK, ROW, SOLUTION, SCRATCH, MORE_SCRATCH = range(7)
# An idle stream then keeps its estimate, and meets no overflow and no denormal numbers.
SMALLEST_PIVOT = 1e-250


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole lanes."""
    return (count + LANES - 1) & -LANES


@inlined
def row_origin(j: int, width: int) -> int:
    """U[j, k] is at this offset plus k. A row is stored from the lane of its diagonal on."""
    lane = j // LANES
    return j * width - LANES * lane * (j + 1) + LANES * LANES // 2 * lane * (lane + 1)


@inlined
def column_origin(j: int) -> int:
    """Once settled, U⁻¹[k, j] is at this offset plus k, up to the lane of the diagonal."""
    lane = j // LANES
    return LANES * (lane + 1) * (j - LANES // 2 * lane)


@inlined
def size_of(factor: Array) -> int:
    """The number of coordinates. The right-hand side is one more column of U."""
    return int(factor[PLAIN] + factor[DIFFUSE])


@view
def vector(factor: Array, which: int) -> Array:
    """One of the factor's vectors, padded with zeros."""
    width = padded(size_of(factor) + 1)
    return factor[LANES + which * width : LANES + (which + 1) * width]


@view
def triangle_of(factor: Array) -> Array:
    """U or its inverse, packed."""
    width = padded(size_of(factor) + 1)
    start = LANES + (MORE_SCRATCH + 1) * width
    return factor[start : start + column_origin(width)]


@view
def basis_of(factor: Array) -> tuple[Array, Array]:
    """The vectors of B, one after another, and a spare one to work on."""
    r = int(factor[DIFFUSE])
    spare = len(factor) - padded(r)
    return factor[spare - r * padded(r) : spare], factor[spare:]


@inlined
def dot(matrix: Array, start: int, values: Array, first: int) -> float:
    """Σ matrix[start + k]·values[k] over k ≥ first, in whole lanes."""
    lanes = load(matrix, start + first) * load(values, first)
    for k in range(first + LANES, len(values), LANES):
        lanes = lanes + load(matrix, start + k) * load(values, k)
    return total(lanes)  # type: ignore[no-any-return]


@inlined
def add_multiple(values: Array, multiple: float, matrix: Array, start: int) -> None:
    """values += multiple·matrix[start:], in whole lanes."""
    for k in range(0, len(values), LANES):
        store(values, k, load(values, k) + multiple * load(matrix, start + k))


@inlined
def clear(values: Array) -> None:
    """Set every entry to zero."""
    for k in range(len(values)):
        values[k] = 0.0


def new_factor(first: int, plain: int, diffuse: int) -> Array:
    """A factor that holds no information yet about the parameters from `first` on."""
    width = padded(plain + diffuse + 1)
    parts = (MORE_SCRATCH + 1) * width + column_origin(width) + (diffuse + 1) * padded(diffuse)
    factor = np.zeros(LANES + parts)
    factor[[PLAIN, DIFFUSE, FIRST]] = plain, diffuse, first
    vector(factor, LIMITS)[:] = SMALLEST_PIVOT
    vector(factor, MASK)[: plain + diffuse] = 1
    return factor

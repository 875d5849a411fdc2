"""One observation absorbed into a settled factor, M⁻¹ = U⁻¹D⁻¹U⁻ᵀ, by Bierman's update."""

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, pair_sums, store, total, totals_before
from workbench.training.online.factor import (
    LIMITS,
    MORE_SCRATCH,
    PIVOTS,
    ROW,
    SCRATCH,
    SOLUTION,
    column_origin,
    padded,
    size_of,
    triangle_of,
    vector,
)


@inlined
def forget_covariance(factor: Array, forgetting: float) -> None:
    """M⁻¹ ← M⁻¹/λ, for every variance that is below its limit."""
    variances, ceilings = vector(factor, PIVOTS), vector(factor, LIMITS)
    growth = 1 / forgetting
    for j in range(len(variances)):
        variances[j] = min(growth * variances[j], max(variances[j], ceilings[j]))


@inlined
def absorb(factor: Array, weight: float) -> float:
    """Absorb the factor's row c. Returns w such that the gain is w times the factor's solution.

    A residual e before the update adds w·e² to the residual sum of squares.
    """
    variances, row, gain = vector(factor, PIVOTS), vector(factor, ROW), vector(factor, SOLUTION)
    f, g, triangle = vector(factor, SCRATCH), vector(factor, MORE_SCRATCH), triangle_of(factor)
    end, zero = padded(size_of(factor)), 0.0 * load(variances, 0)
    # f = c·U⁻¹. It runs backwards so that the update starts on what is still in the cache.
    for low in range(end - LANES, -1, -LANES):
        corner, length = column_origin(low), low + LANES
        f0 = f1 = f2 = f3 = f4 = f5 = f6 = f7 = zero
        for k in range(0, length, LANES):
            c, at = load(row, k), corner + k
            f0 = f0 + c * load(triangle, at)
            f1 = f1 + c * load(triangle, at + length)
            f2 = f2 + c * load(triangle, at + 2 * length)
            f3 = f3 + c * load(triangle, at + 3 * length)
            f4 = f4 + c * load(triangle, at + 4 * length)
            f5 = f5 + c * load(triangle, at + 5 * length)
            f6 = f6 + c * load(triangle, at + 6 * length)
            f7 = f7 + c * load(triangle, at + 7 * length)
        left = pair_sums(pair_sums(f0, f1), pair_sums(f2, f3))
        store(f, low, pair_sums(left, pair_sums(pair_sums(f4, f5), pair_sums(f6, f7))))
    variance = 1 / weight  # of the error, as each column adds its part
    for low in range(0, end, LANES):
        d, along = load(variances, low), load(f, low)
        parts = along * (d * along)
        before = variance + totals_before(parts)
        store(g, low, d * along)
        store(f, low, along / before)
        store(variances, low, d * (before / (before + parts)))
        variance += total(parts)
    for low in range(0, end, LANES):
        corner, length = column_origin(low), low + LANES
        pull, push = load(f, low), load(g, low)
        store(gain, low, zero)
        for k in range(0, length, LANES):
            so_far = load(gain, k)
            for i in range(LANES):
                u = load(triangle, corner + i * length + k)
                store(triangle, corner + i * length + k, u - pull[i] * so_far)
                so_far = so_far + push[i] * u
            store(gain, k, so_far)
    return 1 / variance

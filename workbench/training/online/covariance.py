"""One observation absorbed into a settled factor, M⁻¹ = U⁻¹D⁻¹U⁻ᵀ, by Bierman's update."""

from workbench.codegen.jit import inlined
from workbench.codegen.kernel import Array
from workbench.codegen.lanes import LANES, load, store, total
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
    # f = c·U⁻¹, four columns at a time to keep the multipliers busy. It runs backwards so that
    # the update below starts on what is still in the cache.
    for j in range(end - 4, -1, -4):
        start, length = column_origin(j), padded(j + 1)
        f0 = f1 = f2 = f3 = zero
        for k in range(0, length, LANES):
            c = load(row, k)
            f0 = f0 + c * load(triangle, start + k)
            f1 = f1 + c * load(triangle, start + length + k)
            f2 = f2 + c * load(triangle, start + 2 * length + k)
            f3 = f3 + c * load(triangle, start + 3 * length + k)
        out = f[j:]
        out[0], out[1], out[2], out[3] = total(f0), total(f1), total(f2), total(f3)
    variance = 1 / weight
    for low in range(0, end, LANES):
        d, pull, push = variances[low:], f[low:], g[low:]
        for i in range(LANES):
            push[i] = d[i] * pull[i]
            grown = variance + pull[i] * push[i]
            pull[i] *= weight
            weight = 1 / grown
            d[i] *= variance * weight
            variance = grown
        corner, length = column_origin(low), low + LANES
        store(gain, low, zero)
        for k in range(0, length, LANES):
            so_far = load(gain, k)
            for i in range(LANES):
                u = load(triangle, corner + i * length + k)
                store(triangle, corner + i * length + k, u - pull[i] * so_far)
                so_far = so_far + push[i] * u
            store(gain, k, so_far)
    return weight

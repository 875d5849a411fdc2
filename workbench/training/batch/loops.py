"""The compiled entry points of batch fitting."""

import numpy as np

from workbench.codegen.jit import jitable
from workbench.codegen.kernel import Array, Kernel, evaluate
from workbench.training.batch.marquardt import (
    BEST,
    COST,
    FIXED_METRIC,
    LINEAR,
    METRIC,
    RUNNING,
    advance,
    begin,
)
from workbench.training.batch.triangles import POINT, reflect

_VECTOR, _MATRIX = np.empty(0), np.empty((0, 0))
# The arguments of `fit_by_variable_projection` around `new`, for a single step.
NO_DATA = (
    (0, np.empty(0, np.int64), _VECTOR),
    _MATRIX,
    _VECTOR,
    _VECTOR,
    _MATRIX,
    _MATRIX,
    _VECTOR,
)
NO_SCRATCH = (np.empty((0, 0, 0)), _VECTOR)


def evaluate_rows(kernel: Kernel, z: Array, x: Array, value: Array, rows: Array) -> None:
    """The outputs, and the Jacobian in the leading columns of `rows`."""
    evaluate(kernel, len(z), z, x, value, rows, rows.shape[1], 1)


@jitable
def _triangulate(
    kernel: Kernel,
    inputs: Array,
    outputs: Array,
    roots: Array,
    x: Array,
    linear: int,
    R: Array,
    blocks: Array,
) -> None:
    """Add the weighted rows [Φ, ∂/∂β, residual] to R, a block at a time."""
    raw, block, n = blocks[0], blocks[1], len(x)
    m, height = len(outputs) // len(inputs), blocks.shape[2]
    count = (height - 8) // m
    for first in range(0, len(inputs), count):
        samples = min(count, len(inputs) - first)
        rows, y, w = samples * m, outputs[first * m :], roots[first * m :]
        evaluate(kernel, samples, inputs[first:], x, block[n], raw, 1, height)
        for i in range(rows):
            block[n, i] = y[i] - block[n, i]
        for j in range(n):
            column = j + linear if j + linear < n else j + linear - n
            for i in range(rows):
                block[column, i] = raw[j, i]
        for j in range(n + 1 if len(roots) else 0):
            for i in range(rows):
                block[j, i] *= w[i]
        for j in range(n + 1):
            reflect(R, block, j, rows, n + 1, 0.0)


def fit_by_variable_projection(
    kernel: Kernel,
    inputs: Array,
    outputs: Array,
    roots: Array,
    penalty: Array,
    points: Array,
    costs: Array,
    new: Array,
    blocks: Array,
    x: Array,
    R: Array,
    vectors: Array,
    work: Array,
    state: Array,
) -> int:
    """Descend from each of `points`, and put its end there. Returns how the last one ended.

    With no points it takes one step from the factor `new`. A second entry point for that would
    compile the whole machine a second time.
    """
    if len(points) == 0:
        return advance(new, R, vectors, work, state)
    n, linear, extra = len(x), int(state[LINEAR]), penalty.shape[1] - 1
    status, block = RUNNING, blocks[1]
    for run in range(len(points)):
        begin(state)
        for j in range(n):
            vectors[POINT, j] = vectors[BEST, j] = points[run, j]
            vectors[METRIC, j] = vectors[METRIC, j] if state[FIXED_METRIC] else 0.0
        status = RUNNING
        while status == RUNNING:
            for j in range(n):
                x[j - linear] = vectors[POINT, j]
            for j in range(n + 1):
                for k in range(n + 1):
                    new[j, k] = 0.0
            _triangulate(kernel, inputs, outputs, roots, x, linear, new, blocks)
            for i in range(extra):
                block[n, i] = 0.0
                for j in range(n):
                    block[j, i] = penalty[j, i]
                    block[n, i] += penalty[j, i] * (penalty[j, extra] - vectors[POINT, j])
            for j in range(n + 1 if extra else 0):
                reflect(new, block, j, extra, n + 1, 0.0)
            status = advance(new, R, vectors, work, state)
        costs[run] = state[COST]
        for j in range(n):
            points[run, j] = vectors[BEST, j]
    return status

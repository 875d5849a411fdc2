"""How far the online update is from this machine's multiply-add and cache limits."""

import numba
import numpy as np

from benchmarks.harness import Comparison, seconds
from workbench.codegen.lanes import LANES, load, store, total
from workbench.training.online import factor, roots
from workbench.training.online.covariance import absorb


@numba.njit
def multiply_add(values, rounds):
    """Eight independent chains in registers."""
    x = load(values, 0)
    a, b, c, d, e, f, g, h = x, 2.0 * x, 3.0 * x, 4.0 * x, 5.0 * x, 6.0 * x, 7.0 * x, 8.0 * x
    for _ in range(rounds):
        a, b, c, d = a * x + x, b * x + x, c * x + x, d * x + x
        e, f, g, h = e * x + x, f * x + x, g * x + x, h * x + x
    return total(a + b + c + d + e + f + g + h)


@numba.njit
def read_then_rewrite(values, rounds):
    """The update's traffic with next to no arithmetic: read backwards, then rewrite forwards."""
    a = b = c = d = load(values, 0)
    for _ in range(rounds):
        for k in range(len(values) - 4 * LANES, -1, -4 * LANES):
            a, b = a + load(values, k), b + load(values, k + LANES)
            c, d = c + load(values, k + 2 * LANES), d + load(values, k + 3 * LANES)
        for k in range(0, len(values), LANES):
            store(values, k, -1.0 * load(values, k))
    return total(a + b + c + d)


@numba.njit
def update(state, rounds):
    for _ in range(rounds):
        absorb(state, 1.0)


def aligned(values):
    room = np.empty(len(values) + LANES)
    result = room[-room.ctypes.data % (8 * LANES) // 8 :][: len(values)]
    result[:] = values
    return result


def run() -> list[Comparison]:
    one = seconds(lambda: multiply_add(np.full(LANES, 0.5), 10**6)) / (10**6 * 8 * LANES)
    rows = []
    for size in 25, 100, 500:
        state = aligned(factor.new_factor(0, size, 0))
        roots.set_settled(state, np.ones(size), np.eye(size))
        factor.vector(state, factor.ROW)[:size] = 1
        entries, rounds = factor.column_origin(factor.padded(size)), 10**8 // size**2
        ours = seconds(lambda s=state, r=rounds: update(s, r)) / rounds
        values = aligned(np.ones(entries))
        traffic = seconds(lambda v=values, r=rounds: read_then_rewrite(v, r)) / rounds
        work = f"update without the model, {size} parameters"
        rows.append(Comparison(work, ours, "its multiply-adds at peak rate", 3 * entries * one))
        rows.append(Comparison(work, ours, "its memory traffic alone", traffic))
    return rows

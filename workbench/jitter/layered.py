"""The paper's coefficients and its recursion (8), in numbers. The cost is linear in depth."""

from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter.coefficients import layer_coefficients
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Array, Grid, evaluate, require_in_range
from workbench.jitter.forms import by_invariant, for_all_ones, invariants, terms_of, value_of
from workbench.jitter.rules import RULES
from workbench.jitter.symbols import R_SS, B, G, M, N, W, a1, g, n, s

PAPERS_RULES = RULES["quadratic"], RULES["printed"]


@cache
def _separated(theory: str) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...], int]:
    """Each A[alpha, i] as a sum of (a number of the layer) times (a function of the grid)."""
    if theory == "frozen":
        coefficients = [layer_coefficients("printed")[0]]
    else:
        coefficients = list(layer_coefficients(theory))
    parts = [by_invariant(coefficient) for coefficient in coefficients]
    products = tuple(sorted({key for part in parts for key in part}, key=str))
    factors = tuple(_merged(part.get(key, sp.S.Zero)) for key in products for part in parts)
    return products, factors, len(coefficients)


def _merged(factor: sp.Expr) -> sp.Expr:
    # At a negative lag r^n may overflow where its product with r^|n| does not.
    return sp.Add(*(sp.powsimp(term, combine="exp") for term in terms_of(factor, n)))


@cache
def _in_hidden_layer(products: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
    return tuple(map(for_all_ones, products))


def _layer_numbers(design: Design, products: tuple[sp.Expr, ...], precise: bool) -> Array:
    """The products of forms and traces, (layers, products)."""
    S = design.steering.as_array(precise)
    arrays = {
        B: design.covariance.as_array(precise),
        W: design.first_weights(precise),
        R_SS: np.outer(S, np.conj(S)),
    }
    forms = {form: value_of(form, arrays) for form in invariants(*products)}
    kind = object if precise else complex
    first = np.array(evaluate(products, forms, precise), kind)
    if not design.hidden:
        return first[None]
    sums: dict[Any, tuple[Any, ...]] = {}
    for layer in set(design.hidden):
        conjugate, weights = (
            np.conj(layer.steering.as_array(precise)),
            layer.weights.as_array(precise),
        )
        sums[layer] = len(weights), weights.sum(), conjugate.sum(), conjugate @ weights
    columns = np.array([sums[layer] for layer in design.hidden], kind).T
    hidden = evaluate(
        _in_hidden_layer(products), dict(zip((N, G, s, g), columns, strict=True)), precise
    )
    return np.vstack([first, np.transpose(hidden)])


def _tables(design: Design, grid: Grid, theory: str) -> tuple[Array, Array]:
    """(layers, products) and (products, coefficients * grid), whose product is every A."""
    if theory != "frozen":
        if design.rule not in PAPERS_RULES:
            raise InputError(f"The paper's formulas describe its own rule, not {design.rule.name}.")
        if (grid.r.floats == 0).any() and grid.lags.min() < -2:
            raise InputError(
                f"The paper's terms hold r^n, which has a pole at r = 0 for lag {grid.lags.min()}. "
                "Use lags of 0 or more, or the default theory."
            )
    products, factors, _ = _separated(theory)
    constants = {a1: design.a1.as_real(grid.precise), M: design.M.as_real(grid.precise)}
    table = np.array(evaluate(factors, grid.values() | constants, grid.precise))
    with np.errstate(all="ignore"):
        numbers = _layer_numbers(design, products, grid.precise)
    return numbers, table.reshape(len(products), -1).astype(numbers.dtype)


def _blocked(design: Design, grid: Grid) -> Array:
    """Which layers have weights that sum to zero, shaped to broadcast with the grid."""
    blocked = [False, *(layer.passes_nothing for layer in design.hidden)]
    return np.reshape(blocked, (-1, *[1] * len(grid.shape)))


def coefficients(design: Design, grid: Grid, theory: str) -> Array:
    """A[alpha, i], as (layers, 4, ..., lags)."""
    numbers, table = _tables(design, grid, theory)
    with np.errstate(all="ignore"):
        values = (numbers @ table).reshape(len(numbers), -1, *grid.shape)
        # The higher coefficients may vanish, but the first only where the correlation does.
        checked = np.where(np.abs(values).max(axis=1) < np.inf, values[:, 0], np.inf)
    require_in_range(checked, grid.uncorrelated | _blocked(design, grid), grid, "coefficient")
    return np.concatenate([values, *[values * 0] * (4 - values.shape[1])], axis=1)


def correlation(design: Design, grid: Grid, theory: str) -> Array:
    """Eq. (8) from K[0] = 1, or eq. (13) for "frozen", as (layers, ..., lags)."""
    numbers, table = _tables(design, grid, theory)
    result = np.empty((len(numbers), *grid.shape), numbers.dtype)
    K, changes = 1, np.append(True, (numbers[1:] != numbers[:-1]).any(axis=1))
    with np.errstate(all="ignore"):
        for layer, changed in enumerate(changes):
            if changed:
                A = (numbers[layer] @ table).reshape(-1, *grid.shape)
            total = A[-1] * K
            for coefficient in A[-2::-1]:
                total += coefficient
                total *= K
            result[layer] = K = total
    blocked = np.logical_or.accumulate(_blocked(design, grid))
    require_in_range(result, grid.uncorrelated | blocked, grid, f"{theory} correlation")
    return result

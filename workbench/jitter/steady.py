"""The first-order theory of a network: its first layer jitters, and the others are fixed gains."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter.closed_forms import IN_R, jitter_closed_form
from workbench.jitter.design import Design, solve
from workbench.jitter.evaluation import Array, Grid, evaluate, require_in_range
from workbench.jitter.perturbation import derive_jitter
from workbench.jitter.rules import RULES
from workbench.jitter.symbols import N, P, R, T, a1, eps, lam, mu, p0, q, r_v, sigma

# The bound on each small parameter of the expansion.
VALID_UP_TO = 0.2

CLOSED_FORMS = {
    (RULES["quadratic"], "unit-gain"): "unit-gain",
    (RULES["quadratic"], "unit-norm"): "unit-norm",
    (RULES["frost"], "unit-gain"): "frost",
    (RULES["lms"], "error"): "lms-error",
}


@dataclass(frozen=True)
class SteadyState:
    """The first layer's correlation, its stationary weights and the rates of their modes."""

    correlation: sp.Expr
    values: dict[sp.Expr, Any]
    weights: Array
    rates: Array
    projective: bool  # only the direction of the weights settles

    @property
    def trace(self) -> float:
        """T: the sum of the rates."""
        return float(self.rates.sum())


@lru_cache(maxsize=16)
def steady_state(design: Design, bits: int | None = None) -> SteadyState:
    """In closed form where there is one, else derived; `bits` is mpmath's working precision."""
    name = CLOSED_FORMS.get((design.rule, design.output))
    if name is None:
        return _derived(design, exact=bits is not None)
    values = _scene_numbers(design, precise=bits is not None)
    covariance, S = design.covariance.floats, design.steering.floats
    weights = design.first_weights() if name == "lms-error" else design.capon()
    if name == "lms-error":
        rates = np.linalg.eigvalsh(covariance)
    else:
        # Both rules leave one mode alone: the gain, or the length of W.
        along = S / np.vdot(S, S) if name == "frost" else weights
        projector = np.eye(len(S)) - np.outer(along, S.conj())
        rates = np.linalg.eigvalsh(projector.conj().T @ covariance @ projector)[1:]
    formula = jitter_closed_form(name).expression.xreplace(IN_R)
    return SteadyState(formula, values, weights, rates, design.rule == RULES["quadratic"])


def _scene_numbers(design: Design, precise: bool) -> dict[sp.Expr, Any]:
    covariance, S = design.covariance.as_array(precise), design.steering.as_array(precise)
    v0, trace = design.capon(precise), np.trace(covariance)
    power, length, size = np.conj(v0) @ covariance @ v0, np.conj(S) @ S, np.conj(v0) @ v0
    values = {
        p0: power,
        T: trace - power * length,
        lam: power / size,
        q: np.conj(v0) @ solve(covariance, v0) / size,
        sp.Trace(R): trace,
        sp.Trace(P * R): trace - np.conj(S) @ covariance @ S / length,
        N: len(S),
        sigma: design.noise.as_real(precise)[()],
    }
    return {letter: value.real for letter, value in values.items()}


def _derived(design: Design, exact: bool) -> SteadyState:
    result = derive_jitter(
        design.rule,
        design.covariance.given,
        design.steering.given,
        output=design.output,
        weights=None if design.weights is None else design.weights.given,
        noise=design.noise.given,
        exact=exact,
    )
    if exact and result.correlation.has(sp.Float):
        raise InputError(
            f"The stationary point of {design.rule.name!r} is irrational and is found in float64, "
            "so digits= cannot be honoured."
        )
    weights = np.array(result.stationary, dtype=complex).ravel()
    return SteadyState(result.correlation, {}, weights, result.rates, result.projective)


def step_limits(design: Design, grid: Grid) -> dict[str, Array]:
    """For each small parameter of the theory, the step at which it reaches `VALID_UP_TO`."""
    state, r = steady_state(design), np.abs(grid.r.floats)
    memory = r * np.maximum(r, abs(design.noise_r.value) * design.rule.supervised)
    kappa = (1 + memory) / (1 - memory)
    loads = {"T kappa": state.trace * kappa, "T |n|": state.trace * np.abs(grid.lags).max()}
    if state.projective and state.rates.size:
        # The wanted signal shakes the gain, by which the weights are divided. T leaves that
        # signal out, so a strong one spoils the expansion while eps T is still small.
        W, S = state.weights, design.steering.floats
        signal = np.vdot(W, design.covariance.floats @ W) * np.vdot(S, S) / abs(np.vdot(S, W)) ** 2
        loads["p0 |S|^2 kappa"] = signal.real * kappa
    with np.errstate(divide="ignore"):
        return {name: VALID_UP_TO / np.multiply(design.a1.value, x) for name, x in loads.items()}


def require_valid(design: Design, grid: Grid) -> None:
    for number, layer in enumerate(design.hidden, start=2):
        if not layer.is_fixed_gain:
            cause = (
                "its weights sum to zero"
                if layer.passes_nothing
                else "its steering vector is not along the all-ones vector, so it nulls its input"
            )
            raise InputError(
                f"Layer {number} is not a fixed gain: {cause}. The first-order theory does not "
                "cover that; simulate() shows what happens."
            )
    limits = step_limits(design, grid)
    for name, limit in limits.items():
        load = VALID_UP_TO * np.max(grid.step.floats.real / limit, initial=0)
        if load > VALID_UP_TO * (1 + 1e-12):
            raise InputError(
                f"The first-order theory needs eps {name} <= {VALID_UP_TO}, and here it is "
                f"{load:.3g}. Take a step below {min(map(np.min, limits.values())):.3g}"
                f"{' or shorter lags' * ('|n|' in name)}, or use simulate()."
            )


def first_layer(design: Design, grid: Grid) -> Array:
    """The first layer's correlation on the grid, whether or not the theory is valid there."""
    if not grid.precise and steady_state(design).correlation.has(sp.Piecewise):
        with mpmath.workdps(40):  # (r^n - r_v^n) / (r - r_v) cancels when the two are close
            values = _first_layer(design, replace(grid, precise=True), steady_state(design))
        return np.real_if_close(values.astype(complex))
    state = steady_state(design, mpmath.mp.prec) if grid.precise else steady_state(design)
    return _first_layer(design, grid, state)


def _first_layer(design: Design, grid: Grid, state: SteadyState) -> Array:
    values = grid.values() | state.values
    values |= {a1: design.a1.as_real(grid.precise), r_v: design.noise_r.as_real(grid.precise)}
    (result,) = evaluate([state.correlation.xreplace({eps: mu * a1})], values, grid.precise)
    return np.where(grid.lags < 0, np.conj(result), result)


def correlation(design: Design, grid: Grid) -> Array:
    """Every layer's correlation, as (layers, ..., lags)."""
    shape = grid.shape
    require_valid(design, grid)
    slope = design.a1.as_real(grid.precise)[()]
    gains = {
        layer: abs(slope * layer.weights.as_array(grid.precise).sum()) ** 2
        for layer in set(design.hidden)
    }
    first = first_layer(design, grid)
    factors = np.empty((len(design.hidden) + 1, *shape), first.dtype)
    factors[0] = first
    factors[1:] = np.reshape([gains[layer] for layer in design.hidden], (-1, *[1] * len(shape)))
    with np.errstate(all="ignore"):
        result = np.multiply.accumulate(factors)
    # A supervised rule's error can be white although its input is not.
    truly_zero = (first == 0) if design.rule.supervised else grid.uncorrelated
    require_in_range(result, truly_zero, grid, "correlation")
    return result


def settling(design: Design) -> tuple[Array, Array | None]:
    """The first layer's stationary weights and their rates, as far as the theory knows them."""
    rule = RULES["quadratic"] if design.rule == RULES["printed"] else design.rule
    try:
        state = steady_state(replace(design, rule=rule, output=rule.output(None)))
    except InputError:
        return design.first_weights(), None
    return state.weights, state.rates


def fixed_filter(design: Design, weights: Array) -> Array:
    """The filter that gives the observed output when the weights stand still."""
    if design.output == "error":
        return np.asarray(design.first_weights() - weights)
    norms = {
        "unit-gain": np.vdot(design.steering.floats, weights),
        "unit-norm": np.linalg.norm(weights),
    }
    return np.asarray(weights / norms.get(design.output, 1))


def standing_still(design: Design, lags: Array) -> Array:
    """The correlation, (layers, lags), if every layer kept its stationary or given weights."""
    weights = fixed_filter(design, settling(design)[0])
    first = np.vdot(weights, design.covariance.floats @ weights).real * design.r.value ** abs(lags)
    if design.output == "error":
        first = first + design.noise.value**2 * design.noise_r.value ** abs(lags)
    gains = np.abs([1, *(layer.weights.floats.sum() for layer in design.hidden)]) * design.a1.value
    return np.outer(np.cumprod(gains**2), first)

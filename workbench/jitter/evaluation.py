"""Lambdified formulas over a grid of steps, sample correlations and lags, in either precision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from workbench.errors import DivergenceError, InputError
from workbench.jitter.inputs import Numbers
from workbench.jitter.symbols import mu, n, r

Array = NDArray[Any]


@dataclass(frozen=True)
class Grid:
    """Where to evaluate: `step` and `r` broadcast together, and lags make a last axis."""

    step: Numbers
    r: Numbers
    lags: NDArray[np.int64]
    precise: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        shapes = self.step.floats.shape, self.r.floats.shape
        try:
            return (*np.broadcast_shapes(*shapes), len(self.lags))
        except ValueError:
            raise InputError(
                f"step and r have the shapes {shapes[0]} and {shapes[1]}, which do not broadcast. "
                "For every pair, give step[:, None]."
            ) from None

    def values(self) -> dict[sp.Expr, Array]:
        step, correlation = (x.as_real(self.precise)[..., None] for x in (self.step, self.r))
        return {mu: step, r: correlation, n: self.lags}

    @property
    def uncorrelated(self) -> Array:
        """Where r^|n| is exactly zero."""
        return np.broadcast_to((self.r.floats[..., None] == 0) & (self.lags != 0), self.shape)


def evaluate(
    expressions: Sequence[sp.Expr], values: Mapping[sp.Expr, Any], precise: bool
) -> list[Array]:
    """Each expression at `values`, which broadcast. Keys may be forms and traces too."""
    functions = _lambdified(tuple(expressions), tuple(values), precise)
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    with np.errstate(all="ignore"):  # the callers look for overflow in the result
        return [np.broadcast_to(function(*values.values()), shape) for function in functions]


@lru_cache(maxsize=128)
def _lambdified(
    expressions: tuple[sp.Expr, ...], letters: tuple[sp.Expr, ...], precise: bool
) -> list[Callable[..., Any]]:
    names = [sp.Symbol(f"x{k}") for k in range(len(letters))]
    renamed = dict(zip(letters, names, strict=True))
    module = "mpmath" if precise else "numpy"
    functions = [
        sp.lambdify(names, x.xreplace(renamed), module, docstring_limit=0) for x in expressions
    ]
    if not precise:
        return functions
    return [
        np.frompyfunc(lambda *x, f=f: mpmath.mpmathify(f(*x)), len(names), 1) for f in functions
    ]


def require_in_range(values: Array, truly_zero: Array, grid: Grid, what: str) -> None:
    """Refuse float64 results, (layers, ..., lags), that have overflowed or underflowed."""
    if grid.precise:
        return
    size = np.abs(values)
    wrong = ~np.isfinite(size) | ((size < np.finfo(float).tiny) & ~truly_zero)
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), wrong.shape)
        kind = "underflows" if np.isfinite(size[place]) else "overflows"
        raise DivergenceError(
            f"The {what} {kind} double precision in layer {place[0] + 1}, at lag "
            f"{grid.lags[place[-1]]}. With digits=15 the exponent has no limit."
        )

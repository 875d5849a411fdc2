"""A fuzzy set's formula, and how its parameters follow when the set is moved or stretched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy as sp

from workbench.codegen.functions import scalar_function
from workbench.codegen.kernel import Array
from workbench.errors import ModelError
from workbench.models.family import unit_formula
from workbench.models.separability import natural_order
from workbench.symbolic.parser import symbol

MEMBERSHIPS = {
    "gaussian": "exp(-(z - c)**2/(2*s**2))",
    "bell": "1/(1 + Abs((z - c)/s)**(2*p))",
    "sigmoid": "1/(1 + exp(-(z - c)/s))",
    "triangular": "Max(0, 1 - Abs((z - c)/s))",
}
# Centred on 0, and ½ at ±1 (a sigmoid rises over that range).
_STANDARD = {
    "gaussian": {"c": 0.0, "s": float(1 / np.sqrt(2 * np.log(2)))},
    "bell": {"c": 0.0, "s": 1.0, "p": 2.0},
    "sigmoid": {"c": 0.0, "s": 0.5},
    "triangular": {"c": 0.0, "s": 2.0},
}
Z = symbol("z")


@dataclass(frozen=True)
class Membership:
    """μ(z) and the names of its parameters."""

    name: str
    expression: sp.Expr
    parameters: tuple[str, ...]

    def __call__(self, z: Array, values: Array) -> Array:
        """μ at each z, and its derivatives in z and in the parameters: (len(z), 2 + parameters)."""
        function = _with_slopes(self)
        with np.errstate(all="ignore"):
            return np.array([function(point, *np.asarray(values, float)) for point in z], float)

    @cached_property
    def motion(self) -> tuple[Array, Array] | None:
        """(shift, power): z → centre + spread·z takes θ to shift·centre + spread**power·θ.

        None if the formula has no such symmetry, in which case its inputs cannot be rescaled.
        """
        rng = np.random.default_rng(0)
        points = rng.uniform(0.2, 2, (40, 1 + len(self.parameters))) * rng.choice([-1, 1], (40, 1))
        points = np.r_[points, rng.normal(size=(200, points.shape[1]))]
        slopes = np.array([self(point[:1], point[1:])[0, 1:] for point in points])
        usable = np.isfinite(slopes).all(axis=1)
        answers = []
        # The two symmetries, differentiated at the identity, are linear in the unknowns.
        for rates in (slopes[usable], (slopes * points)[usable]):
            rates = rates / (np.abs(rates).max(axis=1, keepdims=True) + 1e-300)
            answer = np.linalg.lstsq(rates[:, 1:], -rates[:, 0])[0].round(6)
            if np.abs(rates[:, 1:] @ answer + rates[:, 0]).max(initial=0) > 1e-5:
                return None
            answers.append(answer)
        return answers[0], answers[1]

    @cached_property
    def standard(self) -> Array:
        """Parameters that centre the set on 0, with μ(±1) near ½."""
        if self.name in _STANDARD:
            return np.array([_STANDARD[self.name][name] for name in self.parameters])
        from scipy.optimize import least_squares

        z = np.linspace(-3, 3, 25)

        def misfit(values: Array) -> Array:
            return np.nan_to_num(self(z, values)[:, 0] - 0.5 ** (z * z), nan=9).clip(-9, 9)

        size = len(self.parameters)
        shifts = np.zeros(size) if self.motion is None else self.motion[0]
        ordered = np.ones(size)
        ordered[shifts != 0] = np.linspace(-1, 1, np.count_nonzero(shifts) + 2)[1:-1] * 3
        starts = [ordered, *np.random.default_rng(0).normal(size=(4, size))]
        fits = [least_squares(misfit, start, max_nfev=40) for start in starts]
        return np.asarray(min(fits, key=lambda fit: round(fit.cost, 4)).x)


@cache
def _with_slopes(membership: Membership) -> Callable[..., Any]:
    variables = [Z, *map(symbol, membership.parameters)]
    return scalar_function(variables, membership.expression, variables)


@cache
def membership(text: str) -> Membership:
    """A built-in set, a formula in z and parameters, or a shape in one variable u = (z − c)/s."""
    expression = unit_formula(text, MEMBERSHIPS, "membership")
    names = {s.name for s in expression.free_symbols}
    if len(names) == 1:
        expression = expression.xreplace({symbol(names.pop()): (Z - symbol("c")) / symbol("s")})
    elif "z" not in names:
        variable = next((name for name in "xut" if name in names), None)
        if variable is None:
            raise ModelError(f"Call the input z in the membership formula {expression}.")
        expression = expression.xreplace({symbol(variable): Z})
    parameters = natural_order(s.name for s in expression.free_symbols - {Z})
    parameters.sort(key=lambda name: {"c": 0, "s": 1}.get(name, 2))
    return Membership(text.strip().lower(), expression, tuple(parameters))

"""Update rules W+ = W - eps h, each written once as a SymPy expression for h."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter.inputs import choice
from workbench.jitter.symbols import N, P, R, S, W, e, eps, g, y, z
from workbench.typeset.blocks import Block, Equation, Paragraph, Typeset

OUTPUTS = ("unit-gain", "unit-norm", "raw", "error")


@dataclass(frozen=True, repr=False)
class UpdateRule(Typeset):
    """The rule W+ = W - eps * direction, in the letters of `workbench.jitter_symbols`.

    >>> UpdateRule("Leaky Frost", P * (z * y + W / 2))
    Leaky Frost: W+ = W - eps*(P*(y*z + (1/2)*W))
    """

    name: str
    direction: sp.MatrixExpr

    def __post_init__(self) -> None:
        if not isinstance(self.direction, sp.MatrixExpr) or self.direction.cols != 1:
            raise InputError(
                "The direction of a rule must be a SymPy column in the letters of "
                f"workbench.jitter_symbols, such as P * z * y; got {self.direction!r}."
            )
        if unknown := self.direction.free_symbols - {z, W, S, R, P, y, g, e, N}:
            raise InputError(
                f"The rule {self.name!r} has the unknown letters {sorted(map(str, unknown))}. "
                "Take z, W, S, R, P, y, g and e from workbench.jitter_symbols, and give "
                "constants as numbers."
            )

    def __repr__(self) -> str:
        return f"{self.name}: W+ = W - eps*({self.direction})"

    @property
    def supervised(self) -> bool:
        """Whether the rule follows a desired signal d."""
        return bool(self.direction.has(e))

    def output(self, asked: str | None) -> str:
        """The output to observe: by default the error if there is one, else y / g."""
        if asked is None:
            return "error" if self.supervised else "unit-gain"
        if choice(asked, "output", OUTPUTS) == "error" and not self.supervised:
            raise InputError(f"The rule {self.name!r} has no desired signal, and so no error.")
        return asked

    def written_out(self, covariance: sp.Matrix, steering: sp.Matrix) -> Components:
        """The entries of the direction in one scene."""
        return _written_out(self, sp.ImmutableMatrix(covariance), sp.ImmutableMatrix(steering))

    def blocks(self) -> list[Block]:
        """The rule and the scalars in it."""
        d, h = sp.Symbol("d"), sp.MatrixSymbol("h", N, 1)
        meanings = {
            y: z.adjoint() * W,
            g: S.adjoint() * W,
            e: d - y,
            P: sp.Identity(N) - S * (S.adjoint() * S).inverse() * S.adjoint(),
        }
        used = [x for x in meanings if x == y or self.direction.has(x)]
        return [
            Paragraph((f"{self.name}: each step replaces ", W, " by ", W - eps * h, ", where")),
            Equation(h, self.direction),
            *(Equation(x, meanings[x]) for x in used),
        ]


@dataclass(frozen=True)
class Components:
    """A direction entry by entry, in y, g, e and the entries of z and W."""

    entries: tuple[sp.Expr, ...]
    inputs: tuple[sp.Symbol, ...]
    weights: tuple[sp.Symbol, ...]
    keeps_gain: bool
    scale_free: bool

    @property
    def projective(self) -> bool:
        """Whether only the direction of W settles, while its length drifts."""
        return self.scale_free and not self.keeps_gain


@lru_cache(maxsize=32)
def _written_out(rule: UpdateRule, covariance: sp.Matrix, steering: sp.Matrix) -> Components:
    size = len(steering)
    inputs, weights = sp.symbols(f"z:{size}"), sp.symbols(f"w:{size}")
    projector = sp.eye(size) - steering * steering.H / sp.expand((steering.H * steering)[0])
    scene = {R: covariance, S: steering, P: projector.expand(), N: sp.Integer(size)}
    scene |= {z: sp.ImmutableMatrix(inputs), W: sp.ImmutableMatrix(weights)}
    try:
        column = rule.direction.xreplace(scene).doit().as_explicit().reshape(size, 1)
    except ValueError as error:
        raise InputError(f"The rule {rule.name!r} does not fit {size} inputs: {error}") from None
    direction = sp.lambdify((inputs, weights, y, g, e), list(column), "numpy")
    level = abs(complex(covariance.trace())) ** 0.5
    symmetries = _symmetries(direction, np.array(steering, dtype=complex).ravel(), level)
    return Components(tuple(column), inputs, weights, *symmetries)


def _symmetries(direction: Callable[..., Any], steering: Any, level: float) -> tuple[bool, bool]:
    """Whether S^H h = 0, and whether h(cW) = c h(W): identities, so a random point tells."""
    data, point = np.random.default_rng(0).normal(size=(2, len(steering), 2)) @ [1, 1j]
    length, c = np.linalg.norm(steering), 0.6 + 1.7j
    data, point = data * level, point / length

    def h(weights: Any) -> Any:
        output = np.vdot(data, weights)
        return np.array(direction(data, weights, output, np.vdot(steering, weights), 1 - output))

    here = h(point)
    tolerance = 1e-10 * np.linalg.norm(here) + 1e-13 * level**2 / length
    return (
        bool(abs(np.vdot(steering, here)) <= tolerance * length),
        bool(np.linalg.norm(h(c * point) - c * here) <= tolerance),
    )


_constraint = sp.Abs(y) ** 2 / sp.conjugate(g) * S

RULES = {
    "quadratic": UpdateRule("LMS with a quadratic constraint", z * y - _constraint),
    "printed": UpdateRule("Rule (1) with the sign as printed in our copy", z * y + _constraint),
    "frost": UpdateRule("Frost's rule", P * z * y),
    "lms": UpdateRule("Plain LMS", -e * z),
}


def update_rule(rule: str | UpdateRule) -> UpdateRule:
    """A built-in rule by name ("quadratic", "printed", "frost", "lms"), or the rule given."""
    return rule if isinstance(rule, UpdateRule) else RULES[choice(rule, "rule", tuple(RULES))]

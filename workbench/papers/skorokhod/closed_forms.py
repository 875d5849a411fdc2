"""The Laurent series of the finite-ε covariance, and what float64 makes of that covariance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from workbench.claims import Expansion, LaurentSeries, evaluate, laurent
from workbench.errors import ClaimError
from workbench.papers.skorokhod.notation import (
    DEFINITIONS,
    M,
    Pi,
    U,
    V_tilde,
    expansion,
)
from workbench.symbolic import inv, pinv
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import (
    C,
    C_alpha,
    C_beta,
    K_alpha,
    K_beta,
    P,
    P_bar,
    W,
    eps,
    lam,
    recursion,
    t,
)
from workbench.typeset import Block, Figure, Table, Typeset, new_figure, number

if TYPE_CHECKING:
    import matplotlib.figure

COVARIANCE = inv(AsWritten(eps * U(t), M(t)))


def coefficient(power: Any) -> sp.MatrixExpr:
    """A_power of (εU + M)⁻¹ = A₋₁/ε + A₀ + εA₁ + …; a symbol stands for any power from 1 up."""
    if power == -1:
        return Pi(t) / lam**t
    if power == 0:
        return pinv(M(t))
    return sp.MatMul((-(lam**t)) ** power, V_tilde(t), pinv(W(t)) ** (power + 1), V_tilde(t).T)


def truncated(last: int) -> Expansion:
    """The claim that stopping after A_last leaves an error of the next order."""
    terms = [eps**power * coefficient(power) for power in range(-1, last + 1)]
    return expansion(f"Up to power {last}", COVARIANCE, AsWritten(*terms), last + 1)


def example(samples: int = 1) -> dict[Any, Any]:
    """Rules and values for a problem with l = 1, r = 2 and λ = 1/2: W is singular at t = 1."""
    rows = [[1, 1, 2], [2, 3, -1], [-1, 1, 1], [1, -2, 3]]
    where = {**DEFINITIONS, **recursion("diffuse").rules}
    for time, row in enumerate(rows, 1):
        where |= {C_beta(time): [row[:1]], C_alpha(time): [row[1:]]}
    return {**where, P_bar: [[1]], lam: sp.Rational(1, 2), t: samples}


def against_laurent(where: dict[Any, Any], upto: int) -> tuple[LaurentSeries, bool]:
    """The series derived from the matrix itself, and whether the closed forms give the same."""
    series = laurent(COVARIANCE, eps, upto, where=where)
    closed = {power: evaluate(coefficient(power), where) for power in range(-1, upto + 1)}
    return series, all(series.get(power, 0 * value) == value for power, value in closed.items())


@dataclass(frozen=True)
class Breakdown(Typeset):
    """Relative errors of the gain against the exact limit, for the finite-ε and diffuse forms."""

    epsilons: list[float]
    riccati_exact: list[float]
    riccati_float64: list[float]
    diffuse_float64: float

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The errors against ε."""
        figure, ax = new_figure(ax)
        ax.loglog(self.epsilons, self.riccati_exact, "o-", label="finite ε, exact arithmetic")
        ax.loglog(self.epsilons, self.riccati_float64, "x--", color="C3", label="finite ε, float64")
        ax.axhline(max(self.diffuse_float64, 1e-16), color="C2", label="diffuse, float64")
        ax.set(xlabel="ε", ylabel="relative error of the gain")
        ax.invert_xaxis()
        ax.legend()
        return figure

    def blocks(self) -> list[Block]:
        """The errors as a table and a plot."""
        rows = [
            [number(small), *(number(error, 1) for error in (*errors, self.diffuse_float64))]
            for small, *errors in zip(
                self.epsilons, self.riccati_exact, self.riccati_float64, strict=True
            )
        ]
        header = [eps, "finite ε, exact", "finite ε, float64", "diffuse, float64"]
        return [
            Table(header, rows, "Relative error of the gain after four samples."),
            Figure(self.plot, "No ε is small enough for the limit and large enough for float64."),
        ]


def breakdown() -> Breakdown:
    """Run the Riccati equation (22) and the diffuse recursion on one small problem, in float64."""
    where = example(samples=4) | {lam: sp.Rational(9, 10)}
    diffuse, finite = sp.BlockMatrix([[K_beta(t)], [K_alpha(t)]]), P(t) * C(t).T
    limit = evaluate(diffuse, where)

    def error(gain: sp.MatrixExpr, small: Any, *, float64: bool) -> float:
        try:
            value = evaluate(gain, {**where, eps: small}, float64=float64)
        except ClaimError:  # float64 made a pivot exactly zero
            return math.nan
        return float(np.linalg.norm(np.array(value - limit, float)) / limit.norm())

    ladder = [sp.Rational(1, 10**decade) for decade in range(2, 19, 2)]
    return Breakdown(
        list(map(float, ladder)),
        [error(finite, small, float64=False) for small in ladder],
        [error(finite, small, float64=True) for small in ladder],
        error(diffuse, 0, float64=True),
    )

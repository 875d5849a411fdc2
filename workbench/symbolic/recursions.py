"""Skorokhod's training recursions, stated once.

The claims check these expressions and the trainers typeset them. Equation numbers are the paper's.
The terms of sequences, such as `S(t - 1)`, are `MatrixSymbol`s.
"""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import sympy as sp

from workbench.symbolic.definitions import sequence
from workbench.symbolic.nodes import AsWritten, inv, pinv

Assignment: TypeAlias = tuple[sp.MatrixSymbol, sp.MatrixExpr]

l, m, r, t = sp.symbols("l m r t", integer=True, positive=True)
lam, eps, eta = sp.symbols("lambda varepsilon eta", positive=True)

# Given: the prior for beta, and for each sample the Jacobians and the error at the last estimate.
P_bar, beta_bar = sp.MatrixSymbol("Pbar", l, l), sp.MatrixSymbol("betabar", l, 1)
C_beta, C_alpha, e = sequence("C^beta", m, l), sequence("C^alpha", m, r), sequence("e", m, 1)

S, V, W = sequence("S", l, l), sequence("V", l, r), sequence("W", r, r)
N, G, D = sequence("N", m, m), sequence("G", l, m), sequence("D", m, r)
K_beta, K_alpha = sequence("K^beta", l, m), sequence("K^alpha", r, m)
beta, alpha = sequence("beta", l, 1), sequence("alpha", r, 1)
C, P = sequence("C", m, l + r), sequence("P", l + r, l + r)
K, x = sequence("K", l + r, m), sequence("x", l + r, 1)


@dataclass(frozen=True)
class Recursion:
    """Starting values, and one step as (symbol, expression) in the order of evaluation."""

    title: str
    start: tuple[Assignment, ...]
    steps: tuple[Assignment, ...]
    equations: dict[sp.MatrixSymbol, str]
    """The paper's equation number, for the symbols that have one."""

    @property
    def rules(self) -> dict[sp.MatrixSymbol, sp.MatrixExpr]:
        """The recursion in the form that a claim's `where=` takes."""
        return dict(self.start + self.steps)


def _recursion(
    title: str, start: list[Assignment], steps: list[tuple[sp.MatrixSymbol, sp.MatrixExpr, str]]
) -> Recursion:
    numbers = {symbol: number for symbol, _, number in steps if number}
    return Recursion(title, tuple(start), tuple(step[:2] for step in steps), numbers)


@cache
def recursion(method: str) -> Recursion:
    """The recursion of "diffuse", "two-stage", "elm", "hybrid" or "ekf" (finite ε).

    >>> recursion("elm").steps[1]
    (K^alpha_t, pinv(W_t)*C^alpha_t.T)
    """
    add, Cb, Ca, lam_I = AsWritten, C_beta(t), C_alpha(t), lam * sp.Identity(m)
    no_alpha = sp.ZeroMatrix(r, 1)
    start_alpha = [(alpha(0), no_alpha), (W(0), sp.ZeroMatrix(r, r))]
    start_beta = [(beta(0), beta_bar), (S(0), P_bar)]
    covariance = [
        (N(t), add(lam_I, Cb * S(t - 1) * Cb.T), ""),
        (G(t), S(t - 1) * Cb.T * inv(N(t)), ""),
        (S(t), sp.MatMul(1 / lam, add(S(t - 1), -G(t) * Cb * S(t - 1))), "18"),
    ]
    least_squares = [
        (W(t), add(lam * W(t - 1), Ca.T * Ca), "57"),
        (K_alpha(t), pinv(W(t)) * Ca.T, ""),
    ]
    updates = [
        (beta(t), add(beta(t - 1), K_beta(t) * e(t)), "35"),
        (alpha(t), add(alpha(t - 1), K_alpha(t) * e(t)), "36"),
    ]
    coupling = [
        (D(t), add(Cb * V(t - 1), Ca), ""),
        (V(t), add(V(t - 1), -G(t) * D(t)), "19"),
        (W(t), add(lam * W(t - 1), lam * D(t).T * inv(N(t)) * D(t)), "20"),
        (K_alpha(t), sp.MatMul(pinv(W(t)), sp.Transpose(add(Cb * V(t), Ca))), "38"),
        (K_beta(t), add(S(t) * Cb.T, V(t) * K_alpha(t)), "37"),
    ]
    spread = inv(add(lam_I, C(t) * P(t - 1) * C(t).T))
    shrinkage = -P(t - 1) * C(t).T * spread * C(t) * P(t - 1)
    return {
        "diffuse": _recursion(
            "Diffuse Gauss–Newton",
            [*start_beta, (V(0), sp.ZeroMatrix(l, r)), *start_alpha],
            [*covariance, *coupling, *updates],
        ),
        "two-stage": _recursion(
            "Two-stage",
            [*start_beta, *start_alpha],
            [*covariance, (K_beta(t), S(t) * Cb.T, ""), *least_squares, *updates],
        ),
        "elm": _recursion("Extreme learning machine", start_alpha, [*least_squares, updates[1]]),
        "hybrid": _recursion(
            "Hybrid",
            [start_beta[0], *start_alpha],
            [(K_beta(t), eta * Cb.T, ""), *least_squares, *updates],
        ),
        "ekf": _recursion(
            "Finite ε",
            [
                (x(0), sp.BlockMatrix([[beta_bar], [no_alpha]])),
                (P(0), sp.BlockDiagMatrix(P_bar, sp.Identity(r) / eps)),
            ],
            [
                (C(t), sp.BlockMatrix([[Cb, Ca]]), ""),
                (P(t), sp.MatMul(1 / lam, add(P(t - 1), shrinkage)), "22"),
                (K(t), P(t) * C(t).T, ""),
                (x(t), add(x(t - 1), K(t) * e(t)), "43"),
            ],
        ),
    }[method]

"""What the recursions estimate: Lemma 4, Theorems 1, 3 and 4, and the extreme learning machine."""

from typing import Any

import sympy as sp

from workbench.claims import Lemma, between
from workbench.papers.audit import Computed, Entry
from workbench.papers.skorokhod.notation import (
    C_tilde_alpha,
    I_r,
    M,
    k,
    lemma,
    stacked,
    together,
    y,
)
from workbench.papers.skorokhod.small_model import SIZES, linearised, stationarity
from workbench.symbolic import define, inv, pinv, product, rank, sequence, summation
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import (
    C,
    C_alpha,
    C_beta,
    K,
    K_alpha,
    K_beta,
    P_bar,
    S,
    V,
    W,
    alpha,
    beta,
    beta_bar,
    e,
    l,
    lam,
    r,
    t,
    x,
)

Z = sequence("Z", r, r)
_ESTIMATE = {x(t): sp.BlockMatrix([[beta(t)], [alpha(t)]])}


def _minimiser(name: str, output: sp.MatrixExpr, where: dict[Any, Any], **options: Any) -> Lemma:
    """That x_t solves the normal equations of the criterion, with the least norm of α."""
    pull = summation(lam ** (t - k) * C(k).T * (output - C(k) * x(0)), (k, 1, t))
    solution = AsWritten(x(0), pinv(M(t)) * pull)
    return lemma(name, x(t), solution, where={**_ESTIMATE, **where}, **options)


def linear_problem() -> list[Lemma]:
    """Lemma 4: the estimate and the gains for a linear model."""
    error = {e(t): y(t) - C_beta(t) * beta(t - 1) - C_alpha(t) * alpha(t - 1)}
    return [
        _minimiser("Lemma 4", y(k), error),
        lemma("The gains", sp.BlockMatrix([[K_beta(t)], [K_alpha(t)]]), K(t)),
    ]


def gauss_newton() -> list[Entry]:
    """Equations (33) to (44)."""
    model = {**SIZES, **linearised(beta(t - 1), alpha(t - 1))}
    theorem = _minimiser("Theorem 1", e(k) + C(k) * x(k - 1), model, given={t: between(1, 5)})
    return [
        Entry(
            "lemma4",
            "Lemma 4, (33)–(42)",
            together(*linear_problem()),
            remark="While W is singular, it is the minimiser with the least norm of α.",
        ),
        Entry(
            "theorem1",
            "Theorem 1, (43), (44)",
            together(theorem),
            remark="Read as incremental Gauss–Newton: each sample is linearised once, on arrival.",
        ),
    ]


def frozen_features() -> list[Entry]:
    """Equations (48) to (54), in which β stays at its prior value."""
    s = sp.Symbol("s", integer=True, nonnegative=True)
    truth = sp.MatrixSymbol("alpha", r, 1)
    error = {e(t): y(t) - C_alpha(t) * alpha(t - 1)}
    no_prior = {**error, P_bar: sp.ZeroMatrix(l, l)}
    noise_free = {**error, y(t): C_alpha(t) * truth}
    least_squares = pinv(C_tilde_alpha) * stacked("Y", y)

    def gathered(first: Any, last: Any) -> Any:
        return summation(lam ** (last - k) * C_alpha(k).T * C_alpha(k), (k, first + 1, last))

    def backward(name: str, left: Any, right: Any) -> Lemma:
        where = {Z(t): I_r - gathered(t, s) * inv(W(s))}
        return lemma(name, left, right, method="elm", where=where, given={s: between(t + 1, 5)})

    def z_step(index: Any) -> Lemma:
        step = lam ** (s - t) * C_alpha(t).T * C_alpha(t) * inv(W(index))
        return backward("(52)", Z(t - 1), AsWritten(Z(t), -step))

    transition = product(I_r - K_alpha(k) * C_alpha(k), (k, s + 1, t))
    closed = I_r - inv(W(t)) * gathered(s, t)
    regular = sp.Eq(rank(W(t)), r)
    return [
        Entry(
            "elm",
            "(48)",
            together(
                lemma("No prior spread", alpha(t), least_squares, where=no_prior),
                lemma("β stays", beta(t), beta_bar, where=no_prior),
                lemma("(48)", alpha(t), least_squares, method="elm", where=error),
            ),
        ),
        Entry(
            "theorem3",
            "Theorem 3",
            together(
                lemma(
                    "Theorem 3", alpha(t), truth, method="elm", where=noise_free, provided=regular
                )
            ),
            remark="For data without noise.",
        ),
        Entry(
            "transition",
            "(50), (51), (53)",
            together(lemma("(50)", transition, closed, method="elm", given={s: between(0, t - 1)})),
            remark="Once W is regular, and with a stray subscript s left out.",
        ),
        Entry(
            "z-recursion",
            "(52)",
            together(z_step(t)),
            together(z_step(s)),
            remark="The inverse is that of W at time s, not t.",
        ),
        Entry(
            "z-identity",
            "(54)",
            together(backward("(54)", K_alpha(t).T * Z(t), C_alpha(t) * inv(W(s)))),
            together(
                backward("(54)", K_alpha(t).T * Z(t), lam ** (s - t) * C_alpha(t) * inv(W(s)))
            ),
            remark="True for λ = 1. Otherwise the right side lacks a power of λ.",
        ),
    ]


def convergence() -> list[Entry]:
    """Equation (58), Theorem 4 and its proof."""
    i, samples = sp.symbols("i N", integer=True, positive=True)
    forgetting = define("lambda_i", sp.Max(1 - 0.05 / i, 0.99))
    ranges = {i: between(1, 200), samples: between(1, 500)}
    lost = 1 - forgetting**samples
    top = AsWritten(S(t), V(t) * inv(W(t)) * V(t).T)
    blocks = sp.BlockMatrix([[top, V(t) * inv(W(t))], [inv(W(t)) * V(t).T, inv(W(t))]])
    det = sp.Determinant
    printed = det(top) * det(W(t) + V(t) * inv(S(t)) * V(t).T)
    corrected = det(top) / det(W(t) + V(t).T * inv(S(t)) * V(t))
    return [
        Entry(
            "schedule",
            "(58), Example 1",
            together(
                Lemma("(58), above", lost, 0.05 * samples / i, relation="<=", given=ranges),
                Lemma("(58), below", lost, 0, relation=">=", given=ranges),
            ),
            remark="With c = 0.05 N.",
        ),
        Entry(
            "theorem4",
            "Theorem 4",
            Computed("Theorem 4", stationarity),
            expected=("inconclusive", None),
            remark="A statement about infinitely many epochs. One fit agrees with it.",
        ),
        Entry(
            "block-inverse",
            "proof of Theorem 4",
            together(
                lemma("Block inverse", inv(M(t)), blocks),
                lemma("Definiteness", blocks, 0, relation=">"),
            ),
            remark="Once W is regular.",
        ),
        Entry(
            "determinant",
            "proof of Theorem 4",
            together(lemma("Determinant", det(inv(M(t))), printed, where={l: r})),
            together(
                lemma("Determinant", det(inv(M(t))), corrected),
                lemma("Determinant, in short", det(inv(M(t))), det(S(t)) / det(W(t))),
            ),
            remark="The second factor divides, and its transposes are swapped.",
        ),
    ]

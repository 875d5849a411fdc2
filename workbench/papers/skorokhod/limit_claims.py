"""The paper's limits: a vast prior covariance for α, and a small one for β."""

from typing import Any

import sympy as sp

from workbench.claims import Expansion, positive_definite
from workbench.papers.audit import AllOf, Entry
from workbench.papers.skorokhod.notation import (
    LEMMA_3,
    I_r,
    L,
    M,
    U,
    V_tilde,
    expansion,
    hatted,
    hatted_rules,
    together,
)
from workbench.papers.skorokhod.small_model import SIZES, linearised, z
from workbench.symbolic import inv, pinv, rank
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import (
    C,
    C_beta,
    K_alpha,
    K_beta,
    P,
    P_bar,
    S,
    V,
    W,
    alpha,
    beta,
    eps,
    l,
    lam,
    recursion,
    t,
    x,
)

_UNSEEN, _UNSEEN_AS_PRINTED = I_r - W(t) * pinv(W(t)), I_r - W(t) * W(t).T


def _with_pole(projector: sp.MatrixExpr, factor: sp.Expr) -> sp.MatrixExpr:
    return AsWritten(factor / eps * V_tilde(t) * projector * V_tilde(t).T, *LEMMA_3.args)


def expansions() -> list[Entry]:
    """The end of the proof of Lemma 3."""
    return [
        Entry(
            "l-expansion",
            "before (32)",
            together(expansion("L", inv(L(t)), AsWritten(_UNSEEN_AS_PRINTED / eps, pinv(W(t))))),
            together(expansion("L", inv(L(t)), AsWritten(_UNSEEN / lam**t / eps, pinv(W(t))))),
            remark="The pole needs WW⁺ for WWᵀ, and a power of λ. We read a plus before O(ε).",
        ),
        Entry(
            "p-expansion",
            "(32)",
            together(
                expansion("(32)", inv(AsWritten(U(t), M(t))), _with_pole(_UNSEEN_AS_PRINTED, 1))
            ),
            together(
                expansion("(32)", inv(AsWritten(eps * U(t), M(t))), _with_pole(_UNSEEN, lam**-t))
            ),
            remark="The same two faults, and ε is lost on the left.",
        ),
    ]


def theorem_2() -> list[Entry]:
    """Equations (46) and (47)."""
    return [
        Entry(
            "theorem2-p",
            "Theorem 2, (46)",
            together(expansion("(46)", P(t), _with_pole(_UNSEEN, 1))),
            together(expansion("(46)", P(t), _with_pole(_UNSEEN, lam**-t))),
            remark="True for λ = 1, or once W is regular. Otherwise the pole lacks a power of λ.",
        ),
        Entry(
            "theorem2-k",
            "Theorem 2, (47)",
            together(expansion("(47)", P(t) * C(t).T, LEMMA_3 * C(t).T)),
            remark="For Jacobians that do not depend on ε.",
        ),
        Entry(
            "theorem2-trajectory",
            "(47), nonlinear model",
            AllOf(_trajectory(3, where={z(3): z(1)}), draws=25),
            AllOf(_trajectory(4, provided=sp.Eq(rank(W(3)), 3)), draws=25),
            remark="The limit differs if an input repeats while W is singular. "
            "It is right if each sample raises the rank until that is full.",
        ),
    ]


def _trajectory(samples: int, where: dict[Any, Any] | None = None, **options: Any) -> Expansion:
    """The finite-ε iterate, which wears a hat, against the diffuse one, on the small model."""
    centre, weights = x(t - 1)[0, 0], sp.ImmutableMatrix([x(t - 1)[i, 0] for i in (1, 2, 3)])
    finite, names = hatted_rules({**recursion("ekf").rules, **linearised(centre, weights)})
    rules = {**SIZES, **finite, **linearised(beta(t - 1), alpha(t - 1)), **(where or {})}
    diffuse = sp.BlockMatrix([[beta(samples)], [alpha(samples)]])
    return expansion("Iterates", hatted(x(samples), names), diffuse, where=rules, **options)


def shrinking_prior(name: str, left: Any, right: Any, order: int) -> Expansion:
    """An expansion for the prior covariance ε·Σ; hatted symbols follow the two-stage method."""
    shape = sp.MatrixSymbol("Sigma", l, l)
    where = {**_TWO_STAGE, P_bar: eps * shape}
    given = {shape: positive_definite()}
    return expansion(name, left, right, order, where=where, given=given)


_TWO_STAGE, _ITS_NAMES = hatted_rules(recursion("two-stage").rules)


def two_stage(term: sp.MatrixExpr) -> Any:
    """The two-stage method's version of a term of the diffuse recursion."""
    return hatted(term, _ITS_NAMES)


def two_stage_claims(order: int) -> list[Expansion]:
    """That W and both gains of the two-stage method are right to this order."""
    terms = {"Gain for β": K_beta(t), "Gain for α": K_alpha(t), "W": W(t)}
    return [shrinking_prior(name, term, two_stage(term), order) for name, term in terms.items()]


def second_order_gain() -> Expansion:
    """The term that the two-stage gain for β would need."""
    gain = AsWritten(S(t) * C_beta(t).T, V(t) * two_stage(K_alpha(t)))
    return shrinking_prior("Gain for β, completed", K_beta(t), gain, 2)


def small_prior() -> list[Entry]:
    """Equations (55) to (57)."""
    return [
        Entry(
            "small-prior",
            "before (55)",
            together(shrinking_prior("S", S(t), 0, 1), shrinking_prior("V", V(t), 0, 1)),
        ),
        Entry(
            "two-stage",
            "(55)–(57)",
            together(*two_stage_claims(2)),
            together(second_order_gain(), *two_stage_claims(1)),
            remark="First-order terms are dropped too. It is a method of its own, not a "
            "second-order approximation.",
        ),
    ]

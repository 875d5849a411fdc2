"""The paper's symbols and their definitions, on top of the recursions that the trainers show."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from workbench.claims import Expansion, Lemma, between, positive_definite
from workbench.papers.audit import AllOf
from workbench.symbolic import define, inv, pinv, sequence, stack
from workbench.symbolic.definitions import Sequence, Term, term_of
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import (
    C,
    C_alpha,
    C_beta,
    K,
    N,
    P,
    P_bar,
    S,
    V,
    W,
    eps,
    l,
    lam,
    m,
    r,
    recursion,
    t,
)

k = sp.Symbol("k", integer=True)
n = l + r
I, I_r, I_m = sp.Identity(n), sp.Identity(r), sp.Identity(m)

M, U, Pi, Q, A = (sequence(name, n, n) for name in ("M", "U", "Pi", "Q", "A"))
S_tilde, V_tilde, L = sequence("Stilde", n, n), sequence("Vtilde", n, r), sequence("L", r, r)
y = sequence("y", m, 1)

DEFINITIONS = {
    C(t): recursion("ekf").rules[C(t)],
    M(0): sp.BlockDiagMatrix(inv(P_bar), sp.ZeroMatrix(r, r)),
    M(t): AsWritten(lam * M(t - 1), C(t).T * C(t)),
    K(t): pinv(M(t)) * C(t).T,
    U(t): sp.BlockDiagMatrix(sp.ZeroMatrix(l, l), lam**t * I_r),
    Pi(t): I - pinv(M(t)) * M(t),
    S_tilde(t): sp.BlockDiagMatrix(S(t), sp.ZeroMatrix(r, r)),
    V_tilde(t): sp.BlockMatrix([[V(t)], [I_r]]),
    P(0): recursion("ekf").rules[P(0)],
    P(t): recursion("ekf").rules[P(t)],
    Q(t): P(t) - S_tilde(t),
    A(t): I - S_tilde(t - 1) * C(t).T * inv(N(t)) * C(t),
    L(t): AsWritten(W(t), eps * lam**t * I_r),
}
"""What the paper's letters mean, beside the diffuse recursion."""

GIVEN = {
    P_bar: positive_definite(),
    lam: between(0, 1, closed="right"),
    l: between(1, 3),
    m: between(1, 2),
    r: between(1, 4),
    t: between(1, 4),
}
"""The Jacobians are free: each is drawn at every rank, so that W may stay singular."""


def stacked(name: str, rows: Sequence, upto: Any = t) -> Any:
    """The terms of a sequence up to a time, weighted as in the criterion, under one name."""
    weight = sp.Pow(lam, sp.Mul(sp.S.Half, upto - k, evaluate=False), evaluate=False)
    return define(name, stack(sp.MatMul(weight, rows(k)), (k, 1, upto)))


C_tilde, C_tilde_before = stacked(r"\tilde{C}_t", C), stacked(r"\tilde{C}_{t-1}", C, t - 1)
C_tilde_alpha = stacked(r"\tilde{C}_t^\alpha", C_alpha)
C_tilde_beta = stacked(r"\tilde{C}_t^\beta", C_beta)
STACKS = (C_tilde, C_tilde_before, C_tilde_alpha, C_tilde_beta)
LEMMA_3 = AsWritten(S_tilde(t), V_tilde(t) * pinv(W(t)) * V_tilde(t).T)


def hatted(expression: Any, sequences: set[Sequence]) -> Any:
    """A copy in which these sequences wear a hat, so that two recursions can run side by side."""

    def with_hat(term: Term) -> Any:
        sequence_, index = term_of(term) or (None, None)
        if sequence_ is None or sequence_ not in sequences:
            return term
        base, mark, above = sequence_.name.partition("^")
        return sequence(f"{base}hat{mark}{above}", *sequence_.shape)(index)

    return expression.xreplace({term: with_hat(term) for term in expression.atoms(Term)})


def hatted_rules(rules: Mapping[Any, Any]) -> tuple[dict[Any, Any], set[Sequence]]:
    """A hatted copy of a recursion, and the sequences that it defines."""
    defined = {term[0] for term in map(term_of, rules) if term}
    return {hatted(key, defined): hatted(value, defined) for key, value in rules.items()}, defined


def _setting(options: dict[str, Any]) -> dict[str, Any]:
    rules = recursion(options.pop("method", "diffuse")).rules
    where = {**DEFINITIONS, **rules, **options.pop("where", {})}
    given = {**GIVEN, **options.pop("given", {})}
    return {"where": where, "given": {s: h for s, h in given.items() if s not in where}, **options}


def lemma(name: str, left: Any, right: Any, **options: Any) -> Lemma:
    """A lemma in the paper's setting; `method` chooses the recursion."""
    return Lemma(name, left, right, **_setting(options))


def expansion(name: str, left: Any, right: Any, order: int = 1, **options: Any) -> Expansion:
    """An expansion in ε in the paper's setting."""
    return Expansion(name, left, right, small=eps, order=order, **_setting(options))


def together(*claims: Lemma | Expansion) -> AllOf:
    """The parts of one entry, with few enough draws that the whole audit takes seconds."""
    return AllOf(*claims, draws=100 if isinstance(claims[0], Lemma) else 60)

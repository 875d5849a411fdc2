"""Lemmas 1 to 3: the information matrix M, its pseudoinverse, and the Riccati equation."""

import sympy as sp

from workbench.claims import Expansion, Lemma, positive_definite
from workbench.papers.audit import Entry
from workbench.papers.skorokhod.notation import (
    LEMMA_3,
    A,
    C_tilde,
    C_tilde_alpha,
    C_tilde_before,
    C_tilde_beta,
    I,
    I_m,
    I_r,
    L,
    M,
    Pi,
    Q,
    S_tilde,
    U,
    V_tilde,
    expansion,
    lemma,
    together,
)
from workbench.symbolic import column_space, define, inv, null_space, pinv, rank
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import C, D, K, N, P, P_bar, W, eps, l, lam, m, r, t


def lemmas_1_and_2() -> list[Entry]:
    """Equations (8) to (15)."""
    now, before = pinv(M(t)), pinv(M(t - 1))
    carried = (I - K(t) * C(t)) * before * C_tilde_before.T
    unseen = I - M(t - 1) * before
    H = define("Hbar", U(t) * Pi(t))
    X = I - pinv(H) * U(t)
    kernel = sp.BlockMatrix([[sp.ZeroMatrix(l, r)], [I_r - pinv(C_tilde_alpha) * C_tilde_alpha]])

    def lemma_1(first: sp.MatrixExpr) -> sp.MatrixExpr:
        return sp.BlockMatrix([[first, K(t)]])

    return [
        Entry(
            "lemma1",
            "Lemma 1, (8)",
            together(lemma("Lemma 1", now * C_tilde.T, lemma_1(carried))),
            together(lemma("Lemma 1", now * C_tilde.T, lemma_1(carried / sp.sqrt(lam)))),
            remark="True for λ = 1. Otherwise the first block lacks a factor 1/√λ.",
        ),
        Entry(
            "lemma1-step",
            "before (9)",
            together(lemma("Proof of Lemma 1", now * C_tilde_before.T, carried)),
            together(lemma("Proof of Lemma 1", lam * now * C_tilde_before.T, carried)),
            remark="True for λ = 1. Otherwise the left side lacks a factor λ.",
        ),
        Entry(
            "projectors",
            "(9)–(11)",
            together(
                lemma("(9)", (now * unseen - Pi(t) * before) * C_tilde_before.T, 0),
                lemma("(10)", Pi(t) * before, 0),
                lemma("(11)", now * unseen * C_tilde_before.T, 0),
            ),
            remark="The range of M never shrinks.",
        ),
        Entry(
            "lemma2",
            "Lemma 2, (12)",
            together(
                expansion("Lemma 2", inv(eps * U(t) + M(t)), AsWritten(Pi(t) / lam**t / eps, now))
            ),
            remark="The paper leaves the pole's coefficient open; it is Π/λᵗ.",
        ),
        _albert(),
        Entry(
            "lemma2-conditions",
            "(14), (15)",
            together(lemma("(14)", now, X * now * X.T), lemma("(15)", pinv(H) * U(t) * now, 0)),
        ),
        _rank(),
        Entry(
            "null-space",
            "proof of Lemma 2",
            together(lemma("Null space", null_space(M(t)), column_space(kernel))),
            remark="Only α can be undetermined.",
        ),
    ]


def _albert() -> Entry:
    n, p, q = sp.symbols("n p q", integer=True, positive=True)
    G, identity = sp.MatrixSymbol("G", q, n), sp.Identity(n)

    def claim(H: sp.MatrixSymbol, *, printed: bool) -> Expansion:
        bar = define("Hbar", H * (identity - pinv(G) * G))
        X = define("X", identity - pinv(bar) * (bar if printed else H))
        series = AsWritten(pinv((bar if printed else bar.T) * bar), eps * X * pinv(G.T * G) * X.T)
        left = pinv(AsWritten(H.T * H, G.T * G / eps))
        return Expansion("Albert's expansion", left, series, small=eps, order=2)

    return Entry(
        "albert",
        "(13)",
        together(claim(sp.MatrixSymbol("H", n, n), printed=True)),
        together(claim(sp.MatrixSymbol("H", p, n), printed=False)),
        remark="A transpose is lost, and X has a bar too many. The printed form needs a square H.",
    )


def _rank() -> Entry:
    a, b = C_tilde_alpha, C_tilde_beta
    printed = a.T * a - b.T * a * inv(sp.Identity(l) + b.T * b) * a.T * b
    schur = a.T * a - a.T * b * inv(lam**t * inv(P_bar) + b.T * b) * b.T * a
    return Entry(
        "rank",
        "proof of Lemma 2",
        together(lemma("Rank", rank(M(t)), l + rank(printed), where={l: r})),
        together(lemma("Rank", rank(M(t)), l + rank(a)), lemma("Schur complement", W(t), schur)),
        remark="The printed Schur complement exists only for l = r, and is wrong there too.",
    )


def lemma_3() -> list[Entry]:
    """Equations (16) to (30)."""
    B, F, E = sp.MatrixSymbol("B", r, r), sp.MatrixSymbol("C", r, m), sp.MatrixSymbol("D", m, m)
    woodbury = Lemma(
        "(21)",
        inv(inv(B) + F * inv(E) * F.T),
        B - B * F * inv(E + F.T * B * F) * F.T * B,
        given={B: positive_definite(), E: positive_definite()},
    )

    def riccati(last: sp.MatrixExpr, divisor: sp.Expr) -> sp.MatrixExpr:
        spread = inv(AsWritten(I_m, C(t) * last * C(t).T / lam))
        return AsWritten(last / lam, -last * C(t).T * spread * C(t) * last / divisor)

    spread = inv(lam * I_m + C(t) * P(t - 1) * C(t).T)
    inner = Q(t - 1) - Q(t - 1) * C(t).T * spread * C(t) * Q(t - 1)
    gained = D(t).T * inv(N(t)) * D(t)
    # The lower right block of (27) fixes L, whichever recursion it obeys.
    from_27 = {L(t): inv(V_tilde(0).T * P(t) * V_tilde(0))}
    return [
        Entry(
            "lemma3",
            "Lemma 3, (16)–(20)",
            together(lemma("Lemma 3", pinv(M(t)), LEMMA_3)),
            remark="The heart of the algorithm. It holds at every rank.",
        ),
        Entry(
            "riccati",
            "(21)–(23)",
            together(
                lemma("(22)", P(t), inv(eps * U(t) + M(t))),
                lemma("(23)", P(t), riccati(P(t - 1), lam**2)),
                woodbury,
            ),
        ),
        Entry(
            "difference-2",
            "(24), line 2; A_t of (25)",
            together(lemma("(24)", Q(t), A(t) * inner * A(t).T / lam)),
        ),
        Entry(
            "s-tilde",
            "(26)",
            together(lemma("(26)", S_tilde(t), riccati(S_tilde(t - 1), lam))),
            together(lemma("(26)", S_tilde(t), riccati(S_tilde(t - 1), lam**2))),
            remark="True for λ = 1. The last divisor is λ², and (18) has it right.",
        ),
        Entry(
            "factorisation",
            "(27), (29), (30)",
            together(
                lemma("(27)", Q(t), V_tilde(t) * inv(L(t)) * V_tilde(t).T),
                lemma("(29)", V_tilde(t) * inv(L(t)) * V_tilde(t).T, A(t) * inner * A(t).T / lam),
                lemma("(30)", V_tilde(t), A(t) * V_tilde(t - 1)),
            ),
            remark="With L as in the corrected (28).",
        ),
        Entry(
            "l-recursion",
            "(28)",
            together(lemma("(28)", L(t), AsWritten(L(t - 1) / lam, gained / lam), where=from_27)),
            together(
                lemma("(28)", L(t), AsWritten(lam * L(t - 1), lam * gained), where=from_27),
                lemma("Closed form", L(t), AsWritten(W(t), eps * lam**t * I_r), where=from_27),
            ),
            remark="True for λ = 1. Both terms are multiplied by λ, not divided.",
        ),
    ]

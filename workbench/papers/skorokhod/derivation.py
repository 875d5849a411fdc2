"""The paper's mathematics as documents. Every displayed claim is checked as the text is made."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sympy as sp

from workbench.claims import Expansion, Lemma, Verdict, evaluate
from workbench.claims.wording import joined
from workbench.papers.audit import AllOf, Audit, Finding, run_audit
from workbench.papers.skorokhod import (
    catalogue,
    closed_forms,
    limit_claims,
    small_model,
    training_claims,
)
from workbench.papers.skorokhod.notation import (
    DEFINITIONS,
    GIVEN,
    LEMMA_3,
    STACKS,
    C_tilde_alpha,
    I_r,
    L,
    M,
    Pi,
    S_tilde,
    U,
    V_tilde,
    expansion,
    k,
    lemma,
    together,
)
from workbench.symbolic import column_space, inv, pinv
from workbench.symbolic.definitions import NamedMatrix
from workbench.symbolic.nodes import AsWritten
from workbench.symbolic.recursions import C, K, P, P_bar, S, V, W, eps, l, lam, m, r, recursion, t
from workbench.typeset import Block, Equation, Heading, Inline, Items, Paragraph, Table, number

_METHOD = (
    "A verdict beside an equation comes from exact rational arithmetic on random problems, with "
    "Jacobians of every rank and sizes up to $l$ = {}, $m$ = {}, $r$ = {} and $t$ = {}. "
    "It is evidence from sampling."
).format(*(getattr(GIVEN[size], "high", None) for size in (l, m, r, t)))


def _prose(text: str) -> Paragraph:
    """A paragraph in which `$W$` is the symbol W."""
    return Paragraph(tuple(sp.Symbol(x) if i % 2 else x for i, x in enumerate(text.split("$"))))


def _checked(*claims: Lemma | Expansion) -> list[Block]:
    """Each claim with its verdict beside it."""
    return [replace(claim.statement(), tag=together(claim).check().status) for claim in claims]


def _defined(terms: Iterable[Any]) -> list[Block]:
    return [Equation(term, DEFINITIONS[term]) for term in terms]


def _recursion(method: str) -> list[Block]:
    steps = recursion(method)
    start = joined(((symbol, " = ", value) for symbol, value in steps.start), ", ")
    return [
        Paragraph(("Start from ", start, ". For each sample, in this order:")),
        *(Equation(name, value, tag=steps.equations.get(name)) for name, value in steps.steps),
    ]


def _problem() -> list[Block]:
    text = (
        *("A model with ", m, " outputs has ", l, " nonlinear parameters β, with the prior "),
        *("covariance ", P_bar, ", and ", r, " linear ones α, with no prior. Its Jacobian at "),
        *("sample ", t, " is ", C(t), ", and ", lam, " is the forgetting factor. The information "),
        "matrix and the Gauss–Newton gain are",
    )
    return [Paragraph(text), *_defined([C(t), M(0), M(t), K(t)])]


def diffuse_recursion_blocks() -> list[Block]:
    """From the information matrix to the S, V, W recursion and its gains."""

    lower = sp.BlockMatrix([[sp.Identity(l), V(t)], [sp.ZeroMatrix(r, l), I_r]])
    estimate, gains = training_claims.linear_problem()
    return [
        Heading("The problem"),
        *_problem(),
        Heading("The recursion"),
        Paragraph(("Equation numbers are the paper's, and ", sp.Symbol("e_t"), " is the error.")),
        *_recursion("diffuse"),
        Heading("Why it is right"),
        _prose(_METHOD),
        _prose(
            "The three matrices are a block elimination of the information matrix: $V$ clears its "
            "off-diagonal blocks, $S$ inverts the block of β, and $W$ is the Schur complement."
        ),
        *_checked(
            lemma("Elimination", lower.T * M(t) * lower, sp.BlockDiagMatrix(inv(S(t)), W(t)))
        ),
        _prose(
            "An elimination does not in general carry over to a pseudoinverse. Here it does, since "
            "$W$ spans just the directions of α that the samples have seen, and $V$ ignores the "
            "others."
        ),
        *_checked(
            lemma("Range", column_space(W(t)), column_space(C_tilde_alpha.T)),
            lemma("Unseen", V(t) * (I_r - pinv(W(t)) * W(t)), 0),
        ),
        _prose("Here the samples are stacked, with the weights of the criterion:"),
        Equation(C_tilde_alpha, C_tilde_alpha.value),
        _prose("So the only pseudoinverse needed is that of $W$ (Lemma 3). With"),
        *_defined([S_tilde(t), V_tilde(t)]),
        Paragraph("the pseudoinverse and the gain are"),
        *_checked(lemma("Lemma 3", pinv(M(t)), LEMMA_3), gains),
        _prose(
            "For a linear model with outputs $y$, the estimate $x$ = (β, α) is the least-squares "
            "solution, with the least norm of α while that is not unique (Lemma 4)."
        ),
        *_checked(estimate),
    ]


def epsilon_expansion_blocks() -> list[Block]:
    """The finite-ε covariance in powers of ε, in closed form and against `laurent`."""
    name, power = sp.IndexedBase("A"), sp.Symbol(k.name, integer=True, positive=True)
    forms = [Equation(name[j], closed_forms.coefficient(j)) for j in (-1, 0, power)]
    series, agree = closed_forms.against_laurent(closed_forms.example(), 2)
    orders = [closed_forms.truncated(last).check(draws=60) for last in range(-1, 4)]
    rows = [
        [last, v.claim.order, number(v.order, 3), v.status] for last, v in enumerate(orders, -1)
    ]
    values = closed_forms.example()
    return [
        Heading("A finite prior for α"),
        *_problem(),
        Paragraph(("The usual filter gives α the prior covariance ", I_r / eps, ":")),
        *_defined([P(0), P(t), U(t)]),
        _prose("Take $S$, $V$ and $W$ from the diffuse recursion, and put"),
        *_defined([S_tilde(t), V_tilde(t), L(t)]),
        _prose(f"{_METHOD} The small parameter then enters through $L$ alone:"),
        *_checked(
            lemma("Riccati", P(t), closed_forms.COVARIANCE),
            lemma("Factored", P(t), AsWritten(S_tilde(t), V_tilde(t) * inv(L(t)) * V_tilde(t).T)),
        ),
        Heading("The series"),
        Paragraph(
            (
                *("Expand ", inv(L(t)), " on the null space and on the range of ", W(t), ". The "),
                *("coefficient ", name[power], " of ", eps**power, " in ", P(t), " is"),
            )
        ),
        *forms[:2],
        replace(
            forms[2],
            condition=sp.Ge(power, 1, evaluate=False),
            where=[Equation(Pi(t), DEFINITIONS[Pi(t)])],
        ),
        Table(["Last power kept", "Order claimed", "Measured", "Verdict"], rows),
        _prose("The gain has no pole, because the newest sample lies in the range of $M$:"),
        *_checked(lemma("No pole", Pi(t) * C(t).T, 0), expansion("Gain", P(t) * C(t).T, K(t))),
        Heading("An example"),
        Paragraph(
            (
                *("Take ", t, " = 1, ", lam, " = ", values[lam], ", ", P_bar, " = 1 and "),
                *(C(1), " = ", evaluate(C(1), values), ". The series of the matrix "),
                f"itself {'agrees' if agree else 'does not agree'} with the closed forms:",
            )
        ),
        *series.blocks(),
    ]


def two_stage_blocks() -> list[Block]:
    """What the two-stage method leaves out when the prior for β is narrow."""
    small = [limit_claims.shrinking_prior("Small", term, 0, 1) for term in (S(t), V(t))]
    pairs = zip(limit_claims.two_stage_claims(2), limit_claims.two_stage_claims(1), strict=True)
    rows: list[list[Inline]] = []
    for printed, corrected in pairs:
        first, second = printed.check(draws=60), corrected.check(draws=60)
        rows.append(
            [printed.left - printed.right, first.status, second.status, number(second.order, 3)]
        )
    return [
        Heading("The two-stage method"),
        Paragraph("It updates β and α apart, as if the other were known."),
        *_recursion("two-stage"),
        Heading("A narrow prior"),
        _prose(_METHOD),
        Paragraph(
            (
                *("Let ", P_bar, " = ", eps * sp.MatrixSymbol("Sigma", l, l), ". From here on a "),
                "hat marks the two-stage method, and no hat the diffuse recursion. The matrices "
                "that involve β are small:",
            )
        ),
        *_checked(*small),
        Paragraph(
            "As printed in our copy, the two-stage method drops only terms of second order. The "
            "measured orders show that it drops first-order terms as well."
        ),
        Table(["Difference", "Of order 2", "Of order 1", "Measured order"], rows),
        Paragraph(
            "The gain for β is itself of first order, so its relative error does not vanish. "
            "One more term makes it right to second order:"
        ),
        *_checked(limit_claims.second_order_gain()),
    ]


def errata_blocks(audit: Audit | None = None) -> list[Block]:
    """The audit's table, each refuted claim beside its correction, and the misprints."""
    audit = audit or run_audit(catalogue.entries(), preface=catalogue.PREFACE)
    verdicts = [
        [f.entry.id, f.entry.equation, *(x or "" for x in f.statuses)] for f in audit.findings
    ]
    standing = [f.entry for f in audit.findings if f.corrected is None and f.entry.remark]
    return [
        Heading("Verdicts"),
        audit.blocks()[0],
        Table(["Claim", "Equation", "Printed", "Corrected"], verdicts),
        Paragraph("Some of the claims that stand need a word:"),
        Items([f"{entry.equation} [{entry.id}]. {entry.remark}" for entry in standing]),
        Heading("Notation"),
        *_problem(),
        _prose(
            "$S$, $V$, $W$, $N$, $D$ and the gains follow the diffuse recursion; in (48) to (54), "
            "that of the extreme learning machine. Further,"
        ),
        *_defined(term for term in DEFINITIONS if term not in (C(t), M(0), M(t), K(t))),
        *(Equation(stack, stack.value) for stack in STACKS),
        Paragraph(
            (
                "A hat marks the finite-ε iterate in (47), and the two-stage method in (55) to "
                "(57), where the prior covariance is εΣ. The nonlinear model has the regressors ",
                *(sp.Symbol("Phi"), " = ", small_model.PHI, "."),
            )
        ),
        Heading("Corrections"),
        *(block for finding in audit.findings for block in _erratum(finding)),
        Heading("Misprints"),
        Table(["Place", "As printed in our copy", "As meant"], catalogue.MISPRINTS),
    ]


def _stated(claim: Any, status: str) -> Equation:
    """A claim with its side conditions, and those definitions that the notation lacks."""

    def is_new(name: Any) -> bool:
        own = isinstance(name, NamedMatrix) and name not in STACKS
        return own or name in (training_claims.Z(t), small_model.z(3), l)

    where = [d for d in claim.definitions() if is_new(d.left) and not d.right.is_Number]
    condition = joined(claim.assumptions.provided, ", ") or None
    statement: Equation = claim.statement()
    return replace(statement, tag=status, where=where, condition=condition)


def _erratum(finding: Finding) -> list[Block]:
    entry, printed, corrected = finding.entry, finding.printed, finding.corrected
    if not (isinstance(printed, Verdict) and isinstance(entry.corrected, AllOf)):
        return []
    assert corrected is not None
    values = [
        (symbol, " = ", value[0] if getattr(value, "shape", None) == (1, 1) else value)
        for symbol, value in (printed.counterexample or {}).items()
    ]
    order = (", with order ", number(printed.order, 2)) if hasattr(printed, "order") else ""
    return [
        Heading(f"{entry.equation} [{entry.id}]", level=2),
        Paragraph(f"{entry.remark} As printed in our copy:"),
        _stated(printed.claim, printed.status),
        Paragraph(("Counterexample: ", joined(values, ", "), order, ". Corrected:")),
        *(_stated(claim, corrected.status) for claim in entry.corrected.claims),
    ]

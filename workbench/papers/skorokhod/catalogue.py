"""The paper's claims, as printed in our copy and, where that fails, corrected."""

from workbench.papers.audit import Entry
from workbench.papers.skorokhod import information_claims, limit_claims, training_claims

PREFACE = (
    "Skorokhod's claims as printed in our copy, which is scanned text. The paper's algorithm is "
    "right: the errors are in intermediate steps."
)


def entries() -> list[Entry]:
    """Every claim that can be computed, in the paper's order."""
    return [
        *information_claims.lemmas_1_and_2(),
        *information_claims.lemma_3(),
        *limit_claims.expansions(),
        *training_claims.gauss_newton(),
        *limit_claims.theorem_2(),
        *training_claims.frozen_features(),
        *limit_claims.small_prior(),
        *training_claims.convergence(),
    ]


MISPRINTS = [
    ("(3)", "y = (y₁, …, zₘ, 1)", "y = (y₁, …, yₘ)"),
    ("after (4)", "W has p columns", "it has p + 1, the first being the biases"),
    ("(5), (6)", "α has 2m entries; Φ is a column", "m(n + 1) entries for m rules; Φ is a row"),
    ("(24), line 1", "A is the factor", "A/√λ is; the two agree for λ = 1"),
    ("(25)", "the first factor mixes two solutions and two scalings of C", "it is A/√λ"),
    ("(31)", "the inverse of L₀ is εI", "it is I/ε"),
    ("after (31)", "CPCᵀ on the left, and two minus signs", "S in place of P, and two plus signs"),
    ("proof of Theorem 1", "the Jacobian in β multiplies the step in α", "the step in β"),
    ("(45)", "the iterates of epoch i carry the superscript i − 1", "the superscript i"),
    ("before (46)", "E[αᵀα] = I/ε", "E[ααᵀ] = I/ε"),
    ("(49)", "the last error has the index t", "t − 1 is meant, though both are true"),
    (
        "Theorem 4, condition 1",
        "a Lipschitz bound on the whole space",
        "a perceptron meets it only on bounded sets, which is enough",
    ),
]
"""Slips of notation and wording that need no computation: place, as printed, as meant."""

"""Lemmas and expansions: stated once in SymPy, then sampled for counterexamples."""

from workbench.claims.evaluation import evaluate
from workbench.claims.expansion import Expansion
from workbench.claims.hypotheses import (
    between,
    diagonal,
    full_rank,
    hermitian,
    invertible,
    of_rank,
    orthogonal,
    positive_definite,
    projector,
    psd,
    sampler,
    symmetric,
    unitary,
)
from workbench.claims.laurent import LaurentSeries, laurent
from workbench.claims.lemma import Lemma
from workbench.claims.verdict import Verdict

__all__ = [
    "Expansion",
    "LaurentSeries",
    "Lemma",
    "Verdict",
    "between",
    "diagonal",
    "evaluate",
    "full_rank",
    "hermitian",
    "invertible",
    "laurent",
    "of_rank",
    "orthogonal",
    "positive_definite",
    "projector",
    "psd",
    "sampler",
    "symmetric",
    "unitary",
]

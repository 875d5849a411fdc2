"""The exact pseudoinverse against SymPy's, and the time that a lemma takes."""

from functools import partial

import numpy as np
import sympy as sp

import workbench as wb
from benchmarks.harness import Comparison, seconds


def _pseudoinverse(size: int, rank: int) -> Comparison:
    rng = np.random.default_rng(size + rank)
    matrix = sp.Matrix(rng.integers(-9, 10, (size, rank)) @ rng.integers(-9, 10, (rank, size)))
    assert wb.exact_pinv(matrix) == matrix.pinv()
    return Comparison(
        f"exact pseudoinverse, {size}×{size} of rank {rank}",
        seconds(partial(wb.exact_pinv, matrix)),
        "SymPy's Matrix.pinv",
        seconds(matrix.pinv, repeats=2, warm_up=False),
        target=10,
        note="from a SymPy matrix to a SymPy matrix",
    )


def _claims() -> list[Comparison]:
    n, m = sp.symbols("n m", integer=True, positive=True)
    eps = sp.Symbol("varepsilon", positive=True)
    A, B, P = sp.MatrixSymbol("A", n, m), sp.MatrixSymbol("B", m, n), sp.MatrixSymbol("P", n, n)
    I, inv, pinv, given = sp.Identity(n), wb.inv, wb.pinv, {P: wb.psd()}
    woodbury = inv(P) - inv(P) * A * inv(sp.Identity(m) + B * inv(P) * A) * B * inv(P)
    limit = (I - P * pinv(P)) / eps + pinv(P)
    claims = [
        wb.Lemma("Woodbury's identity", inv(P + A * B), woodbury),
        wb.Lemma("the reverse-order law, with special cases", pinv(A * B), pinv(B) * pinv(A)),
        wb.Lemma("a square root, in mpmath", pinv(sp.sqrt(P)), sp.sqrt(pinv(P)), given=given),
        wb.Expansion("Tikhonov's limit", inv(P + eps * I), limit, small=eps, order=1, given=given),
    ]
    return [
        Comparison(
            f"check and print {claim.name}",
            seconds(lambda claim=claim: str(claim.check()), repeats=2),
            "a limit of 2 s",
            2.0,
            target=1,
            note="no peer does this",
        )
        for claim in claims
    ]


def run() -> list[Comparison]:
    shapes = [(12, 8), (12, 12), (30, 20), (30, 30)]
    return [*(_pseudoinverse(*shape) for shape in shapes), *_claims()]

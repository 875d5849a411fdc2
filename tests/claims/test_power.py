"""Textbook identities hold, and their mutations are refuted unless they are still true.

Whether a mutation is still true is settled apart from the checker, in NumPy.
"""

import os

import numpy as np
import pytest
import sympy as sp

import workbench as wb
from workbench.symbolic.nodes import Inv, Pinv, Rank, Scalar

SEEDS = range(int(os.environ.get("WORKBENCH_SEEDS", "1")))

n, m, p = sp.symbols("n m p", integer=True, positive=True)
x = sp.Symbol("x", positive=True)
A, B, F = sp.MatrixSymbol("A", n, m), sp.MatrixSymbol("B", m, n), sp.MatrixSymbol("F", m, p)
G = sp.MatrixSymbol("G", n, p)
X, Y, P, Q, U = (sp.MatrixSymbol(name, n, n) for name in "XYPQU")
D, u, v = sp.MatrixSymbol("D", m, m), sp.MatrixSymbol("u", n, 1), sp.MatrixSymbol("v", n, 1)
I, J = sp.Identity(n), sp.Identity(m)
pinv, inv, det, tr, kron, H = (
    wb.pinv,
    wb.inv,
    sp.Determinant,
    sp.Trace,
    sp.KroneckerProduct,
    sp.Adjoint,
)
GIVEN = {P: wb.psd(), Q: wb.positive_definite(), U: wb.orthogonal()}


def greville():
    d = pinv(A) * u
    c = u - A * d
    b = pinv(c) + (sp.Identity(1) - pinv(c) * c) * inv(sp.Identity(1) + d.T * d) * d.T * pinv(A)
    return pinv(sp.BlockMatrix([[A, u]])), sp.BlockMatrix([[pinv(A) - d * b], [b]])


def cline_columns():
    C = (I - A * pinv(A)) * G
    Z = sp.Identity(p) - pinv(C) * C
    K = inv(sp.Identity(p) + Z * G.T * pinv(A).T * pinv(A) * G * Z)
    low = pinv(C) + Z * K * G.T * pinv(A).T * pinv(A) * (I - G * pinv(C))
    return pinv(sp.BlockMatrix([[A, G]])), sp.BlockMatrix([[pinv(A) * (I - G * low)], [low]])


def block_inverse():
    S = inv(D - B * inv(X) * A)
    top = [inv(X) + inv(X) * A * S * B * inv(X), -inv(X) * A * S]
    return inv(sp.BlockMatrix([[X, A], [B, D]])), sp.BlockMatrix([top, [-S * B * inv(X), S]])


IDENTITIES = {
    "Penrose 1": (A * pinv(A) * A, A),
    "Penrose 2": (pinv(A) * A * pinv(A), pinv(A)),
    "Penrose 3": (sp.Transpose(A * pinv(A)), A * pinv(A)),
    "Penrose 4, complex": (H(pinv(A) * A), pinv(A) * A),
    "Involution": (pinv(pinv(X)), X),
    "Transpose": (pinv(X.T), pinv(X).T),
    "Normal equations": (pinv(A), pinv(A.T * A) * A.T),
    "Normal equations, complex": (pinv(X), H(X) * pinv(X * H(X))),
    "Gram": (pinv(X.T * X), pinv(X) * pinv(X.T)),
    "Orthogonal factor": (pinv(U * X), pinv(X) * U.T),
    "Woodbury": (
        inv(X + A * D * B),
        inv(X) - inv(X) * A * inv(inv(D) + B * inv(X) * A) * B * inv(X),
    ),
    "Sherman-Morrison": (
        inv(X + u * v.T),
        inv(X) - inv(X) * u * v.T * inv(X) / (1 + wb.scalar(v.T * inv(X) * u)),
    ),
    "Push-through": (inv(I + A * B) * A, A * inv(J + B * A)),
    "Ridge": (inv(A.T * A + x * J) * A.T, A.T * inv(A * A.T + x * I)),
    "Searle": (inv(inv(X) + inv(Y)), X * inv(X + Y) * Y),
    "Resolvent": (inv(X) - inv(Y), inv(X) * (Y - X) * inv(Y)),
    "Hua": (X - inv(inv(X) + inv(inv(Y) - X)), X * Y * X),
    "Inverse of a product": (inv(X * Y), inv(Y) * inv(X)),
    "Greville": greville(),
    "Cline, columns": cline_columns(),
    "Cline, product": (pinv(A * F), pinv(pinv(A) * A * F) * pinv(A * F * pinv(F))),
    "Schur determinant": (det(sp.BlockMatrix([[X, A], [B, D]])), det(X) * det(D - B * inv(X) * A)),
    "Schur inverse": block_inverse(),
    "Sylvester": (det(I + A * B), det(J + B * A)),
    "Determinant lemma": (det(X + u * v.T), (1 + wb.scalar(v.T * inv(X) * u)) * det(X)),
    "Cyclic trace": (tr(X * Y * P), tr(P * X * Y)),
    "Kronecker pseudoinverse": (pinv(kron(X, u)), kron(pinv(X), pinv(u))),
    "Kronecker trace": (tr(kron(X, D)), tr(X) * tr(D)),
    "Rank of a Gram matrix": (wb.rank(X.T * X), wb.rank(X)),
    "Parallel sum": (P * pinv(P + X * X.T) * X * X.T, X * X.T * pinv(P + X * X.T) * P),
    "Root of a rotation": (sp.sqrt(U * P * U.T), U * sp.sqrt(P) * U.T),
}


def mutations(node):
    """Each expression that is one sign, transpose, dropped factor or swap away."""
    if isinstance(node, sp.MatAdd):
        yield sp.MatAdd(*node.args[:-1], -node.args[-1])
    if isinstance(node, sp.MatMul):
        for i in range(len(node.args) - 1):
            before, (first, second), after = node.args[:i], node.args[i : i + 2], node.args[i + 2 :]
            yield sp.MatMul(*before, second, *after)
            if first.is_Matrix:
                yield sp.MatMul(*before, second, first, *after)
    if isinstance(node, sp.Transpose | sp.Adjoint):
        yield node.arg
    if isinstance(node, sp.MatrixSymbol):
        yield sp.Transpose(node)
    elif isinstance(node, sp.BlockMatrix):
        for i, j in np.ndindex(node.blockshape):
            blocks = node.blocks.tolist()
            blocks[i][j] = -blocks[i][j]
            yield sp.BlockMatrix(blocks)
    elif not isinstance(node, sp.Identity):
        for i, argument in enumerate(node.args):
            for changed in mutations(argument):
                if getattr(changed, "shape", ()) == getattr(argument, "shape", ()):
                    yield node.func(*node.args[:i], changed, *node.args[i + 1 :])


def well_formed_mutants(name):
    left, right = IDENTITIES[name]
    for mutant in dict.fromkeys([-right, *mutations(right)]):
        try:
            yield wb.Lemma(name, left, mutant, given=GIVEN)
        except wb.ClaimError:
            continue


def in_numpy(node, values):
    """A second evaluator, in floating point, which shares nothing with the checker."""
    if node in values or node.is_Number:
        return values.get(node, 0) if node in values else float(node)
    if isinstance(node, sp.Identity):
        return np.eye(values.get(node.rows, 1))
    if isinstance(node, sp.BlockMatrix):
        return np.block([[in_numpy(b, values) for b in row] for row in node.blocks.tolist()])
    first, *rest = (in_numpy(argument, values) for argument in node.args)
    if isinstance(node, sp.Add):
        return sum(rest, first)
    if isinstance(node, sp.Mul):
        for factor in rest:
            first = first @ factor if np.ndim(first) and np.ndim(factor) else first * factor
        return first
    if isinstance(node, sp.MatPow) and node.exp == sp.S.Half:
        w, vectors = np.linalg.eigh(first)
        return vectors * np.sqrt(np.where(w > 1e-9, w, 0)) @ vectors.T
    return {
        Pinv: lambda: np.linalg.pinv(first, 1e-10) if abs(first).max() > 1e-9 else 0 * first.T,
        Inv: lambda: np.linalg.inv(first) if np.linalg.svd(first)[1][-1] > 1e-4 else np.nan * first,
        Rank: lambda: np.linalg.matrix_rank(first, 1e-8),
        Scalar: lambda: first[0, 0],
        sp.Transpose: lambda: first.T,
        sp.Adjoint: lambda: first.conj().T,
        sp.Trace: lambda: np.trace(first),
        sp.Determinant: lambda: np.linalg.det(first),
        sp.KroneckerProduct: lambda: np.kron(first, *rest),
        sp.Pow: lambda: first ** rest[0],
        sp.MatPow: lambda: np.linalg.matrix_power(first, int(rest[0])),
    }[type(node)]()


def gap(lemma, values):
    try:
        with np.errstate(all="ignore"):
            left, right = in_numpy(lemma.left, values), in_numpy(lemma.right, values)
    except (np.linalg.LinAlgError, ZeroDivisionError):
        return np.nan
    return np.max(abs(left - right)) / (1 + np.max(abs(left)))


def true_in_numpy(lemma):
    rng = np.random.default_rng(0)
    for _ in range(60):
        values = {size: int(rng.integers(1, 5)) for size in (n, m, p)} | {x: 0.7}
        for symbol in (A, B, F, G, X, Y, P, Q, U, D, u, v):
            rows, columns = (values.get(size, 1) for size in symbol.shape)
            rank = max(1, min(rows, columns) - rng.integers(0, 2))
            left = rng.normal(size=(rows, rank)) + 0j * lemma.assumptions.is_complex
            left = (
                left + 1j * rng.normal(size=left.shape)
                if lemma.assumptions.is_complex
                else left.real
            )
            values[symbol] = left @ rng.normal(size=(rank, columns))
        values[P], values[Q] = values[P] @ values[P].T, values[Q] @ values[Q].T + np.eye(values[n])
        values[U] = np.linalg.qr(rng.normal(size=values[U].shape))[0]
        if gap(lemma, values) > 1e-4:
            return False
    return True


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", IDENTITIES)
def test_a_textbook_identity_holds(name, seed):
    assert wb.Lemma(name, *IDENTITIES[name], given=GIVEN).check(seed=seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", IDENTITIES)
def test_mutations_are_refuted_unless_still_true(name, seed):
    mutants = list(well_formed_mutants(name))
    assert mutants
    for mutant in mutants:
        # The search for a smaller counterexample does not bear on the verdict.
        status = mutant._search(seed, 600, 6, 60).run(shrink=False).status
        assert status == ("held" if true_in_numpy(mutant) else "refuted"), mutant

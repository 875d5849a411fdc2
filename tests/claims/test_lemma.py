import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import workbench as wb

n, m, k, t = sp.symbols("n m k t", integer=True, positive=True)
x, y = sp.symbols("x y")
lam = sp.Symbol("lambda", positive=True)
A, B = sp.MatrixSymbol("A", n, m), sp.MatrixSymbol("B", m, n)
P, Q, u = sp.MatrixSymbol("P", n, n), sp.MatrixSymbol("Q", n, n), sp.MatrixSymbol("u", n, 1)
X = sp.MatrixSymbol("X", 3, 3)
I = sp.Identity(n)
pinv, inv, rank, sqrt = wb.pinv, wb.inv, wb.rank, sp.sqrt
PSD = {P: wb.psd(), Q: wb.psd()}
DEFINITE = {P: wb.positive_definite(), Q: wb.positive_definite()}
ALMOST_ONE = 1 + sp.Rational(1, 10**40)
REVERSE = wb.Lemma("Reverse order", pinv(A * B), pinv(B) * pinv(A))


def status(left, right=None, **options):
    return wb.Lemma("Test", left, right, **options).check(draws=120).status


def test_a_counterexample_is_small_and_sympy_confirms_it():
    verdict = REVERSE.check()
    a, b = (verdict.counterexample[symbol] for symbol in (A, B))

    assert not verdict
    assert (verdict.counterexample[n], verdict.counterexample[m]) == (1, 2)
    assert set(a) | set(b) <= {0, 1, -1}
    assert verdict.left == (a * b).pinv() != b.pinv() * a.pinv() == verdict.right


def test_a_refutation_names_the_cases_that_hold():
    assert REVERSE.check().holds_when == (
        "m = 1",
        "A and B have full rank and m = n (square)",
        "A and B have full rank and n ≥ m",
    )
    scaled = wb.Lemma("Scale", pinv(lam * A), pinv(A), given={lam: wb.between(0, 1)})
    assert scaled.check().holds_when == ("lambda = 1",)


def test_a_verdict_replays_from_its_seed():
    lemma = wb.Lemma("Penrose", A * pinv(A) * A, A)
    assert str(lemma.check(seed=5)) == str(lemma.check(seed=5))
    assert len({lemma.check(seed=seed).draws for seed in range(4)}) > 1


def test_a_verdict_says_what_was_tried_and_claims_no_more():
    text = str(wb.Lemma("Penrose", A * pinv(A) * A, A).check())
    assert "checked exactly, m = 1..6, n = 1..6, ranks 0..6 (seed 0)" in text
    assert "prov" not in text
    assert "proof" not in text


@pytest.mark.parametrize("rank_that_fails", range(7))
def test_a_fault_at_any_single_rank_is_found(rank_that_fails):
    assert not wb.Lemma("Rank", sp.Ne(rank(P), rank_that_fails)).check()


def test_every_rank_of_a_large_matrix_is_drawn():
    Z = sp.MatrixSymbol("Z", 14, 12)
    assert "ranks 0..12" in str(wb.Lemma("Rank", rank(Z), rank(Z.T)).check(draws=60))


TWINS = {
    "one part in 10^40": (pinv(A.T), pinv(A).T, ALMOST_ONE * pinv(A).T, {}),
    "the same, irrational": (
        pinv(sqrt(2 * P)),
        sqrt(pinv(P) / 2),
        ALMOST_ONE * sqrt(pinv(P) / 2),
        {"given": PSD},
    ),
    "a tiny term": (pinv(sp.pi * A), pinv(A) / sp.pi, pinv(A) / sp.pi + 1e-90 * A.T, {}),
    "a tiny matrix keeps its rank": (rank(sp.exp(-900) * A), rank(A), 0, {}),
    "rounding has rank 0": (
        pinv(I - pinv(sqrt(P)) * sqrt(P)),
        I - pinv(P) * P,
        sp.ZeroMatrix(n, n),
        {"given": PSD},
    ),
    "functions": (sp.exp(x + y), sp.exp(x) * sp.exp(y), sp.exp(x) + sp.exp(y) - 1, {}),
    "log det": (
        sp.log(sp.det(P * Q)),
        sp.log(sp.det(P)) + sp.log(sp.det(Q)),
        sp.log(sp.det(P + Q)),
        {"given": DEFINITE},
    ),
    "sign": (sqrt(x**2), sp.Abs(x), x, {}),
    "adjoint": (sp.Adjoint(x * A), sp.conjugate(x) * A.adjoint(), x * A.adjoint(), {}),
    "complex determinant": (sp.det(P.adjoint()), sp.conjugate(sp.det(P)), sp.det(P), {}),
    "explicit complex": (pinv(A.T * A) * A.T, pinv(A.T * A) * A.T, pinv(A), {"entries": "complex"}),
    "entry": ((u.T * P * u)[0, 0], sp.Trace(P * u * u.T), sp.Trace(P) * sp.Trace(u * u.T), {}),
    "1×1 and scalar": (u.T * u, sp.Trace(u * u.T), 1, {}),
    "concrete": (X**-1 * X.T * X.T**-1, inv(X), sp.eye(3), {}),
    "slice": (X[:2, :] * X[:, :2], (X * X)[:2, :2], X[:2, :2] ** 2, {}),
    "Hadamard": (
        sp.Trace(P.T * Q),
        sp.OneMatrix(1, n) * sp.HadamardProduct(P, Q) * sp.OneMatrix(n, 1),
        sp.Trace(sp.HadamardProduct(P, Q)),
        {},
    ),
    "sp.Sum": (sp.Sum(P**k, (k, 0, t)), inv(I - P) * (I - P ** (t + 1)), inv(I - P), {}),
    "scalar pseudoinverse": (pinv(u), pinv(wb.scalar(u.T * u)) * u.T, u.T, {}),
    "Loewner": (P + Q, P, 2 * P, {"given": PSD, "relation": ">="}),
    "operator monotone": (sqrt(P + Q), sqrt(P), sqrt(P) + sqrt(Q), {"given": PSD, "relation": "≥"}),
    "definite": (A.T * A, wb.psd(), wb.positive_definite(), {}),
    "large scalars": (lam, lam**2 + 1, 10**4, {"relation": "<"}),
    "near an end": (x, 1, 0.999, {"relation": "<", "given": {x: wb.between(0, 1)}}),
    "rank": (rank(A * B), rank(A) + rank(B) - m, rank(A), {"relation": ">="}),
    "range": (wb.column_space(A), wb.column_space(A * A.T), wb.column_space(A * B), {}),
    "inclusion": (wb.null_space(A), wb.null_space(B * A), 0, {"relation": "<="}),
    "given rank": (sp.Trace(A * pinv(A)), k, n, {"given": {A: wb.of_rank(k)}}),
    "a rank that needs room": (rank(A), 4, 3, {"given": {A: wb.of_rank(4)}}),
    "joined": (P * P, sp.Trace(P) * P, P, {"given": {P: wb.symmetric() & wb.of_rank(1)}}),
    "Hermitian": (P.adjoint(), P, P.T, {"given": {P: wb.hermitian()}}),
    "unitary": (inv(P), P.adjoint(), P.T, {"given": {P: wb.unitary()}}),
    "reflections": (sp.det(P) ** 3, sp.det(P), 1, {"given": {P: wb.orthogonal()}}),
    "projector": (pinv(P), P, I, {"given": {P: wb.projector()}}),
    "diagonal": (P * Q, Q * P, P * P, {"given": {P: wb.diagonal(), Q: wb.diagonal()}}),
    "provided": (rank(A), m, n, {"given": {A: wb.full_rank()}, "provided": n >= m}),
    "fixed value": (x * A, 2 * A, A, {"given": {x: 2}}),
    "empty matrices": (sp.det(P[1:, 1:].T), sp.det(P[1:, 1:]), P[0, 0], {}),
    "Piecewise": (sp.Piecewise((x, x > y), (y, True)), sp.Max(x, y), sp.Min(x, y), {}),
    "odd": ((-1) ** sp.Mod(sp.Symbol("j", odd=True) ** 2, 8), -1, 1, {}),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_true_statement_holds_and_its_twin_is_refuted(name):
    left, true, false, options = TWINS[name]
    assert status(left, true, **options) == "held"
    verdict = wb.Lemma(name, left, false, **options).check(draws=120)
    assert verdict.status == "refuted"
    assert verdict.left is not None


def test_the_ends_of_a_range_are_drawn_only_if_closed():
    assert status(x < 1, given={x: wb.between(0, 1)}) == "held"
    assert status(x < 1, given={x: wb.between(0, 1, closed="right")}) == "refuted"
    assert status(sp.sin(x) > 0, given={x: wb.between(0, sp.pi)}) == "held"


def test_a_tiny_number_is_not_taken_for_zero():
    weights = sp.ImmutableMatrix([[1, 0], [0, sp.exp(-(x**2))]])
    assert status(sp.tanh(x), 1, relation="<") == "held"
    assert status(pinv(weights) * weights, sp.eye(2)) == "held"
    assert (
        status(sp.sin(x) ** 2, 1 - sp.cos(x) ** 2, relation="<", given={x: wb.between(1, 2)})
        == "refuted"
    )


def test_a_plain_exponent_is_whole_unless_it_has_a_range():
    assert status(P.T**x, sp.Transpose(P**x)) == "held"
    given = {**DEFINITE, x: wb.between(0, 1, closed="both")}
    assert status((P + Q) ** x, P**x, relation=">=", given=given) == "held"
    assert status(P**x, x * P + (1 - x) * I, given=given) == "refuted"


@pytest.mark.parametrize("seed", range(5))
def test_faults_that_need_a_special_structure_are_found(seed):
    for left, right in [(P * Q, Q * P), (P, P**2), (P**2, P**3), (P**3, P**4)]:
        assert not wb.Lemma("Rank", rank(left), rank(right)).check(seed=seed)


def test_a_function_that_grows_fast_does_not_stall_the_check():
    assert status(sp.gamma(lam + 1), lam * sp.gamma(lam)) == "held"


def test_too_few_valid_draws_is_never_held():
    assert status(inv(P - P * pinv(P) * P), I) == "inconclusive"
    assert status(inv(u * u.T), pinv(u * u.T)) == "inconclusive"
    # The product has a semidefinite root only where P and Q commute, and there it is true.
    assert status(sqrt(P * Q), sqrt(P) * sqrt(Q), given=PSD) == "inconclusive"
    assert status(A, A, provided=[n > m, m > n]) == "inconclusive"
    assert not wb.Lemma("Penrose", A * pinv(A) * A, A).check(draws=5)


def test_a_recursion_is_checked_against_its_closed_form():
    C, W = wb.sequence("C", 1, n), wb.sequence("W", n, n)
    options = {"where": {W(0): 0, W(t): lam * W(t - 1) + C(t).T * C(t)}}
    weighted = wb.summation(lam ** (t - k) * C(k).T * C(k), (k, 1, t))
    rows = wb.stack(C(k), (k, 1, t))

    assert status(W(t), weighted, **options) == "held"
    verdict = wb.Lemma("No forgetting", W(t), rows.T * rows, **options).check()
    assert verdict.counterexample[t] == 2
    assert set(verdict.holds_when) == {"lambda = 1", "t = 1"}


def test_products_put_later_factors_on_the_left():
    F, z = wb.sequence("F", n, n), wb.sequence("z", n, 1)
    where = {z(0): u, z(t + 1): F(t) * z(t)}
    assert status(z(t), wb.product(F(k), (k, 0, t - 1)) * u, where=where) == "held"
    assert status(z(t), wb.product(F(t - 1 - k), (k, 0, t - 1)) * u, where=where) == "refuted"


def test_long_backward_and_endless_recursions():
    a = wb.sequence("a")
    assert wb.evaluate(a(3000), {a(0): 0, a(t): a(t - 1) + t}) == 3000 * 3001 // 2
    assert status(a(1), 2 ** (n - 1), where={a(n): 1, a(k): 2 * a(k + 1)}) == "held"
    assert status(a(t), 0, where={a(t): a(t - 1)}) == "inconclusive"
    with pytest.raises(wb.ClaimError, match="never reaches a starting value"):
        status(a(t), 0, where={a(t): 2 * a(t)})


def test_named_definitions_print_as_names_and_evaluate_as_values():
    gram = wb.define("G", A.T * A)
    size = wb.define("s", sp.Trace(gram))
    lemma = wb.Lemma("Named", size * pinv(gram) * A.T, sp.Trace(A * A.T) * pinv(A))
    assert lemma.check()
    assert "s*pinv(G)*A.T" in str(lemma)
    assert "where G = A.T*A" in str(lemma)


def test_a_users_sampler():
    def nilpotent(rng, shape):
        return np.triu(rng.integers(-3, 4, shape), 1)

    def rotation(rng, shape):
        return np.linalg.qr(rng.normal(size=shape))[0]

    assert status(P**n, 0, given={P: nilpotent}) == "held"
    assert status(P**2, 0, given={P: wb.sampler(nilpotent, "strictly triangular")}) == "refuted"
    assert status(3 * x, 1, given={x: lambda rng, shape: Fraction(1, 3)}) == "held"
    rounded = wb.Lemma("Rounded", P.T * P, I, given={P: rotation}).check()
    assert rounded
    assert "about 6 digits" in str(rounded)
    assert status(P * P, I, given={P: rotation}) == "refuted"


@pytest.mark.parametrize(
    ("number", "reciprocal"),
    [
        (0.1, 10),
        (1 / 3, 3),
        (0.1 + 0.2, sp.Rational(10, 3)),
        (1e-40, 10**40),
        (np.float32(0.1), 10),
    ],
)
def test_a_float_is_read_as_the_number_meant(number, reciprocal):
    assert wb.Lemma("Float", pinv(sp.S(number) * A), reciprocal * pinv(A)).check(digits=100)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: status(math.sqrt(2) * A, sqrt(2) * A), r"1\.414.*sp\.sqrt\(2\)"),
        (lambda: status(pinv(A + B), B), "A \\+ B: A is n×m, but B is m×n"),
        (lambda: status(A * P, A), r"A\*P: A is n×m and P is n×n"),
        (lambda: status(inv(A), B), r"inv\(A\): it needs a square"),
        (lambda: status(A, B), "the two sides"),
        (lambda: status(A, 1), "a scalar"),
        (lambda: status(sp.Function("f")(x) * A, A), r"f\(x\)"),
        (lambda: status(sp.sin(P), P), r"sin\(P\)"),
        (lambda: status(sp.Integral(x, x), x), "Integral"),
        (lambda: status(sp.Sum(P**k, (k, 0, sp.oo)), P), "has no end"),
        (lambda: status(sp.Eq((P * Q).I, Q.I * P.I)), "reduced to True"),
        (lambda: status("__import__('os')", A), "Expected a SymPy expression"),
        (lambda: status(A, A, relation="~"), "relation is one of"),
        (lambda: status(A, A, relation=">="), "square"),
        (lambda: status(A, A, given={A: wb.psd()}), "needs a square matrix"),
        (lambda: status(P, P, given={P: wb.psd}), r"wb\.psd\("),
        (lambda: status(P, P, given={P: "psd"}), "no hypothesis"),
        (lambda: status(P, P, given={P: wb.between(0, 1)}), "for scalars"),
        (lambda: status(P, P, given={P + Q: wb.psd()}), "keys of given"),
        (lambda: status(X, X, given={X: wb.of_rank(4)}), "cannot have rank 4"),
        (lambda: status(lam, 1, given={sp.Symbol("lambda"): wb.between(0, 1)}), "is not the"),
        (lambda: status(lam, sp.Symbol("lambda")), "Two different symbols"),
        (lambda: status(P, P, given={P: lambda rng, shape: np.ones((7, 8))}), "must give"),
        (lambda: status(P, P, given={P: lambda rng: 1}), r"function of \(rng, shape\)"),
        (lambda: status(P, P, where={P: 2 * P}), "in terms of itself"),
        (lambda: status(A, A, provided=n == m), r"sp\.Eq"),
        (lambda: wb.between(1, 0), "lower end first"),
        (lambda: REVERSE.check(draws=0), "draws must be"),
    ],
)
def test_a_malformed_claim_gets_an_error_that_names_the_place(build, message):
    with pytest.raises(wb.ClaimError, match=message):
        build()


@pytest.mark.parametrize("seed", range(3))
def test_a_scalar_is_tried_where_the_statements_own_numbers_point(seed):
    M = sp.Matrix([[7, 5], [1, x]])
    singular = wb.Lemma("Regular", pinv(M) * M, sp.eye(2)).check(seed=seed)
    window = wb.Lemma("Window", sp.Abs(x - 41) + sp.Abs(x - 42) > 1).check(seed=seed)

    assert [singular.counterexample[x]] == sp.solve(M.det(), x)
    assert 41 <= window.counterexample[x] <= 42


@pytest.mark.parametrize("seed", range(3))
def test_an_index_runs_further_when_there_are_no_matrices(seed):
    verdict = wb.Lemma("Harmonic", sp.Sum(1 / k, (k, 1, n)) < 3).check(seed=seed)

    assert sp.harmonic(verdict.counterexample[n]) >= 3 > sp.harmonic(verdict.counterexample[n] - 1)


def test_a_gap_too_small_for_any_precision_does_not_refute_a_strict_inequality():
    f = wb.sequence("f")
    newton = {f(0): lam, f(t): (f(t - 1) + 2 / f(t - 1)) / 2}

    assert wb.Lemma("Newton", f(t) ** 2 > 2, where=newton).check()
    assert wb.Lemma("Root", sqrt(1 + lam**500) > 1).check()
    assert status(sp.sin(lam) ** 2 + sp.cos(lam) ** 2 > 1) == "refuted"


def test_an_implication_assumes_its_premise():
    assert status(sp.Implies(x > y, x**2 > y**2)) == "refuted"
    assert status(sp.Implies(x > y, x**2 > y**2), provided=y > 0) == "held"
    with pytest.raises(wb.ClaimError, match="joins several comparisons"):
        status(sp.Or(x > y, x < 1))

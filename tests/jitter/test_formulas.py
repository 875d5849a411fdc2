import pickle

import pytest
import sympy as sp

import workbench as wb
from workbench.jitter.formulas import SideBySide
from workbench.jitter.recursion import C
from workbench.typeset.order import OrderedSum

s = wb.jitter_symbols
NUMBERS = {
    s.mu: sp.Rational(1, 7),
    s.a1: sp.Rational(2, 3),
    s.r: sp.Rational(3, 5),
    s.M: 3,
    s.n: -2,
}
COVARIANCE = sp.ImmutableMatrix([[5, 1 + 2 * sp.I], [1 - 2 * sp.I, 3]])
STEERING, WEIGHTS = sp.ImmutableMatrix([1, 2 - sp.I]), sp.ImmutableMatrix([3 + sp.I, -1 + 4 * sp.I])


def at(expression, matrix=COVARIANCE):
    matrices = {s.R: matrix, s.B: matrix, s.W: WEIGHTS, s.R_SS: STEERING * STEERING.H}
    return expression.xreplace(matrices).doit().subs(NUMBERS).expand()


@pytest.mark.parametrize("K", [1, 2, 3, 5, sp.Rational(1, 4)])
def test_derived_coefficients_give_the_neuron_terms_at_a_scaled_covariance(K):
    polynomial = sum(at(A) * K**i for i, A in enumerate(wb.layer_coefficients("derived"), start=1))
    assert polynomial == at(sum(wb.neuron_terms()), K * COVARIANCE)


def test_the_difference_is_printed_minus_derived():
    forms = [wb.layer_coefficients(form) for form in ("printed", "derived", "difference")]
    assert all(at(p) - at(d) == at(gap) for p, d, gap in zip(*forms, strict=True))
    assert [at(gap) == 0 for gap in forms[2]] == [True, False, False, False]
    assert forms[2][3].subs(s.n, sp.Symbol("k", nonnegative=True, integer=True)) == 0


@pytest.mark.parametrize("form", ["printed", "derived", "difference"])
def test_hidden_forms_equal_the_general_ones_for_all_ones(form):
    sums = {s.N: 2, s.G: sum(WEIGHTS), s.s: sum(STEERING.H), s.g: (STEERING.H * WEIGHTS)[0]}
    hidden = [x.subs(sums).subs(NUMBERS).expand() for x in wb.layer_coefficients(form, hidden=True)]
    assert hidden == [at(x, sp.ImmutableMatrix.ones(2, 2)) for x in wb.layer_coefficients(form)]


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("form", ["printed", "derived", "difference"])
def test_what_is_typeset_equals_what_is_evaluated(form, hidden):
    formulas = wb.layer_coefficients(form, hidden=hidden)
    for value, equation in zip(formulas, formulas.equations(), strict=True):
        shown = equation.right.replace(SideBySide, sp.Mul).replace(OrderedSum, sp.Add)
        assert at(shown) == at(value)


def test_formulas_survive_pickling():
    formulas = wb.layer_coefficients("printed")
    assert wb.latex(pickle.loads(pickle.dumps(formulas))) == wb.latex(formulas)


@pytest.mark.parametrize(("layers", "order"), [(1, 2), (2, 0), (2, 3), (2, 4), (2, 12)])
def test_the_series_is_the_truncated_recursion(layers, order):
    recursion = wb.LayerRecursion(layers)
    graded = {s.A[a, i]: s.mu**2 * C[a, i] for a in (1, 2) for i in (2, 3, 4)}
    whole = recursion.nested().xreplace(graded).expand()
    kept = sum(whole.coeff(s.mu, k) * s.mu**k for k in range(order + 1))
    assert (recursion.series(order) - kept).expand() == 0


def test_degree_and_jitter_free_product():
    recursion = wb.LayerRecursion(3)
    ones = recursion.nested(start=1).replace(lambda x: getattr(x, "base", 0) == s.A, lambda x: 1)
    assert recursion.degree == sp.degree(ones, s.K[1]) == 16
    assert wb.LayerRecursion(30).frozen == sp.Mul(*(s.A[a, 1] for a in range(1, 31)))


def test_volterra_coefficients():
    p, x = sp.Symbol("p", positive=True), sp.Symbol("x")
    logistic = wb.volterra_coefficients(1 / (1 + sp.exp(-p * x)))
    assert logistic == (sp.S.Half, p / 4, 0, -(p**3) / 48, 0, p**5 / 480)
    assert wb.volterra_coefficients("tanh", 3) == (0, 1, 0, -sp.Rational(1, 3))
    assert wb.volterra_coefficients("sin(u)/u", 2) == (1, 0, -sp.Rational(1, 6))
    assert wb.volterra_coefficients("Max(-1, Min(y, 1))", 2) == (0, 1, 0)
    assert wb.volterra_coefficients("y/(1 + abs(y))", 1) == (0, 1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("relu", "no Volterra coefficient a_1"),
        ("y/(1 + abs(y))", "no Volterra coefficient a_2"),
        ("sqrt(y)", "no power series"),
        ("1/y", "no power series"),
        ("tahn", "Unknown activation"),
        ("a*b", "not clear"),
    ],
)
def test_an_activation_without_a_series_is_refused(formula, message):
    with pytest.raises(wb.ModelError, match=message):
        wb.volterra_coefficients(formula)

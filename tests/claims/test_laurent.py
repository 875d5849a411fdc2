import pytest
import sympy as sp

import workbench as wb

eps, a = sp.Symbol("varepsilon", positive=True), sp.Symbol("a", real=True)


def by_sympy(matrix, power):
    return matrix.applyfunc(
        lambda x: sp.expand(sp.series(x, eps, 0, 3).removeO()).coeff(eps, power)
    )


@pytest.mark.parametrize(
    "family",
    [
        [[1, 1], [1, 1 + eps]],
        [[1, 2, 3], [2, 4, 6 + eps]],
        [[eps, 1, 0], [0, eps, 0], [0, 0, 0]],
        [[1 / (1 + eps), 1], [eps / (1 + eps), eps]],
        [[1, sp.I], [sp.I, eps - 1], [0, 0]],
        [[a, 1], [a, 1 + eps]],
    ],
)
def test_a_rational_family_has_sympys_series(family):
    matrix = sp.Matrix(family)
    left, right = matrix.rank_decomposition()
    inverse = (right.H * (left.H * matrix * right.H).inv() * left.H).applyfunc(sp.cancel)

    series = wb.laurent(wb.pinv(matrix), small=eps, upto=2)

    assert series.exact
    assert list(series) == list(range(min(series), 3))
    assert by_sympy(inverse, min(series) - 1).is_zero_matrix
    for power, coefficient in series.items():
        assert (coefficient - by_sympy(inverse, power)).applyfunc(sp.cancel).is_zero_matrix


def test_another_function_is_extrapolated_within_its_error_estimate():
    matrix = sp.Matrix([[1, sp.sqrt(2)], [1, sp.sqrt(2) * sp.exp(eps)]])

    series = wb.laurent(wb.pinv(matrix), small=eps, upto=2, digits=40)

    assert not series.exact
    assert list(series) == [-1, 0, 1, 2]
    for power, coefficient in series.items():
        error = max(
            abs(sp.Rational(x) - y).evalf()
            for x, y in zip(coefficient, by_sympy(matrix.inv(), power), strict=True)
        )
        assert error <= series.error[power] < 1e-38


def test_the_truncated_series_is_an_expansion_that_holds():
    n = sp.Symbol("n", integer=True)
    P = sp.MatrixSymbol("P", n, n)
    function, where = wb.inv(P + eps * sp.Identity(n)), {P: [[0.1, 0.1], [0.1, 0.1]]}
    series = wb.laurent(function, eps, 2, where=where)
    claim = wb.Expansion("Series", function, series.truncated(), small=eps, order=3, where=where)
    assert claim.check().order == 3


def test_a_scalar_has_scalar_coefficients():
    assert wb.laurent(1 / (eps - eps**2), eps, 1) == {-1: 1, 0: 1, 1: 1}
    assert wb.laurent(eps**2, eps, 1) == {0: 0, 1: 0}


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (sp.sqrt(eps), "fractional power"),
        (sp.log(eps), "logarithm"),
        (sp.exp(1 / eps), "faster than any power"),
        (wb.inv(sp.Matrix([[1, eps], [1, eps]])), "singular"),
        (sp.exp(a * eps), "Give values to a"),
        (eps * sp.MatrixSymbol("P", 2, 2), "entries of P"),
        (1 / sp.Symbol("varepsilon"), "assumptions differ"),
    ],
)
def test_what_has_no_series_is_refused(expression, message):
    with pytest.raises(wb.ClaimError, match=message):
        wb.laurent(expression, eps, 1)


@pytest.mark.parametrize("term", [sp.log(eps) / 10**12, sp.exp(-100) * sp.sqrt(eps)])
def test_a_logarithm_or_a_root_is_refused_however_small(term):
    with pytest.raises(wb.ClaimError, match="fractional power or a logarithm"):
        wb.laurent(sp.cos(eps) + term, small=eps, upto=1)


def test_a_pole_is_found_however_small():
    series = wb.laurent(sp.exp(-200) / eps + sp.cos(eps), small=eps)

    assert list(series) == [-1, 0]
    assert abs(series[-1] * sp.exp(200) - 1).evalf() < 1e-25

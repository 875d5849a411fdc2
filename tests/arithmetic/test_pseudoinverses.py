from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp

import workbench as wb
from workbench.arithmetic.floats import number_meant


def of_rank(rows, columns, rank, complex):
    rng = np.random.default_rng(rank)

    def factor(*shape):
        real, imag = (sp.Matrix(*shape, rng.integers(-9, 10, shape).ravel().tolist()) for _ in "ri")
        return real + sp.I * imag if complex else real

    return (factor(rows, rank) * factor(rank, columns) / 7).expand()


CASES = [
    (*shape, rank, c) for shape in [(3, 5), (4, 3)] for rank in range(4) for c in (False, True)
]


@pytest.mark.parametrize("case", CASES)
def test_the_exact_pseudoinverse_meets_penroses_conditions(case):
    A = of_rank(*case)
    X = wb.exact_pinv(A)
    for gap in (A * X * A - A, X * A * X - X, (A * X).H - A * X, (X * A).H - X * A):
        assert gap.expand().is_zero_matrix


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("scale", [1, sp.Rational(1, 10**200)])
def test_mpmath_finds_the_exact_rank_and_pseudoinverse(case, scale):
    A = of_rank(*case) * scale
    with mp.workdps(80):
        rounded, exact = (mp.matrix(x.evalf(90).tolist()) * 1 for x in (A, wb.exact_pinv(A)))
        assert wb.rank(rounded) == case[2]
        assert mp.mnorm(wb.pinv(rounded) - exact, 1) <= mp.mnorm(exact, 1) * mp.mpf(10) ** -75


def test_digits_and_tolerance_decide_the_rank():
    nearly = [[1, 1], [1, 1 + Fraction(1, 10**30)]]
    assert wb.mp_rank(nearly) == 1
    assert wb.mp_rank(nearly, digits=50) == 2
    assert wb.mp_rank(nearly, digits=50, tolerance=1e-20) == 1
    assert wb.mp_pinv(nearly, digits=50)[1, 1] == pytest.approx(1e30)
    assert mp.dps == 15


@pytest.mark.parametrize("function", [wb.exact_pinv, wb.mp_pinv])
@pytest.mark.parametrize("matrix", [[["1"]], [[1, 2], [3]], [[sp.Symbol("x")]], [[float("nan")]]])
def test_what_is_no_matrix_of_numbers_is_refused(function, matrix):
    with pytest.raises(wb.InputError):
        function(matrix)


@settings(deadline=None, derandomize=True)
@given(st.integers(-9999, 9999), st.integers(1, 9999))
def test_a_small_fraction_is_recovered_from_its_float(top, bottom):
    assert number_meant(sp.Float(top / bottom)) == sp.Rational(top, bottom)


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 10**8), st.integers(-300, 290))
def test_a_short_decimal_is_recovered_from_its_float(digits, exponent):
    assert number_meant(sp.Float(float(f"{digits}e{exponent}"))) == digits * sp.S(10) ** exponent


def test_irrational_floats_are_not_taken_for_fractions():
    roots = [sp.Float(p**0.5 * scale) for p in sp.primerange(400) for scale in (1e-4, 1, 1e4)]
    assert [root for root in roots if number_meant(root) is not None] == []

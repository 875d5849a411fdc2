import math

import matplotlib.pyplot as plt
import pytest
import sympy as sp
from mpmath import mp

import workbench as wb

n, m = sp.symbols("n m", integer=True, positive=True)
eps, x = sp.Symbol("varepsilon", positive=True), sp.Symbol("x")
A, B, P = sp.MatrixSymbol("A", n, m), sp.MatrixSymbol("B", n, m), sp.MatrixSymbol("P", n, n)
I = sp.Identity(n)
pinv, inv, sqrt = wb.pinv, wb.inv, sp.sqrt
RESOLVENT, POLE = inv(P + eps * I), (I - P * pinv(P)) / eps
HALF, TINY = sp.Rational(1, 2), sp.Rational(1, 10**40)


def check(left, right, order, **options):
    options.setdefault("given", {P: wb.psd()})
    return wb.Expansion("Test", left, right, small=eps, order=order, **options).check(draws=80)


@pytest.mark.parametrize(
    ("left", "right", "order"),
    [
        (RESOLVENT, pinv(P), -1),
        (RESOLVENT, POLE, 0),
        (RESOLVENT, POLE + pinv(P) * (1 + TINY), 0),
        (RESOLVENT, POLE + pinv(P), 1),
        (RESOLVENT, POLE + pinv(P) - eps * pinv(P) ** 2, 2),
        (pinv(A.T * A + eps * B.T * B), pinv(A.T * A), -1),
        (sqrt(P + eps * I), sqrt(P), HALF),
        (sp.log(sp.det(I + eps * P)), eps * sp.Trace(P), 2),
        (sp.cos(x * eps), 1 - (x * eps) ** 2 / 2, 4),
        (sp.exp(eps), 1 + eps * (1 + TINY), 1),
    ],
)
def test_the_order_is_measured_and_one_more_is_refuted(left, right, order):
    held, refuted = check(left, right, order), check(left, right, order + 1)
    assert (held.status, refuted.status) == ("held", "refuted")
    assert held.order == pytest.approx(float(order), abs=1e-4)
    assert refuted.order < order + 1


def test_a_pole_that_needs_a_jordan_block_is_found():
    verdict = wb.Expansion("Simple pole", pinv(A + eps * B), 0, small=eps, order=-1).check()
    assert verdict.order == -2


def test_a_weak_claim_holds_and_shows_the_true_order():
    assert check(sp.sin(eps), eps, 1).order == 3
    assert check(pinv(eps * A), pinv(A) / eps, 5).order == math.inf
    assert check(sp.exp(-1 / eps), 0, 5)


def test_a_logarithm_is_not_a_bounded_factor_but_an_oscillation_is():
    assert check(eps * sp.log(eps), 0, 1).status == "refuted"
    assert check(eps * sp.log(eps), 0, HALF)
    assert check(eps * sp.sin(1 / eps), 0, 1)
    assert check(eps * sp.sin(1 / eps), 0, 2).status == "refuted"


def test_a_tiny_eigenvalue_only_delays_the_order():
    delayed = sp.exp(-150)
    assert check(1 / (delayed + eps), 1 / delayed, 1).order == 1


def test_a_scalar_may_end_in_big_o():
    assert (
        wb.Expansion("cos", sp.cos(eps), sp.cos(eps).series(eps, 0, 6), small=eps).check().order
        == 6
    )


def test_the_table_and_the_plot_show_where_float64_breaks_down():
    digits = mp.dps
    verdict = check(RESOLVENT, POLE + pinv(P), 1)
    matrix = verdict.example[P]
    identity = sp.eye(matrix.rows)
    first, late = verdict.table[0], verdict.table[5]
    true = (matrix + identity / 10).inv() - 10 * (identity - matrix * matrix.pinv()) - matrix.pinv()

    assert first.remainder == pytest.approx(float(max(abs(true))))
    assert first.float64 == pytest.approx(float(first.remainder))
    assert late.order == pytest.approx(1)
    assert late.float64 > 1e6 * late.remainder
    figure = verdict.plot()
    axes = figure.axes[0]
    assert (axes.get_xscale(), axes.get_yscale(), len(axes.lines)) == ("log", "log", 3)
    plt.close(figure)
    assert mp.dps == digits


def test_an_expansion_that_is_nowhere_defined_is_inconclusive():
    verdict = check(inv(eps * (P - P * pinv(P) * P)), I, 1)
    assert verdict.status == "inconclusive"
    assert "singular inverse" in str(verdict)


def test_the_small_parameter_must_be_the_statements():
    with pytest.raises(wb.ClaimError, match="different assumptions"):
        wb.Expansion("Test", RESOLVENT, POLE, small=sp.Symbol("varepsilon"), order=0)

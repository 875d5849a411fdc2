import numpy as np
import pytest
import sympy as sp

import workbench as wb
from workbench.jitter.closed_forms import IN_R
from workbench.jitter.isserlis import between

s = wb.jitter_symbols
I = sp.I
SCENES = [
    (sp.Matrix([[5, 1 + 2 * I], [1 - 2 * I, 3]]), sp.Matrix([1, 2 - I])),
    (sp.Matrix([[7, I, 2], [-I, 4, 1 - I], [2, 1 + I, 5]]), sp.Matrix([0, 3 * I, 1]) / 2),
]
CLOSED = [
    ("quadratic", "unit-gain", "unit-gain"),
    ("quadratic", "unit-norm", "unit-norm"),
    ("frost", "unit-gain", "frost"),
    ("lms", "error", "lms-error"),
]


def closed_form(name, R, S):
    p0 = 1 / (S.H * R.inv() * S)[0].expand()
    v0 = (p0 * R.inv() * S).expand()
    size, length = (v0.H * v0)[0].expand(), (S.H * S)[0].expand()
    values = {
        s.p0: p0,
        s.T: R.trace() - p0 * length,
        s.lam: p0 / size,
        s.q: (v0.H * R.inv() * v0)[0].expand() / size,
        sp.Trace(s.R): R.trace(),
        sp.Trace(s.P * s.R): (R - S * S.H * R / length).trace().expand(),
        s.N: len(S),
        s.sigma: 3,
    }
    return wb.jitter_closed_form(name).expression.xreplace(values | IN_R)


@pytest.mark.parametrize(("R", "S"), SCENES)
@pytest.mark.parametrize(("rule", "output", "name"), CLOSED)
def test_the_engine_yields_each_closed_form_exactly(R, S, rule, output, name):
    derived = wb.derive_jitter(rule, R, S, output=output, noise=3).correlation
    assert not derived.has(sp.Float)
    assert (
        sp.cancel(
            sp.expand(derived - closed_form(name, R, S)).replace(sp.Piecewise, lambda *x: x[1][0])
        )
        == 0
    )


def test_the_engine_yields_the_misadjustment_of_plain_lms():
    result = wb.derive_jitter("lms", *SCENES[0])
    assert sp.cancel(s.eps * result.relative.subs(s.n, 0) - closed_form("lms", *SCENES[0])) == 0


@pytest.mark.parametrize(("rule", "output", "name"), CLOSED)
@pytest.mark.parametrize("units", [1e-9, 1, 1e9])
def test_the_engine_in_float64_agrees_with_the_closed_forms(
    random_scene, rule, output, name, units
):
    scene = random_scene(1, 7)
    scene["covariance"] *= units
    twin = wb.UpdateRule("twin", wb.update_rule(rule).direction)
    net = wb.LMSNetwork(**scene, step=1e-3 / units, r=-0.4, rule=rule, output=output, noise_r=0.3)
    lags = [-2, 0, 1, 4]
    assert net.replace(rule=twin).correlation(lags) == pytest.approx(
        net.correlation(lags), 1e-11, 0
    )


@pytest.mark.parametrize(("a", "b"), [(s.r, s.r), (s.r**2, s.r), (1, s.r), (s.r, 1), (s.r_v, s.r)])
@pytest.mark.parametrize("r_v", [0, sp.Rational(1, 3), sp.Rational(1, 2)])
def test_the_lag_sum_is_the_sum_of_its_terms(a, b, r_v):
    values = {s.r: sp.Rational(1, 3), s.r_v: r_v, s.n: 4}
    expected = sp.S(sum(a**j * b ** (4 - j) for j in range(4)))
    assert between(sp.S(a), sp.S(b)).subs(values) == expected.subs(values)


OWN_RULES = {
    "leaky Frost": (s.P * (s.z * s.y + s.W / 2), "unit-gain"),
    "Griffiths": (s.z * s.y - s.S, "raw"),
    "least mean fourth": (-s.z * s.e * abs(s.e) ** 2 / 2, "error"),
    "norm penalty": (s.z * s.y + s.W * sp.Trace(s.W.adjoint() * s.W) - s.S, "raw"),
    "unequal steps": (sp.diag(1, 2, 0.5) * (s.z * s.y - s.S), "unit-norm"),
}


@pytest.mark.parametrize("name", OWN_RULES)
def test_a_rule_of_ones_own_is_confirmed_by_simulation(scene, name):
    direction, output = OWN_RULES[name]
    rule = wb.UpdateRule(name, direction)
    net = wb.LMSNetwork(**scene, step=5e-4, r=0.5, rule=rule, output=output, noise_r=0.3)
    result = net.compare([0, 1, 2], steps=200_000, replicas=16)
    effect = np.abs(result.theories["first-order"] - result.still).max()
    run = result.simulation
    assert run.stderr.max() < effect / 10
    assert np.all(
        np.abs(run.correlation - result.theories["first-order"]) < 4 * run.stderr + effect / 25
    )


def test_a_leak_is_diagonal_loading():
    R, S = SCENES[0]
    result = wb.derive_jitter(wb.UpdateRule("leak", s.P * (s.z * s.y + 0.1 * s.W)), R, S)
    ray = (R + sp.eye(2) / 10).solve(S).expand()
    assert result.stationary == (ray / (S.H * ray)[0].expand()).expand()


def test_a_single_constrained_weight_does_not_jitter():
    assert wb.derive_jitter("quadratic", [[2]], [1]).correction == 0


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("printed", {}, "no stationary point"),
        ("quadratic", {"output": "raw"}, "no steady state"),
        ("frost", {"output": "error"}, "no desired signal"),
        (wb.UpdateRule("uphill", s.S - s.z * s.y), {}, "No stable"),
        (wb.UpdateRule("sign", -s.z * sp.sign(s.e)), {}, "polynomial in the data"),
        (wb.UpdateRule("big", sp.diag(1, 2, 3, 4) * s.z * s.y), {}, "does not fit 3 inputs"),
    ],
)
def test_what_has_no_first_order_theory_is_refused(scene, rule, options, message):
    with pytest.raises(wb.InputError, match=message):
        wb.derive_jitter(rule, **scene, **options)


def test_a_malformed_rule_is_refused():
    with pytest.raises(wb.InputError, match="gamma"):
        wb.UpdateRule("leak", s.z * s.y + sp.Symbol("gamma") * s.W)
    with pytest.raises(wb.InputError, match="SymPy column"):
        wb.UpdateRule("text", "z*y")


@pytest.mark.parametrize("weights", [None, [1, 2j, -1]])
def test_a_rule_with_a_curve_of_stationary_points_is_refused(weights):
    # The constant-modulus rule rests wherever the output power is 1/2, and at any phase.
    rule = wb.UpdateRule("constant modulus", s.z * s.y * (sp.Abs(s.y) ** 2 - 1))
    covariance = [[6, 1 - 4j, 0.5], [1 + 4j, 6, 1j], [0.5, -1j, 3]]
    with pytest.raises(wb.InputError, match="isolated"):
        wb.derive_jitter(rule, covariance, [1, 1j, -1], weights=weights)

from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp

import workbench as wb

THEORIES = ["first-order", "derived", "printed", "frozen"]


def exact(array):
    return sp.Matrix(array["re"]).applyfunc(sp.Rational) + sp.I * sp.Matrix(array["im"]).applyfunc(
        sp.Rational
    )


@pytest.mark.parametrize(("digits", "tolerance"), [(None, 1e-12), (30, 1e-28)])
@pytest.mark.parametrize("index", range(3))
def test_the_exact_reference_cases(golden, index, digits, tolerance):
    case = golden["printed_cases"][index]
    given, lag = case["inputs"], case["inputs"]["n"]
    net = wb.LMSNetwork(
        exact(given["R"]),
        [exact(given[name]) for name in ("S", "S_hidden", "S_hidden")],
        *(Fraction(given[name]) for name in ("mu", "r", "a1")),
        weights=[exact(given[f"W_layer{k}"]) for k in (1, 2, 3)],
        M=1 / Fraction(given["M_inv"]),
    )
    pairs = [(net.coefficients(lag, digits=digits)[0], list(case["neuron"].values())[:4])]
    for theory, K, A in [
        ("printed", "K_printed_eq8", "A_printed_eq9_to_12"),
        ("derived", "K_collected", "A_collected"),
        ("frozen", "K_no_jitter_eq13", None),
    ]:
        pairs.append((net.correlation(lag, theory, digits=digits), [x[K] for x in case["layers"]]))
        if A:
            expected = [value for x in case["layers"] for value in x[A]]
            pairs.append((net.coefficients(lag, theory, digits=digits), expected))
    with mpmath.workdps(40):
        for values, references in pairs:
            for value, reference in zip(values.flat, references, strict=True):
                assert abs(value / mpmath.mpc(reference["re"], reference["im"]) - 1) < tolerance


def test_the_default_theory_in_exact_numbers(scene):
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5, a1=0.25, weights=[None, [1, 2j]])
    first = Fraction(48, 35 * 16 * 8) * (1 + Fraction(486, 35 * 4000) * (Fraction(1, 6) - 3))
    expected = [first, first, first * 5 / 16, first * 5 / 16]
    assert net.correlation([3, -3]).ravel() == pytest.approx(np.array(expected, float), rel=1e-14)
    with mpmath.workdps(60):
        for value, x in zip(net.correlation([3, -3], digits=50).flat, expected, strict=True):
            assert abs(value * x.denominator / x.numerator - 1) < 1e-50


def test_digits_leave_the_global_precision_alone(scene):
    wb.LMSNetwork(**scene, step=1e-3).correlation(0, "derived", digits=80)
    assert mpmath.mp.dps == 15


@pytest.mark.parametrize("digits", [None, 20])
@pytest.mark.parametrize("theory", THEORIES)
def test_steps_and_correlations_broadcast(scene, theory, digits):
    net = wb.LMSNetwork(**scene, step=1e-3, layers=2)
    steps, memories, lags = [1e-4, 1e-3], [-0.3, 0, 0.6], [-1, 0, 2, 5]
    table = net.correlation(lags, theory, step=np.c_[steps], r=memories, digits=digits)
    assert table.shape == (2, 3, 2, 4)
    for i, k in np.ndindex(2, 3):
        alone = net.replace(step=steps[i], r=memories[k]).correlation(lags, theory)
        assert table[i, k].astype(complex) == pytest.approx(alone, rel=1e-13, abs=0)


def test_coefficients_rebuild_the_recursion(random_scene):
    net = wb.LMSNetwork(**random_scene(0, 4), step=0.01, r=0.7, widths=[4, 2, 6])
    A, K = net.coefficients([0, 2], "printed"), np.ones(2)
    for layer, expected in enumerate(net.correlation([0, 2], "printed")):
        K = sum(A[:, layer, i] * K ** (i + 1) for i in range(4))
        assert pytest.approx(expected, rel=1e-13) == K
    assert not net.coefficients(1, "frozen")[:, 1:].any()


def test_the_papers_forms_stay_accurate_far_into_negative_lags(scene):
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5)
    precise = net.correlation(-600, "derived", digits=20).astype(complex)
    assert net.correlation(-600, "derived") == pytest.approx(precise, rel=1e-12)


@pytest.mark.parametrize("theory", THEORIES)
@pytest.mark.parametrize(("a1", "word"), [(0.25, "underflows"), (4, "overflows")])
def test_a_deep_recursion_reports_leaving_the_range(scene, theory, a1, word):
    net = wb.LMSNetwork(**scene, step=1e-4, a1=a1, layers=400)
    with pytest.raises(wb.DivergenceError, match=f"{word} double precision in layer"):
        net.correlation(0, theory)
    assert 0 < abs(net.correlation(0, theory, digits=15)[-1, 0]) < mpmath.inf


@pytest.mark.parametrize("theory", THEORIES)
def test_a_true_zero_is_not_an_underflow(scene, theory):
    assert not wb.LMSNetwork(**scene, step=1e-3, layers=3).correlation([1, 5], theory).any()


@pytest.mark.parametrize(
    ("changes", "lags", "message"),
    [
        ({"step": 0.01}, 0, "eps T kappa"),
        ({"r": 0.99}, 0, "eps T kappa"),
        ({}, [0, -15], r"eps T \|n\|"),
        ({"steering": [[1, 1, 1], [1, 1j, 1]]}, 0, "Layer 2 is not a fixed gain"),
        ({"weights": [None, [1, -1]]}, 0, "sum to zero"),
        ({"covariance": np.eye(3) + 100}, 0, r"eps p0 \|S\|\^2 kappa"),
        ({"rule": "printed"}, 0, "no stationary point"),
    ],
)
def test_the_default_refuses_outside_its_range(scene, changes, lags, message):
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5)
    assert np.isfinite(net.correlation(14)).all()
    with pytest.raises(wb.InputError, match=f"{message}.*simulate"):
        net.replace(**changes).correlation(lags)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"covariance": [[2, 1j, 0], [1j, 2, 0], [0, 0, 1]]}, r"not Hermitian: entry \[0, 1\]"),
        ({"covariance": np.ones((3, 3))}, "not positive definite"),
        ({"covariance": np.diag([1, -1, 1])}, "not positive definite"),
        ({"covariance": np.ones((3, 2))}, "square"),
        ({"covariance": [[1, 0], [0]]}, "differ in length"),
        ({"covariance": np.diag([1, np.nan, 1])}, r"covariance\[1, 1\] is nan"),
        ({"steering": [1, "1,5", 1]}, r"steering\[1\] is '1,5'"),
        ({"steering": np.ma.masked_equal([1, 2, 3], 2)}, "masked"),
        ({"steering": [0, 0, 0]}, "steering is zero"),
        ({"steering": None}, "steering is None"),
        ({"steering": [1, 1]}, "steering has 2 entries"),
        ({"weights": [[1, 1], None]}, "weights has 2 entries"),
        ({"weights": [None, [1, 1]], "layers": 3}, "numbers of layers"),
        ({"weights": [None, [1, 1]], "widths": [3, 4]}, "layer 2 has 2 entries"),
        ({"weights": [None, [1, 1]], "steering": [[1, 1, 1]] * 2}, "layer 2 has 3 entries"),
        ({"r": 1}, r"\|r\| < 1"),
        ({"r": -1.5}, r"\|r\| < 1"),
        ({"r": 0.5j}, "must be real"),
        ({"step": -1}, "step must be positive"),
        ({"step": [1, 2]}, "one number"),
        ({"layers": 0}, "layers must be"),
        ({"rule": "rls"}, "Unknown rule"),
    ],
)
def test_bad_input_is_named(scene, changes, message):
    with pytest.raises(wb.InputError, match=message):
        wb.LMSNetwork(**{**scene, "step": 1e-3, **changes})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lags": 0.5}, "whole numbers"),
        ({"lags": []}, "at least one"),
        ({"theory": "exact"}, "Unknown theory"),
        ({"step": [1e-3, 1e-4], "r": [0, 0.1, 0.2]}, "do not broadcast"),
        ({"lags": -3, "theory": "printed"}, "pole"),
    ],
)
def test_bad_questions_are_named(scene, arguments, message):
    with pytest.raises(wb.InputError, match=message):
        wb.LMSNetwork(**scene, step=1e-3).correlation(**arguments)


def test_data_as_users_hold_it():
    R, S = np.array([[6, 1, -3], [1, 5, 1], [-3, 1, 7]]), np.array([1, 2, 3])
    expected = wb.LMSNetwork(R * 1.0, S * 1.0, 1e-3, 0.5).correlation([0, 1])
    frame = pd.DataFrame(R, index=list("abc"), columns=list("abc"))
    for covariance, steering in [
        (R.tolist(), S.tolist()),
        (R.astype("float32"), S[:, None]),
        (sp.Matrix(R), sp.Matrix(S)),
        (mpmath.matrix(R.tolist()), S[:, None].tolist()),
        (frame[list("cab")], pd.Series(S, index=list("abc"))[list("bca")]),
    ]:
        found = wb.LMSNetwork(covariance, steering, 1e-3, 0.5).correlation(range(2))
        assert found == pytest.approx(expected, rel=1e-13)
    in_other_units = wb.LMSNetwork(R * 1e-18, S, 1e15, 0.5).correlation([0, 1])
    assert in_other_units * 1e18 == pytest.approx(expected, rel=1e-13)


def test_a_network_keeps_its_own_copy(scene):
    net = wb.LMSNetwork(**scene, step=1e-3)
    before = net.correlation()
    scene["covariance"] *= 2
    assert net.correlation() == net.replace().correlation() == before


@pytest.mark.parametrize("lags", [0, [0, 1, 2]])
def test_the_largest_step_gives_the_stated_distortion(scene, lags):
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.8, layers=2)
    still, moving = net.correlation(lags, step=[0, net.largest_step(0.01, lags)])[:, -1]
    assert np.abs(moving - still).max() / still[0] == pytest.approx(0.01)
    with pytest.raises(wb.InputError, match="simulate"):
        net.largest_step(0.5, lags)


def test_settling_time_is_that_of_the_mean_update(random_scene):
    scene = random_scene(3, 4)
    net = wb.LMSNetwork(**scene, step=2e-3, a1=0.5)
    (R, S), (v0,) = scene.values(), net.weights
    W, errors = v0 + 1e-3 * np.array([1, 2j, -1, 0.5]), []
    for _ in range(3):
        for _ in range(round(net.tradeoff().settling_time())):
            W = W - 1e-3 * (R @ W - np.vdot(W, R @ W) * S / np.vdot(W, S))
        errors.append(np.linalg.norm(W / np.vdot(S, W) - v0))
    assert errors[2] / errors[1] == pytest.approx(0.02, rel=0.02)


def test_everything_typesets(scene):
    s = wb.jitter_symbols
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5, layers=2)
    assert all(text in wb.latex(net) for text in ("1.37143", "13.8857", r"A_{\alpha,3}"))
    assert "simulate" in wb.latex(net.replace(step=1))
    own = net.replace(rule=wb.UpdateRule(r"50% \input{x}", s.z * s.y - s.S))
    assert r"50\%" in wb.latex(own)
    assert r"\input{" not in wb.latex(own)
    assert "degree 16" in wb.latex(wb.LayerRecursion(3))
    assert r"\prod" in wb.latex(wb.LayerRecursion(1000))

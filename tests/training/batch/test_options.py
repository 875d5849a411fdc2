"""Each option against an independent minimisation of the same criterion."""

import tracemalloc
from fractions import Fraction

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit, least_squares, lsq_linear

import workbench as wb

x = np.linspace(0, 5, 60)
rng = np.random.default_rng(0)
sigma = rng.uniform(0.01, 0.05, 60)
y = 2 * np.exp(-x) + 1 + sigma * rng.normal(size=60)
DECAY = wb.formula("a*exp(-k*x) + c")
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "jac": "3-point"}


def decay(x, k, a, c):
    return a * np.exp(-k * x) + c


def vector(fit):
    return np.array(list(fit.params.values()))


@pytest.mark.parametrize("absolute", [True, False])
def test_sigma_weights_the_fit_and_its_covariance(absolute):
    fit = wb.fit(DECAY, x, y, sigma=sigma, absolute_sigma=absolute)
    best, covariance = curve_fit(decay, x, y, [1, 2, 1], sigma, absolute, method="trf", **TIGHT)
    np.testing.assert_allclose(vector(fit), best, rtol=1e-8)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-6)
    assert fit.rss == pytest.approx(np.sum(((y - decay(x, *best)) / sigma) ** 2))


def test_a_sigma_that_the_residuals_contradict_is_pointed_out():
    assert "times as large as sigma" in wb.fit(DECAY, x, y, sigma=sigma / 10).notes[0]
    assert not wb.fit(DECAY, x, y, sigma=sigma).notes


@pytest.mark.parametrize(
    ("name", "pair", "side"),
    [("k", (None, 0.8), "upper"), ("c", (1.1, 2), "lower"), ("a", (0, 1.5), "upper")],
)
def test_an_active_bound_gives_the_constrained_minimum_and_is_named(name, pair, side):
    fit = wb.fit(DECAY, x, y, bounds={name: pair})
    box = np.array([pair if other == name else (None, None) for other in "kac"], float)
    box = np.where(np.isnan(box), [-np.inf, np.inf], box).T
    best = least_squares(lambda p: y - decay(x, *p), [0.5, 1, 1.5], bounds=box, **TIGHT)
    np.testing.assert_allclose(vector(fit), best.x, rtol=1e-7)
    assert fit.converged
    assert np.isnan(fit.stderr[name])
    assert fit.notes[0].startswith(f"{name} is at its {side} bound")


def test_non_negative_amplitudes_are_those_of_bounded_linear_least_squares():
    model = wb.formula(" + ".join(f"a{k}*exp(-{k}*x/2)" for k in range(8)))
    basis = np.exp(-np.outer(x, range(8)) / 2)
    for seed in range(10):
        target = y + 0.1 * np.random.default_rng(seed).normal(size=60)
        fit = wb.fit(model, x, target, bounds=dict.fromkeys(model.linear, (0, 1.2)))
        best = lsq_linear(basis, target, (0, 1.2), method="bvls", tol=1e-14)
        np.testing.assert_allclose(vector(fit), best.x, atol=1e-8)


@pytest.mark.parametrize(("name", "rest"), [("k", "a*exp(-1.1*x) + c"), ("c", "a*exp(-k*x) + 1.1")])
def test_a_fixed_parameter_is_a_number_in_the_formula(name, rest):
    fit, reduced = wb.fit(DECAY, x, y, fixed={name: 1.1}), wb.fit(rest, x, y)
    assert fit.params == pytest.approx({**reduced.params, name: 1.1})
    assert fit.stderr == pytest.approx({**reduced.stderr, name: 0})
    assert fit.dof == 58


@pytest.mark.parametrize("given", [sigma, None])
def test_a_prior_adds_its_term_to_residuals_over_sigma_or_the_estimated_noise(given):
    fit = wb.fit(DECAY, x, y, prior={"k": (1.2, 0.02)}, sigma=given)
    scale = np.sqrt(fit.reduced_chi2) if given is None else given
    best = least_squares(
        lambda p: np.r_[(y - decay(x, *p)) / scale, (p[0] - 1.2) / 0.02], [1, 2, 1], **TIGHT
    )
    np.testing.assert_allclose(vector(fit), best.x, rtol=1e-7)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(best.jac.T @ best.jac), rtol=1e-5)
    assert fit.rss == pytest.approx(np.sum((fit.residuals / (1 if given is None else given)) ** 2))


def test_a_prior_with_the_estimated_noise_does_not_depend_on_the_units_of_y():
    rates = [wb.fit(DECAY, x, y * u, prior={"k": (1.2, 0.02)}).params["k"] for u in (1e-9, 1e9)]
    assert rates[0] == pytest.approx(rates[1], rel=1e-8)


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy", "tukey"])
def test_a_robust_loss_ignores_wild_values_and_names_them(loss):
    clean = np.exp(-((x - 2) ** 2)) + 0.01 * np.random.default_rng(1).normal(size=60)
    wild = clean.copy()
    wild[[5, 40, 41]] += [1000, -3, 5]
    fit, plain = (
        wb.fit("a*exp(-((x - c)/s)**2)", x, v, loss=k) for v, k in ((wild, loss), (clean, None))
    )
    assert fit.converged
    for name, error in plain.stderr.items():
        assert abs(fit.params[name] - plain.params[name]) < 1.5 * error
        assert 0.7 < fit.stderr[name] / error < 1.5
    assert "5, 40, 41" in fit.notes[0]


def test_huber_minimises_hubers_criterion():
    wild = np.where(np.arange(60) % 13 == 5, y + 1, y)
    fit = wb.fit(DECAY, x, wild, loss="huber")
    scale = 1.345 * fit.record.noise[0]
    best = least_squares(
        lambda p: wild - decay(x, *p), [1, 2, 1], loss="huber", f_scale=scale, **TIGHT
    )
    np.testing.assert_allclose(vector(fit), best.x, rtol=1e-6)


@pytest.mark.parametrize("w", [3, -7])
def test_complex_data_give_a_complex_amplitude_and_a_real_frequency(w):
    data = (1 + 2j) * np.exp(1j * w * x)
    fit = wb.fit("a*exp(1j*w*x)", x, data)
    assert fit.params == pytest.approx({"w": w, "a": 1 + 2j})
    assert isinstance(fit.params["w"], float)
    np.testing.assert_allclose(fit.predict(x), data)
    np.testing.assert_allclose(fit.model.predict(x, fit.params), data)


def test_a_bound_makes_an_amplitude_real_and_a_family_refuses_complex_data():
    w = np.geomspace(1, 1e5, 40)
    data = 10 + 200 / (1 + 2e-3j * w) + 0.1j
    bounds = {"R": (0, None), "S": (0, None)}
    fit = wb.fit("R + S/(1 + 1j*x*tau)", w, data, bounds=bounds)
    assert fit.params == pytest.approx({"tau": 2e-3, "R": 10, "S": 200}, rel=0.01)
    assert fit.params["R"].imag == 0
    with pytest.raises(wb.DataError, match="complex"):
        wb.fit(wb.mlp(1, 2), w, data)


def test_several_outputs_share_their_parameters():
    model = wb.formula(["u = a*exp(-k*x)", "v = a*(1 - exp(-k*x)) + c"])
    table = pd.DataFrame({"v": 2.5 - 2 * np.exp(-3 * x), "x": x, "u": 2 * np.exp(-3 * x)})
    assert wb.fit(model, table).params == pytest.approx({"k": 3, "a": 2, "c": 0.5})


def test_digits_reach_the_exact_solution_and_leave_the_precision_alone():
    # 3·2^(-x) + 1/10 is a short decimal at whole x, which floats are read as.
    values = [float(Fraction(3, 2**i) + Fraction(1, 10)) for i in range(8)]
    fit = wb.fit(DECAY, range(8), values, digits=50)
    held = wb.fit(DECAY, range(8), list(map(str, values)), fixed={"c": "1/10"}, digits=50)
    assert mp.mp.dps == 15
    with mp.workdps(60):
        for name, exact in {"k": mp.log(2), "a": 3, "c": mp.mpf(1) / 10}.items():
            assert abs(fit.params[name] - exact) < 1e-49
            assert abs(held.params[name] - exact) < 1e-49


@pytest.mark.parametrize(
    ("text", "data", "options"),
    [
        ("a*exp(-k*x) + c", y, {"sigma": sigma, "prior": {"k": (1.2, 0.02)}}),
        ("a*exp(-k*x) + c", y, {"prior": {"k": (1.2, 0.02)}}),
        ("a*exp(-k*x) + c", y, {"bounds": {"c": (1.1, None)}}),
        ("a*exp(-k*x) + c", np.c_[y, y[::-1] * y], {}),
        ("a*exp(-k*x) + c", y + 1j * y**2, {}),
        ("a*exp(-k*x + d) + c", y, {}),
    ],
)
def test_digits_agree_with_float64_under_every_option(text, data, options):
    plain, precise = (wb.fit(text, x, data, digits=d, **options) for d in (None, 25))
    assert precise.converged
    assert isinstance(precise.params["k"], mp.mpf)
    for name in "kc":
        np.testing.assert_allclose(
            np.array(precise.params[name], complex), plain.params[name], 1e-7
        )
        np.testing.assert_allclose(np.array(precise.stderr[name], float), plain.stderr[name], 1e-6)
    assert repr(precise).splitlines()[2:] == repr(plain).splitlines()[2:]


def test_memory_does_not_hold_a_jacobian():
    t = np.linspace(0, 5, 1_200_000)
    data = decay(t, 1, 2, 1) + 0.01 * np.random.default_rng(0).normal(size=len(t))
    wb.fit(DECAY, x, y)
    tracemalloc.start()
    fit = wb.fit(DECAY, t, data, start={"k": 2})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.params["k"] == pytest.approx(1, abs=4 * fit.stderr["k"])
    assert peak < t.nbytes / 2

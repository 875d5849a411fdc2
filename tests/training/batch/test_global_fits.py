"""Many curves with one β, against the same problem solved as one long vector."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import workbench as wb

MODEL = wb.formula("a*exp(-k*t) + b*exp(-q*t) + sin(k*t)/10")
t = np.linspace(0, 6, 40)
rng = np.random.default_rng(0)


def curves(p):
    k, q, (a, b) = p[0], p[1], np.reshape(p[2:], (-1, 2)).T
    return np.outer(np.exp(-k * t), a) + np.outer(np.exp(-q * t), b) + np.sin(k * t)[:, None] / 10


TRUTH = np.r_[0.5, 3, 1, 2, 2, -0.3, 0.5, 1, 1, 0.2, 3, 1]
Y = curves(TRUTH) + 0.02 * rng.normal(size=(40, 5))


@pytest.mark.parametrize(
    "sigma", [None, rng.uniform(0.01, 0.04, (40, 1)), rng.uniform(0.01, 0.04, (40, 5))]
)
@pytest.mark.parametrize("least", [-np.inf, 0])
def test_values_and_covariance_are_those_of_the_stacked_problem(sigma, least):
    fit = wb.fit(MODEL, t, Y, sigma=sigma, bounds={"b": (least, None)})
    low = np.r_[-np.inf, -np.inf, [-np.inf, least] * 5]
    best = least_squares(
        lambda p: ((Y - curves(p)) / (1 if sigma is None else sigma)).ravel(),
        np.abs(TRUTH),
        "3-point",
        (low, np.inf),
        **dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15),
    )
    assert fit.converged
    np.testing.assert_allclose(fit.to_frame().value, best.x, atol=1e-6)
    assert fit.rss == pytest.approx(2 * best.cost)
    free = best.x > low + 1e-9
    assert fit.dof == Y.size - free.sum()
    covariance = np.linalg.inv(best.jac[:, free].T @ best.jac[:, free])
    covariance *= fit.reduced_chi2 if sigma is None else 1
    np.testing.assert_allclose(
        fit.covariance[np.ix_(free, free)], covariance, rtol=1e-4, atol=1e-12
    )
    assert free.all() or "lower bound, 0 in 1 of 5 curves" in fit.notes[0]


def test_a_table_of_curves_keeps_its_names_and_its_shape():
    fit = wb.fit(MODEL, t, pd.DataFrame(Y, columns=[400, 410, 420, 430, 440]))
    assert fit.names[:5] == ("k", "q", "a[400]", "b[400]", "a[410]")
    assert fit.params["a"].shape == fit.stderr["a"].shape == (5,)
    np.testing.assert_allclose(fit.predict(t), curves(fit.to_frame().value.to_numpy()))
    assert fit.band(t[:7])[0].shape == (7, 5)
    assert fit.profile("k") == pytest.approx(fit.interval("k"), rel=0.01)
    assert wb.fit(MODEL, t, Y, start=fit.params).rss == pytest.approx(fit.rss)


def test_terms_that_no_single_curve_shows_are_all_found():
    rates = np.array([0.3, 2.0, 9.0])
    data = np.exp(-np.outer(t, rates)).repeat(3, axis=1) + 0.002 * rng.normal(size=(40, 9))
    fit = wb.fit("a*exp(-k1*t) + b*exp(-k2*t) + c*exp(-k3*t)", t, data)
    assert [fit.params[f"k{j}"] for j in "123"] == pytest.approx(rates, rel=0.05)


def test_complex_curves_a_fixed_amplitude_and_a_robust_loss():
    amplitudes = np.array([1 + 1j, 2, -1j])
    fit = wb.fit("a*exp(1j*w*t)", t, np.outer(np.exp(2j * t), amplitudes))
    np.testing.assert_allclose(fit.params["a"], amplitudes, atol=1e-9)
    assert (wb.fit(MODEL, t, Y, fixed={"b": 1}).params["b"] == 1).all()
    wild = Y.copy()
    wild[7, 2] = 100
    fit = wb.fit(MODEL, t, wild, loss="cauchy", start={"k": 1, "q": 2})
    assert fit.params["k"] == pytest.approx(0.5, abs=3 * fit.stderr["k"])


def test_shared_parameters_that_cannot_be_told_apart_are_named():
    fit = wb.fit("a*exp(-k*t + d)", t, Y, start={"k": 1, "d": 0})
    assert fit.stderr["d"] == np.inf
    assert np.isinf(fit.stderr["a"]).all()
    assert fit.stderr["k"] == pytest.approx(wb.fit("a*exp(-k*t)", t, Y).stderr["k"])


def test_curves_in_rows_are_refused_with_the_remedy():
    with pytest.raises(wb.DataError, match="Transpose"):
        wb.fit(MODEL, t, Y.T)

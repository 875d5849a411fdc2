import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares
from scipy.signal import lfilter

import workbench as wb
from workbench.models.family import Scaling
from workbench.training.dynamics.loop import Loop

ARX = wb.formula("a*y1 + b*y2 + c*u1", inputs="y1 y2 u1")
LAGS = wb.Lags(y=[1, 2], u=[1])
TRUE = np.array([1.5, -0.7, 0.5])


def filtered(x, u):
    return lfilter([0, x[2]], [1, -x[0], -x[1]], u)


def noisy(count=1500, seed=0):
    """A second-order system from rest, with white noise on the measured output."""
    rng = np.random.default_rng(seed)
    u = np.r_[0, rng.normal(size=count - 1)]
    return u, filtered(TRUE, u) + np.r_[0, 0, rng.normal(0, 0.4, count - 2)]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("horizon", [1, 7, 5000])
@pytest.mark.parametrize(
    "model",
    [
        wb.formula(["a*tanh(k*p) + q*r/9", "b*sin(q) + c*p*cos(r)"], inputs="p q r"),
        wb.mlp(3, 3, outputs=2, activation="tanh", skip=True),
        wb.rbf(3, 6),
        wb.sugeno(3, sets=2),
    ],
    ids=["formula", "mlp", "rbf", "sugeno"],
)
def test_sensitivities_equal_differences_of_the_run(model, horizon):
    rng, m = np.random.default_rng(0), len(model.outputs)
    taps = np.array([[0, 1], [m - 1, 3], [m, 0]])
    loop = Loop(model, taps, Scaling(np.array([0.1, -0.2, 0.3]), np.array([2.0, 3.0, 1.5])))
    signals, x = rng.normal(size=(4000, m + 1)), rng.uniform(0.3, 0.5, len(model.parameters))
    run = loop.run(x, signals, 3, horizon)
    slopes = np.vstack([block.copy() for block in loop.sensitivities(x, signals, run, 3, horizon)])
    for j, step in enumerate(1e-6 * np.eye(len(x))):
        ahead, behind = (loop.run(x + side * step, signals, 3, horizon) for side in (1, -1))
        assert_allclose(slopes[..., j], (ahead - behind)[3:] / 2e-6, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("start", [None, [1.1, 0.9, 1.0], [2.5, -3, -1]])
def test_the_minimum_is_scipys_even_from_a_start_that_diverges(start):
    u, y = noisy()
    one_step = wb.fit(ARX, *LAGS.regressors(u, y))
    if start is not None:
        with pytest.raises(wb.DivergenceError):
            LAGS.simulate(ARX, u, y[:2], params=start)
    refined = LAGS.refine(one_step, u, y, params=start)
    peer = least_squares(lambda x: filtered(x, u) - y, TRUE, xtol=1e-14, ftol=1e-14, gtol=1e-14)
    assert refined.converged
    assert_allclose(ARX.vector(refined.params), peer.x, rtol=1e-6)
    assert refined.rss == pytest.approx(2 * peer.cost)
    errors = np.sqrt(np.diag(np.linalg.inv(peer.jac.T @ peer.jac)) * 2 * peer.cost / len(y))
    assert_allclose(ARX.vector(refined.stderr), errors, rtol=0.15)
    assert abs(one_step.params["a"] - 1.5) > 0.3  # the bias that refinement removes


def test_a_horizon_of_one_is_the_one_step_fit():
    u, y = noisy()
    refined = LAGS.refine(ARX, u, y, params=TRUE, horizon=1)
    assert refined.params == pytest.approx(wb.fit(ARX, *LAGS.regressors(u, y)).params)


def test_several_records_share_the_parameters():
    records = [noisy(300, 1), noisy(200, 2)]
    refined = LAGS.refine(ARX, records=records, params=[0.5, 0, 1])
    peer = least_squares(lambda x: np.hstack([filtered(x, u) - y for u, y in records]), TRUE)
    assert_allclose(ARX.vector(refined.params), peer.x, rtol=1e-4)


def test_fixed_values_and_bounds_are_kept():
    u, y = noisy()
    fit = wb.fit(ARX, *LAGS.regressors(u, y), fixed={"c": 0.4}, bounds={"a": (0, 1.2)})
    refined = LAGS.refine(fit, u, y)
    assert (refined.params["c"], refined.params["a"]) == (0.4, 1.2)
    network = wb.fit(wb.mlp(3, 2), *LAGS.regressors(u, y), fixed={"a1_1": 0.25}, effort=0.1)
    assert LAGS.refine(network, u, y, max_steps=10).params["a1_1"] == pytest.approx(0.25)


def test_a_robust_loss_is_kept():
    u, y = noisy()
    y[100::100] += 200
    refined = LAGS.refine(wb.fit(ARX, *LAGS.regressors(u, y), loss="tukey"), u, y)
    assert_allclose(ARX.vector(refined.params), TRUE, atol=0.02)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize(
    "model",
    [wb.mlp(3, 3, activation="tanh"), wb.rbf(3, 5), wb.sugeno(3, rules=2)],
    ids=["mlp", "rbf", "sugeno"],
)
def test_a_refined_family_runs_closer_to_the_truth_and_is_an_ordinary_fit(model, online, tmp_path):
    (u, y), (new_u, _) = noisy(800), noisy(500, seed=1)
    u, y, truth = 1e-3 * u, 5000 + 20 * y, 5000 + 20 * filtered(TRUE, new_u)
    if online:
        (start := wb.Trainer(model)).update(*LAGS.regressors(u, y))
    else:
        start = wb.fit(model, *LAGS.regressors(u, y), effort=0.2)
    refined = LAGS.refine(start, u, y)
    before, after = (LAGS.simulate(s, 1e-3 * new_u, truth[:2]) - truth for s in (start, refined))
    assert rms(after) < rms(before) / 2
    assert refined.rss == pytest.approx(np.sum((LAGS.simulate(refined, u, y[:2]) - y) ** 2))
    Z = LAGS.regressors(u, y)[0]
    assert_allclose(refined.predict(Z), model.predict(Z, refined.params))
    refined.save(tmp_path / "fit.npz")
    assert_array_equal(wb.Fit.load(tmp_path / "fit.npz").predict(Z), refined.predict(Z))
    assert "simulation error" in repr(refined)


def test_a_refined_fit_has_no_profile_even_after_loading(tmp_path):
    u, y = noisy(200)
    model = wb.formula("a*y1 + b*y2 + c*u1", inputs="y1 y2 u1")
    lags = wb.Lags(y=[1, 2], u=[1])
    refined = lags.refine(wb.fit(model, *lags.regressors(u, y)), u, y)
    refined.save(tmp_path / "fit.npz")
    for fit in (refined, wb.Fit.load(tmp_path / "fit.npz")):
        with pytest.raises(wb.InputError, match="no profile"):
            fit.profile("a")


def test_a_model_that_is_nowhere_finite_is_reported():
    u, y = noisy(50)
    with pytest.raises(wb.DivergenceError, match="stays finite"):
        wb.Lags(y=[1]).refine(wb.formula("a*log(-1 - x**2)"), None, u + y, params=[1])


def test_a_chaotic_series_needs_a_horizon():
    series = [0.3]
    for _ in range(400):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    y = series + np.random.default_rng(0).normal(0, 1e-3, 401)
    lags, model = wb.Lags(y=[1]), wb.formula("r*x*(1 - x)")
    with pytest.raises(wb.DivergenceError, match="horizon="):
        lags.refine(model, None, y, params=[3.8])
    refined = lags.refine(model, None, y, params=[3.8], horizon=3)
    assert refined.params["r"] == pytest.approx(3.9, abs=2e-3)


def test_refinement_beats_the_linear_model_on_the_cascaded_tanks(shared):
    table, lags = pd.read_csv(shared / "data" / "cascaded-tanks.csv"), wb.Lags([1, 2, 3], [1, 2, 3])
    model, errors = wb.mlp(6, 2, activation="tanh", skip=True), []
    for seed in range(10):
        fit = wb.fit(model, *lags.regressors(table.uEst, table.yEst), seed=seed, effort=0.3)
        refined = lags.refine(fit, table.uEst, table.yEst, seed=seed)
        errors.append(rms(lags.simulate(refined, table.uVal, table.yVal[:3]) - table.yVal))
    assert np.median(errors) < 0.55  # a linear model has 0.62 V


def test_gas_furnace_matches_the_reference(shared):
    table = pd.read_csv(shared / "data" / "gas-furnace.csv")
    u, y, lags = table.InputGasRate, table.CO2, wb.Lags(y=[1, 2], u=[0, 1, 2])
    model = wb.formula("a*y1 + b*y2 + c*u0 + d*u1 + e*u2 + f", inputs="y1 y2 u0 u1 u2")
    fit = wb.fit(model, *lags.regressors(u[:148], y[:148]))
    u, y = u[146:], y[146:]
    assert rms((lags.predict(fit, u, y) - y)[2:]) == pytest.approx(0.383, abs=0.005)
    assert rms((lags.simulate(fit, u, y[:2]) - y)[2:]) == pytest.approx(1.21, abs=0.02)


def test_silverbox_runs_freely_to_a_fifth_of_a_millivolt(shared):
    table = pd.read_csv(shared / "data" / "silverbox.csv")
    lags, training = wb.Lags(y=range(1, 11), u=range(11)), table[40650:105712]
    model = wb.mlp(21, 10, activation="tanh", skip=True)
    fit = wb.fit(model, *lags.regressors(training.V1, training.V2))
    for test, limit in ((table[105712:127400], 0.22e-3), (table[100:40575], 0.35e-3)):
        assert rms((lags.simulate(fit, test.V1, test.V2[:50]) - test.V2)[50:]) < limit

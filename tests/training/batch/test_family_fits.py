"""Networks and fuzzy systems, fitted with their defaults."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.training.batch.ridge import family_prior, fit_ridge
from workbench.training.batch.solver import values

rng = np.random.default_rng(0)
Z, NEW = rng.uniform(-1, 1, (2, 300, 2))
FAMILIES = [wb.mlp(2, 6, skip=True), wb.rbf(2, 10), wb.sugeno(2, sets=3), wb.sugeno(2, rules=5)]


def surface(z):
    return np.sin(2.5 * z[:, 0]) + z[:, 0] * z[:, 1]


Y = surface(Z) + 0.05 * rng.normal(size=300)


@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_a_default_fit_finds_the_surface_and_the_noise_in_any_units(model):
    fit = wb.fit(model, Z, Y)
    assert fit.converged
    assert np.std(fit.predict(NEW) - surface(NEW)) < 0.03
    assert np.sqrt(fit.reduced_chi2) == pytest.approx(0.05, rel=0.15)
    assert fit.rss == pytest.approx(np.sum(fit.residuals**2))
    low, high = fit.band(NEW)
    assert np.mean((low < surface(NEW)) & (surface(NEW) < high)) > 0.75

    def moved(z):
        return z * [1e3, 1e-4] + [1e4, 0]

    other = wb.fit(model, moved(Z), 1e-9 * Y + 1e-6)
    np.testing.assert_allclose(
        (other.predict(moved(NEW)) - 1e-6) * 1e9, fit.predict(NEW), atol=2e-3
    )
    np.testing.assert_allclose(
        model.predict(moved(NEW), other.params), other.predict(moved(NEW)), 1e-9
    )


def test_the_covariance_in_the_users_units_gives_the_band():
    z = 50 * Z + 200
    fit = wb.fit(FAMILIES[0], z, 7 * Y)
    jacobian = fit.model.linearize(z[:9], fit.params)[1]
    errors = np.sqrt(np.diag(jacobian @ fit.covariance @ jacobian.T))
    np.testing.assert_allclose(fit.band(z[:9])[1] - fit.predict(z[:9]), 1.97 * errors, rtol=2e-3)


def test_outputs_of_different_sizes_are_fitted_equally_well():
    fit = wb.fit(wb.mlp(2, 8, outputs=2), Z, np.c_[1e6 * Y, 1e-6 * (Z[:, 1] ** 2 + Y - surface(Z))])
    errors = fit.predict(NEW) / [1e6, 1e-6] - np.c_[surface(NEW), NEW[:, 1] ** 2]
    assert (errors.std(axis=0) < 0.03).all()


def test_columns_learnt_from_a_table_are_matched_by_name():
    table = pd.DataFrame(Z, columns=["load", "speed"])
    fit = wb.fit(FAMILIES[2], table, Y)
    np.testing.assert_array_equal(fit.predict(table[["speed", "load"]]), fit.predict(Z))
    assert "if load is gaussian" in repr(fit)
    assert len(fit.rules.plot().axes) == 2


def test_starts_bounds_and_fixed_values_are_in_the_users_units():
    z = np.linspace(100, 200, 120)
    y = 40 + 10 * np.tanh((z - 160) / 8) + 0.1 * np.random.default_rng(1).normal(size=120)
    options = {
        "fixed": {"c1_1": 110, "b2": 50},
        "bounds": {"s1_2": (25, 60)},
        "start": {"c1_2": 190},
    }
    fit = wb.fit(wb.sugeno(1, sets=2, order=0), z, y, **options)
    assert (fit.params["c1_1"], fit.params["b2"], fit.stderr["b2"]) == (110, 50, 0)
    assert 25 <= fit.params["s1_2"] <= 60
    assert np.std(fit.residuals) < 0.3
    network = wb.fit(wb.mlp(1, 3), z, y, fixed={"w1_0": 30})
    assert network.params["w1_0"] == 30
    assert np.std(network.residuals) < 0.12


def test_a_prior_replaces_the_ridge():
    model = wb.mlp(2, 3)
    prior = model.prior(Z)
    fit = wb.fit(model, Z, Y, prior=prior, sigma=0.05)
    x = model.vector(fit.params)
    gradient = model.linearize(Z, x)[1].T @ fit.residuals / 0.05**2
    gradient[:9] -= np.linalg.solve(prior.covariance, x[:9] - prior.mean)
    assert gradient @ fit.covariance @ gradient < 1e-8


def test_a_robust_loss_protects_a_network():
    wild = np.where(np.arange(300) % 60 == 0, 1000, Y)
    fit = wb.fit(FAMILIES[0], Z, wild, loss="cauchy")
    assert np.std(fit.predict(NEW) - surface(NEW)) < 0.04


@pytest.mark.parametrize("count", [1, 2, 10])
@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_fewer_samples_than_parameters_stay_tame_and_are_pointed_out(model, count):
    fit = wb.fit(model, Z[:count], Y[:count])
    assert np.isfinite(fit.predict(NEW)).all()
    assert np.abs(fit.predict() - Y[:count]).max() < 2
    assert "fewer values" in repr(fit)


@pytest.mark.parametrize("units", [3, 12])
def test_the_ridge_fit_is_stationary_under_the_penalty_it_reports(units):
    model, weights = wb.mlp(2, units), rng.uniform(0.2, 1, (300, 1))
    prior = family_prior(model, Z, np.random.default_rng(0))
    found = fit_ridge(model, Z, Y[:, None], prior, weights=weights, max_steps=3000, precision=1e-6)
    residuals = Y - values(model, Z, found.x)[:, 0]
    gradient = model.linearize(Z, found.x)[1].T @ (weights[:, 0] * residuals)
    gradient -= found.penalty.root**2 * (found.x - found.penalty.centre)
    assert found.solution.converged
    assert gradient @ np.linalg.solve(found.solution.information, gradient) < 1e-5 * found.noise**2
    assert found.solution.rss == pytest.approx(weights[:, 0] @ residuals**2)

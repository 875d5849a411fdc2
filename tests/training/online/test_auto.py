"""The default method, on the streams that defeat the plain recursion."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import workbench as wb


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def plant(u, gain=2.5):
    y, gain = np.zeros(len(u) + 2), np.broadcast_to(gain, len(u))
    for t in range(len(u)):
        y[t + 2] = y[t + 1] * y[t] * (y[t + 1] + gain[t]) / (1 + y[t + 1] ** 2 + y[t] ** 2) + u[t]
    return np.c_[y[1:-1], y[:-2], u], y[2:]


def noisy_plant(seed, count=2000):
    rng = np.random.default_rng(seed)
    z, y = plant(rng.uniform(-2, 2, count))
    return z, y + rng.uniform(-0.2, 0.2, count)


def trained(model, z, y, **options):
    trainer = wb.Trainer(model, **options)
    trainer.update(z, y)
    return trainer


HELD_OUT = plant(np.random.default_rng(99).uniform(-2, 2, 1000))
NETWORK = wb.mlp(3, 10)
DECAY = wb.formula("a*exp(-k*x) + c")


def held_out_error(trainer):
    return rms(trainer.predict(HELD_OUT[0]) - HELD_OUT[1])


def test_one_pass_halves_the_error_of_a_tuned_kalman_filter():
    ours, theirs = [], []
    for seed in range(5):
        data, mean = noisy_plant(seed), np.random.default_rng(seed).uniform(-1, 1, 40)
        ours.append(held_out_error(trained(NETWORK, *data)))
        filters = [
            trained(NETWORK, *data, method="ekf", prior=wb.Prior(mean, variance), epsilon=epsilon)
            for variance in (0.1, 1, 10)
            for epsilon in (0.1, 0.01)
        ]
        theirs.append([*map(held_out_error, filters)])
    assert max(ours) < np.max(theirs, axis=0).min() / 2


@pytest.mark.parametrize("forgetting", [1, 0.99])
def test_chunking_changes_nothing(forgetting):
    z, y = noisy_plant(0, 3000)
    whole, pieces = (wb.Trainer(wb.mlp(3, 4), forgetting=forgetting) for _ in range(2))
    cuts = [1, 2, 3, 50, 51, 2047, 2049]
    errors = [
        pieces.update(*part) for part in zip(np.split(z, cuts), np.split(y, cuts), strict=True)
    ]
    assert np.concatenate(errors).tolist() == whole.update(z, y).tolist()
    assert pieces.params == whole.params


@pytest.mark.parametrize(
    "model", [wb.mlp(3, 4, skip=True), wb.rbf(3, 5), wb.sugeno(3, 2, order=0)], ids=repr
)
def test_a_family_ignores_units_and_reports_in_the_users(model):
    z, y = noisy_plant(1, 400)
    scale, offset = np.array([1e3, 1e-4, 7]), np.array([1e4, 0, -3])
    plain, other = trained(model, z, y), trained(model, z * scale + offset, 1e-9 * (y + 300))
    predicted = other.predict(z * scale + offset)
    np.testing.assert_allclose(predicted / 1e-9 - 300, plain.predict(z), atol=1e-5)
    np.testing.assert_allclose(model.predict(z * scale + offset, other.params), predicted)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_formula_needs_no_start_in_any_unit(unit):
    x = np.linspace(0, 5, 60)
    params = trained(DECAY, x, unit * (900 - 4 * np.exp(-7 * x))).params
    assert params == pytest.approx({"k": 7, "a": -4 * unit, "c": 900 * unit}, rel=1e-6)


def test_two_peaks_are_found_in_a_sorted_stream():
    model = wb.formula("a*exp(-(x - m)^2/s^2) + b*exp(-(x - n)^2/w^2) + c")
    x = np.linspace(0, 100, 600)
    curve = model.predict(x, {"a": 9, "m": 30, "s": 2, "b": -5, "n": 70, "w": 9, "c": 1})
    trainer = trained(model, x, curve + 0.2 * np.random.default_rng(0).normal(size=600))
    assert rms(trainer.predict(x) - curve) < 3 * 0.2 * np.sqrt(7 / 600)


def test_a_long_stream_loses_no_information_to_refits():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 400_000)
    y = 3 * np.exp(-0.8 * x) + 1 + rng.normal(size=len(x))
    best, covariance = curve_fit(lambda x, k, a, c: a * np.exp(-k * x) + c, x, y, [0.8, 3, 1])
    errors = np.sqrt(np.diag(covariance))

    trainer = trained(DECAY, x, y)

    assert (np.abs([*trainer.params.values()] - best) < 0.5 * errors).all()
    np.testing.assert_allclose([*trainer.stderr.values()], errors, rtol=0.05)
    lower, upper = trainer.band(x, prediction=True)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.95, abs=0.003)


def test_a_networks_bands_cover_new_samples():
    trainer, (z, clean) = trained(NETWORK, *noisy_plant(0)), HELD_OUT
    lower, upper = trainer.band(z, 0.8, prediction=True)
    y = clean + np.random.default_rng(0).normal(0, 0.2 / np.sqrt(3), len(z))
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.8, abs=0.04)
    assert trainer.noise == pytest.approx(0.2 / np.sqrt(3), rel=0.1)


@pytest.mark.parametrize("place", [0, 17, 1200, 1995, slice(5, None, 20)])
def test_wild_outliers_do_not_wreck_the_fit(place):
    z, y = noisy_plant(2)
    y[place] = 1000
    assert held_out_error(trained(NETWORK, z, y)) < 0.06


def test_a_linear_model_discounts_outliers_only_on_request():
    rng, line = np.random.default_rng(0), wb.formula("a*x + b")
    x = rng.normal(size=300)
    y = 2 * x + 1 + 0.1 * rng.normal(size=300) + 500 * (np.arange(300) % 100 == 2)
    np.testing.assert_allclose(trained(line, x, y).alpha, np.polyfit(x, y, 1))
    np.testing.assert_allclose(trained(line, x, y, loss="robust").alpha, [2, 1], atol=0.03)


def test_forgetting_survives_idling_and_then_follows_a_change():
    rng = np.random.default_rng(0)
    u = np.r_[rng.uniform(-2, 2, 2000), np.zeros(20_000), rng.uniform(-2, 2, 2000)]
    z, y = plant(u, np.where(np.arange(len(u)) < 23_500, 2.5, 1))
    noise = rng.uniform(-0.2, 0.2, len(u))
    errors = wb.Trainer(NETWORK, forgetting=0.99).update(z, y + noise) - noise
    assert rms(errors[22_000:22_200]) < 0.7
    assert rms(errors[22_500:23_500]) < 0.13
    assert rms(errors[23_700:]) < 0.13


def test_a_jump_far_beyond_the_noise_is_followed():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 3000)
    y = np.where(np.arange(3000) < 2000, 3 * np.exp(-x), 50 * np.exp(-0.3 * x) + 20)
    trainer = trained(DECAY, x, y + 1e-3 * rng.normal(size=3000), forgetting=0.98)
    assert trainer.params == pytest.approx({"k": 0.3, "a": 50, "c": 20}, rel=1e-3)


def test_identical_samples_first_do_no_harm():
    z, y = noisy_plant(3)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, 500)
    trainer = trained(NETWORK, np.r_[[z[5]] * 500, z], np.r_[y[5] + jitter, y])
    assert held_out_error(trainer) < 0.06


def test_it_predicts_from_the_first_sample():
    for model, z in (DECAY, [1.5]), (NETWORK, [[1, 2, 3]]), (wb.sugeno(1, 3), [1.5]):
        trainer = wb.Trainer(model)
        assert trainer.predict(z).tolist() == [0]
        trainer.update(z, [7])
        assert trainer.predict(z) == pytest.approx([7])


def test_outputs_in_different_units_are_fitted_equally_well():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, (3000, 2))
    units, clean = np.array([1e6, 1e-3]), np.c_[np.sin(2 * z[:, 0]), z[:, 0] * z[:, 1]]
    trainer = trained(wb.mlp(2, 8, outputs=2), z, (clean + 0.05 * rng.normal(size=z.shape)) * units)
    assert (np.std(trainer.predict(z) / units - clean, axis=0) < 0.015).all()
    np.testing.assert_allclose(trainer.noise / units, 0.05, rtol=0.1)


def test_a_sample_outside_the_domain_moves_the_estimate_or_is_refused():
    x = np.linspace(5, 0, 80)
    trainer = trained(wb.formula("a*sqrt(x - c)"), x, 2 * np.sqrt(x + 0.001))
    assert trainer.params == pytest.approx({"a": 2, "c": -0.001}, rel=1e-5)

    trainer = trained(wb.formula("a*log(x)*exp(-k*x)"), x[:-1], np.log(x[:-1]))
    before = trainer.params
    with pytest.raises(wb.DivergenceError, match="row 1"):
        trainer.update([2, -1], [0.7, 0])
    assert (trainer.params, trainer.samples) == (before, 79)


def test_a_prior_chooses_among_aliases_and_can_hold_a_parameter():
    t, model = np.arange(200.0), wb.formula("a*sin(w*t + p)", "t")
    trainer = trained(model, t, 3 * np.sin(0.4 * t + 1), prior={"w": (6.7, 0.05), "p": (1, 0)})
    assert trainer.params == pytest.approx({"p": 1, "w": 0.4 + 2 * np.pi, "a": 3})


def test_a_family_accepts_a_prior_in_the_users_units():
    x = np.random.default_rng(0).uniform(0, 250, 500)
    model, curve = wb.sugeno(1, 5), np.sin(x / 30)
    assert rms(trained(model, x, curve, prior=model.prior(x)).predict(x) - curve) < 0.01


def test_parameters_that_cannot_be_told_apart_have_no_finite_error():
    x = np.linspace(0, 5, 200)
    y = 2 * np.exp(-x) + 0.01 * np.random.default_rng(0).normal(size=200)
    stderr = trained(wb.formula("a*exp(-k*x + d)"), x, y).stderr
    assert stderr["a"] == stderr["d"] == np.inf
    assert stderr["k"] < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_of_equivalent_solutions_it_reports_the_batch_fits(seed):
    model, rng = wb.formula("exp(-k*t)*(a*cos(w*t) + b*sin(w*t)) + c"), np.random.default_rng(seed)
    t = rng.uniform(0, 10, 400)
    y = model.predict(t, [0.2, 3, 1, 2, 5]) + 0.05 * rng.normal(size=400)
    assert trained(model, t, y, seed=seed).params == pytest.approx(wb.fit(model, t, y).params, 0.01)

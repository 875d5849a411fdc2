"""The default method at the edges of a domain, and on stray, missing and bursting samples."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import workbench as wb

DECAY = wb.formula("a*exp(-k*x) + c")


def trained(model, x, y, weights=None, **options):
    trainer = wb.Trainer(model, **options)
    trainer.update(x, y, weights=weights)
    return trainer


def decay(count):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, count)
    return x, 3 * np.exp(-x) + 1 + 0.05 * rng.normal(size=count)


def assert_near_truth(trainer):
    assert trainer.params == pytest.approx({"k": 1, "a": 3, "c": 1}, abs=0.05)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("a*log(x + c) + d", [0.5, 2, 1]),
        ("a*sqrt(c - x)", [10.5, 2]),
        ("v*x^n/(K^n + x^n)", [2, 2.5, 3]),
    ],
)
def test_early_estimates_may_leave_the_domain(text, truth, order):
    model, x = wb.formula(text), np.linspace(0, 10, 300)[::order]
    y = model.predict(x, truth) + 0.05 * np.random.default_rng(0).normal(size=300)
    best, covariance = curve_fit(lambda x, *params: model.predict(x, params), x, y, truth)
    found = [*trained(model, x, y).params.values()]
    assert (np.abs(found - best) < 1.5 * np.sqrt(np.diag(covariance))).all()


def test_an_alias_from_the_first_samples_is_dropped():
    x = np.linspace(0, 30, 300)
    y = 2 * np.sin(3.1 * x + 0.5) + 1 + 0.08 * np.random.default_rng(300).normal(size=300)
    assert trained(wb.formula("a*sin(w*x + p) + c"), x, y).params["w"] == pytest.approx(3.1, 0.01)


@pytest.mark.parametrize(
    ("count", "burst"), [(500, slice(190, 212)), (20_000, slice(15_000, 15_100))]
)
def test_a_burst_that_has_ended_leaves_no_trace(count, burst):
    x, y = decay(count)
    y[burst] = -999
    assert_near_truth(trained(DECAY, x, y))


def test_a_stray_input_is_survived_or_named():
    x, y = decay(500)
    stray = np.where(np.arange(500) == 100, -999, x)
    assert np.std(trained(wb.mlp(1, 4), stray, y).predict(x) - 3 * np.exp(-x)) < 0.02
    with pytest.raises(wb.DivergenceError, match=r"row 100 .* far from all the others"):
        trained(DECAY, stray, y)


@pytest.mark.parametrize(("count", "place"), [(5000, 2.0), (20_000, 0), (20_000, 0.7), (70_000, 0)])
def test_a_few_rich_samples_after_a_long_idle_start_are_enough(count, place):
    (x, y), idle = decay(500), np.random.default_rng(1).normal(3 * np.exp(-place) + 1, 0.05, count)
    assert_near_truth(trained(DECAY, np.r_[np.full(count, place), x], np.r_[idle, y]))


@pytest.mark.parametrize("forgetting", [1, 0.99])
def test_samples_of_zero_weight_displace_nothing(forgetting):
    x, y = decay(20_500)
    weights = np.arange(len(x)) < 500
    assert_near_truth(trained(DECAY, x, y * weights, weights, forgetting=forgetting))


def test_each_output_counts_its_own_samples():
    x, y = decay(500)
    some = np.arange(500) % 7 == 0
    both = trained(wb.formula(["a*x + b", "d*x"]), x, np.c_[y, y], np.c_[some, np.ones(500)])
    line = np.polyfit(x[some], y[some], 1, cov=True)[1]
    slope = curve_fit(lambda x, d: d * x, x, y)[1]
    expected = np.sqrt(np.r_[np.diag(line), slope[0]])
    np.testing.assert_allclose([*both.stderr.values()], expected, rtol=1e-6)


def test_a_given_noise_level_weighs_the_prior():
    x, y = decay(500)

    def with_prior_row(_, k, a, c):
        return np.r_[a * np.exp(-k * x) + c, k]

    sigma = np.r_[np.full(500, 0.5), 0.02]
    best = curve_fit(with_prior_row, None, np.r_[y, 2], [2, 3, 1], sigma)[0]
    trainer = trained(DECAY, x, y, prior={"k": (2, 0.02)}, noise=0.5)
    np.testing.assert_allclose([*trainer.params.values()], best, rtol=2e-3)


def test_weights_in_another_order_are_refused():
    x, y = map(pd.Series, decay(5))
    with pytest.raises(wb.DataError, match="weights have the same row labels"):
        trained(DECAY, x, y, x[::-1])

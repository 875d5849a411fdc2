"""Fits without a start, and what happens to a start that is given."""

import numpy as np
import pytest

import workbench as wb
from benchmarks.curves import curves
from workbench.training.batch import least_squares

x = np.linspace(0, 5, 60)
noise = 0.01 * np.random.default_rng(0).normal(size=60)
DECAY, PEAK = "a*exp(-k*x) + c", "a*exp(-(x - c)**2/(2*s**2))"
PEAKS = "a*exp(-((x - c)/s)**2) + b*exp(-((x - d)/w)**2)"


def test_generated_problems_reach_the_minimum_near_the_truth_with_honest_intervals():
    reached, covered = [], []
    for curve in curves(210, seed=7):
        fit = wb.fit(curve.model, curve.x, curve.y)
        reference = wb.fit(curve.model, curve.x, curve.y, start=curve.truth)
        reached.append(fit.rss <= reference.rss * (1 + 1e-6))
        table = reference.to_frame()
        covered += [table.lower[k] <= v <= table.upper[k] for k, v in curve.truth.items()]
    assert np.mean(reached) >= 0.99
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(
    ("text", "inputs", "truth", "options"),
    [
        (DECAY, x, {"a": -4, "k": 7, "c": 900}, {}),
        (DECAY, 100 + 380 * x, {"a": 5, "k": 0.002, "c": 1}, {"start": {"k": 1}}),
        (DECAY, 2000 + x, {"a": 1e260, "k": 0.3, "c": 1}, {}),
        ("a*sqrt(x - c)", x, {"a": 2, "c": -0.001}, {"start": {"c": -1}}),
        (
            "a*exp(-x/tau)",
            1e-12 * x,
            {"a": 1, "tau": 1e-12},
            {"start": {"tau": 2e-12}, "bounds": {"tau": (0, None)}},
        ),
        (PEAK, x, {"a": 1, "c": 2, "s": 0.1}, {"start": {"c": 40, "s": 0.1}}),
        (PEAK, x, {"a": 1, "c": 2, "s": 0.1}, {"start": {"s": 0.2}}),
        ("exp(a + b*x)", x, {"a": 30, "b": -1}, {}),
        ("a*b**x", x, {"a": 3, "b": 0.4}, {}),
        ("a*j0(k*x)", x, {"a": 1, "k": 9}, {}),
        ("a*erfc((x - c)/s)", x, {"a": 2, "c": 3, "s": 0.4}, {}),
        ("a*Abs(x - c) + b", x, {"a": 1, "b": 2, "c": 2.2}, {}),
        ("a*Max(x - c, 0) + b", x, {"a": 1, "b": 2, "c": 2.2}, {"start": {"c": 10}}),
        ("Min(a*x, b)", x, {"a": 3e5, "b": 7e5}, {}),
        ("a/(1 + (x/K)**n)", np.geomspace(1e-9, 1e-3, 30), {"a": 1, "K": 2e-7, "n": 1.3}, {}),
    ],
)
def test_exact_data_give_back_their_parameters(text, inputs, truth, options):
    fit = wb.fit(text, inputs, wb.formula(text).linearize(inputs, truth)[0], **options)
    assert fit.converged
    assert fit.params == pytest.approx(truth, rel=1e-8, abs=0)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_and_the_order_of_rows_do_not_matter(unit):
    y, order = 2 * np.exp(-x) + 1 + noise, np.random.default_rng(1).permutation(60)
    plain, other = wb.fit(DECAY, x, y), wb.fit(DECAY, x[order] / unit, y[order] * unit)
    for name in "akc":
        assert other.params[name] / unit == pytest.approx(plain.params[name], rel=1e-9)
        assert other.stderr[name] / unit == pytest.approx(plain.stderr[name], rel=1e-9)


@pytest.mark.parametrize(
    ("text", "y"),
    [(f"{PEAK} + b + d*x", np.exp(-((x - 2) ** 2)) + x), ("a*sin(w*x + p)", np.sin(7 * x))],
)
def test_an_origin_a_billion_away_gives_the_same_curve(text, y):
    near, far = wb.fit(text, x, y + noise), wb.fit(text, x + 1e9, y + noise)
    assert far.converged
    np.testing.assert_allclose(far.predict(), near.predict(), atol=1e-5)
    np.testing.assert_allclose(far.band()[1], near.band()[1], atol=1e-5)


def test_a_term_beyond_float64_is_not_called_converged():
    fit = wb.fit(DECAY, x + 1e9, np.exp(-x) + noise)
    assert not fit.converged
    assert "nearer origin" in repr(fit)


def test_a_sound_start_keeps_its_own_minimum_and_needs_no_search(monkeypatch):
    y = np.exp(-9 * (x - 1) ** 2) + 2 * np.exp(-9 * (x - 4) ** 2)
    assert wb.fit(PEAK, x, y).params["c"] == pytest.approx(4)
    monkeypatch.setattr(least_squares, "search", None)
    assert wb.fit(PEAK, x, y, start={"c": 1.2, "s": 0.3, "a": 50}).params["c"] == pytest.approx(1)


def test_equivalent_solutions_are_orderly_or_nearest_the_start():
    y = 2 * np.exp(-(((x - 3) / 0.5) ** 2)) + np.exp(-(((x - 1) / 0.3) ** 2))
    for seed in range(4):
        found = wb.fit(PEAKS, x, y, seed=seed).params
        assert found == pytest.approx({"a": 1, "c": 1, "s": 0.3, "b": 2, "d": 3, "w": 0.5})
    found = wb.fit(PEAKS, x, y, start={"c": 40, "s": -0.4, "d": -30, "w": 0.4}).params
    assert found == pytest.approx({"a": 2, "c": 3, "s": -0.5, "b": 1, "d": 1, "w": 0.3})


def test_a_wave_has_a_positive_amplitude_and_frequency_and_a_small_phase():
    for seed in range(4):
        found = wb.fit("a*sin(w*x + p)", x, -np.sin(9 * x + 1), seed=seed).params
        assert found == pytest.approx({"a": 1, "w": 9, "p": 1 - np.pi})


@pytest.mark.parametrize("start", [None, {"c": 1}])
@pytest.mark.parametrize("text", ["a*Heaviside(x - c) + b", "Piecewise((b, x < c), (a + b, True))"])
def test_a_step_is_found_and_named(text, start):
    fit = wb.fit(text, x, 2.0 * (x > 2.2) + noise, start=start)
    assert fit.params["c"] == pytest.approx((x[25] + x[26]) / 2, abs=1e-3)
    assert fit.params["b"] == pytest.approx(noise[:26].mean())
    assert fit.stderr["c"] == np.inf
    assert "give c no standard error" in fit.notes[0]


def test_a_corner_is_at_the_best_of_all_places():
    rng, places = np.random.default_rng(3), np.union1d(np.linspace(1, 4, 1500), x[12:48])
    for _ in range(6):
        y = np.maximum(x - 2.2, 0) + 0.3 * rng.normal(size=60)
        scan = [np.polyfit(np.maximum(x - c, 0), y, 1, full=True)[1][0] for c in places]
        fit = wb.fit("a*Max(x - c, 0) + b", x, y, start={"c": 2})
        assert fit.converged
        assert fit.rss <= min(scan) * (1 + 1e-7)


def test_a_narrow_peak_and_a_fast_wave_among_many_rows():
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 60_000)
    y = 5 * np.exp(-(((t - 0.37) / 3e-4) ** 2) / 2) + 0.2 * rng.normal(size=len(t))
    assert wb.fit(PEAK, t, y).params["c"] == pytest.approx(0.37, abs=1e-5)
    assert wb.fit(PEAK, t, y, start={"c": 0.3702, "s": 5e-4}).params["c"] == pytest.approx(
        0.37, abs=1e-5
    )
    y = np.sin(50_000 * t) + rng.normal(size=len(t))
    assert wb.fit("a*sin(w*x + p)", t, y).params["w"] == pytest.approx(50_000, abs=0.1)


def test_a_peak_in_two_inputs():
    z = np.random.default_rng(0).uniform([0, 1e3], [1, 2e3], (500, 2))
    model = wb.formula("a*exp(-((u - p)/s)**2 - ((v - q)/w)**2) + b", inputs="u v")
    truth = {"a": 3, "p": 0.3, "s": 0.1, "q": 1700, "w": 150, "b": 1}
    assert wb.fit(model, z, model.linearize(z, truth)[0]).params == pytest.approx(truth)

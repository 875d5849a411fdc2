"""Problems on which a plain search, or plain standard errors, would mislead."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import workbench as wb

rng = np.random.default_rng(0)
x = np.linspace(0, 5, 60)
noise = 0.02 * rng.normal(size=60)
PEAK = wb.formula("a*exp(-(x - m)**2/(2*s**2)) + c")
PROBLEMS = {
    "chirp": (
        "a*sin(2*pi*(f*x + k*x**2/2) + p)",
        np.linspace(0, 1, 1000),
        {"a": 1, "f": 20, "k": 100, "p": 1},
    ),
    "plane wave": (
        "a*sin(k*x + l*y + p)",
        rng.uniform(0, 10, (800, 2)),
        {"a": 2, "k": 4, "l": -7, "p": 1},
    ),
    "many turns between samples": (
        "a*sin(w*x + p)",
        rng.uniform(0, 1000, 150),
        {"a": 1, "w": 11.3, "p": 1},
    ),
    "narrow line in a long record": (
        "a*exp(-((x - m)/s)**2) + b*exp(-x/tau)",
        np.linspace(0, 4096, 100_000),
        {"a": 0.5, "m": 2661, "s": 1, "b": 5, "tau": 900},
    ),
    "broken power law": (
        "a*(x/m)**p*(1 + (x/m)**2)**q",
        np.geomspace(1e8, 1e12, 80),
        {"a": 1e-9, "m": 3e9, "p": 0.5, "q": -0.85},
    ),
    "Lennard-Jones in metres": (
        "4*e*((s/x)**12 - (s/x)**6)",
        np.linspace(3.2e-10, 8e-10, 60),
        {"e": 1.6e-21, "s": 3.4e-10},
    ),
    "circuit": (
        "r + 1/(1/S + Q*(1j*x)**n) + R/(1 + 1j*x*R*C)",
        np.geomspace(0.1, 1e7, 60),
        {"r": 20, "S": 3e3, "Q": 2e-6, "n": 0.8, "R": 500, "C": 1e-8},
    ),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_search_does_at_least_as_well_as_the_truth(name, seed):
    text, inputs, truth = PROBLEMS[name]
    model = wb.formula(text, inputs="x y" if inputs.ndim == 2 else "x")
    clean = model.predict(inputs, truth)
    errors = 0.02 * clean.std() * np.random.default_rng(seed).normal(size=len(clean))
    fit = wb.fit(model, inputs, clean + errors, seed=seed)
    assert fit.converged
    assert fit.rss <= errors @ errors


@pytest.mark.parametrize("seed", range(4))
def test_harmonics_get_a_positive_frequency(seed):
    y = 0.3 * np.sin(2 * x + 1) + np.sin(4 * x + 2) + 0.6 * np.sin(6 * x - 1)
    fit = wb.fit("a*sin(w*x + p) + b*sin(2*w*x + q) + c*sin(3*w*x + r)", x, y, seed=seed)
    assert fit.params == pytest.approx(
        {"w": 2, "a": 0.3, "b": 1, "c": 0.6, "p": 1, "q": 2, "r": -1}
    )


@pytest.mark.parametrize("w", [9.4, 12.0, 14.1, 17.0])
def test_a_squared_wave_gets_its_own_frequency_and_no_alias(w):
    fit = wb.fit("a*sin(w*x)**2 + c", x, np.sin(w * x) ** 2 + noise)
    assert fit.params["w"] == pytest.approx(w, abs=0.02)


def peak(x, a, m, s, c):
    return a * np.exp(-((x - m) ** 2) / (2 * s**2)) + c


@pytest.mark.parametrize("loss", ["huber", "tukey"])
@pytest.mark.parametrize(
    ("truth", "wild"),
    [((3, 2, 0.3, 1), [40, 41, 42, 43]), ((30, 2, 0.1, 1), [])],
    ids=["a burst is no peak", "a sharp peak is no outlier"],
)
def test_a_robust_fit_discounts_the_right_rows(loss, truth, wild):
    y = peak(x, *truth) + noise
    y[wild] += 8
    expected, covariance = curve_fit(peak, np.delete(x, wild), np.delete(y, wild), truth)
    fit = wb.fit(PEAK, x, y, loss=loss)
    found = np.array([fit.params[name] for name in "amsc"])
    assert (np.abs(found - expected) < 2 * covariance.diagonal() ** 0.5).all()
    assert any("outliers" in note for note in fit.notes) == bool(wild)


def test_counts_that_are_mostly_zero_do_not_collapse_the_robust_scale():
    counts = np.round(peak(x, 30, 2, 0.22, 0))
    assert np.mean(counts == 0) > 0.5
    fit, plain = wb.fit(PEAK, x, counts, loss="cauchy"), wb.fit(PEAK, x, counts)
    assert fit.stderr == pytest.approx(plain.stderr, rel=0.5)


def test_a_wave_found_in_pure_noise_is_mostly_called_that():
    fits = [wb.fit("a*sin(w*x + p)", x, y) for y in np.random.default_rng(1).normal(size=(20, 60))]
    assert sum("pure noise" in " ".join(fit.notes) for fit in fits) >= 17
    assert not wb.fit("a*sin(w*x + p)", x, 0.04 * np.sin(9 * x) + noise).notes


def test_residuals_that_follow_their_neighbours_are_named_in_any_order_of_rows():
    y, order = peak(x, 3, 2, 0.3, 1) + noise, np.random.default_rng(2).permutation(60)
    fit = wb.fit(PEAK, x[order], y[order], start={"m": 4.5, "s": 0.1})
    residuals = y - fit.predict(x)
    correlation = stats.pearsonr(residuals[1:], residuals[:-1]).statistic
    assert "local minimum" in fit.notes[-1]
    assert float(fit.notes[-1].split("(")[1][:4]) == pytest.approx(correlation, abs=0.02)


def test_outputs_of_unlike_noise_are_named_until_sigma_says_so():
    model = wb.formula(["u = a*exp(-k*x)", "v = b*exp(-k*x)"])
    y = np.c_[np.exp(-x) + noise, 50 * (np.exp(-x) + noise[::-1])]
    fit = wb.fit(model, x, y)
    u, v = np.linalg.norm(y - fit.predict(x), axis=0)
    assert f"column v are {v / u:.0f} times those in u" in fit.notes[0]
    assert not wb.fit(model, x, y, sigma=[0.02, 1]).notes


def test_a_step_at_a_timestamp_is_not_blamed_on_the_origin():
    fit = wb.fit("a*Heaviside(x - m) + c", 1.7e9 + x, (x > 2) + noise)
    assert "origin" not in repr(fit)


def test_a_real_amplitude_of_complex_data_has_a_profile():
    y = 2 * np.exp(3j * x) + noise + 1j * noise[::-1]
    options = {"fixed": {"w": 3}, "sigma": 0.02}
    fit = wb.fit("a*exp(1j*w*x)", x, y, bounds={"a": (0, None)}, **options)
    mean = np.mean(y * np.exp(-3j * x)).real
    assert fit.profile("a") == pytest.approx(stats.norm.interval(0.95, mean, 0.02 / np.sqrt(60)))
    with pytest.raises(wb.InputError, match=r"a\.real"):
        wb.fit("a*exp(1j*w*x)", x, y, **options).profile("a")

"""A linear model is exact least squares, however the rows arrive."""

import re

import numpy as np
import pytest

import workbench as wb

# The digits that row-by-row training must reach; double precision allows little more.
NIST = {
    "Norris": 11, "Pontius": 10, "NoInt1": 14, "NoInt2": 14, "Filip": 6, "Longley": 9,
    "Wampler1": 8, "Wampler2": 11, "Wampler3": 8, "Wampler4": 6, "Wampler5": 4,
}  # fmt: skip


def nist_digits(folder, name, **options):
    text = (folder / f"{name}.dat").read_text()
    certified = {b: float(v) for b, v in re.findall(r"^\s+(B\d+)\s+(\S+)\s+\S+\s*$", text, re.M)}
    data = np.loadtxt(text.splitlines()[60:])
    inputs = [f"x{j}" for j in range(1, data.shape[1])]
    terms = [f"{b}*x1^{b[1:]}" if len(inputs) == 1 else f"{b}*x{b[1:]}" for b in certified]
    trainer = wb.Trainer(wb.formula(" + ".join(terms).replace("*x0", ""), inputs), **options)
    for y, *z in data:
        trainer.update(z, y)
    worst = max(abs(trainer.params[b] / value - 1) for b, value in certified.items())
    return -np.log10(max(worst, 1e-15))


@pytest.mark.parametrize("method", ["diffuse", "auto"])
@pytest.mark.parametrize(("name", "digits"), NIST.items())
def test_nist_problems_fed_row_by_row(shared, name, digits, method):
    found = nist_digits(shared / "data/nist-lls", name, method=method)
    print(f"{name}: {found:.1f} digits")
    assert found >= digits


def weighted_sum(count):
    return wb.formula(
        " + ".join(f"a{j}*x{j}" for j in range(count)), [f"x{j}" for j in range(count)]
    )


def test_one_row_and_identical_rows_give_the_minimum_norm():
    row, trainer = np.array([0.3, -1.7, 2.9]), wb.Trainer(weighted_sum(3))
    trainer.update(row, 2.0)
    np.testing.assert_allclose(trainer.alpha, 2 * row / (row @ row))
    errors = trainer.update([row] * 19, [4.0] * 19)
    np.testing.assert_allclose(trainer.alpha, 3.9 * row / (row @ row))
    np.testing.assert_allclose(errors, 2 / np.arange(1, 20))
    assert trainer.rank == 1
    assert trainer.stderr["a0"] == np.inf


@pytest.mark.parametrize("dimension", [2, 6])
def test_badly_scaled_and_repeated_features_give_the_least_squares_predictions(dimension):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1500, dimension))
    features = 1 / (1 + np.exp(-z @ rng.normal(size=(dimension, 100)) - rng.normal(size=100)))
    features[:, 99] = features[:, 50]
    y = np.sin(z[:, 0]) * z[:, 1] + 0.01 * rng.normal(size=1500)
    expected = features @ np.linalg.lstsq(features, y, rcond=1e-14)[0]
    features[:, :20] *= 1e-6

    trainer = wb.Trainer(weighted_sum(100))
    trainer.update(features, y)

    # With two inputs the features' condition number is near 1e13, and leaves few digits.
    np.testing.assert_allclose(
        trainer.predict(features), expected, atol=1e-9 if dimension > 2 else 2e-3
    )
    if dimension > 2:
        assert trainer.rank == 99
        assert trainer.alpha[50] == pytest.approx(trainer.alpha[99], rel=1e-3)


@pytest.mark.parametrize("idle", [0.0, 0.7])
def test_forgetting_survives_an_idle_input(idle):
    rng, truth = np.random.default_rng(0), np.array([1.0, -2.0, 3.0])
    trainer = wb.Trainer(weighted_sum(3), forgetting=0.95)
    for rows in rng.normal(size=(100, 3)), np.full((15_000, 3), idle) * [1, 0.3, 2]:
        errors = trainer.update(rows, rows @ truth + 0.01 * rng.normal(size=len(rows)))
        assert np.abs(errors[10:]).max() < 0.1
        np.testing.assert_allclose(trainer.alpha, truth, atol=0.05)
    rows = rng.normal(size=(20, 3))
    trainer.update(rows, rows @ -truth if idle == 0 else rows @ truth)
    np.testing.assert_allclose(trainer.alpha, -truth if idle == 0 else truth, atol=0.01)


def test_standard_errors_and_bands_are_the_textbook_ones():
    from scipy import stats

    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 30)
    y = np.c_[2 * x + 1 + rng.normal(size=30), 1e3 * (rng.normal(size=30) - x)]
    trainer = wb.Trainer(wb.formula(["a*x + b", "c*x + d"]))
    trainer.update(x, y)
    lines = [stats.linregress(x, column) for column in y.T]
    expected = [error for line in lines for error in (line.stderr, line.intercept_stderr)]
    np.testing.assert_allclose([*trainer.stderr.values()], expected)
    lower, upper = trainer.band([0.0], prediction=True)
    spread = np.hypot(lines[0].intercept_stderr, np.std(y[:, 0] - lines[0].slope * x, ddof=2))
    assert (upper - lower)[0, 0] == pytest.approx(2 * stats.t.ppf(0.975, 28) * spread)


def test_repeating_the_data_does_not_shrink_the_errors():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 50))
    once, often = (wb.Trainer(wb.formula("a*x + b")) for _ in range(2))
    once.update(x, y)
    often.update(x, y, epochs=9)
    assert often.stderr == pytest.approx(once.stderr)


def test_errors_under_forgetting_match_the_scatter_of_the_estimates():
    rng, model, scores = np.random.default_rng(0), wb.formula("a*x + b"), []
    for _ in range(300):
        trainer, x = wb.Trainer(model, forgetting=0.98), rng.normal(size=400)
        trainer.update(x, 2 * x + rng.normal(size=400))
        scores.append((trainer.params["a"] - 2) / trainer.stderr["a"])
    assert np.std(scores) == pytest.approx(1, abs=0.13)  # three standard errors

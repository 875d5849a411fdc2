"""What a fit reports, how it is shown and kept, and what it refuses."""

import copy
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from workbench.training.state_file import write_state

x = np.linspace(0, 5, 60)
noise = 0.02 * np.random.default_rng(0).normal(size=60)
y = 2 * np.exp(-x) + 1 + noise
DECAY = wb.formula("a*exp(-k*x) + c")
KINDS = {
    "plain": lambda: wb.fit(DECAY, x, y, sigma=0.02, bounds={"c": (1.05, None)}),
    "robust": lambda: wb.fit(DECAY, x, y, loss="huber", prior={"k": (1, 1)}, fixed={"c": 1}),
    "global": lambda: wb.fit(DECAY, x, np.outer(y, range(1, 13))),
    "complex": lambda: wb.fit(DECAY, x, y + 1j * y**2),
    "precise": lambda: wb.fit(DECAY, x, y, digits=30),
    "degenerate": lambda: wb.fit("a*b*x", x, y),
    "network": lambda: wb.fit(wb.rbf(2, 3), pd.DataFrame({"u": x, "v": 9 * np.sin(x)}), y),
    "fuzzy": lambda: wb.fit(wb.sugeno(1, 3), x, y),
}


@pytest.fixture(scope="module", params=KINDS)
def any_fit(request):
    return KINDS[request.param]()


def test_a_straight_line_has_the_textbook_statistics():
    fit, line = wb.fit("a*x + b", x, y), stats.linregress(x, y)
    assert fit.stderr == pytest.approx({"a": line.stderr, "b": line.intercept_stderr})
    t, s = stats.t.ppf(0.95, 58), np.sqrt(fit.rss / 58)
    leverage = 1 / 60 + (7 - x.mean()) ** 2 / (60 * x.var())
    centre = line.intercept + 7 * line.slope
    for prediction in (False, True):
        half = t * s * np.sqrt(leverage + prediction)
        band = fit.band([7], 0.9, prediction=prediction)
        np.testing.assert_allclose(np.ravel(band), [centre - half, centre + half])
    assert fit.interval("a", 0.9) == pytest.approx(line.slope + t * line.stderr * np.array([-1, 1]))
    assert fit.profile("a", 0.9) == pytest.approx(fit.interval("a", 0.9))
    assert fit.aic == pytest.approx(60 * np.log(fit.rss / 60) + 4)
    assert fit.bic - fit.aic == pytest.approx(2 * np.log(60) - 4)
    assert fit.correlation[0, 1] == pytest.approx(-x.mean() / np.sqrt(np.mean(x**2)))


def test_a_profile_ends_where_the_f_test_rejects():
    data = 2 * np.exp(-3 * x) + 15 * noise
    fit = wb.fit(DECAY, x, data)
    low, high = fit.profile("k")
    assert high - fit.params["k"] > 1.2 * (fit.params["k"] - low)
    for k in (low, high):
        rss = np.polyfit(np.exp(-k * x), data, 1, full=True)[1][0]
        assert (rss - fit.rss) / fit.reduced_chi2 == pytest.approx(stats.f.ppf(0.95, 1, 57), 1e-5)


def test_a_profile_stops_at_a_bound_or_nowhere():
    assert KINDS["plain"]().profile("c")[0] == 1.05
    assert wb.fit("a*exp(-k*x)", x, (x == 0) + noise, start={"k": 30}).profile("k")[1] == np.inf


def test_a_prediction_band_needs_the_new_sigma_if_sigma_varied():
    fit = wb.fit(DECAY, x, y, sigma=0.01 + x / 100)
    with pytest.raises(wb.InputError, match="give sigma="):
        fit.band([1.0], prediction=True)
    low, high = fit.band([1.0], prediction=True, sigma=5)
    assert (high - low) / 2 == pytest.approx(1.96 * 5, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "data", "tangled"), [("a*b*x", 2 * x, "ab"), ("a*exp(-k*x + d)", 2 * np.exp(-x), "ad")]
)
def test_parameters_that_cannot_be_told_apart_are_named_and_have_no_finite_error(
    text, data, tangled
):
    fit = wb.fit(text, x, data + noise)
    np.testing.assert_allclose(fit.predict(x), data, atol=0.02)
    assert f"cannot tell {' and '.join(tangled)} apart" in fit.notes[0]
    assert {name for name, error in fit.stderr.items() if error == np.inf} == set(tangled)
    assert np.isfinite(fit.band(x)).all()


def test_merged_terms_and_surplus_terms_are_named():
    text = "a*exp(-k*x) + b*exp(-q*x)"
    merged, surplus = wb.fit(text, x, x * np.exp(-x)), wb.fit(text, x, np.exp(-x))
    assert not merged.converged
    assert "k and q have merged" in merged.notes[0]
    assert np.inf in surplus.stderr.values()


def test_as_many_points_as_parameters_give_no_errors():
    fit = wb.fit(DECAY, x[:3], y[:3])
    assert set(fit.stderr.values()) == {np.inf}
    assert "as many parameters as values" in repr(fit)


def test_data_in_any_container_give_the_float64_result():
    counts, times = np.round(1000 * y).astype(int), np.arange(60)
    expected = wb.fit(DECAY, times.astype(float), counts.astype(float)).params
    table = pd.DataFrame({"note": "text", "counts": counts, "x": times})
    for arguments in [
        (times, counts),
        (times.tolist(), counts[:, None]),
        (pd.Series(times, dtype="float32"), pd.Series(counts, dtype="float32")),
        (table, "counts"),
        (table, table[["counts"]]),
        ({"x": times, "y": counts}, "y"),
    ]:
        assert wb.fit(DECAY, *arguments).params == expected


def test_a_fit_keeps_its_own_copy_of_the_data():
    data = y.copy()
    fit = wb.fit(DECAY, x, data)
    data[:] = 0
    assert np.sum(fit.residuals**2) == pytest.approx(fit.rss)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((DECAY, x, np.where(x == x[7], np.nan, y)), {}, "NaN in row 7, column 0"),
        ((DECAY, np.where(x == x[3], np.inf, x), y), {}, "infinite value in row 3"),
        ((DECAY, x[:3], ["1", "1,5", "2"]), {}, "'1,5'.* row 1"),
        ((DECAY, x, np.ma.masked_greater(y, 2.9)), {}, "masked value in row 0"),
        ((DECAY, [], []), {}, "no rows"),
        ((DECAY, x, y[1:]), {}, "60 rows, but y has 59"),
        ((DECAY, x), {}, "needs y"),
        ((DECAY, {"x": x}, "y"), {}, "no column"),
        ((DECAY, x[:2], y[:2]), {}, "fewer data points"),
        ((DECAY, x, 0 * x + 3), {}, "constant"),
        ((DECAY, x, 0 * x), {}, "constant"),
        ((DECAY, x, 1e200 * y), {}, "unit"),
        (("a*log(-1 - x**2 - k**2)", x, y), {}, "cannot be evaluated"),
        (("a*log(x) + b", x, y), {}, r"row 0 \(x = 0\)"),
        (("2*x", x, y), {}, "no parameters"),
        ((np.exp, x, y), {}, "as a formula"),
        ((DECAY, x, y), {"sigma": x}, "positive.* row 0"),
        ((DECAY, x, y), {"sigma": [1, 2]}, "shape"),
        ((DECAY, x, y), {"start": {"K": 1}}, "'K', which is not a parameter"),
        ((DECAY, x, y), {"start": [1, 2, 3]}, "map names"),
        ((DECAY, x, y), {"start": {"k": np.nan}}, "finite"),
        ((DECAY, x, y), {"start": {"k": -1}, "bounds": {"k": (0, None)}}, "outside its bounds"),
        ((DECAY, x, y), {"bounds": {"k": (2, 1)}}, "low ≤ high"),
        ((DECAY, x, y), {"fixed": ["k"]}, "mapping"),
        ((DECAY, x, y), {"loss": "l3"}, "huber"),
        ((DECAY, x, y), {"loss": "huber", "digits": 30}, "leave digits= out"),
        ((DECAY, x, y), {"effort": 0}, "positive"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, message):
    with pytest.raises(wb.InputError, match=message):
        wb.fit(*arguments, **options)


def test_an_implicit_equation_may_have_a_constant_y():
    points = (2 + noise)[:, None] * np.c_[np.cos(x), np.sin(x)] + [5, -1]
    model = wb.formula("sqrt((u - p)**2 + (v - q)**2) - r", inputs="u v")
    assert wb.fit(model, points, 0 * x).params == pytest.approx({"p": 5, "q": -1, "r": 2}, abs=0.02)


def test_saved_pickled_and_copied_fits_are_the_same_fit(any_fit, tmp_path):
    any_fit.save(tmp_path / "fit.npz")
    loaded = wb.Fit.load(tmp_path / "fit.npz")
    for twin in (loaded, pickle.loads(pickle.dumps(any_fit)), copy.deepcopy(any_fit)):
        assert repr(twin) == repr(any_fit)
        np.testing.assert_equal(twin.params, any_fit.params)
        np.testing.assert_array_equal(twin.covariance, any_fit.covariance)
        np.testing.assert_array_equal(twin.band(), any_fit.band())


def test_a_file_of_format_1_still_loads():
    fit = wb.Fit.load(Path(__file__).with_name("fit-format-1.npz"))
    fresh = KINDS["plain"]()
    assert fit.params == pytest.approx(fresh.params)
    np.testing.assert_allclose(fit.band(x, prediction=True), fresh.band(x, prediction=True))


def test_a_truncated_or_inconsistent_file_is_refused(tmp_path):
    path, fit = tmp_path / "fit.npz", KINDS["plain"]()
    write_state(path, "fit", {**fit.record.state(), "x": np.zeros((1, 2))})
    with pytest.raises(wb.StateError, match="sizes"):
        wb.Fit.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(wb.StateError, match="truncated"):
        wb.Fit.load(path)


def test_every_kind_of_fit_plots_and_displays(any_fit):
    top, bottom = any_fit.plot().axes
    assert top.get_ylabel()
    assert bottom.get_xlabel()
    assert "Converged" in any_fit._repr_html_()
    assert list(any_fit.to_frame().index) == list(any_fit.names)
    _, own = plt.subplots()
    assert any_fit.plot(own) is own.figure
    plt.close("all")


def test_fits_compile_as_latex_with_values_rounded_to_their_errors(compiles):
    fit = wb.fit(DECAY, x, y)
    assert f"{fit.params['k']:.3f} \\pm {fit.stderr['k']:.3f}" in wb.latex(fit)
    table = pd.DataFrame({r"50% \input{x}": y, "<script>": 2 * y})
    named = wb.fit(DECAY, x, table)
    assert "<script>" not in named._repr_html_()
    assert "input{x}" in compiles(wb.latex([named, *(make() for make in KINDS.values())]))


def test_the_printed_equation_gives_the_curve_even_when_values_are_correlated():
    fit = wb.fit("a*x + b", x + 2000, y)
    shown = wb.formula(str(fit.blocks()[1].right), "x")
    assert np.abs(shown.predict(x + 2000) - fit.predict()).max() < 0.3 * np.sqrt(fit.reduced_chi2)

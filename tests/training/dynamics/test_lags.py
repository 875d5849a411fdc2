import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import workbench as wb

ARX = wb.formula("a*y1 + b*y2 + c*u0", inputs="y1 y2 u0")
STABLE = {"a": 1.2, "b": -0.5, "c": 0.3}
LAGS = wb.Lags(y=[1, 2], u=[0])


def arx(count=200, seed=0):
    u = np.r_[0, 0, np.random.default_rng(seed).normal(size=count - 2)]
    return u, lfilter([0.3], [1, -1.2, 0.5], u)


def plant(count=300):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(count, 2)), columns=["p", "q"])
    a, b = np.zeros((2, count))
    for t in range(1, count):
        a[t] = 0.5 * a[t - 1] + np.tanh(b[t - 1]) / 3 + table.p[t - 1]
        b[t] = 0.3 * b[t - 1] - 0.2 * a[t - 1] + 2 * table.q[t - 1]
    return table.assign(a=a, b=b)


def test_columns_go_outputs_first_then_signal_by_signal():
    t = np.arange(5)
    u, y = np.c_[100 + t, 200 + t], np.c_[t, 10 + t]
    lags = wb.Lags(y=[2, 1], u=[[0], [1, 3]])
    Z, target = lags.regressors(u, y)
    assert lags.names(u, y) == [
        *["y1[t-2]", "y1[t-1]", "y2[t-2]", "y2[t-1]"],
        *["u1[t]", "u2[t-1]", "u2[t-3]"],
    ]
    assert_array_equal(Z, [[1, 2, 11, 12, 103, 202, 200], [2, 3, 12, 13, 104, 203, 201]])
    assert_array_equal(target, y[3:])


def test_no_row_spans_two_records():
    Z, target = wb.Lags(y=[1]).regressors(records=[(None, [1, 2, 3]), (None, [7, 8])])
    assert_array_equal(np.c_[Z, target], [[1, 2], [2, 3], [7, 8]])


@pytest.mark.parametrize("kind", ["model", "fit", "trainer"])
def test_a_linear_free_run_is_the_filter(kind):
    system, params = ARX, STABLE
    if kind == "fit":
        system, params = wb.fit(ARX, *LAGS.regressors(*arx())), None
    if kind == "trainer":
        system, params = wb.Trainer(ARX), None
        system.update(*LAGS.regressors(*arx()))
    u, y = arx(seed=5)
    for given in (2, 50):
        run = LAGS.simulate(system, pd.Series(u), list(y[:given]), params=params)
        assert_allclose(run, y, atol=1e-12)


@pytest.mark.parametrize("steps", [1, 2, 7, 500])
def test_k_steps_ahead_is_the_end_of_a_run_from_k_steps_back(steps):
    u, y = np.random.default_rng(0).normal(size=(2, 30))
    expected = list(y[:2])
    for t in range(2, 30):
        past = list(y[: max(t - steps + 1, 2)])
        while len(past) <= t:
            past.append(1.2 * past[-1] - 0.5 * past[-2] + 0.3 * u[len(past)])
        expected.append(past[t])
    assert_allclose(LAGS.predict(ARX, u, y, steps, params=STABLE), expected, atol=1e-13)


def test_a_series_needs_no_input():
    lags, y = wb.Lags(y=[1, 2]), np.sin(0.3 * np.arange(100))
    fit = wb.fit(wb.formula("a*y1 + b*y2", inputs="y1 y2"), *lags.regressors(None, y[:20]))
    assert_allclose(lags.simulate(fit, None, y[:2], length=100), y, atol=1e-10)


def test_a_static_model_needs_no_initial_outputs():
    run = wb.Lags(u=[0]).simulate(wb.formula("a*x"), [1, 2], params={"a": 3})
    assert_array_equal(run, [3, 6])


@pytest.mark.parametrize(
    "model",
    [wb.mlp(3, 3, skip=True), wb.rbf(3, 6), wb.sugeno(3, sets=2)],
    ids=["mlp", "rbf", "sugeno"],
)
def test_a_family_runs_as_its_own_predictions_do_in_awkward_units(model):
    u, y = arx()
    u, y = 1e-4 * u, 1e6 + np.tanh(y)
    fit = wb.fit(model, *LAGS.regressors(u, y), effort=0.1)
    expected = list(y[:2])
    for t in range(2, 40):
        expected.append(fit.predict([expected[-1], expected[-2], u[t]])[0])
    # One unit in the last place of y is 1e-10.
    assert_allclose(LAGS.simulate(fit, u[:40], y[:2]), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("online", [False, True])
def test_tables_are_matched_by_name_in_any_order(online):
    table, lags = plant(), wb.Lags(y=[1], u=[1])
    Z, target = lags.regressors(table[["p", "q"]], table[["a", "b"]])
    assert list(Z) == ["a[t-1]", "b[t-1]", "p[t-1]", "q[t-1]"]
    assert list(target.index[:2]) == [1, 2]
    model = wb.mlp(4, 2, outputs=2, activation="tanh", skip=True)
    if online:
        (system := wb.Trainer(model)).update(Z, target)
    else:
        system = wb.fit(model, Z, target, effort=0.2)
    run = lags.simulate(system, table[["q", "p"]], table[["b", "a"]][:1])
    assert (run - table[["a", "b"]]).abs().max().max() < 0.1
    assert_array_equal(run, lags.simulate(system, table[["p", "q"]].to_numpy(), [0, 0]))
    with pytest.raises(wb.DataError, match=r"needs q\[t-1\]"):
        lags.simulate(system, table[["p", "q"]].rename(columns={"q": "r"}), [0, 0])


def test_named_lags_pick_their_signals_and_a_formula_its_regressors():
    table, lags = plant(), wb.Lags(y={"b": [1, 2]}, u={"q": [1], "a": [1]})
    model = wb.formula("k*`q[t-1]` + g*`a[t-1]` + d*`b[t-1]`", inputs="q[t-1] a[t-1] b[t-1]")
    fit = wb.fit(model, *lags.regressors(table, table))
    assert fit.params == pytest.approx({"k": 2, "g": -0.2, "d": 0.3})
    assert_allclose(lags.simulate(fit, table, table[:2]), table.b, atol=1e-12)


def test_later_records_are_read_by_the_names_of_the_first():
    table, lags = plant(10), wb.Lags(y=[1], u=[0])
    Z, _ = lags.regressors(records=[(table[["p", "q"]], table.a), (table[["q", "p"]], table.a)])
    assert_array_equal(Z[:9], Z[9:])


def test_inputs_named_in_another_order_than_they_were_fitted_in_are_refused():
    lags, (u, y) = wb.Lags(y=[1], u=[0]), arx()
    model = wb.formula("a*`y[t-1]` + b*`u[t]`", inputs=["u[t]", "y[t-1]"])
    assert_array_equal(lags.simulate(model, [0, 1], [4], params={"a": 0.5, "b": 1}), [4, 3])
    with pytest.raises(wb.InputError, match=r"inputs=lags\.names"):
        lags.simulate(wb.fit(model, *lags.regressors(u, y)), u, y[:1])


def test_divergence_names_its_step_and_keeps_the_run_so_far():
    lags, doubling = wb.Lags(y=[1]), wb.formula("a*x")
    with pytest.raises(wb.DivergenceError, match="step 21 of 100") as caught:
        lags.simulate(doubling, None, [1], params={"a": 2}, length=100)
    error = pickle.loads(pickle.dumps(caught.value))
    assert_array_equal(error.outputs, 2.0 ** np.arange(error.step))
    assert lags.simulate(doubling, None, [1], params=[2], length=100, limit=np.inf)[-1] == 2.0**99
    with pytest.raises(wb.DivergenceError, match=r"step 1024 .* not a finite"):
        lags.simulate(doubling, None, [1], params=[2], length=2000, limit=np.inf)
    with pytest.raises(wb.DivergenceError, match="step 3 "):
        lags.simulate(wb.formula("a*log(x)"), None, [2], params=[1], length=9)


def test_a_double_integrator_is_large_but_has_not_diverged():
    run = LAGS.simulate(ARX, np.ones(10_002), [0, 0], params={"a": 2, "b": -1, "c": 1})
    assert run[-1] == 10_000 * 10_001 / 2


U, Y = arx(20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wb.Lags(y=[0, 1]), "at least 1"),
        (lambda: wb.Lags(y=2), r"\[1, 2\] for all"),
        (lambda: wb.Lags(y=[1.5]), "whole number"),
        (lambda: wb.Lags(y=[1, 1]), "must differ"),
        (lambda: wb.Lags(), "at least one lag"),
        (lambda: LAGS.regressors(U[1:], Y), "19 rows"),
        (lambda: LAGS.regressors(U[:2], Y[:2]), "longest lag is 2"),
        (lambda: LAGS.regressors([U, U], [Y, Y]), "records="),
        (lambda: LAGS.regressors(None, Y), "needs the input"),
        (lambda: LAGS.regressors(U, np.r_[Y[1:], np.nan]), "NaN in row 19"),
        (lambda: LAGS.regressors(records=[(U, Y), (U, Y[1:])]), "Record 1"),
        (lambda: LAGS.regressors(pd.Series(U)[::-1], pd.Series(Y)), "different orders"),
        (lambda: LAGS.regressors(*[plant(9)] * 2), "both u and y"),
        (lambda: wb.Lags(y=[1]).regressors(U, Y), "no lags of an input"),
        (lambda: LAGS.simulate(ARX, U, Y[:1], params=STABLE), "needs 2 initial"),
        (lambda: LAGS.simulate(ARX, U, Y, params=STABLE), "nothing to simulate"),
        (lambda: LAGS.simulate(ARX, U, Y[:2]), "no value for"),
        (lambda: LAGS.simulate("a*x", U, Y[:2]), "a fit, a trainer"),
        (lambda: LAGS.simulate(ARX, np.c_[U, U], Y[:2], params=STABLE), "3 input"),
        (lambda: LAGS.predict(ARX, U, Y, 0, params=STABLE), "steps"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(wb.InputError, match=message):
        call()

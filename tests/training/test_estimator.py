import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import workbench as wb

PLANE = "a*p + b*q + c"


def table(count=200, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (count, 2)), columns=["p", "q"])
    return X, 2 * X.p - X.q + 3 + rng.normal(0, 0.1, count)


def test_scikit_learns_own_checks_pass():
    results = check_estimator(wb.Regressor(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_with_a_users_model_the_checks_fail_only_on_data_of_another_width():
    results = check_estimator(wb.Regressor(wb.mlp(3, 2)), on_skip=None, on_fail=None)
    for result in results:
        if result["status"] == "failed":
            error = result["exception"]
            assert "the model needs" in str(error.__context__ or error), result["check_name"]
    assert sum(result["status"] == "passed" for result in results) > 25


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_weighted_least_squares_is_scikit_learns(method):
    (X, y), weights = table(), np.random.default_rng(1).uniform(-1, 5, 200).clip(0)
    ours = getattr(wb.Regressor(PLANE), method)(X, y, sample_weight=weights)
    peer = LinearRegression().fit(X, y, sample_weight=weights)
    assert_allclose([ours.params_[name] for name in "abc"], [*peer.coef_, peer.intercept_])


def test_partial_fit_after_fit_keeps_the_earlier_samples():
    X, y = table()
    regressor = wb.Regressor(PLANE).fit(X[:150], y[:150])
    regressor.partial_fit(X[150:151], y[150:151]).partial_fit(X[151:], y[151:])
    assert_allclose(regressor.predict(X), LinearRegression().fit(X, y).predict(X))
    assert regressor.fit(X[:9], y[:9]).partial_fit(X[:1], y[:1]).result_.samples == 10


def test_the_default_network_keeps_what_fit_saw_and_learns_from_a_stream():
    x = np.random.default_rng(0).uniform(-3, 3, (600, 1))
    y, left = np.sin(2 * x[:, 0]), x[:, 0] < 0
    regressor = wb.Regressor().fit(x[left], y[left])
    for rows in np.array_split(np.flatnonzero(~left), 10):
        regressor.partial_fit(x[rows], y[rows])
    assert np.abs(regressor.predict(x) - y).max() < 0.05


def test_a_given_model_is_fitted_as_by_fit():
    (X, y), model = table(), wb.mlp(2, 3)
    ours = wb.Regressor(model, seed=3).fit(X, np.sin(y))
    assert ours.params_ == wb.fit(model, X, np.sin(y), seed=3).params


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_columns_are_matched_by_name_and_outputs_keep_the_order_of_y(method):
    X, _ = table()
    Y = pd.DataFrame({"v": 5 * X.q, "w": 2 * X.p})
    model = wb.formula(["w = a*p", "v = b*q"], inputs="p q")
    regressor = getattr(wb.Regressor(model), method)(X[["q", "p"]].assign(note="text"), Y)
    regressor.partial_fit(X, Y[["w", "v"]])
    assert regressor.params_ == pytest.approx({"a": 2, "b": 5})
    assert_allclose(regressor.predict(X), Y)
    assert regressor.score(X, Y[["w", "v"]]) == pytest.approx(1)
    with pytest.raises(wb.DataError, match="no column 'q'"):
        regressor.predict(X[["p"]])


def test_a_search_over_models_in_a_pipeline_finds_the_right_one():
    t = np.random.default_rng(0).uniform(0, 5, (90, 1))
    y = 3 * np.exp(-t[:, 0]) + 1
    models = ["a*x + b", wb.formula("a*exp(-k*x) + c"), wb.mlp(1, 1)]
    pipeline = make_pipeline(StandardScaler(), wb.Regressor())
    search = GridSearchCV(pipeline, {"regressor__model": models}, cv=3, error_score="raise")
    assert search.fit(t, y).best_index_ == 1
    best = search.best_estimator_
    for twin in (pickle.loads(pickle.dumps(best)), clone(best).fit(t, y)):
        assert_array_equal(twin.predict(t), best.predict(t))


def test_a_refused_call_leaves_the_regressor_as_it_was():
    X, y = table()
    regressor = wb.Regressor(PLANE).fit(X, y)
    before = regressor.predict(X)
    with pytest.raises(ValueError, match="fewer data points"):
        regressor.fit(X[["q", "p"]][:2], y[:2])
    with pytest.raises(ValueError, match="negative in row 0"):
        regressor.partial_fit(X, y, sample_weight=-np.ones(200))
    assert_array_equal(regressor.predict(X), before)
    assert regressor.partial_fit(X[:1], y[:1]).result_.samples == 201


def test_partial_fit_does_not_ignore_bounds():
    with pytest.raises(wb.InputError, match="bounds"):
        wb.Regressor(PLANE, bounds={"a": (0, 1)}).partial_fit(*table())


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import workbench as wb; wb.Regressor"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "wb.Regressor needs scikit-learn" in result.stderr

"""Skorokhod's two examples, and the baseline of the first."""

from fractions import Fraction
from itertools import islice

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

import workbench as wb
from workbench.papers.skorokhod import example1, example2
from workbench.papers.skorokhod.anfis import anfis_epochs


@pytest.fixture(scope="module")
def curve():
    return example1.reproduce()


@pytest.fixture(scope="module")
def table():
    return example2.reproduce(runs=30)


def test_anfis_takes_a_step_of_its_length_down_the_least_squares_error():
    model, x = wb.formula("a*exp(-k*x)*cos(w*x) + c + x"), np.linspace(0, 5, 60)
    y = 2 * np.exp(-x) * np.cos(3 * x) + 1 + x

    def least_error(beta):
        features = np.c_[np.exp(-beta[0] * x) * np.cos(beta[1] * x), np.ones(60)]
        return np.linalg.lstsq(features, y - x)[1][0]

    start = np.array([1.5, 2.5])
    path = np.array([*islice(anfis_epochs(model, x, y, start, 0.02), 300)])
    slope = approx_fprime(start, least_error)
    assert path[1, :2] - start == pytest.approx(-0.02 * slope / np.linalg.norm(slope), rel=1e-5)
    steps = np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1)
    assert steps[:9] == pytest.approx([0.02] * 4 + [0.022] * 4 + [0.0242])
    assert path[-1] == pytest.approx([1, 3, 2, 1], abs=0.01)


def test_gauss3_is_fitted_to_its_noise_and_no_forgetting_stands_beside_the_printed_figure(shared):
    y, x = np.loadtxt(shared / "data/nist-nls/Gauss3.dat", skiprows=60).T
    result = example1.reproduce(x, y)
    assert (y.min(), y.max()) == example1.Y_RANGE
    assert max(result.rmse["diffuse"], result.rmse["two-stage"]) <= 2.6
    assert all(run.rmse[-1] > 4 for run in result.unforgetting)
    assert "6.8" in repr(result)


def test_the_reported_error_is_that_of_the_parameters_in_the_datas_units(curve):
    for run in curve.runs:
        residuals = example1.MODEL.predict(curve.x, run.params) - curve.y
        assert np.sqrt(np.mean(residuals**2)) == pytest.approx(run.rmse[-1], rel=1e-6)


@pytest.mark.parametrize(("stretch", "gain"), [(1e-9, 1e6), (3600, 1e-12)])
def test_units_order_and_container_do_not_matter(curve, stretch, gain):
    frame = pd.DataFrame({"t": stretch * (curve.x + 500), "v": gain * (curve.y - 1000)})
    frame = frame.sample(frac=1, random_state=1)
    result = example1.reproduce(frame.t, frame.v)
    for method, rmse in curve.rmse.items():
        assert result.rmse[method] == pytest.approx(gain * rmse, rel=0.02)


@pytest.mark.parametrize("seed", range(1, 6))
def test_theorem_1_reaches_the_noise_of_other_curves(seed):
    assert example1.reproduce(seed=seed).rmse["diffuse"] < 1.15 * 2.5


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (range(30), None, "both x and y"),
        (range(30), range(29), "30 rows"),
        (range(30), [1] * 30, "constant"),
        ([1, 2] * 15, range(30), "2 distinct"),
        (range(30), [*range(29), np.nan], "29"),
    ],
)
def test_a_bad_curve_is_refused(x, y, cause):
    with pytest.raises(wb.DataError, match=cause):
        example1.reproduce(x, y)


def test_the_plant_follows_its_equation_exactly():
    u, y = [Fraction(k, 4) for k in (4, -8, 3, 7, -1, 5, 0)], [0, 0]
    for t in range(6):
        y.append(y[-1] * y[-2] * (y[-1] + Fraction(5, 2)) / (1 + y[-1] ** 2 + y[-2] ** 2) + u[t])
    assert example2.narendra_plant(u) == pytest.approx([*map(float, y[1:])], rel=1e-14)


def test_an_elm_entry_is_what_numpy_alone_gives(table):
    rng = np.random.default_rng([0, 500, 4, 7])
    u = rng.uniform(-2, 2, 501)
    weights, biases = rng.uniform(-1, 1, (4, 3)), rng.uniform(0, 1, 4)

    def features(u):
        y = [0, *example2.narendra_plant(u)]
        rows = [(y[t], y[t - 1], u[t - 1]) for t in range(1, 501)]
        return expit(rows @ weights.T + biases), y[2:]

    alpha = np.linalg.lstsq(*features(u))[0]
    stages = features(u), features(np.sin(2 * np.pi * np.arange(501) / 250))
    expected = [np.sqrt(np.mean((phi @ alpha - y) ** 2)) for phi, y in stages]
    assert table.errors[4, 7, :, 2] == pytest.approx(expected, rel=1e-8)


def test_the_ranking_follows_and_the_magnitudes_do_not(table):
    assert (table.measured[..., :2] < table.measured[..., 2:]).all()
    assert "16 of 16" in table.findings()[0]
    assert "do not follow" in table.findings()[1]
    as_printed = example2.Example2(table.printed[:, None], seed=0)
    assert "ones follow" in as_printed.findings()[1]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_table_does_not_depend_on_the_workers(table, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        assert np.array_equal(example2.reproduce(runs=3).errors, table.errors[:, :3])


def test_a_number_of_jobs_alone_is_followed(monkeypatch):
    counts = []

    class Counting(joblib.Parallel):
        def __call__(self, tasks):
            counts.append(self.n_jobs)
            return (function(*arguments) for function, arguments, _ in tasks)

    monkeypatch.setattr(joblib, "Parallel", Counting)
    with joblib.parallel_config(n_jobs=3):
        example2.reproduce(runs=1)
    assert counts == [3]


def test_the_table_is_the_same_on_a_dask_cluster(table):
    from distributed import Client, LocalCluster, get_task_stream

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Dask serves its health routes even without a dashboard; they too stay on the loopback.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs=quiet, **local) as cluster,
        Client(cluster),
        get_task_stream() as tasks,
        joblib.parallel_config("dask"),
    ):
        errors = example2.reproduce(runs=3).errors
    assert len({task["worker"] for task in tasks.data}) == 2
    assert np.array_equal(errors, table.errors[:, :3])

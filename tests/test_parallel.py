"""Independent runs give the same numbers on a Dask cluster as one after another."""

import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import workbench as wb

Z = np.random.default_rng(0).uniform(-2, 2, (300, 1))
Y = 3 * np.exp(-(Z[:, 0] ** 2)) + np.random.default_rng(1).normal(0, 0.05, 300)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler serves a few HTTP routes even without a dashboard.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, processes=True, scheduler_kwargs=quiet, **options) as cluster,
        Client(cluster) as client,
        threadpool_limits(1),  # as in the workers, so that sums are rounded alike
    ):
        yield client


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def here_and_there(client, work):
    serial, before = work(), tasks_run(client)
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        spread = work()
    assert tasks_run(client) > before
    assert os.getpid() not in client.run(os.getpid).values()
    return serial, spread


@pytest.mark.parametrize(
    "model", [wb.formula("a*exp(-k*x**2) + c"), wb.mlp(1, 3)], ids=["formula", "mlp"]
)
def test_restarts_of_a_fit(client, model):
    def work():
        return joblib.Parallel()(joblib.delayed(wb.fit)(model, Z, Y, seed=s) for s in range(4))

    for ours, theirs in zip(*here_and_there(client, work), strict=True):
        assert (ours.params, ours.stderr, ours.rss) == (theirs.params, theirs.stderr, theirs.rss)
        assert_array_equal(ours.predict(Z), theirs.predict(Z))


def test_trainers_go_out_half_trained_and_come_back_able_to_continue(client):
    def advance(trainer, z, y):
        trainer.update(z, y)
        return trainer

    def work():
        started = [advance(wb.Trainer(wb.mlp(1, 3), seed=s), Z[:50], Y[:50]) for s in range(3)]
        back = joblib.Parallel()(joblib.delayed(advance)(t, Z[50:250], Y[50:250]) for t in started)
        return [advance(trainer, Z[250:], Y[250:]).params for trainer in back]

    serial, spread = here_and_there(client, work)
    assert serial == spread
    assert serial[0] != serial[1]


def test_replicas_of_a_simulation(client):
    net = wb.Scene.linear_array(4, r=0.5).network(step=1e-2, layers=2)
    serial, spread = here_and_there(client, lambda: net.simulate([0, 1], steps=5000, replicas=4))
    assert_array_equal(serial.correlation, spread.correlation)
    assert_array_equal(serial.stderr, spread.stderr)

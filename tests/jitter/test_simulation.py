import tracemalloc

import joblib
import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.codegen.jit import compiled
from workbench.jitter import kernel
from workbench.papers.zimina.scenes import network

s = wb.jitter_symbols


def assert_agrees(net, lags=(0, 1, 3), steps=250_000):
    """Within four standard errors, plus the square of the expansion's small parameter."""
    result = net.compare(lags, steps=steps, replicas=16)
    run, theory = result.simulation, result.theories["first-order"]
    small = 0.2 * net.step / net.tradeoff(lags).limit
    allowed = 4 * run.stderr + small**2 * result.power[:, None]
    assert np.all(np.abs(run.correlation - theory) <= allowed)
    assert np.any(np.abs(run.correlation - result.still) > 3 * allowed), "too noisy to tell"


@pytest.mark.parametrize(
    ("scene", "step", "r", "options"),
    [
        ("I", 5e-4, 0, {}),
        ("I", 5e-4, 0.5, {"layers": 3}),
        ("I", 1e-4, 0.9, {}),
        ("I", 1e-3, 0.5, {"output": "unit-norm"}),
        ("II", 2e-3, 0.6, {"weights": [[1, 0, 0, 0, 0], [2 + 1j, 1 - 0.5j], [3, 1j, 1]]}),
        ("II", 2e-3, 0.6, {"rule": "frost", "layers": 2}),
        ("I", 2e-4, 0.8, {"rule": "lms", "noise_r": 0.8, "noise": 2}),
        ("I", 2e-4, 0.8, {"rule": "lms", "layers": 2}),
    ],
)
def test_simulation_agrees_with_the_default_theory(scene, step, r, options):
    assert_agrees(network(scene, step, r, **options))


@pytest.mark.parametrize(("seed", "r"), list(enumerate([-0.7, -0.3, 0.2, 0.5, 0.8])))
def test_simulation_agrees_on_random_scenes(random_scene, seed, r):
    net = wb.LMSNetwork(**random_scene(seed, 2 + seed), step=1, r=r, a1=0.7)
    assert_agrees(net.replace(step=net.tradeoff(3).limit / 8), lags=[-3, 0, 1])


def test_the_reference_run_is_reproduced_at_a_finite_step(golden):
    reference = golden["monte_carlo"]["runs"][1]
    step, rows = reference["mu"][0], reference["rows"][:3]
    result = network("I", step, reference["r"]).compare([row["n"] for row in rows], replicas=16)
    unit = step * result.power.item()
    found = (result.simulation.correlation - result.still)[0] / unit
    for row, value, error in zip(rows, found, result.simulation.stderr[0] / unit, strict=True):
        assert abs(value - row["c"][0]["mean"]) < 4 * np.hypot(error, row["c"][0]["se"])


@pytest.mark.parametrize("sign", [kernel.WORKING, kernel.PRINTED])
def test_the_loop_is_equation_one(sign):
    rng = np.random.default_rng(0)
    z, (W, S) = np.split(rng.normal(size=(22, 3, 2)) @ [1, 1j], [20])
    expected, outputs, recorded = W.copy(), [], np.empty(20, complex)
    for row in z:
        Fy, Fg = np.tanh(np.vdot(row, expected) / 9), np.tanh(np.vdot(S, expected) / 9)
        outputs.append(Fy)
        expected -= 0.05 * (row * Fy + sign * abs(Fy / Fg) ** 2 * S * Fg)

    def F(u, v):
        return np.tanh(complex(u, v) / 9)

    kernel.adapt(z, 0 * recorded, W, S, sign, 0.05, 1.0, kernel.RAW, False, F, None, recorded)
    assert np.allclose(W, expected, rtol=1e-13)
    assert np.allclose(recorded, outputs, rtol=1e-13)


@pytest.mark.parametrize("name", ["quadratic", "frost", "lms"])
def test_each_built_in_loop_follows_its_formula(random_scene, name):
    net = wb.LMSNetwork(**random_scene(0, 3), step=5e-3, r=0.4, a1=0.5, rule=name)
    twin = net.replace(rule=wb.UpdateRule("twin", wb.update_rule(name).direction))
    runs = [x.simulate([0, 2], 2000, 2, burn_in=10) for x in (net, twin)]
    assert runs[0].samples == pytest.approx(runs[1].samples, rel=1e-9)
    assert runs[0].weights == pytest.approx(runs[1].weights, rel=1e-9)


def test_the_norm_drifts_as_the_closed_form_says(scene):
    run = wb.LMSNetwork(**scene, step=1e-3, r=0.5).simulate(steps=500_000)
    values = {s.eps: 1e-3, s.lam: 1680 / 451, s.T: 486 / 35}
    expected = float(wb.jitter_closed_form("norm-drift").expression.subs(values))
    assert run.norm_drift == pytest.approx(expected, rel=0.01)


def test_the_printed_sign_collapses(scene):
    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5, rule="printed")
    with pytest.raises(wb.DivergenceError, match="no stationary point"):
        net.simulate(steps=50_000)
    run = net.replace(output="unit-norm").simulate(steps=50_000)
    assert run.norm_drift < -1e-3
    assert "collapse" in repr(run)


def test_a_hidden_layer_steered_elsewhere_nulls_its_input(scene):
    net = wb.LMSNetwork(scene["covariance"], [[1, 1, 1], [1, 1j, -1]], 2e-4, 0.5)
    result = net.compare(0, steps=10_000)
    assert result.simulation.correlation[1, 0] < 1e-12
    assert "not a fixed gain" in result.refusals["first-order"]


@pytest.mark.parametrize(
    ("level", "rule", "gain"),
    [(1, "quadratic", 2.537), (4, "quadratic", 0.4), (16, "printed", -0.101)],
)
def test_the_full_logistic_settles_where_its_mean_update_vanishes(scene, level, rule, gain):
    covariance = level * scene["covariance"].real
    net = wb.LMSNetwork(covariance, [1, 1, 1], 0.002 / level, weights=[1 / 30] * 3, rule=rule)
    run = net.simulate(steps=100_000, replicas=4, burn_in=100_000, activation="logistic", real=True)
    assert run.gains.mean() == pytest.approx(gain, rel=0.05)


def test_activations_see_complex_arguments(scene):
    net = wb.LMSNetwork(**scene, step=1e-3)

    def run(activation, network=net):
        return network.simulate(0, 2000, 2, burn_in=0, activation=activation).correlation

    assert run("y/4") == run(None, net.replace(a1=0.25))
    assert run("x/(1 + abs(x)^2)") == pytest.approx(run("y/(1 + re(y)^2 + im(y)^2)"))
    with pytest.raises(wb.ModelError, match="real=True"):
        run("relu")
    with pytest.raises(wb.ModelError, match="in place of p"):
        run("tanh(p*y)")


def test_a_rule_beyond_the_theory_can_still_be_simulated(scene):
    normalised = wb.UpdateRule("NLMS", -s.e * s.z / (s.z.adjoint() * s.z)[0, 0])
    net = wb.LMSNetwork(**scene, step=0.02, rule=normalised)
    with pytest.raises(wb.InputError, match="give burn_in"):
        net.simulate()
    assert 1.005 < net.simulate(steps=50_000, burn_in=5000).correlation.item() < 1.03


@pytest.mark.parametrize("rule", ["quadratic", "frost", "lms"])
@pytest.mark.parametrize("step", [0.12, 10])
def test_divergence_is_reported(scene, rule, step):
    with pytest.raises(wb.DivergenceError, match="smaller step"):
        wb.LMSNetwork(**scene, step=step, r=0.5, rule=rule).simulate(steps=20_000)


def test_underflow_in_a_deep_network_is_reported(scene):
    with pytest.raises(wb.DivergenceError, match="underflows"):
        wb.LMSNetwork(**scene, step=1e-3, a1=0.25, layers=300).simulate(0, 100, 2, burn_in=0)


def test_results_do_not_depend_on_the_workers(scene):
    from distributed import Client

    net = wb.LMSNetwork(**scene, step=1e-3, r=0.5, layers=2)

    def run(**options):
        return net.simulate([0, 1], 20_000, 4, **options).samples

    alone = run()
    assert np.array_equal(run(workers=3), alone)
    assert not np.array_equal(run(seed=1), alone)
    with joblib.parallel_config("loky", n_jobs=2):
        assert np.array_equal(run(), alone)
    with Client(processes=False, dashboard_address=None) as client, joblib.parallel_config("dask"):
        assert np.array_equal(run(), alone)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0


def test_a_seed_gives_the_same_run_in_any_units():
    built = wb.Scene.linear_array(6, interferers=[(30, 10)])
    runs = [
        wb.LMSNetwork(built.covariance * x, built.steering, 1e-3 / x).simulate(0, 1000, burn_in=0)
        for x in (1, 3e-14)
    ]
    assert runs[1].samples / 3e-14 == pytest.approx(runs[0].samples, rel=1e-9)


def test_memory_does_not_grow_with_the_steps(scene):
    net, peaks = wb.LMSNetwork(**scene, step=1e-3), []
    for steps in (10, 20_000, 2_000_000):
        tracemalloc.start()
        net.simulate(0, steps, 2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_standard_errors_match_the_scatter_between_seeds(scene):
    net = wb.LMSNetwork(**scene, step=4e-3, r=0.5)
    runs = [net.simulate(1, 5000, seed=seed) for seed in range(100)]
    scatter = np.std([run.correlation for run in runs])
    assert np.sqrt(np.mean([run.stderr**2 for run in runs])) == pytest.approx(scatter, rel=0.25)


def test_a_strong_signal_spoils_the_formula_for_rule_one_but_not_for_frost():
    net = wb.Scene.linear_array(4, signal_db=20, r=0.5).network(1.2e-3)
    result = net.compare(1, steps=400_000)
    assert "p0 |S|^2" in result.refusals["first-order"]
    # With no interferer, the two rules have the same first-order correlation.
    frost = net.replace(rule="frost").compare(1, steps=400_000)
    assert abs(frost.deviation("first-order")) < 4
    assert (
        abs(result.simulation.correlation - frost.theories["first-order"])
        > 10 * result.simulation.stderr
    )


@pytest.mark.parametrize("rule", ["quadratic", "frost"])
def test_a_fixed_gain_stays_fixed_however_loud_its_input(scene, rule):
    net = wb.LMSNetwork(**scene, step=1e-4, r=0.5, a1=2, layers=40, rule=rule)
    powers = net.simulate(0, 5000, 2, burn_in=0).correlation[:, 0]
    assert powers / powers[0] == pytest.approx(4.0 ** np.arange(40), rel=1e-9)


def test_rounding_is_no_deviation_when_the_weights_stand_still(scene):
    for net in wb.LMSNetwork(**scene, step=0, r=0.5), wb.LMSNetwork([[2]], [1], 1e-3, 0.5):
        assert np.abs(net.compare(steps=1000).deviation("first-order")).max() < 1
    with pytest.raises(wb.WorkbenchError, match="workers"):
        net.simulate(workers="all")


def test_the_innovations_of_the_input_are_circular_gaussian():
    rng, z = np.random.Generator(np.random.SFC64(0)), np.empty((100_000, 2), complex)
    r, scale = np.array([0, -0.6]), np.array([1.0, 3.0])
    turns = rng.integers(2**16, size=z.size, dtype=np.uint16)
    compiled(kernel.draw_input)(rng, turns, False, r, scale, np.zeros(2, complex), z)
    parts = ((z[1:] - r * z[:-1]) / (scale * np.sqrt((1 - r**2) / 2))).view(float).T

    assert np.cov(parts) == pytest.approx(np.eye(4), abs=0.02)
    assert min(stats.kstest(part, "norm").pvalue for part in parts) > 1e-3

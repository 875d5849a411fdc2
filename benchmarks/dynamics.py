"""Free runs against NumPy and scikit-learn, and their accuracy on three public records."""

import itertools
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

import workbench as wb
from benchmarks.harness import DATA, Comparison, seconds

SILVERBOX_LAGS = wb.Lags(y=range(1, 11), u=range(11))
TRAINING, MULTISINE, ARROW = slice(40650, 105712), slice(105712, 127400), slice(100, 40575)
INITIAL = 50  # measured outputs that start a test run
TANK_LAGS = [
    wb.Lags(y=[1, 2, 3], u=[1, 2, 3]),
    wb.Lags(y=[1, 3], u=[1, 3, 6, 10, 15]),
    wb.Lags(y=[1, 3, 6, 10], u=[1, 3, 6, 10]),
    wb.Lags(y=[1, 5], u=[1, 5, 10, 15, 20, 30]),
    wb.Lags(y=range(1, 9), u=range(1, 9)),
]
TANK_UNITS = [("softplus", False), ("logistic", True), ("tanh", True)]
TANK_SETTINGS = list(itertools.product(TANK_LAGS, [2, 3, 5], TANK_UNITS))
# What `python -m benchmarks.dynamics` chooses from those, in a few minutes, on the first record.
TANK_SETTING = TANK_LAGS[0], 2, ("tanh", True)


def free_run_error(
    lags: wb.Lags, system: object, u: np.ndarray, y: np.ndarray, given: int
) -> float:
    try:
        run = lags.simulate(system, u, y[:given])
    except wb.DivergenceError:
        return np.inf
    return float(np.sqrt(np.mean((run - y)[given:] ** 2)))


def tanks_fit(setting: tuple, records: list, seed: int) -> tuple[wb.Fit, wb.Fit]:
    """The one-step fit, and its refinement."""
    lags, units, (activation, skip) = setting
    model = wb.mlp(lags.names(), units, activation=activation, skip=skip)
    one_step = wb.fit(model, *lags.regressors(records=records), seed=seed, effort=0.3)
    return one_step, lags.refine(one_step, records=records, seed=seed)


def tank_validation(setting: tuple) -> float:
    """The mean free-run error, capped at 2 V, on held-out quarters of the first record."""
    table, lags = pd.read_csv(DATA / "cascaded-tanks.csv"), setting[0]
    u, y, errors = table["uEst"].to_numpy(), table["yEst"].to_numpy(), []
    for start, seed in itertools.product(range(0, 1024, 256), range(3)):
        held, rest = slice(start, start + 256), [slice(0, start), slice(start + 256, None)]
        fit = tanks_fit(setting, [(u[i], y[i]) for i in rest if len(y[i])], seed)[1]
        errors.append(free_run_error(lags, fit, u[held], y[held], lags.depth))
    return float(np.minimum(errors, 2).mean())


def _python_run(step: Callable, u: np.ndarray, y: np.ndarray, depth: int = 10) -> np.ndarray:
    run = np.r_[y[:INITIAL], np.zeros(len(u) - INITIAL)]
    for t in range(INITIAL, len(u)):
        run[t] = step(np.concatenate([run[t - depth : t][::-1], u[t - depth : t + 1][::-1]]))
    return run


def _numpy_step(params: dict[str, float]) -> Callable:
    values = np.array(list(params.values()))
    hidden, (w0, w, v) = values[:220].reshape(10, 22), np.split(values[220:], [1, 11])
    A, b = hidden[:, :21].copy(), hidden[:, 21].copy()
    return lambda z: w0[0] + w @ np.tanh(A @ z + b) + v @ z


def _silverbox() -> list[Comparison]:
    table, lags = pd.read_csv(DATA / "silverbox.csv"), SILVERBOX_LAGS
    u, y = table["V1"].to_numpy(), table["V2"].to_numpy()
    Z, target = lags.regressors(u[TRAINING], y[TRAINING])
    model = wb.mlp(21, 10, activation="tanh", skip=True)
    wb.fit(model, Z[:300], target[:300], effort=0.01)

    def millivolts(system: object) -> str:
        tests = (free_run_error(lags, system, u[i], y[i], INITIAL) for i in (MULTISINE, ARROW))
        return " / ".join(f"{1e3 * error:.3f}" for error in tests)

    began = time.perf_counter()
    fit = wb.fit(model, Z, target)
    ours, began = time.perf_counter() - began, time.perf_counter()
    # Lagged samples are strongly correlated, and the peer converges sooner on whitened ones.
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(Z.T))).T
    centre, size = Z.mean(axis=0), target.std()
    peer = MLPRegressor(activation="tanh", solver="lbfgs", max_iter=1000, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer.set_params(hidden_layer_sizes=[10]).fit((Z - centre) @ whitening, target / size)
    theirs = time.perf_counter() - began

    def peer_step(z: np.ndarray) -> float:
        return size * peer.predict(((z - centre) @ whitening)[None])[0]

    test_u, test_y = u[MULTISINE], y[MULTISINE]
    began = time.perf_counter()
    peer_error = (_python_run(peer_step, test_u, test_y) - test_y)[INITIAL:]
    peer_run = time.perf_counter() - began
    step = _numpy_step(fit.params)
    run = lags.simulate(fit, test_u, test_y[:INITIAL])
    np.testing.assert_allclose(run, _python_run(step, test_u, test_y), atol=1e-9)
    our_run = seconds(lambda: lags.simulate(fit, test_u, test_y[:INITIAL]))
    refined = lags.refine(fit, u[TRAINING], y[TRAINING], max_steps=20)
    work = f"free run of {len(run)} steps, 21 regressors, 10 units"
    return [
        Comparison(
            "Silverbox, train 10 units on 65,000 rows",
            ours,
            "scikit-learn MLPRegressor, L-BFGS",
            theirs,
            note=f"free run on the multisine / arrow: {millivolts(fit)} mV, and after 20 steps of "
            f"refinement {millivolts(refined)}; the peer has "
            f"{1e3 * np.sqrt(np.mean(peer_error**2)):.2f} on the multisine, so the times are "
            "not for equal accuracy",
        ),
        Comparison(
            work, our_run, "NumPy loop", seconds(lambda: _python_run(step, test_u, test_y), 3), 2
        ),
        Comparison(work, our_run, "scikit-learn MLPRegressor in a loop", peer_run, 2),
    ]


def _tanks() -> Comparison:
    from scipy.optimize import least_squares

    table = pd.read_csv(DATA / "cascaded-tanks.csv")
    u, y, test_u, test_y = (table[name].to_numpy() for name in ("uEst", "yEst", "uVal", "yVal"))
    lags, depth = TANK_SETTING[0], TANK_SETTING[0].depth
    fits = [tanks_fit(TANK_SETTING, [(u, y)], seed) for seed in range(10)]
    plain, errors = np.transpose(
        [[free_run_error(lags, fit, test_u, test_y, depth) for fit in pair] for pair in fits]
    )
    start, model = fits[0][0], fits[0][0].model

    def residuals(x: np.ndarray) -> np.ndarray:
        try:
            return lags.simulate(model, u, y[:depth], params=x, limit=1e6) - y
        except wb.DivergenceError:
            return np.full(len(y), 1e6)

    began = time.perf_counter()
    peer = least_squares(residuals, model.vector(start.params), max_nfev=100)
    theirs = time.perf_counter() - began
    return Comparison(
        f"cascaded tanks, refine {len(model.parameters)} parameters on the free run",
        seconds(lambda: lags.refine(start, u, y), 3),
        "SciPy least_squares, differences of our free run",
        theirs,
        note=f"{lags} and {model.units} {model.spec['activation']} units; test "
        f"error over 10 seeds: median {np.median(errors):.2f} V, from {min(errors):.2f} to "
        f"{max(errors):.2f}, and {np.median(plain):.2f} unrefined; "
        f"training error {np.sqrt(fits[0][1].rss / (len(y) - depth)):.2f} V, "
        f"the peer's {np.sqrt(np.mean(peer.fun**2)):.2f} after at most 100 steps",
    )


def _gas_furnace() -> Comparison:
    table = pd.read_csv(DATA / "gas-furnace.csv")
    (u, test_u), (y, test_y) = (np.split(table[name].to_numpy(), 2) for name in table)
    lags = wb.Lags(y=[1, 2], u=[1, 2])
    model = wb.formula("a1*y1 + a2*y2 + b1*u1 + b2*u2 + c", inputs="y1 y2 u1 u2")
    fit = wb.fit(model, *lags.regressors(u, y))
    a1, a2, b1, b2, c = (fit.params[name] for name in ("a1", "a2", "b1", "b2", "c"))
    one_step = np.sqrt(np.mean((lags.predict(fit, test_u, test_y) - test_y)[2:] ** 2))
    free, refined = (
        free_run_error(lags, system, test_u, test_y, 2) for system in (fit, lags.refine(fit, u, y))
    )

    def loop() -> np.ndarray:
        run = test_y.copy()
        for t in range(2, len(run)):
            run[t] = a1 * run[t - 1] + a2 * run[t - 2] + b1 * test_u[t - 1] + b2 * test_u[t - 2] + c
        return run

    return Comparison(
        f"gas furnace, free run of a linear model for {len(test_y)} steps",
        seconds(lambda: lags.simulate(fit, test_u, test_y[:2]), 50),
        "Python loop",
        seconds(loop, 50),
        note=f"ours is nearly all checking of arguments; test error {one_step:.3f} one step ahead, "
        f"{free:.2f} in free run, {refined:.2f} once refined",
    )


def run() -> list[Comparison]:
    return [*_silverbox(), _tanks(), _gas_furnace()]


if __name__ == "__main__":
    scores = [tank_validation(setting) for setting in TANK_SETTINGS]
    for place in np.argsort(scores):
        print(f"{scores[place]:.3f} V", *TANK_SETTINGS[place])

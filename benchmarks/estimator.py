"""The default `Regressor` against three settings of scikit-learn's MLPRegressor."""

import time
import warnings

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman3
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workbench as wb
from benchmarks.harness import Comparison, seconds

PEERS = {
    "default": {},
    "early stopping": {"early_stopping": True, "max_iter": 2000},
    "L-BFGS, 24 tanh units": {
        "hidden_layer_sizes": (24,),
        "activation": "tanh",
        "solver": "lbfgs",
        "max_iter": 2000,
        "tol": 1e-7,
    },
}


def _compare(name: str, X: np.ndarray, y: np.ndarray) -> Comparison:
    """The peer is the fastest of `PEERS` within 2% of our test error, or else the most accurate."""
    X, test_X, y, test_y = train_test_split(X, y, test_size=0.5, random_state=0)

    def error(regressor: object) -> float:
        return float(np.sqrt(np.mean((regressor.predict(test_X) - test_y) ** 2)))

    ours, tried = wb.Regressor(), []
    our_time = seconds(lambda: ours.fit(X, y), 1)
    for label, options in PEERS.items():
        network = make_pipeline(StandardScaler(), MLPRegressor(random_state=0, **options))
        peer, began = (
            TransformedTargetRegressor(network, transformer=StandardScaler()),
            time.perf_counter(),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer.fit(X, y)
        tried.append((time.perf_counter() - began, error(peer), label))
    as_good = [entry for entry in tried if entry[1] <= 1.02 * error(ours)]
    peer_time, peer_error, label = min(as_good) if as_good else min(tried, key=lambda e: e[1])
    return Comparison(
        f"default Regressor on {name}, {len(X)} × {X.shape[1]}",
        our_time,
        f"MLPRegressor ({label})",
        peer_time,
        target=2,
        note=f"test RMSE {error(ours):.4g}, the peer's {peer_error:.4g} on standardised data",
    )


def run() -> list[Comparison]:
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, (600, 1))
    return [
        _compare("a noisy sinc", x, np.sinc(x[:, 0] / np.pi) + rng.normal(0, 0.02, 600)),
        _compare("diabetes (Efron et al., 2004)", *load_diabetes(return_X_y=True)),
        _compare("Friedman 1", *make_friedman1(4000, noise=0.5, random_state=0)),
        _compare("Friedman 3", *make_friedman3(40_000, noise=0.02, random_state=0)),
    ]

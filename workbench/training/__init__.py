"""Estimating (β, α): online trainers, batch fits and dynamic systems."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Trainer": "online.trainer",
    "fit": "batch",
    "Fit": "batch",
    "Lags": "dynamics",
    "Regressor": "estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"workbench.training.{_HOMES[name]}"), name)

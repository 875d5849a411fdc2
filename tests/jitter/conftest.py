import json

import numpy as np
import pytest


@pytest.fixture
def scene():
    """Three elements, a signal at broadside and an interferer at 30 degrees: p0 = 48/35."""
    covariance = np.array([[6, 1 - 4j, -3], [1 + 4j, 6, 1 - 4j], [-3, 1 + 4j, 6]])
    return {"covariance": covariance, "steering": np.ones(3)}


@pytest.fixture
def random_scene():
    def draw(seed, width):
        rng = np.random.default_rng(seed)
        mixing = rng.normal(size=(width, width + 1, 2)) @ [1, 1j]
        covariance = mixing @ mixing.conj().T / width + np.eye(width)
        return {"covariance": covariance, "steering": rng.normal(size=(width, 2)) @ [1, 1j]}

    return draw


@pytest.fixture(scope="session")
def golden(shared):
    return json.loads((shared / "spec" / "jitter-golden.json").read_text())

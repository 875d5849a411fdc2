import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the reference data is not at ../shared")
    return SHARED

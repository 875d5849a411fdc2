"""Write the mathematics once, in SymPy; derive it, run it, check it and typeset it."""

from importlib import import_module
from pathlib import Path
from typing import Any

_PARTS = ("arithmetic", "symbolic", "typeset", "models", "claims", "jitter", "training")


def __getattr__(name: str) -> Any:
    if name.endswith("Error"):
        return getattr(import_module("workbench.errors"), name)
    for part in _PARTS:
        if f'"{name}"' in (Path(__file__).parent / part / "__init__.py").read_text():
            return getattr(import_module(f"workbench.{part}"), name)
    raise AttributeError(name)

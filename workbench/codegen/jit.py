"""One source for each loop: Numba compiles it for float64, and Python runs it on mpmath numbers."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would remove the checks for NaN; these two flags are enough to vectorise sums.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}
_entry_points: set[Any] = set()
_uncounted: set[Any] = set()


def jitable(function: Function) -> Function:
    """Leave `function` plain Python, and let compiled code call it."""
    return cast(Function, register_jitable(_nrt=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `jitable`, for a small function on a hot path that must not allocate.

    It counts no references to its arrays, which would cost more than a short loop does.
    """
    _uncounted.add(function)
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def view(function: Function) -> Function:
    """Like `inlined`, for a function that returns part of an array. Callers get its body."""
    # Numba looks for these two attributes, which its own functions have, before it infers types.
    vars(function).update(targetoptions={"inline": "always"}, py_func=function)
    return jitable(function)


def verbatim(function: Function) -> Function:
    """Like `inlined`, for generated code that relies on the order of its operations."""
    options = {**_OPTIONS, "fastmath": False}
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **options)(function))


def compiled(function: Function) -> Function:
    """The float64 entry point of `function`, compiled once an installation and kept on disk."""
    return cast(Function, _dispatcher(function))


@cache
def _dispatcher(function: FunctionType) -> Any:
    if numba.config.DISABLE_JIT:  # as quiet about overflow as compiled code is
        return np.errstate(all="ignore")(function)
    # Numba's cache watches only the function's own file. Its name therefore carries a digest of
    # the folders of its callees, which also hold the constants that they import.
    twin = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__
    )
    folders = {Path(file).parent for file in _files_behind(function, set())}
    files = sorted(file for folder in folders for file in folder.glob("*.py"))
    sources = b"".join(file.read_bytes() for file in files)
    twin.__qualname__ = f"{function.__name__}_{hashlib.sha256(sources).hexdigest()[:12]}"
    options = {**_OPTIONS, "nogil": True, "_nrt": function not in _uncounted}
    try:
        dispatcher = numba.njit(cache=True, **options)(twin)
    except RuntimeError:  # neither the installation nor the user's cache folder is writable
        dispatcher = numba.njit(**options)(twin)
    _entry_points.add(dispatcher)
    return dispatcher


def _files_behind(function: FunctionType, seen: set[FunctionType]) -> set[str]:
    seen.add(function)
    files = {function.__code__.co_filename}
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if (
            isinstance(callee, FunctionType)
            and callee not in seen
            and (callee.__module__ or "").startswith("workbench.")
        ):
            files |= _files_behind(callee, seen)
    return files


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher in _entry_points:
            name = dispatcher.py_func.__name__.strip("_").replace("_", " ")
            print(f"workbench: compiling '{name}', once for this installation", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Numba requires both hooks."""


event.register("numba:compile", _Announcer())

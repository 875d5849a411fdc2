"""The functions that generated code calls, for float64 and for mpmath."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath as mp
import numpy as np

from workbench.codegen.jit import jitable
from workbench.errors import ModelError

Scalar = Callable[..., Any]

# Name in generated code: NumPy's function, and mpmath's.
_ELEMENTARY: dict[str, tuple[Scalar, Scalar]] = {
    **{
        name: (getattr(np, name), getattr(mp, name))
        for name in ("exp", "expm1", "log", "log1p", "sqrt", "sign", "floor")
    },
    **{
        f"{inverse}{name}": (getattr(np, f"{arc}{name}"), getattr(mp, f"{inverse}{name}"))
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
        for inverse, arc in (("", ""), ("a", "arc"))
    },
    "Exp": (np.exp, mp.exp),
    "atan2": (np.arctan2, mp.atan2),
    "ceiling": (np.ceil, mp.ceil),
    "Magnitude": (abs, abs),
    "Abs": (abs, abs),
    "RealPart": (np.real, mp.re),
    "ImaginaryPart": (np.imag, mp.im),
    "Conjugate": (np.conj, mp.conj),
    "complex": (complex, mp.mpc),
    "largest": (np.maximum, lambda a, b: a if a > b or mp.isnan(a) else b),
    "smallest": (np.minimum, lambda a, b: a if a < b or mp.isnan(a) else b),
    "power": (np.power, lambda a, b: mp.inf if a == 0 and mp.re(b) < 0 else mp.power(a, b)),
}

_MPMATH_ONLY: dict[str, Scalar] = {
    "mpf": mp.mpf,
    "Pi": lambda: +mp.pi,
    "Exp1": lambda: +mp.e,
    "EulerGamma": lambda: +mp.euler,
    "divide": lambda a, b: a / b if b != 0 else a * mp.inf,
    "erfcx": lambda x: mp.exp(x * x) * mp.erfc(x),
    "erfcinv": lambda x: mp.erfinv(1 - x),
    "dawsn": lambda x: mp.sqrt(mp.pi) / 2 * mp.exp(-x * x) * mp.erfi(x),
    "ive": lambda order, x: mp.besseli(order, x) * mp.exp(-abs(x)),
    "kve": lambda order, x: mp.besselk(order, x) * mp.exp(x),
    "wofz": lambda z: mp.mpc(mp.exp(-z * z) * mp.erfc(-1j * z)),
    "loggamma": lambda x: mp.re(mp.loggamma(x)),
    "polygamma": lambda order, x: mp.psi(int(order), x),
    "lowergamma": lambda a, x: mp.gammainc(a, 0, x),
    "uppergamma": mp.gammainc,
    "airyaiprime": lambda x: mp.airyai(x, 1),
    "airybiprime": lambda x: mp.airybi(x, 1),
    "elliptic_k": mp.ellipk,
    "elliptic_e": mp.ellipe,
}


@jitable
def _heaviside(x: Any, at_zero: Any) -> Any:
    return at_zero if x == 0 else (x > 0) + 0 * at_zero


@jitable
def _undefined() -> float:
    return math.nan


_SHARED: dict[str, Scalar] = {"Heaviside": _heaviside, "undefined": _undefined}


def float64_function(name: str) -> Scalar:
    """The NumPy or SciPy function of that name, in a form that Numba can call too."""
    if name in _ELEMENTARY:
        return _ELEMENTARY[name][0]
    if name in _SHARED:
        return _SHARED[name]
    from workbench.codegen.special import SPECIAL  # SciPy is slow to import

    if name not in SPECIAL:
        raise ModelError(f"The workbench cannot generate code for the function {name}.")
    return SPECIAL[name]


@cache
def mpmath_function(name: str) -> Scalar:
    """The mpmath function of that name. Like NumPy's, it gives NaN outside its real domain."""
    own = {**_SHARED, **_MPMATH_ONLY}
    function = _ELEMENTARY[name][1] if name in _ELEMENTARY else own.get(name)
    function = function or getattr(mp, name.lower())

    def on_its_domain(*arguments: Any) -> Any:
        try:
            value = function(*arguments)
        except (ValueError, ZeroDivisionError):
            return mp.nan
        if isinstance(value, mp.mpc) and not any(
            isinstance(a, mp.mpc | complex) for a in arguments
        ):
            return value.real if value.imag == 0 else mp.nan
        return value

    return function if name in ("complex", "wofz", "mpf") else on_its_domain

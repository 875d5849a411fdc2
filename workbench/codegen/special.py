"""SciPy's special functions as compiled code can call them, under SymPy's names."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special
from numba.extending import get_cython_function_address
from scipy import LowLevelCallable
from scipy.special import cython_special

from workbench.codegen.jit import jitable

Scalar = Callable[..., Any]


def _routine(name: str, inputs: int, outputs: int = 0) -> Any:
    """The C routine for real arguments, among the variants that SciPy exports for `name`."""
    arguments = ["double"] * inputs + (["double *"] * outputs or ["int __pyx_skip_dispatch"])
    signature = f"{'void' if outputs else 'double'} ({', '.join(arguments)})"
    exported = next(
        key
        for key, capsule in cython_special.__pyx_capi__.items()
        if key.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name
        and LowLevelCallable(capsule).signature == signature
    )
    tail: list[Any] = [ctypes.c_void_p] * outputs or [ctypes.c_int]
    prototype = ctypes.CFUNCTYPE(
        None if outputs else ctypes.c_double, *[ctypes.c_double] * inputs, *tail
    )
    return prototype(get_cython_function_address(cython_special.__name__, exported))


def _unary(name: str) -> Scalar:
    routine = _routine(name, 1)
    return jitable(lambda x: np.float64(routine(x, 0)))


def _binary(name: str) -> Scalar:
    routine = _routine(name, 2)
    return jitable(lambda a, x: np.float64(routine(a, x, 0)))


def _one_of(name: str, index: int, outputs: int) -> Scalar:
    """One result of a routine that writes two or four through pointers."""
    routine = _routine(name, 1, outputs)

    def of_two(x: float) -> Any:
        out = np.empty(2)
        routine(x, out.ctypes.data, out[1:].ctypes.data)
        return out[index]

    def of_four(x: float) -> Any:
        out = np.empty(4)
        routine(x, out.ctypes.data, out[1:].ctypes.data, out[2:].ctypes.data, out[3:].ctypes.data)
        return out[index]

    return jitable(of_two if outputs == 2 else of_four)


_gamma, _psi, _omega = _unary("gamma"), _unary("psi"), _unary("wrightomega")
_gammainc, _gammaincc = _binary("gammainc"), _binary("gammaincc")
_BERNOULLI = tuple(scipy.special.bernoulli(16)[2::2].tolist())


@jitable
def _polygamma(order: float, x: float) -> Any:
    """SciPy exports only order 0 to C: the rest is the Euler-Maclaurin sum for Hurwitz's zeta."""
    if order == 0:
        return _psi(x)
    if not x > -1e6:
        return np.nan
    total, power = 0.0, order + 1
    while x < 20 + order:
        total += x**-power
        x += 1
    total += x**-order / order + x**-power / 2
    term = power / 2 * x ** (-power - 1)
    for k in range(len(_BERNOULLI)):
        total += _BERNOULLI[k] * term
        term *= (power + 2 * k + 1) * (power + 2 * k + 2) / ((2 * k + 3) * (2 * k + 4) * x * x)
    return (-1.0) ** power * _gamma(power) * total


@jitable
def _lambert_w(x: float) -> Any:
    """The principal branch. SciPy's returns a complex number, which ctypes cannot receive."""
    if x >= 0:
        return _omega(np.log(x))
    w = np.sqrt(2 * (np.e * x + 1)) - 1 if x < -0.25 else x
    for _ in range(6):  # Halley's iteration
        excess = w * np.exp(w) - x
        if excess != 0 and w != -1:
            w -= excess / (np.exp(w) * (w + 1) - (w + 2) * excess / (2 * w + 2))
    return w


def _faddeeva(terms: int = 42) -> Scalar:
    """Weideman's rational approximation (SIAM J. Numer. Anal. 31, 1994), for the same reason."""
    scale = math.sqrt(terms / math.sqrt(2))
    nodes = scale * np.tan(np.arange(1 - 2 * terms, 2 * terms) * np.pi / (4 * terms))
    samples = np.r_[0, np.exp(-(nodes**2)) * (scale**2 + nodes**2)]
    series = np.fft.fft(np.fft.fftshift(samples)).real[terms:0:-1] / (4 * terms)

    def wofz(z: complex) -> Any:
        above = z + 0j if z.imag >= 0 else -z + 0j
        pole = 1 / (scale - 1j * above)
        total = 0j
        for coefficient in series:
            total = total * (scale + 1j * above) * pole + coefficient
        value = (2 * total * pole + 1 / math.sqrt(math.pi)) * pole
        return value if z.imag >= 0 else 2 * np.exp(-z * z) - value

    return jitable(wofz)


SPECIAL: dict[str, Scalar] = {
    **{name: _unary(name) for name in ("erf", "erfc", "erfcx", "erfi", "erfinv", "erfcinv")},
    **{f"bessel{letter}": _binary(f"{letter}v") for letter in "jyik"},
    **{name: _binary(name) for name in ("ive", "kve")},
    **{
        name: _one_of("airy", index, 4)
        for index, name in enumerate(("airyai", "airyaiprime", "airybi", "airybiprime"))
    },
    "dawsn": _unary("dawsn"),
    "gamma": _gamma,
    "loggamma": _unary("gammaln"),
    "polygamma": _polygamma,
    "lowergamma": jitable(lambda a, x: _gammainc(a, x) * _gamma(a)),
    "uppergamma": jitable(lambda a, x: _gammaincc(a, x) * _gamma(a)),
    "Ei": _unary("expi"),
    "expint": _binary("expn"),
    "Si": _one_of("sici", 0, 2),
    "Ci": _one_of("sici", 1, 2),
    "fresnels": _one_of("fresnel", 0, 2),
    "fresnelc": _one_of("fresnel", 1, 2),
    "elliptic_k": _unary("ellipk"),
    "elliptic_e": _unary("ellipe"),
    "LambertW": _lambert_w,
    "wofz": _faddeeva(),
}

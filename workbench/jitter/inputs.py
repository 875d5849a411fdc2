"""Checks on what a user hands over. Exact numbers stay exact, for `digits=` and derivations."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Number
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from workbench.arithmetic.floats import number_meant
from workbench.errors import DataError, InputError


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array as it was given, and as complex128."""

    given: NDArray[Any]
    floats: NDArray[np.complex128]

    @cached_property
    def exact(self) -> NDArray[Any]:
        """SymPy numbers; a float is read as the short fraction or the decimal that it spells."""
        return np.array([_exact(x) for x in self.given.flat], dtype=object).reshape(
            self.given.shape
        )

    def as_array(self, precise: bool) -> NDArray[Any]:
        """complex128, or if `precise` mpmath numbers at the working precision."""
        if not precise:
            return self.floats
        values = [x._to_mpmath(mpmath.mp.prec, allow_ints=False) for x in self.exact.flat]
        return np.array(values, dtype=object).reshape(self.given.shape)

    def as_real(self, precise: bool) -> NDArray[Any]:
        """`as_array`, for numbers known to be real."""
        return self.as_array(True) if precise else self.floats.real

    @property
    def value(self) -> float:
        """A single real number."""
        return float(self.floats.real)


def _exact(value: Any) -> sp.Expr:
    if isinstance(value, complex | np.complexfloating):
        return _exact(value.real) + sp.I * _exact(value.imag)
    if isinstance(value, float | np.floating):
        return number_meant(sp.Float(float(value))) or sp.Rational(repr(float(value)))
    if isinstance(value, sp.Basic) and value.has(sp.Float):
        return value.xreplace({x: _exact(float(x)) for x in value.atoms(sp.Float) if x._prec <= 53})
    return sp.Rational(str(value)) if isinstance(value, Decimal) else sp.sympify(value, strict=True)


def numbers(value: Any, name: str) -> Numbers:
    """Finite numbers of any kind, copied; the error names the entry that is not one."""
    if np.ma.is_masked(value):
        raise DataError(f"{name} has a masked entry.")
    if isinstance(value, sp.MatrixBase | mpmath.matrix):
        value = value.tolist()
    try:
        given = np.array(value)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length.") from None
    if given.dtype.kind in "iufc":
        floats = given.astype(complex)
    else:
        given = np.array(value, dtype=object)
        floats = np.array([_as_complex(x) for x in given.flat]).reshape(given.shape)
    if not np.isfinite(floats).all():
        where = tuple(int(k) for k in np.argwhere(~np.isfinite(floats))[0])
        entry = f"{name}{list(where)}" if where else name
        raise DataError(f"{entry} is {given.item(where)!r}; it must be a finite number.")
    floats.flags.writeable = False
    return Numbers(given, floats)


def _as_complex(value: Any) -> complex:
    is_number = isinstance(value, Number) or (isinstance(value, sp.Expr) and value.is_number)
    return complex(value) if is_number and not isinstance(value, bool) else complex("nan")


def real_numbers(value: Any, name: str) -> Numbers:
    result = numbers(value, name)
    if result.floats.imag.any():
        raise InputError(f"{name} must be real, not {value}.")
    return result


def single(values: Numbers, name: str) -> Numbers:
    if values.floats.ndim:
        raise InputError(f"{name} must be one number, not an array of shape {values.floats.shape}.")
    return values


def real_number(value: Any, name: str) -> float:
    return single(real_numbers(value, name), name).value


def positive(value: Any, name: str, *, or_zero: bool = False) -> Numbers:
    result = real_numbers(value, name)
    least = result.floats.real.min(initial=np.inf)
    if least < 0 or (least == 0 and not or_zero):
        raise InputError(f"{name} must be positive{' or zero' * or_zero}, not {least:g}.")
    return result


def positive_number(value: Any, name: str) -> float:
    return single(positive(value, name), name).value


def sample_correlation(value: Any, name: str = "r") -> Numbers:
    result = real_numbers(value, name)
    if (worst := np.abs(result.floats).max(initial=0)) >= 1:
        raise InputError(
            f"{name} is the correlation of successive samples and needs |{name}| < 1; "
            f"here |{name}| = {worst:g}."
        )
    return result


def whole_number(value: Any, name: str, *, least: int) -> int:
    number = real_number(value, name)
    if number != round(number) or number < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value}.")
    return int(value)


def whole_lags(value: Any) -> NDArray[np.int64]:
    lags = np.atleast_1d(real_numbers(value, "lags").floats.real)
    if lags.ndim != 1 or not lags.size:
        raise InputError(f"lags must be a list of at least one lag, not of shape {lags.shape}.")
    if (wrong := lags[(lags != np.round(lags)) | (np.abs(lags) > 2**53)]).size:
        raise InputError(f"lags count samples and must be whole numbers, not {wrong[0]:g}.")
    return lags.astype(np.int64)


def choice(value: Any, name: str, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"Unknown {name} {value!r}; choose {', '.join(map(repr, options))}.")
    return value


def labels_of(table: Any) -> list[Any] | None:
    """The column names of a DataFrame."""
    return list(table.columns) if hasattr(table, "columns") else None


def _in_order(value: Any, labels: list[Any] | None, name: str) -> Any:
    """A Series or DataFrame whose rows are named, in the order of `labels`."""
    if labels is None or not hasattr(value, "loc"):
        return value
    rows = list(value.index)
    if set(rows) == set(labels):
        return value.loc[labels]
    if list(range(len(rows))) not in (rows, labels):
        raise DataError(f"{name} is labelled {rows}, but the inputs are {labels}.")
    return value


def vector(value: Any, name: str, labels: list[Any] | None = None) -> Numbers:
    """A vector that is not zero, given flat, as a column or as a row."""
    result = numbers(_in_order(value, labels, name), name)
    shape = result.floats.shape
    if len(shape) == 2 and 1 in shape:
        result = Numbers(result.given.ravel(), result.floats.ravel())
    if result.floats.ndim != 1 or not result.floats.size:
        raise InputError(f"{name} must be a vector, not an array of shape {shape}.")
    if not result.floats.any():
        raise InputError(f"{name} is zero; it must have a direction.")
    return result


def covariance_matrix(value: Any) -> Numbers:
    """A Hermitian positive definite matrix, in whatever units each input has."""
    result = numbers(_in_order(value, labels_of(value), "covariance"), "covariance")
    R = result.floats
    if R.ndim != 2 or R.shape[0] != R.shape[1] or not R.size:
        raise InputError(f"covariance must be a square matrix, not an array of shape {R.shape}.")
    powers = R.diagonal().real
    if powers.min() <= 0:
        k = powers.argmin()
        raise InputError(
            f"covariance is not positive definite: entry [{k}, {k}] is {result.given[k, k]}."
        )
    scaled = R / np.sqrt(powers) / np.sqrt(powers)[:, None]
    skew = np.abs(scaled - scaled.conj().T)
    # Wide enough for a product that was rounded in single precision.
    if skew.max() > 1e-6:
        i, j = np.unravel_index(skew.argmax(), skew.shape)
        raise InputError(
            f"covariance is not Hermitian: entry [{i}, {j}] is {result.given[i, j]}, which is not "
            f"the conjugate of entry [{j}, {i}], {result.given[j, i]}."
        )
    eigenvalues = np.linalg.eigvalsh(scaled + scaled.conj().T) / 2
    if eigenvalues[0] <= 4 * len(R) * np.finfo(float).eps * eigenvalues[-1]:
        raise InputError(
            "covariance is not positive definite: scaled to unit diagonal, its eigenvalues run "
            f"from {eigenvalues[0]:.3g} to {eigenvalues[-1]:.3g}. Include the receivers' noise."
        )
    return numbers((R + R.conj().T) / 2, "covariance") if skew.any() else result


def same_size(values: Numbers, name: str, size: int, source: str) -> Numbers:
    if values.floats.size != size:
        raise InputError(
            f"Sizes do not match: {name} has {values.floats.size} entries, but {source} has {size}."
        )
    return values

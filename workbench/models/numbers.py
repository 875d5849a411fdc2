"""Numbers as users hold them, to float64 or mpmath arrays, with the place of any bad entry."""

import numbers
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError


def whole_number(value: Any, name: str, least: int = 1) -> int:
    """An option that counts something."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def exact_number(value: Any, name: str) -> Fraction:
    """An option as the number meant: the float 0.1 is one tenth."""
    try:
        if isinstance(value, mp.mpf):
            return Fraction(*map(int, mp.libmp.to_rational(value._mpf_)))
        return Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{name} must be a finite number, not {value!r}.") from None


def to_mpmath(value: Any) -> Any:
    """One number at the working precision. Text and fractions never pass through a float."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal | sp.Rational):
        value = str(value)
    if isinstance(value, str):
        value = Fraction(value)
    if isinstance(value, Fraction):
        return mp.mpf(value.numerator) / value.denominator
    return +mp.mpmathify(value)


def numeric(
    values: Any,
    what: str,
    columns: Sequence[str] = (),
    *,
    precise: bool = False,
    allow_complex: bool = False,
) -> Array:
    """`values` as finite float64, complex128 or (if `precise`) mpmath numbers, in their shape."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of {what} differ in length.") from None

    def refuse(index: Sequence[int], problem: str) -> DataError:
        row, column, *_ = [*index, 0, 0]
        label = repr(columns[column]) if column < len(columns) else column
        return DataError(f"{what} has {problem} in row {row}, column {label}.")

    if np.ma.is_masked(values):
        raise refuse(np.argwhere(np.ma.getmaskarray(values))[0], "a masked value")
    if array.dtype.kind in "mM":
        raise DataError(f"{what} holds dates or durations. Convert them to numbers in your unit.")
    if array.dtype.kind not in "biufc" or precise:
        # NumPy would have turned the numbers of a mixed list into text.
        entries = np.asarray(values, dtype=object)
        array = np.empty(entries.shape, dtype=object)
        for index, entry in np.ndenumerate(entries):
            try:
                array[index] = to_mpmath(entry) if precise else _to_complex(entry)
            except (TypeError, ValueError, ZeroDivisionError):
                raise refuse(index, f"{entry!r}, which is not a number,") from None
    rounded = array.astype(complex) if array.dtype.kind in "Oc" else array.astype(float, copy=False)
    if not np.isfinite(rounded).all():
        index = tuple(np.argwhere(~np.isfinite(rounded))[0])
        raise refuse(index, "NaN" if np.isnan(rounded[index]) else "an infinite value")
    if rounded.dtype.kind == "c":
        if not rounded.imag.any():
            return complex_parts(array if precise else rounded)[0]
        if not allow_complex:
            raise refuse(
                np.argwhere(rounded.imag)[0], "a complex value, where real ones are needed,"
            )
    return array if precise else rounded


def _to_complex(entry: Any) -> complex:
    return complex(Fraction(entry) if isinstance(entry, str) and "/" in entry else entry)


def complex_parts(array: Array) -> tuple[Array, Array]:
    """Real and imaginary parts, of mpmath numbers too, whose arrays ignore `.real` and `.imag`."""
    if array.dtype != object:
        return array.real, array.imag
    return np.vectorize(mp.re, [object])(array), np.vectorize(mp.im, [object])(array)

"""The pseudoinverse and the rank of mpmath matrices, which mpmath lacks."""

from typing import Any

import numpy as np
from mpmath import mp

from workbench.arithmetic.array import Entries
from workbench.arithmetic.exact import as_sympy_matrix
from workbench.errors import InputError

_GUARD_DIGITS = 15


def mp_pinv(matrix: Any, *, digits: int | None = None, tolerance: Any = None) -> Any:
    """The Moore–Penrose inverse as an mpmath matrix, at `digits` or else the working precision.

    Singular values up to `tolerance` times the largest count as zero. The default is the rounding
    error of the entries: 10 · max(rows, columns) units in the last place.

    >>> with mp.workdps(50):
    ...     print(mp_pinv(mp.matrix([[1, 2], [2, 4]]) / 7)[0, 0])
    0.28
    """
    with mp.workdps(_checked(digits)):
        entries, relative = _read(matrix, tolerance)
        with mp.extradps(_GUARD_DIGITS):
            left, values, right = decompose(entries)
            inverse = invert(left, values[values > relative * max(values)], right)
        return mp.matrix((+inverse).tolist())


def mp_rank(matrix: Any, *, digits: int | None = None, tolerance: Any = None) -> int:
    """The number of singular values that `mp_pinv` would keep.

    >>> with mp.workdps(40):
    ...     mp_rank(mp.hilbert(15)), mp_rank([[1, 2], [2, 4]])
    (15, 1)
    """
    with mp.workdps(_checked(digits)):
        entries, relative = _read(matrix, tolerance)
        with mp.extradps(_GUARD_DIGITS):
            values = decompose(entries)[1]
            return int(np.sum(values > relative * max(values)))


def decompose(entries: Entries) -> tuple[Entries, Entries, Entries]:
    """U, the singular values in falling order, and V, with `entries` = U diag(values) V."""
    if entries.shape[0] < entries.shape[1]:
        left, values, right = decompose(entries.T)
        return right.T, values, left.T
    left, values, right = map(to_entries, mp.svd(mp.matrix(entries.tolist())))
    return left, values[:, 0], right


def invert(left: Entries, kept: Entries, right: Entries) -> Entries:
    """The pseudoinverse from a decomposition and its leading singular values."""
    product = (right[: len(kept)].conj().T / kept) @ left[:, : len(kept)].conj().T
    return np.asarray(product + mp.zero)


def to_entries(matrix: Any) -> Entries:
    """An mpmath matrix as an array of objects, which multiplies several times faster."""
    return np.array(matrix.tolist(), dtype=object)


def _checked(digits: int | None) -> int:
    if digits is not None and not (isinstance(digits, int | np.integer) and digits > 0):
        raise InputError(f"digits must be a positive whole number, not {digits!r}.")
    return int(digits or mp.dps)


def _read(matrix: Any, tolerance: Any) -> tuple[Entries, Any]:
    if not isinstance(matrix, mp.matrix):
        numbers = as_sympy_matrix(matrix).evalf(mp.dps + _GUARD_DIGITS)
        for entry in numbers.flat():
            if not (entry.is_number and entry.is_finite):
                raise InputError(f"The matrix must hold finite numbers only, but has {entry}.")
        matrix = mp.matrix(numbers.tolist()) if all(numbers.shape) else mp.matrix(0, 0)
    entries = to_entries(matrix)
    if entries.size == 0:
        raise InputError("The matrix has no entries.")
    for place, entry in np.ndenumerate(entries):
        if not mp.isfinite(entry):
            raise InputError(f"Entry {place} of the matrix is {entry}, not a finite number.")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise InputError(f"tolerance is relative and must lie in [0, 1), not {tolerance}.")
    return entries, 10 * max(entries.shape) * mp.eps if tolerance is None else mp.mpf(tolerance)

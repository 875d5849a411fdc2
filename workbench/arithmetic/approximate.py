"""mpmath matrices that carry a bound on their rounding error.

The bound, and no fixed threshold, decides what counts as zero: I − G⁺G is all rounding error
and has rank 0, while 10⁻⁹⁰·G keeps the rank of G. Use them inside `mp.workdps`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from workbench.arithmetic.array import Array, Entries, Product, Rearrangement, Undefined
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.singular_values import decompose, invert, to_entries

# The bounds are of first order and leave out small constants.
_MARGIN = 100
_from_fraction = np.frompyfunc(lambda x: mp.mpf(int(x.p)) / int(x.q), 1, 1)


class Approximate(Array):
    """`entries`, each within about `error` of the true value."""

    level = 1

    def __init__(self, entries: Entries, error: Any = 0) -> None:
        self.entries = entries
        self.shape = (entries.shape[0], entries.shape[1])
        self.size = max(map(abs, entries.flat), default=mp.zero)
        self.error = error + mp.eps * self.size

    @classmethod
    def of(cls, value: Array) -> Approximate:
        """An exact matrix rounded to the working precision; an approximate one as it is."""
        if isinstance(value, Approximate):
            return value
        assert isinstance(value, Exact)
        real, imag = value.parts()
        entries = _from_fraction(real)
        return cls(entries if value.imag is None else entries + _from_fraction(imag) * mp.j)

    @classmethod
    def from_sympy(cls, matrix: sp.MatrixBase, error: Any = 0) -> Approximate:
        """A matrix of SymPy numbers at the working precision."""
        numbers = [x.evalf(mp.dps + 5, maxn=4 * mp.dps) for x in matrix.flat()]
        if not all(part.is_Number and part.is_finite for x in numbers for part in x.as_real_imag()):
            raise Undefined("a function outside its domain")
        entries = np.array([x._to_mpmath(mp.prec, allow_ints=False) for x in numbers], dtype=object)
        return cls(entries.reshape(matrix.shape), error)

    @property
    def noise(self) -> Any:
        """The size up to which a number may be nothing but rounding."""
        return _MARGIN * self.error

    def adopt(self, other: Array) -> Approximate:
        """`other` at the working precision."""
        return Approximate.of(other)

    def constant(self, integers: Entries) -> Exact:
        """A matrix of integers."""
        return Exact.of(integers)

    @classmethod
    def _linear(cls, operation: Rearrangement, operands: Sequence[Approximate]) -> Approximate:
        entries = operation(*(x.entries for x in operands))
        summed = max(1, operands[0].shape[0] // max(1, entries.shape[0]))
        return cls(entries, summed * sum(x.error for x in operands))

    def _bilinear(self, operation: Product, other: Approximate) -> Approximate:
        terms = self.shape[1] if operation is np.matmul else 1
        error = self.size * other.error + other.size * self.error + self.error * other.error
        return Approximate(operation(self.entries, other.entries), terms * error)

    def conjugate(self) -> Approximate:
        """The entrywise complex conjugate."""
        return Approximate(self.entries.conj(), self.error)

    def is_zero(self) -> bool:
        """Whether no entry stands above the rounding error."""
        return bool(self.size <= self.noise)

    @cached_property
    def _significant(self) -> tuple[Entries, Entries, Entries]:
        if self.is_zero():
            return self.entries[:, :0], np.empty(0, dtype=object), self.entries[:0]
        if self.shape == (1, 1):
            one = np.array([[mp.one]])
            return self.entries / self.size, np.array([self.size]), one
        left, values, right = decompose(self.entries)
        return left, values[values > self.noise * max(self.shape)], right

    def rank(self) -> int:
        """The number of singular values above the rounding error."""
        return len(self._significant[1])

    def pseudoinverse(self) -> Approximate:
        """The Moore–Penrose inverse at that rank."""
        left, kept, right = self._significant
        error = self.error * max(self.shape) / kept[-1] ** 2 if len(kept) else 0
        return Approximate(invert(left, kept, right), error)

    @cached_property
    def _spectrum(self) -> tuple[Entries, Entries]:
        values, vectors = map(to_entries, mp.eigh(mp.matrix(self.entries.tolist())))
        return np.where(abs(values) > self.noise * self.shape[0], values, mp.zero)[:, 0], vectors

    def least_sign(self) -> int:
        """The sign of the least eigenvalue of a Hermitian matrix."""
        return int(mp.sign(min(self._spectrum[0])))

    def semidefinite_power(self, exponent: Approximate) -> Approximate:
        """A real power of a positive semidefinite matrix."""
        if not (self - self.adjoint()).is_zero() or self.least_sign() < 0:
            raise Undefined("the root of a matrix that is not positive semidefinite")
        (values, vectors), power = self._spectrum, exponent.entries[0, 0]
        if mp.im(power) or (mp.re(power) < 0 and self.least_sign() == 0):
            raise Undefined("a singular inverse")
        powers = values**power
        slopes = [
            (1 + abs(power)) * self.error * self.shape[0] / x + abs(mp.log(x)) * exponent.error
            for x in values
            if x
        ]
        error = max(slopes, default=0) * max(powers)
        return Approximate((vectors * powers) @ vectors.conj().T, error)

    def to_sympy(self) -> sp.ImmutableMatrix:
        """The entries as SymPy floats, with 0 for what is only rounding."""

        def number(part: Any) -> sp.Expr:
            return sp.Float(part, mp.dps) if abs(part) > self.noise else sp.S.Zero

        entries = [number(mp.re(x)) + sp.I * number(mp.im(x)) for x in self.entries.flat]
        return sp.ImmutableMatrix(*self.shape, entries)

"""Plain float64 matrices, computed as NumPy would, to set high precision against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Entries, Product, Rearrangement, Undefined
from workbench.arithmetic.exact import Exact


class Double(Array):
    """An array of float64 or complex128, with no guard against rounding."""

    level = 2

    def __init__(self, entries: Entries) -> None:
        if not np.isfinite(entries).all():
            raise Undefined("an overflow of float64")
        self.entries = entries if np.iscomplexobj(entries) and entries.imag.any() else entries.real
        self.shape = (entries.shape[0], entries.shape[1])

    @classmethod
    def of(cls, value: Array) -> Double:
        """`value` rounded to float64."""
        if isinstance(value, Double):
            return value
        if isinstance(value, Exact) and value.imag is None and value.bits() < 1000:
            return cls(np.array(value.real.entries(), dtype=float).reshape(value.shape))
        return cls(Approximate.of(value).entries.astype(complex))

    def adopt(self, other: Array) -> Double:
        """`other` rounded to float64."""
        return Double.of(other)

    def constant(self, integers: Entries) -> Double:
        """A matrix of integers."""
        return Double(integers.astype(float))

    @classmethod
    def _linear(cls, operation: Rearrangement, operands: Sequence[Double]) -> Double:
        return cls(operation(*(x.entries for x in operands)))

    def _bilinear(self, operation: Product, other: Double) -> Double:
        return Double(operation(self.entries, other.entries))

    def conjugate(self) -> Double:
        """The entrywise complex conjugate."""
        return Double(self.entries.conj())

    def is_zero(self) -> bool:
        """Whether every entry is zero."""
        return not self.entries.any()

    def rank(self) -> int:
        """NumPy's rank, at its default tolerance."""
        return int(np.linalg.matrix_rank(self.entries))

    def inverse(self) -> Double:
        """LAPACK's inverse, which fails only on a pivot that is exactly zero."""
        try:
            return Double(np.linalg.inv(self.entries))
        except np.linalg.LinAlgError:
            raise Undefined("a singular inverse") from None

    def pseudoinverse(self) -> Double:
        """NumPy's pseudoinverse, at its default tolerance."""
        return Double(np.linalg.pinv(self.entries))

    def determinant(self) -> Double:
        """LAPACK's determinant."""
        return Double(np.array([[np.linalg.det(self.entries)]]))

    def least_sign(self) -> int:
        """The sign of the least eigenvalue of a Hermitian matrix."""
        return int(np.sign(np.linalg.eigvalsh(self.entries)[0]))

    def semidefinite_power(self, exponent: Double) -> Double:
        """A real power of a positive semidefinite matrix; negative eigenvalues count as zero."""
        values, vectors = np.linalg.eigh(self.entries)
        powers = np.maximum(values, 0) ** exponent.entries[0, 0]
        return Double((vectors * powers) @ vectors.conj().T)

    def to_sympy(self) -> sp.ImmutableMatrix:
        """The entries as SymPy floats."""
        return sp.ImmutableMatrix(*self.shape, self.entries.ravel().tolist())

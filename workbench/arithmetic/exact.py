"""Matrices of rational or Gaussian rational numbers, on FLINT. Rank needs no threshold here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat
from sympy.polys.matrices import DomainMatrix

from workbench.arithmetic.array import Array, Entries, Product, Rearrangement, Undefined
from workbench.arithmetic.floats import read_floats
from workbench.errors import InputError


class Exact(Array):
    """`real + i·imag`, where `imag` is None for a real matrix."""

    level = 0

    def __init__(self, real: fmpq_mat, imag: fmpq_mat | None = None) -> None:
        self.real = real
        self.imag = imag if imag is not None and any(imag.entries()) else None
        self.shape = (real.nrows(), real.ncols())

    @classmethod
    def of(cls, real: Entries, imag: Entries | None = None) -> Exact:
        """From two-dimensional arrays of integers or `fmpq`."""
        return cls(_to_flint(real), None if imag is None else _to_flint(imag))

    @classmethod
    def scalar(cls, numerator: int | fmpq, denominator: int = 1) -> Exact:
        """One rational number."""
        return cls(
            fmpq_mat(1, 1, [numerator if denominator == 1 else fmpq(numerator, denominator)])
        )

    @classmethod
    def from_sympy(cls, matrix: sp.MatrixBase) -> Exact | None:
        """The same matrix, or None unless every entry is a Gaussian rational."""
        parts = [(x, sp.S.Zero) if x.is_Rational else x.as_real_imag() for x in matrix.flat()]
        if not all(real.is_Rational and imag.is_Rational for real, imag in parts):
            return None
        real, imag = ([fmpq(part[i].p, part[i].q) for part in parts] for i in (0, 1))
        return cls(fmpq_mat(*matrix.shape, real), fmpq_mat(*matrix.shape, imag))

    def to_sympy(self) -> sp.ImmutableMatrix:
        """The entries as SymPy numbers."""
        entries = [_rational(x) for x in self.real.entries()]
        if self.imag is not None:
            pairs = zip(entries, self.imag.entries(), strict=True)
            entries = [x + sp.I * _rational(y) for x, y in pairs]
        return sp.ImmutableMatrix(*self.shape, entries)

    def parts(self) -> tuple[Entries, Entries]:
        """The real and the imaginary part, as arrays of `fmpq`."""
        imag = fmpq_mat(*self.shape) if self.imag is None else self.imag
        return _to_numpy(self.real), _to_numpy(imag)

    def rational(self) -> fmpq | None:
        """The one entry of a real scalar, or None if it is not real."""
        return self.real[0, 0] if self.imag is None else None

    def bits(self) -> int:
        """The length of the longest numerator or denominator."""
        entries = self.real.entries() + ([] if self.imag is None else self.imag.entries())
        return max((int(x.height_bits()) for x in entries), default=0)

    def adopt(self, other: Array) -> Exact:
        """Nothing is of a lower level."""
        raise TypeError(f"{type(other).__name__} is not exact")

    def constant(self, integers: Entries) -> Exact:
        """A matrix of integers."""
        return Exact.of(integers)

    @classmethod
    def _linear(cls, operation: Rearrangement, operands: Sequence[Exact]) -> Exact:
        if all(x.imag is None for x in operands):
            return cls.of(operation(*(_to_numpy(x.real) for x in operands)))
        real, imag = zip(*(x.parts() for x in operands), strict=True)
        return cls.of(operation(*real), operation(*imag))

    def _bilinear(self, operation: Product, other: Exact) -> Exact:
        def times(left: fmpq_mat | None, right: fmpq_mat | None) -> Any:
            if left is None or right is None:
                return None
            if operation is np.matmul:
                return left * right
            if other.shape == (1, 1):
                return left * right[0, 0]
            return _to_flint(operation(_to_numpy(left), _to_numpy(right)))

        real = times(self.real, other.real)
        if self.imag is not None and other.imag is not None:
            real -= times(self.imag, other.imag)
        return Exact(real, _add(times(self.real, other.imag), times(self.imag, other.real)))

    def __add__(self, other: Array) -> Array:
        if not isinstance(other, Exact):
            return super().__add__(other)
        return Exact(self.real + other.real, _add(self.imag, other.imag))

    def __matmul__(self, other: Array) -> Array:
        if isinstance(other, Exact) and self.imag is None and other.imag is None:
            return Exact(self.real * other.real)  # by far the most common product
        return super().__matmul__(other)

    def __neg__(self) -> Exact:
        return Exact(-self.real, None if self.imag is None else -self.imag)

    def transpose(self) -> Exact:
        """Rows for columns, without conjugation."""
        return Exact(self.real.transpose(), None if self.imag is None else self.imag.transpose())

    def conjugate(self) -> Exact:
        """The entrywise complex conjugate."""
        return self if self.imag is None else Exact(self.real, -self.imag)

    def is_zero(self) -> bool:
        """Whether every entry is zero."""
        return self.imag is None and not any(self.real.entries())

    def rank(self) -> int:
        """The number of independent columns."""
        return int(self._as_real().rank()) // (1 if self.imag is None else 2)

    def inverse(self) -> Exact:
        """The inverse; raises `Undefined` where there is none."""
        try:
            return self._from_real(self._as_real().inv())
        except ZeroDivisionError:
            raise Undefined("a singular inverse") from None

    def pseudoinverse(self) -> Exact:
        """Rᵀ(CᵀARᵀ)⁻¹Cᵀ, for independent columns C and rows R of A."""
        matrix = self._as_real()
        rows = _independent_rows(matrix)
        if rows.nrows() == matrix.nrows() == matrix.ncols():
            return self._from_real(matrix.inv())
        columns = _independent_rows(matrix.transpose())
        core = columns * matrix * rows.transpose()
        return self._from_real(rows.transpose() * core.solve(columns))

    def determinant(self) -> Array:
        """The determinant."""
        return Exact.scalar(self.real.det()) if self.imag is None else super().determinant()

    def least_sign(self) -> int:
        """The sign of the least eigenvalue of a Hermitian matrix."""
        # The roots of det(xI + A) are real, so none is positive iff no coefficient is negative.
        coefficients = (-self._as_real()).charpoly().coeffs()
        return -1 if min(coefficients) < 0 else int(coefficients[0] > 0)

    def _as_real(self) -> fmpq_mat:
        # X + iY -> [[X, -Y], [Y, X]] keeps sums, products and adjoints, hence pseudoinverses.
        if self.imag is None:
            return self.real
        real, imag = self.parts()
        return _to_flint(np.block([[real, -imag], [imag, real]]))

    def _from_real(self, matrix: fmpq_mat) -> Exact:
        if self.imag is None:
            return Exact(matrix)
        return Exact.of(*np.vsplit(_to_numpy(matrix)[:, : matrix.ncols() // 2], 2))


def exact_pinv(matrix: Any) -> sp.Matrix:
    """The Moore–Penrose inverse of a matrix of rational or Gaussian rational numbers, exactly.

    A float is read as the number meant, so 0.1 is 1/10.

    >>> exact_pinv([[1, 2], [2, 4]])
    Matrix([
    [1/25, 2/25],
    [2/25, 4/25]])
    """
    # Making or reading one SymPy number takes longer than its share of the pseudoinverse.
    stored = matrix.to_DM() if isinstance(matrix, sp.MatrixBase) else None
    if stored is not None and (stored.domain.is_ZZ or stored.domain.is_QQ) and sp.QQ.dtype is fmpq:
        rows = Exact(fmpq_mat(*stored.shape, stored.to_list_flat())).pseudoinverse().real.tolist()
        return DomainMatrix.from_dod(
            {i: dict(enumerate(row)) for i, row in enumerate(rows)}, stored.shape[::-1], sp.QQ
        ).to_Matrix()
    exact = Exact.from_sympy(read_floats(as_sympy_matrix(matrix)))
    if exact is None:
        raise InputError(
            "exact_pinv needs rational or Gaussian rational entries. "
            "Use wb.mp_pinv for other numbers, and wb.laurent for a family in one symbol."
        )
    return sp.Matrix(exact.pseudoinverse().to_sympy())


def as_sympy_matrix(matrix: Any) -> sp.ImmutableMatrix:
    """Nested lists, an array or a matrix as a SymPy matrix. Text is refused, never parsed."""
    if isinstance(matrix, sp.MatrixBase):
        return sp.ImmutableMatrix(matrix)
    entries = np.array(matrix.tolist() if hasattr(matrix, "rows") else matrix, dtype=object)
    if entries.ndim > 2:
        raise InputError(f"A matrix has two dimensions, not {entries.ndim}.")
    for entry in entries.flat:
        if isinstance(entry, str | bytes | list | tuple | None):
            raise InputError(f"A matrix needs rows of numbers, of equal length; found {entry!r}.")
    shape = (*entries.shape, 1, 1)[:2]
    return sp.ImmutableMatrix(*shape, [sp.sympify(x, strict=True) for x in entries.flat])


def _independent_rows(matrix: fmpq_mat) -> fmpq_mat:
    echelon, rank = matrix.transpose().rref()
    chosen, pivot = fmpq_mat(rank, matrix.nrows()), 0
    for i in range(rank):
        while not echelon[i, pivot]:
            pivot += 1
        chosen[i, pivot] = 1
    return chosen * matrix


def _add(left: fmpq_mat | None, right: fmpq_mat | None) -> fmpq_mat | None:
    return right if left is None else left if right is None else left + right


def _rational(number: fmpq) -> sp.Rational:
    return sp.Rational.from_coprime_ints(int(number.p), int(number.q))


def _to_numpy(matrix: fmpq_mat) -> Entries:
    return np.fromiter(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def _to_flint(entries: Entries) -> fmpq_mat:
    return fmpq_mat(*entries.shape, entries.ravel().tolist())

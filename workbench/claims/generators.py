"""Random exact matrices of a given kind and rank, and random scalars."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from random import Random

import numpy as np
from flint import fmpq_mat

from workbench.arithmetic.array import Array, bilinear, linear
from workbench.arithmetic.exact import Exact


class Style(Enum):
    """How plain the numbers of a draw are."""

    TINY = auto()
    SPARSE = auto()
    """Mostly zeros, for the coincidences that chance misses: nilpotent or commuting matrices."""
    GENERIC = auto()
    """Full rank and sizes above 1: where a statement must make sense to count as tried."""
    SMALL = auto()
    SCALED = auto()
    """Magnitudes far from 1, where false inequalities show."""

    @property
    def top(self) -> int:
        """The largest entry."""
        return {"GENERIC": 9, "SMALL": 2, "SCALED": 5}.get(self.name, 1)


@dataclass(frozen=True)
class Generator:
    """A source of matrices and scalars in one style."""

    rng: Random
    style: Style
    complex: bool = False

    def matrix(self, kind: str, shape: tuple[int, int], rank: int) -> Array:
        """A matrix of exactly this rank."""
        rows, columns = shape
        if rank == 0:
            return Exact(fmpq_mat(rows, columns))
        if kind in ("orthogonal", "unitary"):
            return linear(lambda q: q[:rows, :columns], self._orthogonal(max(shape)))
        sparse = self.style is Style.SPARSE and self.rng.random() < 0.4
        basis = self._sparse((rows, rank), rank) if sparse else self._full(rows, rank)
        if kind == "projector":
            return basis @ basis.pseudoinverse()
        if kind == "semidefinite":
            matrix = basis @ basis.adjoint()
        elif kind == "diagonal":
            matrix = self._diagonal(shape, rank)
        elif kind:
            matrix = self._self_adjoint(basis, hermitian=kind == "Hermitian")
        elif self.style is Style.SPARSE and self.rng.random() < 0.8:
            matrix = self._sparse(shape, rank)
        elif rank == min(shape):
            matrix = self._full(rows, columns)
        else:
            matrix = basis @ self._full(rank, columns)
        scale = self._magnitude()
        return matrix if scale == 1 else matrix.scaled(Exact.scalar(*scale.as_integer_ratio()))

    def real(self) -> Fraction:
        """A rational number of either sign."""
        if self.style.top == 1:
            return Fraction(self.rng.choice([0, 2, 2, -2, 4, -4, 1]), 2)
        top = 3 * self.style.top
        number = Fraction(self.rng.randint(-top, top), self.rng.randint(1, self.style.top))
        return number * self._magnitude()

    def share(self) -> Fraction:
        """A number from 0 to 1, ends included; near an end in the scaled style."""
        if self.style is Style.SCALED:
            near = Fraction(self.rng.randint(1, 9), 10 ** self.rng.randint(1, 8))
            return self.rng.choice([near, 1 - near])
        parts = self.rng.randint(2, 4 * self.style.top)
        return Fraction(self.rng.randint(0, parts), parts)

    def whole(self) -> int:
        """A whole number of either sign."""
        top = 60 if self.style is Style.SCALED else 2 + self.style.top
        return self.rng.randint(-top, top)

    def _magnitude(self) -> Fraction:
        scaled = self.style is Style.SCALED and self.rng.random() < 0.7
        return Fraction(10) ** (self.rng.choice([-6, -3, -2, -1, -1, 1, 2, 3, 6]) if scaled else 0)

    def _entries(self, rows: int, columns: int) -> Exact:
        top = self.style.top
        pool = [0, 0, 1, 1, -1] if self.style.top == 1 else range(-top, top + 1)
        parts = range(2 if self.complex else 1)
        return Exact(
            *(fmpq_mat(rows, columns, self.rng.choices(pool, k=rows * columns)) for _ in parts)
        )

    def _full(self, rows: int, columns: int) -> Exact:
        while (matrix := self._entries(rows, columns)).rank() < min(rows, columns):
            pass
        return matrix

    def _diagonal(self, shape: tuple[int, int], rank: int) -> Array:
        real, imag = np.zeros((2, *shape), dtype=object)
        for i in self.rng.sample(range(min(shape)), rank):
            real[i, i], imag[i, i] = (part[0, 0] for part in self._full(1, 1).parts())
        return Exact.of(real, imag)

    def _sparse(self, shape: tuple[int, int], rank: int) -> Array:
        """One entry a row and column at most: nilpotent and other matrices that chance misses."""
        if rank < shape[1] and self.rng.random() < 0.4:  # a Jordan block
            return Exact.of(np.eye(*shape, 1, dtype=int) * (np.arange(shape[1]) <= rank))
        order = np.ix_(*(self.rng.sample(range(size), size) for size in shape))
        return linear(lambda entries: entries[order], self._diagonal(shape, rank))

    def _self_adjoint(self, basis: Array, *, hermitian: bool) -> Array:
        def mirror(matrix: Array) -> Array:
            return matrix.adjoint() if hermitian else matrix.transpose()

        size, rank = basis.shape
        # Halving the diagonal of X + Xᵀ lets its entries be odd.
        weights = Exact.of(2 * np.tri(rank, dtype=int) - np.eye(rank, dtype=int))
        while True:
            lower = bilinear(np.multiply, self._entries(rank, rank), weights)
            core = (lower + mirror(lower)).scaled(Exact.scalar(1, 2))
            if core.rank() == rank:
                return core if rank == size else basis @ core @ mirror(basis)

    def _orthogonal(self, size: int) -> Array:
        """The Cayley transform of a skew matrix, times a signed permutation."""
        signs = np.diag(self.rng.choices([1, -1], k=size))
        permutation = Exact.of(signs[self.rng.sample(range(size), size)])
        if self.style.top == 1 and not self.complex:
            return permutation
        half = self._entries(size, size)
        skew = half - half.adjoint()
        return (skew.identity() - skew) @ (skew.identity() + skew).inverse() @ permutation

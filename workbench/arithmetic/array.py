"""What every number type offers to the evaluator. A scalar is a 1×1 array."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

Entries: TypeAlias = NDArray[Any]
Rearrangement: TypeAlias = Callable[..., Entries]
Product: TypeAlias = Callable[[Entries, Entries], Entries]


class Undefined(ArithmeticError):
    """The operation has no value here: a singular inverse, the root of an indefinite matrix."""


class Array(ABC):
    """A matrix in one number type. Where two types meet, the higher `level` takes over."""

    level: ClassVar[int]
    shape: tuple[int, int]

    @abstractmethod
    def adopt(self, other: Array) -> Self:
        """`other`, which is of a lower level, in this number type."""

    @abstractmethod
    def constant(self, integers: Entries) -> Array:
        """A matrix of integers that can be combined with this one."""

    @classmethod
    @abstractmethod
    def _linear(cls, operation: Rearrangement, operands: Sequence[Self]) -> Self: ...

    @abstractmethod
    def _bilinear(self, operation: Product, other: Self) -> Self: ...

    @abstractmethod
    def conjugate(self) -> Self:
        """The entrywise complex conjugate."""

    @abstractmethod
    def pseudoinverse(self) -> Self:
        """The Moore–Penrose inverse."""

    @abstractmethod
    def rank(self) -> int:
        """The number of independent columns."""

    @abstractmethod
    def is_zero(self) -> bool:
        """Whether no entry can be told from zero."""

    @abstractmethod
    def to_sympy(self) -> sp.ImmutableMatrix:
        """The entries as SymPy numbers."""

    def inverse(self) -> Self:
        """The inverse; raises `Undefined` where there is none."""
        if self.rank() < self.shape[0]:
            raise Undefined("a singular inverse")
        return self.pseudoinverse()

    def __add__(self, other: Array) -> Array:
        return linear(np.add, self, other)

    def __neg__(self) -> Array:
        return linear(np.negative, self)

    def __sub__(self, other: Array) -> Array:
        return self + -other

    def __matmul__(self, other: Array) -> Array:
        return bilinear(np.matmul, self, other)

    def scaled(self, scalar: Array) -> Array:
        """Every entry times the one entry of `scalar`."""
        return bilinear(np.multiply, self, scalar)

    def transpose(self) -> Array:
        """Rows for columns, without conjugation."""
        return linear(np.transpose, self)

    def adjoint(self) -> Array:
        """The conjugate transpose."""
        return self.conjugate().transpose()

    def trace(self) -> Array:
        """The sum of the diagonal."""
        return linear(lambda entries: entries.diagonal()[None].sum(axis=1, keepdims=True), self)

    def identity(self) -> Array:
        """The identity with as many rows."""
        return self.constant(np.eye(self.shape[0], dtype=int))

    def integer_power(self, exponent: int) -> Array:
        """A whole power, by repeated squaring."""
        if exponent < 0:
            return self.inverse().integer_power(-exponent)
        if exponent < 2:
            return self if exponent else self.identity()
        half = self.integer_power(exponent // 2)
        return half @ half @ self if exponent % 2 else half @ half

    def determinant(self) -> Array:
        """The determinant, by the Faddeev–LeVerrier recursion, which needs no pivots."""
        identity = self.identity()
        cofactors, coefficient = identity, self.constant(np.array([[1]]))
        for k in range(1, self.shape[0] + 1):
            product = self @ cofactors
            coefficient = product.trace() @ self.constant(np.array([[k]])).inverse()
            cofactors = identity.scaled(coefficient) - product
        return coefficient


def in_one_type(operands: Sequence[Array]) -> list[Array]:
    """The operands, all in the number type of the highest among them."""
    highest = max(operands, key=lambda operand: operand.level)
    return [x if x.level == highest.level else highest.adopt(x) for x in operands]


def linear(operation: Rearrangement, *operands: Array) -> Array:
    """Apply a NumPy function that only moves, adds or negates entries."""
    alike = in_one_type(operands)
    return alike[0]._linear(operation, alike)


def bilinear(operation: Product, left: Array, right: Array) -> Array:
    """Apply a NumPy product: `matmul`, `multiply` or `kron`."""
    left, right = in_one_type((left, right))
    return left._bilinear(operation, right)

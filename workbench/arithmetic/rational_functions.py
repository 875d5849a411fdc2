"""Matrices of rational functions of real symbols: FLINT polynomials over one denominator."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq_mpoly_ctx

from workbench.arithmetic.array import Array, Entries, Product, Rearrangement
from workbench.arithmetic.exact import Exact


class NotRational(Exception):
    """The expression holds a root, a function or an irrational number."""


class RationalMatrix(Array):
    """`numerators / denominator` in lowest terms.

    The first generator of the polynomials is the imaginary unit, which never enters the
    denominator. The others stand for `symbols`.
    """

    level = 3

    def __init__(self, symbols: Sequence[sp.Symbol], numerators: Entries, denominator: Any) -> None:
        unit = denominator.context().gen(0)
        reduced = [(x + 0 * unit) % (unit**2 + 1) for x in numerators.flat]
        common = reduce(lambda a, b: a if a.is_constant() else a.gcd(b), reduced, denominator)
        self.symbols = symbols
        self.numerators = _array([x / common for x in reduced], numerators.shape)
        self.denominator = denominator / common
        self.shape = (numerators.shape[0], numerators.shape[1])

    @classmethod
    def generators(cls, symbols: Sequence[sp.Symbol]) -> list[RationalMatrix]:
        """Each symbol as a scalar."""
        ring = fmpq_mpoly_ctx.get(("x", len(symbols) + 1), "lex")
        return [cls(symbols, _array([x], (1, 1)), ring.constant(1)) for x in ring.gens()[1:]]

    def adopt(self, other: Array) -> RationalMatrix:
        """An exact matrix as a constant function."""
        if not isinstance(other, Exact):
            raise NotRational
        ring = self.denominator.context()
        real, imag = other.parts()
        entries = [x + ring.gen(0) * y for x, y in zip(real.flat, imag.flat, strict=True)]
        return RationalMatrix(self.symbols, _array(entries, other.shape), ring.constant(1))

    def constant(self, integers: Entries) -> Exact:
        """A matrix of integers."""
        return Exact.of(integers)

    @classmethod
    def _linear(
        cls, operation: Rearrangement, operands: Sequence[RationalMatrix]
    ) -> RationalMatrix:
        common = reduce(lambda a, b: a * b / a.gcd(b), (x.denominator for x in operands))
        scaled = (x.numerators * _array([common / x.denominator], (1, 1)) for x in operands)
        return cls(operands[0].symbols, operation(*scaled), common)

    def _bilinear(self, operation: Product, other: RationalMatrix) -> RationalMatrix:
        numerators = operation(self.numerators, other.numerators)
        return RationalMatrix(self.symbols, numerators, self.denominator * other.denominator)

    def conjugate(self) -> RationalMatrix:
        """The entrywise complex conjugate, for real values of the symbols."""
        unit, *others = self.denominator.context().gens()
        entries = [x.compose(-unit, *others) for x in self.numerators.flat]
        return RationalMatrix(self.symbols, _array(entries, self.shape), self.denominator)

    def is_zero(self) -> bool:
        """Whether every entry is the zero function."""
        return all(x.is_zero() for x in self.numerators.flat)

    @cached_property
    def _decell(self) -> tuple[int, RationalMatrix]:
        """The rank and the pseudoinverse from the characteristic polynomial of AᴴA (Decell)."""
        one = self.denominator.context().constant(1)
        matrix = RationalMatrix(self.symbols, self.numerators, one)
        adjoint = matrix.adjoint()
        gram, rank = adjoint @ matrix, 0
        cofactors = kept = gram.identity()
        last = one
        while not (product := gram @ cofactors).is_zero():
            rank += 1
            coefficient = product.trace() @ Exact.scalar(1, rank)
            assert isinstance(coefficient, RationalMatrix)
            kept, last = cofactors, coefficient.numerators[0, 0] / coefficient.denominator
            cofactors = gram.identity().scaled(coefficient) - product
        factor = RationalMatrix(self.symbols, _array([self.denominator], (1, 1)), last)
        inverse = (kept @ adjoint).scaled(factor)
        assert isinstance(inverse, RationalMatrix)
        return rank, inverse

    def rank(self) -> int:
        """The rank for generic values of the symbols."""
        return self._decell[0]

    def pseudoinverse(self) -> RationalMatrix:
        """The Moore–Penrose inverse for generic real values of the symbols."""
        return self._decell[1]

    def series(self, upto: int) -> dict[int, sp.ImmutableMatrix]:
        """The Laurent coefficients in the first symbol, from the pole (or power 0) to `upto`."""
        below = _by_power(self.denominator)
        pole, zero = min(below), 0 * self.denominator
        above = [_by_power(x) for x in self.numerators.flat]

        def scalar(polynomial: Any) -> RationalMatrix:
            return RationalMatrix(self.symbols, _array([polynomial], (1, 1)), below[pole])

        found: list[Array] = []
        for k in range(upto + pole + 1):
            top = _array([x.get(k, zero) for x in above], self.shape)
            coefficient: Array = RationalMatrix(self.symbols, top, below[pole])
            for j in range(1, k + 1):
                if pole + j in below:
                    coefficient -= found[k - j].scaled(scalar(below[pole + j]))
            found.append(coefficient)
        return {k - pole: coefficient.to_sympy() for k, coefficient in enumerate(found)}

    def to_sympy(self) -> sp.ImmutableMatrix:
        """The entries as SymPy expressions."""

        def expression(polynomial: Any) -> sp.Expr:
            return sp.Add(
                *(
                    sp.Rational(int(c.p), int(c.q))
                    * sp.Mul(*map(sp.Pow, (sp.I, *self.symbols), map(int, powers)))
                    for powers, c in polynomial.terms()
                )
            )

        entries = [expression(x) / expression(self.denominator) for x in self.numerators.flat]
        return sp.ImmutableMatrix(
            *self.shape, [sp.factor(x) if x.free_symbols else x for x in entries]
        )


def _by_power(polynomial: Any) -> dict[int, Any]:
    """The coefficients of the powers of the first symbol."""
    terms: dict[int, dict[tuple[int, ...], Any]] = {}
    for (unit, power, *others), coefficient in polynomial.terms():
        terms.setdefault(int(power), {})[(unit, 0, *others)] = coefficient
    return {power: polynomial.context().from_dict(part) for power, part in terms.items()}


def _array(polynomials: Sequence[Any], shape: tuple[int, ...]) -> Entries:
    # np.array would take a polynomial for the sequence of its terms.
    return np.fromiter(polynomials, dtype=object).reshape(shape)

"""The scalar W^H X W as a SymPy node, and the values of such scalars and of traces."""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from workbench.jitter.symbols import R_SS, B, G, N, g, s


class QuadraticForm(sp.Expr):
    """W^H X W as a scalar, which a 1 x 1 matrix is not to SymPy.

    Scalar factors of X move outside, and explicit matrices are multiplied out.

    >>> QuadraticForm(sp.Matrix([1, sp.I]), sp.diag(2, 3))
    5
    """

    is_commutative = True

    def __new__(cls, vector: Any, matrix: Any) -> Any:
        vector, matrix = sp.sympify(vector, strict=True), sp.sympify(matrix, strict=True).doit()
        if isinstance(vector, sp.MatrixBase) and isinstance(matrix, sp.MatrixBase):
            return sp.expand((vector.H * matrix * vector)[0, 0])
        factor, rest = sp.MatMul(*_factors(matrix)).as_coeff_mmul()
        return factor * super().__new__(cls, vector, rest.doit())

    def _product(self) -> sp.MatMul:
        vector, matrix = self.args
        between = [] if matrix.is_Identity else sp.MatMul.make_args(matrix)
        return sp.MatMul(sp.Adjoint(vector), *between, vector)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = str(printer._print(self._product()))
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _sympystr(self, printer: Any) -> str:
        vector, matrix = (printer._print(part) for part in self.args)
        return f"({vector}.H*{matrix}*{vector})"


def _factors(matrix: sp.MatrixExpr) -> list[sp.MatrixExpr]:
    """A product of powers, written out factor by factor."""
    if isinstance(matrix, sp.MatMul):
        return [factor for part in matrix.args for factor in _factors(part)]
    if isinstance(matrix, sp.MatPow) and matrix.exp.is_Integer and matrix.exp > 0:
        return _factors(matrix.base) * int(matrix.exp)
    return [matrix]


def scaled(expression: sp.Expr, matrix: sp.MatrixSymbol, multiple: sp.MatrixExpr) -> sp.Expr:
    """Substitute a scalar multiple for a matrix, and move the scalar out of forms and traces."""

    def trace(argument: sp.MatrixExpr) -> sp.Expr:
        factor, rest = sp.MatMul(*_factors(argument)).as_coeff_mmul()
        return factor * sp.Trace(rest.doit())

    return expression.xreplace({matrix: multiple}).replace(sp.Trace, trace)


def terms_of(expression: sp.Expr, *letters: Any) -> list[sp.Expr]:
    """The terms left by multiplying out only those brackets that hold one of `letters`."""
    if expression.is_Add and expression.has(*letters):
        return [term for part in expression.args for term in terms_of(part, *letters)]
    if expression.is_Mul:
        return [
            sp.Mul(*x) for x in product(*(terms_of(part, *letters) for part in expression.args))
        ]
    return [expression]


def by_invariant(expression: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The scalar factor of each product of forms and traces."""
    parts: dict[sp.Expr, sp.Expr] = {}
    for term in terms_of(expression, QuadraticForm, sp.Trace):
        scalar, invariant = term.as_independent(QuadraticForm, sp.Trace, as_Add=False)
        parts[invariant] = parts.get(invariant, 0) + scalar
    return parts


def invariants(*expressions: sp.Expr) -> list[sp.Expr]:
    """The quadratic forms and traces in `expressions`: all that they know of a layer."""
    return sorted(sp.Tuple(*expressions).atoms(QuadraticForm, sp.Trace), key=str)


def value_of(invariant: sp.Expr, arrays: Mapping[sp.MatrixExpr, NDArray[Any]]) -> Any:
    """A quadratic form or a trace, for arrays of floats or of mpmath numbers."""
    factors = [
        np.conj(arrays[factor.arg]).T if isinstance(factor, sp.Adjoint) else arrays[factor]
        for factor in _factors(invariant.args[-1])
    ]
    if isinstance(invariant, sp.Trace):
        value = np.trace(reduce(np.matmul, factors))
    else:
        vector = arrays[invariant.args[0]]
        value = reduce(np.matmul, factors, np.conj(vector)) @ vector
    # A power of a covariance is Hermitian: an imaginary part would be rounding alone.
    return value if invariant.has(R_SS) else value.real


def for_all_ones(expression: sp.Expr) -> sp.Expr:
    """`expression` for B = 1 1^T of width N and R_SS = S S^H.

    Every factor is then an outer product, so each form or trace is a chain of inner products.
    """
    direction = {B: "1", R_SS: "S", sp.Adjoint(R_SS): "S"}
    inner = {("1", "1"): N, ("1", "W"): G, ("S", "W"): g, ("S", "1"): s}
    inner |= {(right, left): sp.conjugate(value) for (left, right), value in inner.items()}

    def chain(invariant: sp.Expr) -> sp.Expr:
        links = [direction[factor] for factor in _factors(invariant.args[-1])]
        links = [*links, links[0]] if isinstance(invariant, sp.Trace) else ["W", *links, "W"]
        value = sp.Mul(*(inner[links[k], links[k + 1]] for k in range(len(links) - 1)))
        return value.subs(G * sp.conjugate(G), sp.Abs(G) ** 2)

    return expression.xreplace({atom: chain(atom) for atom in invariants(expression)})

"""Sums, products and stacks of matrices over an index, which `sp.Sum` cannot offer."""

from __future__ import annotations

from typing import Any

import sympy as sp

from workbench.errors import ClaimError
from workbench.symbolic.nodes import InertMatrix, as_expression, is_matrix


class Repeated(InertMatrix):
    """`function` for each value of an index, combined. The arguments are those of `sp.Sum`."""

    word: str
    sign: str

    @property
    def function(self) -> sp.MatrixExpr:
        """The matrix for one value of the index."""
        return self.args[0]

    @property
    def limits(self) -> tuple[sp.Tuple]:
        """The one triple (index, first, last)."""
        return (self.args[1],)

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.function.shape[0], self.function.shape[1]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        index, first, last = self.limits[0]
        return {*(self.function.free_symbols - {index}), *first.free_symbols, *last.free_symbols}

    def _latex(self, printer: Any) -> str:
        index, first, last = map(printer._print, self.limits[0])
        body = printer._print(self.function)
        if isinstance(self.function, sp.MatAdd):
            body = rf"\left({body}\right)"
        tex = f"{self.sign}_{{{index}={first}}}^{{{last}}} {body}"
        # Inside a larger formula, a factor that follows would seem to be under the sign.
        return tex if printer._print_level <= 1 else rf"\left({tex}\right)"

    def _sympystr(self, printer: Any) -> str:
        return f"{self.word}({printer._print(self.function)}, {printer._print(self.limits[0])})"


class MatrixSum(Repeated):
    """A sum of matrices."""

    word, sign = "summation", r"\sum"


class MatrixProduct(Repeated):
    """A product of matrices, later factors on the left."""

    word, sign = "product", r"\mathop{\overleftarrow{\prod}}"


class Stack(Repeated):
    """Matrices one above another."""

    word, sign = "stack", r"\operatorname*{stack}"

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        _, first, last = self.limits[0]
        return self.function.shape[0] * (last - first + 1), self.function.shape[1]


def summation(term: Any, limits: tuple[Any, Any, Any]) -> Any:
    """The sum of `term` over `limits` = (index, first, last), both ends included."""
    term, bounds = as_expression(term), _limits(limits)
    return MatrixSum(term, bounds) if is_matrix(term) else sp.Sum(term, bounds)


def product(factor: Any, limits: tuple[Any, Any, Any]) -> Any:
    """A_last ⋯ A_first, as in a transition matrix: later factors stand on the left."""
    factor, bounds = as_expression(factor), _limits(limits)
    return MatrixProduct(factor, bounds) if is_matrix(factor) else sp.Product(factor, bounds)


def stack(block: Any, limits: tuple[Any, Any, Any]) -> Stack:
    """The blocks for index = first … last, the first on top."""
    block = as_expression(block)
    return Stack(block if is_matrix(block) else sp.ImmutableMatrix([[block]]), _limits(limits))


def _limits(limits: Any) -> sp.Tuple:
    triple = isinstance(limits, tuple | list | sp.Tuple) and len(limits) == 3
    if not triple or not isinstance(limits[0], sp.Symbol):
        raise ClaimError(f"Limits are (index symbol, first, last), as in (k, 1, t); got {limits}.")
    return sp.Tuple(*map(as_expression, limits))

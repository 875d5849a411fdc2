"""Matrix operations that SymPy leaves as typed.

SymPy rewrites `(A*B).I` to `B.I*A.I` on sight, which would assume the very thing to be checked.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp
from sympy.matrices.expressions.matexpr import MatrixElement

from workbench.arithmetic.exact import Exact, as_sympy_matrix
from workbench.arithmetic.singular_values import mp_pinv, mp_rank
from workbench.errors import ClaimError


def as_expression(value: Any) -> sp.Basic:
    """A number, an array or a SymPy object as an immutable SymPy object. Text is never parsed."""
    if isinstance(value, list | np.ndarray | sp.MatrixBase | mp.matrix):
        return as_sympy_matrix(value)
    try:
        expression = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expression = None
    if not isinstance(expression, sp.Expr):
        raise ClaimError(f"Expected a SymPy expression, a matrix or a number, not {value!r}.")
    return expression


def is_matrix(expression: sp.Basic) -> bool:
    """Whether the expression is a matrix, a 1×1 one included, and not a scalar."""
    return isinstance(expression, sp.MatrixExpr)


class InertMatrix(sp.MatrixExpr):
    """A matrix whose entries are known only once it is evaluated."""

    def _entry(self, i: Any, j: Any, **_: Any) -> MatrixElement:
        return MatrixElement(self, i, j)


class AsWritten(sp.MatAdd):
    """A sum of matrices that is printed in the order given; `+` would sort its terms."""

    def _sympystr(self, printer: Any) -> str:
        return " + ".join(map(printer._print, self.args)).replace(" + -", " - ")

    _latex = _sympystr


class _Superscripted(InertMatrix):
    @property
    def arg(self) -> sp.MatrixExpr:
        return self.args[0]

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.arg.cols, self.arg.rows

    def _with_superscript(self, printer: Any, mark: str) -> str:
        if hasattr(printer, "superscript"):  # the workbench's printer; below is for sp.latex
            return str(printer.superscript(self.arg, mark))
        base = printer._print(self.arg)
        bare = isinstance(self.arg, sp.MatrixBase | sp.BlockMatrix) or (
            isinstance(self.arg, sp.MatrixSymbol) and "^" not in base
        )
        return f"{base}^{{{mark}}}" if bare else rf"\left({base}\right)^{{{mark}}}"

    def _evaluated(self, operation: str, hints: dict[str, Any]) -> sp.MatrixExpr:
        arg = self.arg.doit(**hints) if hints.get("deep", True) else self.arg
        exact = Exact.from_sympy(arg) if isinstance(arg, sp.MatrixBase) else None
        if exact is None or (operation == "inverse" and exact.rank() < max(exact.shape)):
            return self.func(arg)
        return getattr(exact, operation)().to_sympy()


class Inv(_Superscripted):
    """The inverse of a matrix."""

    def doit(self, **hints: Any) -> sp.MatrixExpr:
        """The exact inverse of a regular matrix of rational numbers; otherwise still inert."""
        return self._evaluated("inverse", hints)

    def _latex(self, printer: Any) -> str:
        return self._with_superscript(printer, "-1")

    def _sympystr(self, printer: Any) -> str:
        return f"inv({printer._print(self.arg)})"


class Pinv(_Superscripted):
    """The Moore–Penrose inverse of a matrix."""

    def doit(self, **hints: Any) -> sp.MatrixExpr:
        """The exact pseudoinverse of a matrix of rational numbers; otherwise still inert."""
        return self._evaluated("pseudoinverse", hints)

    def _latex(self, printer: Any) -> str:
        return self._with_superscript(printer, "+")

    def _sympystr(self, printer: Any) -> str:
        return f"pinv({printer._print(self.arg)})"


class _Operator:
    """Prints as `word(argument)`."""

    word: str
    function: str
    args: tuple[sp.Basic, ...]

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{{self.word}}}\left({printer._print(self.args[0])}\right)"

    def _sympystr(self, printer: Any) -> str:
        return f"{self.function}({printer._print(self.args[0])})"


class Subspace(_Operator, InertMatrix):
    """A subspace, whose value is its orthogonal projector."""


class ColumnSpace(Subspace):
    """The range of a matrix."""

    word, function = "range", "column_space"

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].shape[0], self.args[0].shape[0]


class NullSpace(Subspace):
    """The vectors that a matrix sends to zero."""

    word, function = "null", "null_space"

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].shape[1], self.args[0].shape[1]


class Rank(_Operator, sp.Expr):
    """The rank of a matrix."""

    word = function = "rank"
    is_commutative = is_integer = is_nonnegative = True
    is_number = False


class Scalar(sp.Expr):
    """The one entry of a 1×1 matrix."""

    is_commutative = True
    is_number = False

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"

    def _sympystr(self, printer: Any) -> str:
        return f"scalar({printer._print(self.args[0])})"


def inv(matrix: Any) -> sp.Expr:
    """The inverse, left as typed. Draws on which it does not exist are skipped and counted.

    >>> A, B = sp.MatrixSymbol("A", 2, 2), sp.MatrixSymbol("B", 2, 2)
    >>> inv(A * B), (A * B).I
    (inv(A*B), B**(-1)*A**(-1))
    """
    matrix = as_expression(matrix)
    return Inv(matrix) if is_matrix(matrix) else 1 / matrix


def pinv(matrix: Any) -> Any:
    """The Moore–Penrose inverse, left as typed; that of an mpmath matrix is computed at once.

    For a scalar it is 1/x, and 0 at x = 0.

    >>> pinv(sp.Matrix([[1, 1]])).doit().T
    Matrix([[1/2, 1/2]])
    """
    if isinstance(matrix, mp.matrix):
        return mp_pinv(matrix)
    matrix = as_expression(matrix)
    return Pinv(matrix) if is_matrix(matrix) else Scalar(Pinv(_matrix(matrix)))


def rank(matrix: Any) -> Any:
    """The rank, as a scalar for a claim; that of an mpmath matrix is computed at once."""
    return mp_rank(matrix) if isinstance(matrix, mp.matrix) else Rank(_matrix(matrix))


def column_space(matrix: Any) -> ColumnSpace:
    """The range of a matrix. Between subspaces, the relation "<=" is inclusion."""
    return ColumnSpace(_matrix(matrix))


def null_space(matrix: Any) -> NullSpace:
    """The null space of a matrix. Between subspaces, the relation "<=" is inclusion."""
    return NullSpace(_matrix(matrix))


def scalar(matrix: Any) -> sp.Expr:
    """A 1×1 matrix as a scalar, so that `1 + scalar(v.T * u)` can be written."""
    matrix = as_expression(matrix)
    return Scalar(matrix) if is_matrix(matrix) else matrix


def _matrix(value: Any) -> sp.MatrixExpr:
    value = as_expression(value)
    return value if is_matrix(value) else sp.ImmutableMatrix([[value]])

"""Names for sub-expressions, and sequences indexed by time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from workbench.errors import ClaimError
from workbench.symbolic.nodes import as_expression, is_matrix


def _name_latex(printer: Any, name: str, index: str = "") -> str:
    """A name such as "C^beta", with its superscript raised and any index below."""
    base, _, above = (name, "", "") if "{" in name else name.partition("^")
    tex = str(printer._print(sp.Symbol(base if above else name)))
    if (index and "_" in tex) or (above and "^" in tex):
        tex = f"{{{tex}}}"
    tex += f"_{{{index}}}" if index else ""
    return f"{tex}^{{{printer._print(sp.Symbol(above))}}}" if above else tex


class NamedMatrix(sp.MatrixSymbol):
    """A matrix that prints as its name and evaluates as its `value`."""

    def __new__(cls, name: Str, rows: sp.Expr, cols: sp.Expr, value: sp.Basic) -> Any:
        return sp.Basic.__new__(cls, name, rows, cols, value)

    @property
    def value(self) -> sp.Basic:
        """What the name stands for."""
        return self.args[3]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return set(self.value.free_symbols)

    def doit(self, **_: Any) -> NamedMatrix:
        """Itself: SymPy must not rewrite the value."""
        return self

    def _latex(self, printer: Any) -> str:
        return _name_latex(printer, self.name)


class NamedScalar(sp.Expr):
    """A scalar that prints as its name and evaluates as its `value`."""

    is_commutative = True
    is_number = False

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def value(self) -> sp.Basic:
        """What the name stands for."""
        return self.args[1]

    def doit(self, **_: Any) -> NamedScalar:
        """Itself: SymPy must not rewrite the value."""
        return self

    def _sympystr(self, printer: Any) -> str:
        return self.name

    def _latex(self, printer: Any) -> str:
        return _name_latex(printer, self.name)


def define(name: str, value: Any) -> Any:
    """Give a sub-expression a name, under which statements print it.

    >>> A = sp.MatrixSymbol("A", 3, 2)
    >>> G = define("G", A.T * A)
    >>> G * G.T, G.value
    (G*G.T, A.T*A)
    """
    value = as_expression(value)
    if is_matrix(value):
        return NamedMatrix(_name(name), sp.S(value.rows), sp.S(value.cols), value)
    return NamedScalar(_name(name), value)


class Term(sp.MatrixSymbol):
    """One matrix of a sequence. It prints as the sequence's name with the index below."""

    def __new__(cls, name: Str, rows: sp.Expr, cols: sp.Expr, index: sp.Expr) -> Any:
        return sp.Basic.__new__(cls, name, rows, cols, index)

    @property
    def name(self) -> str:
        index = str(self.args[3]).replace(" ", "")
        return f"{self.args[0].name}_{index if index.isalnum() else f'({index})'}"

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return {self, *self.args[3].free_symbols}

    def _latex(self, printer: Any) -> str:
        return _name_latex(printer, self.args[0].name, printer._print(self.args[3]))


@dataclass(frozen=True, repr=False)
class Sequence:
    """Matrices of one shape, or scalars, indexed by whole numbers: `C(t)` or `C[t]`."""

    name: str
    shape: tuple[sp.Expr, ...]

    def __call__(self, index: Any) -> Any:
        index = as_expression(index)
        if self.shape:
            return _term(self.name, self.shape[0], self.shape[1], index)
        return sp.IndexedBase(sp.Symbol(self.name))[index]

    def __hash__(self) -> int:
        return hash(self.name)  # looked up at every step of a recursion; sizes are slow to hash

    __getitem__ = __call__
    __iter__ = None

    def __repr__(self) -> str:
        return self.name


@lru_cache(maxsize=4096)
def _term(name: str, rows: sp.Expr, cols: sp.Expr, index: sp.Expr) -> Any:
    # One object for equal terms: the evaluator then finds them without comparing trees.
    return Term(Str(name), rows, cols, index)


def sequence(name: str, *shape: Any) -> Sequence:
    """A sequence of matrices with the given rows and columns, or of scalars with no shape.

    A claim draws each term afresh, unless its `where=` holds a rule for the sequence.

    >>> t = sp.Symbol("t", integer=True)
    >>> C = sequence("C", 1, 3)
    >>> C(t - 1).T * C(t)
    C_(t-1).T*C_t
    """
    if len(shape) not in (0, 2):
        raise ClaimError(f"Give the sequence {name} rows and columns, or neither; got {shape}.")
    return Sequence(_name(name).name, tuple(map(as_expression, shape)))


@lru_cache(maxsize=4096)
def term_of(expression: sp.Basic) -> tuple[Sequence, sp.Expr] | None:
    """The sequence and the index of a term; None for anything else."""
    if isinstance(expression, Term):
        return Sequence(expression.args[0].name, expression.shape), expression.args[3]
    if isinstance(expression, sp.Indexed) and len(expression.indices) == 1:
        return Sequence(expression.base.name, ()), expression.indices[0]
    return None


def _name(name: Any) -> Str:
    if not isinstance(name, str) or not name:
        raise ClaimError(f"A name is a non-empty string, not {name!r}.")
    return Str(name)

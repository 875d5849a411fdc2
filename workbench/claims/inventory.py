"""One pass over a statement: it checks shapes and nodes, and lists what has to be drawn."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

import sympy as sp
from sympy.logic.boolalg import BooleanAtom
from sympy.matrices.expressions import MatrixSlice
from sympy.matrices.expressions.matexpr import MatrixElement

from workbench.claims.handlers import handler_for
from workbench.claims.rules import Rules
from workbench.errors import ClaimError
from workbench.symbolic.definitions import NamedMatrix, NamedScalar, Sequence, term_of
from workbench.symbolic.nodes import Inv, Scalar, Subspace, is_matrix
from workbench.symbolic.series import MatrixProduct, Repeated

Variable: TypeAlias = "sp.Basic | Sequence"
Bound: TypeAlias = frozenset[sp.Basic]

_NEED_A_SQUARE = (Inv, sp.MatPow, sp.Trace, sp.Determinant, MatrixProduct)
_OF_SCALARS = (sp.Function, sp.Pow, sp.Max, sp.Min, sp.Product)
_COMPLEX = (sp.Adjoint, sp.adjoint, sp.conjugate, sp.re, sp.im, sp.arg, type(sp.I))


def shape_of(variable: Variable) -> tuple[sp.Expr, ...]:
    """Rows and columns, or () for a scalar."""
    matrix = isinstance(variable, Sequence) or is_matrix(variable)
    return tuple(map(sp.S, variable.shape)) if matrix else ()


def describe_shape(expression: Variable) -> str:
    """A shape as in "n×(m + 1)", or "a scalar"."""
    sizes = (str(size) if size.is_Atom else f"({size})" for size in shape_of(expression))
    return "×".join(sizes) or "a scalar"


class Inventory:
    """The variables and definitions that some expressions reach, in order of appearance."""

    def __init__(self, rules: Rules, expressions: Iterable[sp.Basic] = ()) -> None:
        self.rules = rules
        self.variables: dict[Variable, None] = {}
        self.sizes: set[sp.Basic] = set()
        """Symbols that are sizes of matrices."""
        self.counts: set[sp.Basic] = set()
        """Symbols that are sizes, indices or limits, and so whole numbers."""
        self.exponents: set[sp.Basic] = set()
        """Symbols with no assumptions that are the power of a matrix."""
        self.highest_power = 1
        self.under_roots: set[sp.Basic] = set()
        self.definitions: dict[sp.Basic, sp.Basic] = {}
        self.is_complex = False
        self.literals: set[Fraction] = set()
        """The sizes of the numbers in the statement, other than dimensions and indices."""
        self.literal_digits = 0
        """The length of the longest number, which sets how fine a check must be."""
        self._seen: set[tuple[Any, ...]] = set()
        self._open: set[sp.Basic] = set()
        for expression in expressions:
            self.add(expression)

    def add(self, node: sp.Basic, bound: Bound = frozenset(), role: str = "") -> None:
        """Take in an expression; `role` is "size" or "count" where it must be a whole number."""
        if node in self._open:
            raise ClaimError(f"{node} is defined in terms of itself.")
        if node in bound or (node, bound, role) in self._seen:
            return
        self._seen.add((node, bound, role))
        self._check_known(node)
        self.is_complex |= isinstance(node, _COMPLEX)
        if term := term_of(node):
            self.add(term[1], bound, "count")
            self._add_sequence(term[0])
        elif isinstance(node, NamedMatrix | NamedScalar):
            self.definitions[node] = node.value
            self.add(node.value, bound, role)
        elif isinstance(node, sp.Symbol | sp.MatrixSymbol):
            self._add_symbol(node, bound, role)
        elif node.is_Rational:
            digits = int(0.302 * max(abs(node.p), node.q).bit_length())
            self.literal_digits = max(self.literal_digits, digits)
            self.literals |= set() if role else {Fraction(abs(node.p), node.q)}
        else:
            self._add_arguments(node, bound, role)
            self._check_shapes(node)

    def add_condition(self, condition: sp.Basic, bound: Bound = frozenset()) -> None:
        """Take in comparisons of scalars, joined by And, Or and Not."""
        if isinstance(condition, sp.Rel):
            self.require_alike(condition.lhs, condition.rhs, condition)
            for side in condition.args:
                self.add(side, bound)
        elif isinstance(condition, sp.And | sp.Or | sp.Not | BooleanAtom):
            for part in condition.args:
                self.add_condition(part, bound)
        else:
            raise ClaimError(f"{condition} is not a comparison such as n >= m or sp.Eq(n, m).")

    def require_alike(self, left: sp.Basic, right: sp.Basic, place: object) -> None:
        """Refuse two shapes that differ. A scalar and a 1×1 matrix are alike."""
        pairs = zip(shape_of(left) or (1, 1), shape_of(right) or (1, 1), strict=True)
        if not all(self.equal(*pair) for pair in pairs):
            raise ClaimError(
                f"Mismatched shapes in {place}: {left} is {describe_shape(left)}, "
                f"but {right} is {describe_shape(right)}."
            )

    def _add_symbol(self, symbol: sp.Basic, bound: Bound, role: str) -> None:
        for size in shape_of(symbol):
            self.add(size, bound, "size")
        if symbol in self.rules.values:
            self._define(symbol, self.rules.values[symbol])
            self._open.add(symbol)
            self.add(self.rules.values[symbol], bound, role)
            self._open.remove(symbol)
            return
        if not is_matrix(symbol) and not symbol.is_commutative:
            raise ClaimError(f"{symbol} does not commute but has no size; use sp.MatrixSymbol.")
        self.variables[symbol] = None
        if role and not is_matrix(symbol):
            self.counts.add(symbol)
            self.sizes |= {symbol} if role == "size" else set()

    def _add_sequence(self, sequence: Sequence) -> None:
        if (sequence,) in self._seen:
            return
        self._seen.add((sequence,))
        opened, self._open = self._open, set()  # a rule may well lead back to its own sequence
        for size in sequence.shape:
            self.add(size, role="size")
        for index, value in self.rules.starts.get(sequence, ()):
            self._define(sequence(index), value)
            self.add(index, role="count")
            self.add(value)
        if rule := self.rules.rules.get(sequence):
            self._define(sequence(rule.variable + rule.offset), rule.value)
            self.add(rule.value, frozenset({rule.variable}))
        else:
            self.variables[sequence] = None
        self._open = opened

    def _define(self, name: sp.Basic, value: sp.Basic) -> None:
        self.require_alike(name, value, f"the definition of {name}")
        self.definitions[name] = value

    def _add_arguments(self, node: Any, bound: Bound, role: str) -> None:
        if isinstance(node, sp.Sum | sp.Product | Repeated):
            for index, *ends in reversed(node.limits):
                if any(end.is_infinite for end in ends):
                    raise ClaimError(f"{node} has no end; state it for a finite, symbolic limit.")
                for end in ends:
                    self.add(end, bound, "count")
                bound |= {index}
            self.add(node.function, bound)
        elif isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                self.add(value, bound, role)
                self.add_condition(condition, bound)
        elif isinstance(node, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
            for size in shape_of(node):
                self.add(size, bound, "size")
        elif isinstance(node, MatrixSlice | MatrixElement):
            self.add(node.parent, bound)
            for part in node.args[1:]:
                for index in part if isinstance(part, sp.Tuple) else [part]:
                    self.add(index, bound, "count")
        elif isinstance(node, sp.BlockMatrix | sp.MatrixBase):
            for entry in getattr(node, "blocks", node).flat():
                self.add(entry, bound)
        else:
            if isinstance(node, sp.Pow) and not node.exp.is_integer:
                self.under_roots.add(node.base)
            if isinstance(node, sp.MatPow) and node.exp.is_Symbol and node.exp.is_real is None:
                self.exponents.add(node.exp)
            if isinstance(node, sp.Pow) and node.exp.is_Rational:
                self.highest_power = max(self.highest_power, abs(node.exp.p) // node.exp.q)
            for argument in node.args:
                self.add(argument, bound, "" if is_matrix(argument) else role)

    def _check_known(self, node: Any) -> None:
        known = handler_for(node) is not None
        if isinstance(node, sp.Indexed) and term_of(node) is None:
            raise ClaimError(f"{node} has several indices; use an entry of an sp.MatrixSymbol.")
        if isinstance(node, sp.Product) and is_matrix(node.function):
            raise ClaimError(f"{node} leaves the order of its factors open; use wb.product.")
        if known and isinstance(node, _OF_SCALARS) and any(map(is_matrix, node.args)):
            raise ClaimError(
                f"Cannot evaluate {node}: {type(node).__name__} is known for scalars only. "
                "wb.scalar turns a 1×1 matrix into one."
            )
        if not known:
            raise ClaimError(
                f"Cannot evaluate {node}: {type(node).__name__} is not a known function or "
                "operation. Write it out, or name it with wb.define."
            )

    def _check_shapes(self, node: Any) -> None:
        if any(isinstance(argument, Subspace) for argument in node.args):
            raise ClaimError(
                f"In {node}, a subspace can only be a whole side. For the projector on the range "
                "of A write A*wb.pinv(A)."
            )
        if isinstance(node, sp.Add | sp.HadamardProduct):
            for left, right in pairwise(node.args):
                self.require_alike(left, right, node)
        elif isinstance(node, sp.Mul):
            for left, right in pairwise(filter(is_matrix, node.args)):
                self._require_equal(left.cols, right.rows, node, left, right)
        elif isinstance(node, _NEED_A_SQUARE):
            if not self.equal(*node.args[0].shape):
                raise ClaimError(
                    f"Mismatched shapes in {node}: it needs a square matrix, but {node.args[0]} "
                    f"is {describe_shape(node.args[0])}."
                )
        elif isinstance(node, Scalar):
            self.require_alike(node.args[0], sp.S.One, node)
        elif isinstance(node, sp.BlockMatrix):
            for i, row in enumerate(node.blocks.tolist()):
                for j, block in enumerate(row):
                    self._require_equal(row[0].rows, block.rows, node, row[0], block)
                    top = node.blocks[0, j] if i else block
                    self._require_equal(top.cols, block.cols, node, top, block)
        elif isinstance(node, sp.MatrixBase):
            for entry in filter(is_matrix, node.flat()):
                self.require_alike(entry, sp.S.One, f"{node} (use sp.BlockMatrix for blocks)")

    def _require_equal(self, first: Any, second: Any, node: Any, left: Any, right: Any) -> None:
        if not self.equal(first, second):
            raise ClaimError(
                f"Mismatched shapes in {node}: {left} is {describe_shape(left)} "
                f"and {right} is {describe_shape(right)}."
            )

    def equal(self, first: Any, second: Any) -> bool:
        """Whether two sizes are the same for all values of their symbols."""
        if first == second:
            return True
        gap = sp.S(first - second)
        for _ in self.rules.values:
            gap = gap.xreplace(self.rules.values)
        return bool(sp.expand(gap) == 0)

"""The value of a statement, by a walk of its tree: exact until a node has no rational value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, reduce
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.miscellaneous import MinMaxBase
from sympy.matrices.expressions import DiagMatrix, DiagonalMatrix, DiagonalOf, MatrixSlice
from sympy.matrices.expressions.matexpr import MatrixElement

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined, bilinear, linear
from workbench.arithmetic.double import Double
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.functions import apply, from_numbers, power
from workbench.arithmetic.rational_functions import NotRational, RationalMatrix
from workbench.claims.rules import Rules
from workbench.errors import ClaimError
from workbench.symbolic import definitions, nodes, series
from workbench.symbolic.definitions import Sequence

Key: TypeAlias = "sp.Basic | tuple[Sequence, int]"
Handler: TypeAlias = Callable[["Scope", Any], Array]

_NESTED_TERMS = 16  # deeper ones are put off, so that a long recursion fits Python's stack
_LONGEST_RECURSION = 100_000
_MOST_BITS = 12_000  # the fractions of a nonlinear recursion double in length at every step


class _PutOff(Exception):
    """Carries the term that must be evaluated first."""


class Evaluator:
    """Evaluates expressions for one set of values, which `lookup` supplies as they are needed."""

    def __init__(self, rules: Rules, lookup: Callable[[Key], Array], double: bool = False) -> None:
        self.rules, self.lookup, self.double = rules, lookup, double
        self.rounded = False
        """Whether any value so far has been computed in mpmath."""
        self.scope = Scope(self, {})
        self._terms: dict[tuple[Sequence, int], Array] = {}
        self._depth = 0

    def __call__(self, expression: sp.Basic) -> Array:
        pending: dict[tuple[Sequence, int], None] = {}
        while True:
            try:
                if not pending:
                    return self.scope.value(expression)
                self.term(*next(reversed(pending)))
                pending.popitem()
            except _PutOff as signal:
                if signal.args in pending or len(pending) * _NESTED_TERMS > _LONGEST_RECURSION:
                    raise ClaimError(
                        f"The rule for {signal.args[0]} never reaches a starting value."
                    ) from None
                pending[signal.args] = None

    def term(self, sequence: Sequence, index: int) -> Array:
        """One term of a sequence."""
        if (sequence, index) not in self._terms:
            if self._depth >= _NESTED_TERMS:
                raise _PutOff(sequence, index)
            self._depth += 1
            try:
                value = self._new_term(sequence, index)
            finally:
                self._depth -= 1
            if isinstance(value, Exact) and value.bits() > _MOST_BITS:
                value = Approximate.of(value)
            self._terms[sequence, index] = value
        return self._terms[sequence, index]

    def _new_term(self, sequence: Sequence, index: int) -> Array:
        starts = {self.scope.whole(i): value for i, value in self.rules.starts.get(sequence, ())}
        if index in starts:
            return self.scope.value(starts[index])
        if sequence not in self.rules.rules:
            return self.lookup((sequence, index))
        if index < min([0, *starts]) - _NESTED_TERMS:
            raise Undefined(f"a term of {sequence} before any starting value")
        rule = self.rules.rules[sequence]
        return Scope(self, {rule.variable: Exact.scalar(index - rule.offset)}).value(rule.value)


class Scope:
    """The values of the running indices, and of all that has been evaluated under them."""

    def __init__(self, evaluator: Evaluator, indices: Mapping[sp.Basic, Array]) -> None:
        self.evaluator, self._indices = evaluator, indices
        self._known = dict(indices)

    def value(self, node: sp.Basic) -> Array:
        """The value of a matrix, or of a scalar as a 1×1 matrix."""
        value = self._known.get(node)
        if value is None:
            handler = handler_for(type(node))
            assert handler is not None, "the inventory lets no unknown node through"
            value = handler(self, node)
            if self.evaluator.double and (nodes.is_matrix(node) or _whole(value) is None):
                value = Double.of(value)
            self.evaluator.rounded |= type(value) is Approximate
            self._known[node] = value
        return value

    def values(self, node: sp.Basic) -> list[Array]:
        """The values of a node's arguments."""
        return [self.value(argument) for argument in node.args]

    def whole(self, node: sp.Basic) -> int:
        """The value of a size or an index."""
        number = int(node) if node.is_Integer else _whole(self.value(node))
        if number is None:
            raise Undefined("a size or an index that is not a whole number")
        return number

    def shape(self, sizes: tuple[sp.Expr, ...]) -> tuple[int, int]:
        """The numbers of rows and columns."""
        rows, columns = map(self.whole, sizes)
        if min(rows, columns) < 0:
            raise Undefined("a negative size")
        return rows, columns

    def holds(self, condition: sp.Basic) -> bool:
        """The truth of comparisons of scalars, joined by And, Or and Not."""
        if not isinstance(condition, sp.Rel):
            return bool(condition.func(*map(self.holds, condition.args)))
        gap = self.value(condition.lhs) - self.value(condition.rhs)
        if isinstance(condition, sp.Eq | sp.Ne):
            return gap.is_zero() == isinstance(condition, sp.Eq)
        return bool(condition.func(_sign(gap), 0))

    def each(self, function: sp.Basic, limits: tuple[sp.Tuple, ...]) -> Iterator[Array]:
        """The values of `function` as the indices run, the last of `limits` outermost."""
        if not limits:
            yield self.value(function)
            return
        index, first, last = limits[-1]
        span = range(self.whole(first), self.whole(last) + 1)
        if span.stop < span.start:
            raise Undefined("limits in the wrong order")
        for k in span:
            inner = Scope(self.evaluator, {**self._indices, index: Exact.scalar(k)})
            yield from inner.each(function, limits[:-1])


def _whole(value: Array) -> int | None:
    number = value.rational() if isinstance(value, Exact) else None
    return int(number.p) if number is not None and number.q == 1 else None


def _symbol(scope: Scope, node: sp.Basic) -> Array:
    defined = scope.evaluator.rules.values.get(node)
    return scope.evaluator.lookup(node) if defined is None else scope.value(defined)


def _term(scope: Scope, node: sp.Basic) -> Array:
    term = definitions.term_of(node)
    assert term is not None
    return scope.evaluator.term(term[0], scope.whole(term[1]))


def _number(_: Scope, node: sp.Basic) -> Array:
    return from_numbers(sp.ImmutableMatrix([[node]]))


def _filled(fill: Callable[[int, int], Any]) -> Handler:
    return lambda scope, node: Exact.of(fill(*scope.shape(node.shape)).astype(int))


def _blocks(rows: list[list[Array]]) -> Array:
    width = len(rows[0])

    def join(*parts: Any) -> Any:
        return np.vstack([np.hstack(parts[i : i + width]) for i in range(0, len(parts), width)])

    return linear(join, *(block for row in rows for block in row))


def _explicit(scope: Scope, node: sp.MatrixBase) -> Array:
    rows = _read_matrix(node)
    return rows if isinstance(rows, Array) else _blocks([list(map(scope.value, r)) for r in rows])


@lru_cache(maxsize=256)
def _read_matrix(node: sp.MatrixBase) -> Array | list[list[sp.Basic]]:
    """The value of a matrix of plain numbers, else its rows. SymPy is slow to hand out either."""
    if all(entry.is_Rational for entry in node.flat()):
        return from_numbers(node)
    if all(entry.is_Number for entry in node.flat()):  # floats get this far only for float64
        return Double(np.array(node, dtype=float))
    return list(node.tolist())


def _extreme(scope: Scope, node: sp.Basic) -> Array:
    wanted = 1 if isinstance(node, sp.Max) else -1
    return reduce(lambda a, b: a if _sign(a - b) == wanted else b, scope.values(node))


def _sign(number: Array) -> int:
    if isinstance(number, RationalMatrix):
        raise NotRational
    if not (number - number.conjugate()).is_zero():
        raise Undefined("a comparison of numbers that are not real")
    assert isinstance(number, Exact | Approximate | Double)
    return number.least_sign()


def _product(scope: Scope, node: sp.Basic) -> Array:
    matrices = [scope.value(factor) for factor in node.args if nodes.is_matrix(factor)]
    scalars = [scope.value(factor) for factor in node.args if not nodes.is_matrix(factor)]
    return reduce(Array.scaled, scalars, reduce(operator.matmul, matrices or [scalars.pop()]))


def _slice(scope: Scope, node: MatrixSlice) -> Array:
    parent = scope.value(node.parent)
    spans = [slice(*map(scope.whole, span)) for span in (node.rowslice, node.colslice)]
    if not all(0 <= s.start <= s.stop <= n for s, n in zip(spans, parent.shape, strict=True)):
        raise Undefined("an index outside the matrix")
    return linear(lambda entries: entries[spans[0], spans[1]], parent)


def _element(scope: Scope, node: MatrixElement) -> Array:
    parent, i, j = scope.value(node.parent), scope.whole(node.i), scope.whole(node.j)
    if not all(-size <= k < size for k, size in zip((i, j), parent.shape, strict=True)):
        raise Undefined("an index outside the matrix")
    return linear(lambda entries: entries[np.ix_([i], [j])], parent)


def _diagonal_part(matrix: Array) -> Array:
    return bilinear(np.multiply, matrix, Exact.of(np.eye(*matrix.shape, dtype=int)))


def _diagonal_matrix(vector: Array) -> Array:
    column = vector if vector.shape[1] == 1 else vector.transpose()
    return _diagonal_part(column @ Exact.of(np.ones((1, column.shape[0]), dtype=int)))


def _sum(scope: Scope, node: Any) -> Array:
    shape = scope.shape(node.shape) if nodes.is_matrix(node) else (1, 1)
    zero: Array = Exact.of(np.zeros(shape, dtype=int))
    return sum(scope.each(node.function, node.limits), zero)


def _repeated_product(scope: Scope, node: Any) -> Array:
    size = scope.whole(node.rows) if nodes.is_matrix(node) else 1
    identity: Array = Exact.of(np.eye(size, dtype=int))
    return reduce(lambda done, new: new @ done, scope.each(node.function, node.limits), identity)


def _stack(scope: Scope, node: series.Stack) -> Array:
    empty = Exact.of(np.zeros((0, scope.whole(node.cols)), dtype=int))
    return _blocks([[block] for block in (empty, *scope.each(node.function, node.limits))])


def _piecewise(scope: Scope, node: sp.Piecewise) -> Array:
    for value, condition in node.args:
        if scope.holds(condition):
            return scope.value(value)
    raise Undefined("a Piecewise with no true condition")


def _null_projector(matrix: Array) -> Array:
    projector = matrix.pseudoinverse() @ matrix
    return projector.identity() - projector


def _unary(operation: Callable[[Array], Array]) -> Handler:
    return lambda scope, node: operation(scope.value(node.args[0]))


def _folded(operation: Any) -> Handler:
    return lambda scope, node: reduce(lambda a, b: bilinear(operation, a, b), scope.values(node))


_HANDLERS: dict[type, Handler | None] = {
    sp.Symbol: _symbol,
    sp.MatrixSymbol: _symbol,
    definitions.Term: _term,
    sp.Indexed: _term,
    definitions.NamedMatrix: lambda scope, node: scope.value(node.value),
    definitions.NamedScalar: lambda scope, node: scope.value(node.value),
    sp.Rational: lambda _, node: Exact.scalar(node.p, node.q),
    sp.Float: _number,
    sp.NumberSymbol: _number,
    type(sp.I): _number,
    sp.MatrixBase: _explicit,
    sp.Identity: _filled(np.eye),
    sp.ZeroMatrix: _filled(lambda *shape: np.zeros(shape)),
    sp.OneMatrix: _filled(lambda *shape: np.ones(shape)),
    sp.BlockMatrix: lambda s, node: _blocks([list(map(s.value, r)) for r in node.blocks.tolist()]),
    sp.Add: lambda scope, node: reduce(operator.add, scope.values(node)),
    sp.Mul: _product,
    sp.Pow: lambda scope, node: power(*scope.values(node), scalar=True),
    sp.MatPow: lambda s, node: power(s.value(node.base), s.value(node.exp), scalar=False),
    sp.KroneckerProduct: _folded(np.kron),
    sp.HadamardProduct: _folded(np.multiply),
    sp.Transpose: _unary(lambda x: x.transpose()),
    sp.transpose: _unary(lambda x: x.transpose()),
    sp.Adjoint: _unary(Array.adjoint),
    sp.adjoint: _unary(Array.adjoint),
    sp.conjugate: _unary(lambda x: x.conjugate()),
    sp.Trace: _unary(Array.trace),
    sp.Determinant: _unary(lambda x: x.determinant()),
    sp.UnevaluatedExpr: _unary(lambda x: x),
    MatrixSlice: _slice,
    MatrixElement: _element,
    DiagonalMatrix: _unary(_diagonal_part),
    DiagMatrix: _unary(_diagonal_matrix),
    DiagonalOf: _unary(lambda x: linear(lambda entries: entries.diagonal()[:, None], x)),
    nodes.Inv: _unary(lambda x: x.inverse()),
    nodes.Pinv: _unary(lambda x: x.pseudoinverse()),
    nodes.Rank: _unary(lambda x: Exact.scalar(x.rank())),
    nodes.Scalar: _unary(lambda x: x),
    nodes.ColumnSpace: _unary(lambda x: x @ x.pseudoinverse()),
    nodes.NullSpace: _unary(_null_projector),
    sp.Sum: _sum,
    sp.Product: _repeated_product,
    series.MatrixSum: _sum,
    series.MatrixProduct: _repeated_product,
    series.Stack: _stack,
    sp.Piecewise: _piecewise,
    sp.Function: lambda scope, node: apply(node.func, scope.values(node)),
    MinMaxBase: _extreme,
    AppliedUndef: None,
}


@cache
def handler_for(kind: type) -> Handler | None:
    """How a kind of node is evaluated, or None for one that is not known."""
    return next((_HANDLERS[base] for base in kind.__mro__ if base in _HANDLERS), None)

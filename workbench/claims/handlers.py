"""How each kind of SymPy node is evaluated."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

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
from workbench.arithmetic.functions import apply, exceeds, from_numbers, power, sign
from workbench.symbolic import definitions, nodes, series

if TYPE_CHECKING:
    from workbench.claims.evaluator import Scope

Handler: TypeAlias = Callable[["Scope", Any], Array]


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
    build = lru_cache(maxsize=256)(lambda *shape: Exact.of(fill(*shape).astype(int)))
    return lambda scope, node: build(*scope.shape(node.shape))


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
    return reduce(lambda a, b: a if sign(a - b) == wanted else b, scope.values(node))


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


def _by_rank(operation: Callable[[Array], Array]) -> Handler:
    def handler(scope: Scope, node: sp.Basic) -> Array:
        matrix = scope.value(node.args[0])
        if isinstance(matrix, Approximate) and matrix.rank() < min(matrix.shape):
            scope.evaluator.guessed_rank = True
        return operation(matrix)

    return handler


def _function(scope: Scope, node: sp.Basic) -> Array:
    arguments = scope.values(node)
    value = power(*arguments, scalar=True) if node.is_Pow else apply(node.func, arguments)
    if isinstance(value, Approximate) and not isinstance(node, sp.log | sp.Abs):
        scope.evaluator.in_a_tail |= exceeds(arguments[-1], 30)
    return value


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
    sp.Pow: _function,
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
    nodes.Pinv: _by_rank(lambda x: x.pseudoinverse()),
    nodes.Rank: _by_rank(lambda x: Exact.scalar(x.rank())),
    nodes.Scalar: _unary(lambda x: x),
    nodes.ColumnSpace: _by_rank(lambda x: x @ x.pseudoinverse()),
    nodes.NullSpace: _by_rank(_null_projector),
    sp.Sum: _sum,
    sp.Product: _repeated_product,
    series.MatrixSum: _sum,
    series.MatrixProduct: _repeated_product,
    series.Stack: _stack,
    sp.Piecewise: _piecewise,
    sp.Function: _function,
    MinMaxBase: _extreme,
    AppliedUndef: None,
}


def handler_for(node: sp.Basic) -> Handler | None:
    """How a node is evaluated, or None for one that is not known."""
    return _by_type(node.__class__)


@cache
def _by_type(kind: type) -> Handler | None:
    return next((_HANDLERS[base] for base in kind.__mro__ if base in _HANDLERS), None)

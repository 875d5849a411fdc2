"""The value of a statement, by a walk of its tree: exact until a node has no rational value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import sympy as sp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.double import Double
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.functions import sign
from workbench.claims.handlers import handler_for
from workbench.claims.rules import Rules
from workbench.errors import ClaimError
from workbench.symbolic import nodes
from workbench.symbolic.definitions import Sequence

Key: TypeAlias = "sp.Basic | tuple[Sequence, int]"

_NESTED_TERMS = 16  # deeper ones are put off, so that a long recursion fits Python's stack
_LONGEST_RECURSION = 100_000
_MOST_BITS = 12_000  # the fractions of a nonlinear recursion double in length at every step


class _PutOff(Exception):
    """Carries the term that must be evaluated first."""


class Evaluator:
    """Evaluates expressions for one set of values, which `lookup` supplies as they are needed."""

    def __init__(self, rules: Rules, lookup: Callable[[Key], Array], double: bool = False) -> None:
        self.rules, self.lookup, self.double = rules, lookup, double
        self.rounded = 0
        """The entries of the largest value computed in mpmath; 0 while all is exact."""
        self.guessed_rank = False
        """Whether a singular value in mpmath has been taken for rounding."""
        self.in_a_tail = False
        """Whether a function was taken so far out that no precision may tell it from its limit."""
        self.scope = Scope(self, {})
        self._terms: dict[tuple[Sequence, int], Array] = {}
        self._depth = 0

    def may_hide_a_gap(self, bits: int) -> bool:
        """Whether what looks like zero at this precision may be tiny instead."""
        values = (*self.scope.known.values(), *self._terms.values())
        return self.in_a_tail or any(isinstance(x, Exact) and x.bits() > bits for x in values)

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
        self.known = dict(indices)

    def value(self, node: sp.Basic) -> Array:
        """The value of a matrix, or of a scalar as a 1×1 matrix."""
        value = self.known.get(node)
        if value is None:
            handler = handler_for(node)
            assert handler is not None, "the inventory lets no unknown node through"
            value = handler(self, node)
            if self.evaluator.double and (nodes.is_matrix(node) or _whole(value) is None):
                value = Double.of(value)
            if type(value) is Approximate:
                self.evaluator.rounded = max(self.evaluator.rounded, value.entries.size, 1)
            self.known[node] = value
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
        return bool(condition.func(sign(gap), 0))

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

"""What `where=` says: the values of symbols, and the rules and starting values of sequences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from workbench.arithmetic.floats import read_floats
from workbench.errors import ClaimError
from workbench.symbolic.definitions import Sequence, term_of
from workbench.symbolic.nodes import as_expression, is_matrix
from workbench.symbolic.series import summation


def read(value: Any, *, keep_floats: bool = False) -> sp.Basic:
    """A user's expression in the form that the evaluator walks."""
    expression = as_expression(value)
    if expression.has(sp.Sum):
        expression = expression.replace(
            lambda node: isinstance(node, sp.Sum) and is_matrix(node.function), _matrix_sum
        )
    return expression if keep_floats else read_floats(expression)


def _matrix_sum(node: sp.Sum) -> sp.Basic:
    total = node.function
    for limits in node.limits:
        total = summation(total, limits)
    return total


def zero_like(value: sp.Basic, other: sp.Basic) -> sp.Basic:
    """`value`, with a plain 0 beside a matrix read as the zero matrix."""
    return sp.ZeroMatrix(*other.shape) if value is sp.S.Zero and is_matrix(other) else value


@dataclass(frozen=True)
class Rule:
    """The term of a sequence whose index is `variable + offset`."""

    variable: sp.Symbol
    offset: int
    value: sp.Basic


class Rules:
    """The definitions of a statement."""

    def __init__(self, where: Mapping[Any, Any] | None, *, keep_floats: bool = False) -> None:
        if not isinstance(where, Mapping | None):
            raise ClaimError(f"where= takes a dict from symbols to their values, not {where!r}.")
        self.stated: dict[sp.Basic, sp.Basic] = {}
        self.values: dict[sp.Basic, sp.Basic] = {}
        self.rules: dict[Sequence, Rule] = {}
        self.starts: dict[Sequence, list[tuple[sp.Expr, sp.Basic]]] = {}
        terms: dict[Sequence, list[tuple[sp.Expr, sp.Basic]]] = {}
        for key, given in (where or {}).items():
            if not isinstance(key, sp.Symbol | sp.MatrixSymbol | sp.Indexed):
                raise ClaimError(
                    f"Only a symbol or a term of a sequence, such as W(t), can be defined; "
                    f"{key!r} is neither."
                )
            self.stated[key] = value = zero_like(read(given, keep_floats=keep_floats), key)
            if term := term_of(key):
                terms.setdefault(term[0], []).append((term[1], value))
            else:
                self.values[key] = value
        for sequence, definitions in terms.items():
            self._sort_out(sequence, definitions)
        self._infer_sizes()

    def _sort_out(self, sequence: Sequence, terms: list[tuple[sp.Expr, sp.Basic]]) -> None:
        general = [term for term in terms if term[0].free_symbols]
        if len(general) > 1:
            # In {Z(s): I, Z(k): f(Z(k + 1))} the rule is the one that uses its own index.
            general = [term for term in general if term[1].has(*term[0].free_symbols)]
            if len(general) > 1:
                general = [term for term in general if _mentions(term[1], sequence)]
            if len(general) != 1:
                raise ClaimError(f"The sequence {sequence} needs one rule; the rest are starts.")
        self.starts[sequence] = [term for term in terms if term not in general]
        for index, value in general:
            offset, variable = index.as_coeff_Add()
            if not (variable.is_Symbol and offset.is_Integer):
                raise ClaimError(
                    f"The index in the rule for {sequence(index)} must be a symbol, or a symbol "
                    "plus a whole number."
                )
            self.rules[sequence] = Rule(variable, int(offset), value)

    def _infer_sizes(self) -> None:
        """A matrix of numbers given for an n×m symbol fixes n and m."""
        for key, value in self.stated.items():
            if is_matrix(key) and isinstance(value, sp.MatrixBase):
                for size, count in zip(key.shape, value.shape, strict=True):
                    if size.is_Symbol:
                        self.values.setdefault(size, sp.Integer(count))


def _mentions(value: sp.Basic, sequence: Sequence) -> bool:
    terms = map(term_of, sp.preorder_traversal(value))
    return any(term and term[0] == sequence for term in terms)

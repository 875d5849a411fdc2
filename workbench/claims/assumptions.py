"""Everything that a claim assumes, checked against the statement."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import sympy as sp

from workbench.arithmetic.floats import read_floats
from workbench.claims import hypotheses
from workbench.claims.hypotheses import Between, Hypothesis, Sampler, Structure
from workbench.claims.inventory import Inventory, Variable, describe_shape, shape_of
from workbench.claims.rules import Rules
from workbench.errors import ClaimError
from workbench.symbolic.definitions import Sequence, term_of
from workbench.symbolic.nodes import Rank
from workbench.typeset.blocks import Inline

_SIGNS = ("positive", "negative", "nonnegative", "nonpositive", "nonzero")


class Assumptions:
    """The variables of a statement, their hypotheses, its definitions and its side conditions."""

    def __init__(
        self,
        sides: Iterable[sp.Basic],
        given: Mapping[Any, Any] | None,
        where: Mapping[Any, Any] | None,
        provided: Any,
        entries: str | None,
    ) -> None:
        if entries not in (None, "real", "complex"):
            raise ClaimError(f'entries is "real" or "complex", not {entries!r}.')
        for name, option in (("given", given), ("where", where)):
            if not isinstance(option, Mapping | None):
                raise ClaimError(f"{name}= takes a dict with symbols as its keys, not {option!r}.")
        read = {key: _hypothesis(key, value) for key, value in (given or {}).items()}
        fixed = {key: value for key, value in (given or {}).items() if read[key] is None}
        self.given = {_variable(key): value for key, value in read.items() if value is not None}
        self.rules = Rules({**fixed, **(where or {})})
        self.inventory = Inventory(self.rules, sides)
        conditions = provided if isinstance(provided, list | tuple) else [provided]
        self.provided = [_condition(condition) for condition in conditions]
        for condition in self.provided:
            self.inventory.add_condition(condition)
        self._check_given()
        # In A**k a plain k is whole, unless a hypothesis says what it is.
        drawn = self.inventory.variables.keys() - self.given.keys()
        self.inventory.counts |= self.inventory.exponents & drawn
        kinds = {getattr(hypothesis, "kind", "") for hypothesis in self.given.values()}
        looks_complex = self.inventory.is_complex or bool(kinds & {"Hermitian", "unitary"})
        self.entries = entries
        self.is_complex = looks_complex if entries is None else entries == "complex"

    @property
    def variables(self) -> list[Variable]:
        """What is drawn, in order of name."""
        return sorted(self.inventory.variables, key=lambda variable: variable.name)

    def is_whole(self, variable: Variable) -> bool:
        """Whether a scalar takes whole values only."""
        return variable in self.inventory.counts or bool(getattr(variable, "is_integer", False))

    def _check_given(self) -> None:
        for hypothesis in self.given.values():
            if isinstance(hypothesis, Between):
                for end in (hypothesis.low, hypothesis.high):
                    if not end.is_infinite:
                        self.inventory.add(end)
            elif isinstance(hypothesis, Structure) and isinstance(hypothesis.rank, sp.Basic):
                self.inventory.add(hypothesis.rank, role="count")
        names = [variable.name for variable in self.inventory.variables]
        for name in names:
            if names.count(name) > 1:
                raise ClaimError(
                    f"Two different symbols are called {name}: their sizes or assumptions differ."
                )
        for variable, hypothesis in self.given.items():
            self._check_hypothesis(variable, hypothesis, names)

    def _check_hypothesis(self, key: Variable, hypothesis: Hypothesis, names: list[str]) -> None:
        # A symbol that the statement lacks is harmless: one `given` may serve many lemmas.
        if key not in self.inventory.variables and key.name in names:
            raise ClaimError(
                f"The {key} in given= is not the {key} of the statement: their sizes or "
                "assumptions differ."
            )
        if key in self.inventory.definitions or key in self.rules.rules:
            raise ClaimError(f"{key} is defined, not drawn, so it can have no hypothesis.")
        shape = shape_of(key)
        if isinstance(hypothesis, Between) and shape:
            raise ClaimError(f"wb.between is for scalars, but {key} is {describe_shape(key)}.")
        if isinstance(hypothesis, Structure):
            if not shape or (hypothesis.square and not self.inventory.equal(*shape)):
                needed = "a square matrix" if hypothesis.square else "a matrix"
                raise ClaimError(
                    f"The hypothesis on {key} needs {needed}, but {key} is {describe_shape(key)}."
                )
            ranks = [hypothesis.rank] if isinstance(hypothesis.rank, sp.Basic) else []
            if any((rank - size).is_positive for rank in ranks for size in shape):
                raise ClaimError(f"{key} is {describe_shape(key)} and cannot have rank {ranks[0]}.")

    def sentences(self) -> list[Inline]:
        """What is assumed of each variable, and the side conditions."""
        found: list[Inline] = []
        for variable in self.variables:
            hypothesis, shape = self.given.get(variable), shape_of(variable)
            words: Inline = ""
            if isinstance(hypothesis, Between):
                words = hypothesis.words(self.is_whole(variable))
            elif hypothesis is not None:
                words = hypothesis.words()
            elif not shape and variable not in self.inventory.counts:
                sign = next((s for s in _SIGNS if getattr(variable, f"is_{s}", False)), "")
                words = (
                    f"{sign} and whole".removeprefix(" and ") if self.is_whole(variable) else sign
                )
            if shape:
                sizes = [size if size.is_Atom else ("(", size, ")") for size in shape]
                words = (sizes[0], " × ", sizes[1], *((" and ", words) if words else ()))
            if words:
                found.append((*shown(variable), " is ", words))
        return [*found, *self.provided]


def shown(variable: Variable) -> tuple[Inline, ...]:
    """A variable in a sentence."""
    return ("each ", variable(sp.Symbol("k"))) if isinstance(variable, Sequence) else (variable,)


def _variable(key: Any) -> Variable:
    if isinstance(key, sp.IndexedBase):
        return Sequence(key.name, ())
    if isinstance(key, sp.Basic) and (term := term_of(key)):
        if not term[1].free_symbols:
            raise ClaimError(f"A hypothesis holds for a whole sequence, not for {key} alone.")
        return term[0]
    if isinstance(key, Sequence | sp.Symbol | sp.MatrixSymbol):
        return key
    raise ClaimError(
        f"The keys of given= are symbols or sequences, not {key!r}. State a condition on an "
        "expression in provided=, or build the expression from a symbol that has the hypothesis."
    )


def _hypothesis(key: Any, value: Any) -> Hypothesis | None:
    """The hypothesis that a value of `given` stands for, or None for a fixed value."""
    if isinstance(value, Structure | Between | Sampler):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(v, Structure) for v in value):
        return reduce(Structure.__and__, value, Structure())
    if isinstance(value, str) or (isinstance(value, Rank) and not value.free_symbols):
        raise ClaimError(
            f"{value!r} is no hypothesis for {key}. Use wb.psd(), wb.of_rank(2), wb.between(0, 1) "
            "and the like."
        )
    if not callable(value) or isinstance(value, sp.Basic | sp.MatrixBase):
        return None
    if getattr(value, "__module__", "") == hypotheses.__name__:
        raise ClaimError(f"Call the hypothesis for {key}: write wb.{value.__name__}(...).")
    return hypotheses.sampler(value)


def _condition(condition: Any) -> sp.Basic:
    if not isinstance(condition, sp.Basic):
        raise ClaimError(
            f"provided= takes SymPy comparisons, but got {condition!r}. Python's == and != decide "
            "at once: write sp.Eq(n, m) or sp.Ne(n, m)."
        )
    return read_floats(condition)

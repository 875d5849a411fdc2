"""One random choice of sizes, matrices and scalars that meets a claim's hypotheses."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq_mat
from mpmath import mp

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array
from workbench.arithmetic.exact import Exact
from workbench.arithmetic.floats import number_meant
from workbench.arithmetic.functions import from_numbers
from workbench.claims.assumptions import Assumptions
from workbench.claims.evaluation import symbol_of
from workbench.claims.evaluator import Evaluator, Key
from workbench.claims.generators import Generator, Style
from workbench.claims.hypotheses import FULL, Between, Sampler, Structure
from workbench.claims.inventory import Variable, shape_of
from workbench.claims.scalars import Span, admits, landmarks
from workbench.errors import ClaimError, InputError
from workbench.symbolic.definitions import Sequence
from workbench.symbolic.nodes import as_expression, is_matrix
from workbench.typeset.blocks import Inline

_ATTEMPTS = 60
_LONGER = 3  # with no matrices, some indices go this many times the largest size further


class Rejected(Exception):
    """The values drawn so far leave no way to meet a hypothesis."""


@dataclass(frozen=True)
class Case:
    """Further assumptions, laid over those of a claim."""

    words: Inline = ""
    tied: Mapping[sp.Basic, sp.Basic] = field(default_factory=dict)
    structures: Mapping[Variable, Structure] = field(default_factory=dict)
    provided: tuple[sp.Basic, ...] = ()
    real: bool = False


@dataclass
class Source:
    """What the draws of one search share."""

    assumptions: Assumptions
    case: Case
    rng: Random
    largest: int
    ceilings: dict[sp.Basic, int] = field(default_factory=dict)
    """The sizes of the best counterexample so far, which later draws do not exceed."""
    decks: dict[tuple[Variable, int], list[Any]] = field(default_factory=dict)

    def deal(self, variable: Variable, cards: list[Any]) -> Any:
        """One of `cards`, from a shuffled deck so that none is missed."""
        deck = self.decks.setdefault((variable, len(cards)), [])
        if not deck:
            deck += self.rng.sample(cards, len(cards))
        return deck.pop()

    @cached_property
    def landmarks(self) -> list[Fraction]:
        """Scalars made of the statement's own numbers."""
        return landmarks(self.assumptions.inventory.literals)

    @cached_property
    def has_matrices(self) -> bool:
        """Whether anything has a size; if not, long sums and recursions are cheap."""
        inventory = self.assumptions.inventory
        named = (*inventory.variables, *inventory.definitions)
        return bool(inventory.sizes) or any(map(shape_of, named))


@dataclass(frozen=True)
class Stage:
    """The kind of draw that is due."""

    style: Style
    size: int
    """No size exceeds this, unless its hypothesis says so."""
    filled: bool = False
    """Whether every size is as large as it may be."""


class Draw:
    """Values for a claim's variables. The terms of a sequence are drawn as they are needed."""

    def __init__(self, source: Source, stage: Stage) -> None:
        self.source, self.stage = source, stage
        self.rounded_entries = 0
        """The entries of the largest matrix that was computed in mpmath."""
        self.values: dict[Key, Array | sp.MatrixBase] = {}
        self.ranks: set[int] = set()
        self._assumptions = source.assumptions
        self._evaluator = Evaluator(self._assumptions.rules, self.lookup)
        self._open: set[Key] = set()

    def complete(self, without: sp.Basic | None = None) -> None:
        """Draw every symbol but `without`; raises `Rejected` if a side condition fails."""
        for variable in self._assumptions.variables:
            if not isinstance(variable, Sequence) and variable != without:
                self.lookup(variable)
        for condition in (*self._assumptions.provided, *self.source.case.provided):
            if not self._evaluator.scope.holds(condition):
                raise Rejected

    def replaced(self, key: Key, value: Array) -> Draw:
        """The same draw with one value changed."""
        other = Draw(self.source, self.stage)
        other.values = {**self.values, key: value}
        return other

    def lookup(self, key: Key) -> Array:
        """The value of a symbol or a term, at the working precision if it is irrational."""
        if key not in self.values:
            if key in self._open:
                raise ClaimError(f"The hypothesis on {symbol_of(key)} depends on itself.")
            self._open.add(key)
            self.values[key] = self._new(key[0] if isinstance(key, tuple) else key)
        value = self.values[key]
        return value if isinstance(value, Array) else from_numbers(value)

    @property
    def has_floats(self) -> bool:
        """Whether a user's sampler gave rounded numbers."""
        return any(isinstance(value, Approximate) for value in self.values.values())

    def fingerprint(self) -> tuple[Any, ...]:
        """Equal for equal draws."""
        return tuple(
            (key, value.shape, *value.real.entries(), str(value.imag))
            if isinstance(value, Exact)
            else (key, str(getattr(value, "entries", value)))
            for key, value in self.values.items()
        )

    @property
    def entries(self) -> int:
        """How many numbers have been drawn."""
        return sum(math.prod(value.shape) for value in self.values.values())

    def counts(self) -> dict[sp.Basic, int]:
        """The values of the sizes, indices and limits."""
        symbols = filter(self._assumptions.inventory.counts.__contains__, self.values)
        return {symbol: self._evaluator.scope.whole(symbol) for symbol in list(symbols)}

    def weight(self) -> tuple[int, int, int]:
        """Smaller for a draw that is easier to read: fewer entries, then plainer ones."""
        exact = [value for value in self.values.values() if isinstance(value, Exact)]
        parts = [part for value in exact for part in (value.real, value.imag) if part is not None]
        numbers = [x for part in parts for x in part.entries()]
        return (
            self.entries,
            sum(int(abs(x.p) + x.q - 1) for x in numbers),
            sum(x < 0 for x in numbers),
        )

    def as_sympy(self) -> dict[sp.Basic, Any]:
        """The values by symbol: whole numbers first, then by name and index."""

        def place(key: Key) -> tuple[bool, str, int]:
            name, index = (key[0].name, key[1]) if isinstance(key, tuple) else (key.name, 0)
            return key not in self._assumptions.inventory.counts, name, index

        found = {}
        for key in sorted(self.values, key=place):
            value, symbol = self.values[key], symbol_of(key)
            with mp.workdps(17):
                matrix = value.to_sympy() if isinstance(value, Array) else value
            found[symbol] = matrix if is_matrix(symbol) else matrix[0]
        return found

    def _new(self, variable: Variable) -> Array | sp.MatrixBase:
        case, hypothesis = self.source.case, self._assumptions.given.get(variable)
        if variable in case.tied:
            return self._evaluator(case.tied[variable])
        sizes = shape_of(variable)
        shape = self._evaluator.scope.shape(sizes) if sizes else None
        if isinstance(hypothesis, Sampler):
            rng = np.random.default_rng(self.source.rng.getrandbits(64))
            return _sampled(variable, hypothesis.draw(rng, shape or ()), shape or (1, 1))
        if shape is None:
            assert not isinstance(hypothesis, Structure)
            return self._scalar(variable, hypothesis)
        assert not isinstance(hypothesis, Between)
        return self._matrix(
            variable, case.structures.get(variable, hypothesis or Structure()), shape
        )

    def _generator(self, complex: bool) -> Generator:
        return Generator(self.source.rng, self.stage.style, complex and not self.source.case.real)

    def _matrix(self, variable: Variable, structure: Structure, shape: tuple[int, int]) -> Array:
        if isinstance(structure.rank, sp.Basic):
            rank = self._evaluator.scope.whole(structure.rank)
            if not 0 <= rank <= min(shape):
                raise Rejected
        elif structure.rank == FULL or self.stage.style is Style.GENERIC:
            rank = min(shape)
        elif self.stage.style is Style.SPARSE and self.source.rng.random() < 0.5:
            rank = max(0, min(shape) - 1)
        else:
            rank = self.source.deal(variable, [*range(min(shape) + 1), min(shape)])
        self.ranks.add(rank)
        complex = {"orthogonal": False, "symmetric": self._assumptions.entries == "complex"}.get(
            structure.kind, self._assumptions.is_complex
        )
        return self._generator(complex).matrix(structure.kind, shape, rank)

    def _scalar(self, variable: Variable, between: Between | None) -> Array:
        assumptions = self._assumptions
        whole = assumptions.is_whole(variable)
        # Symbol("z", complex=True) asks for complex values; Symbol("x") follows the claim.
        complex = assumptions.is_complex or getattr(variable, "is_complex", False)
        complex = complex and not (whole or between or getattr(variable, "is_real", False))
        span = Span.of(between, whole, self._evaluator)
        generator = self._generator(complex)
        for attempt in range(_ATTEMPTS):
            imag = generator.real() if generator.complex else Fraction(0)
            if variable in assumptions.inventory.counts or (whole and span.is_bounded):
                real = Fraction(self._count(variable, span, attempt))
            elif not attempt and self._at_a_landmark():
                real, imag = self.source.deal(variable, self.source.landmarks), Fraction(0)
            elif whole:
                real = Fraction(span.whole(generator, attempt))
            else:
                square = variable in assumptions.inventory.under_roots
                real = span.real(generator, attempt, square=square)
                real *= not getattr(variable, "is_imaginary", False)
            if real in span and admits(variable, real, imag):
                parts = (fmpq_mat(1, 1, [x.numerator]) / x.denominator for x in (real, imag))
                return Exact(*parts)
        raise Rejected

    def _at_a_landmark(self) -> bool:
        due = self.stage.style is Style.SPARSE and bool(self.source.landmarks)
        return due and self.source.rng.random() < 0.7

    def _count(self, variable: Any, span: Span, attempt: int) -> int:
        """A size, an index or a whole number in a range: small in the early stages."""
        rng, stage = self.source.rng, self.stage
        from_zero = getattr(variable, "is_nonnegative", False) and not variable.is_positive
        first = 0 if from_zero and variable not in self._assumptions.inventory.sizes else 1
        first = first if span.low == -math.inf else math.ceil(span.low)
        top = max(first, 1) + stage.size - 1
        if span.high < math.inf:
            share = min(1, 1.5 * (stage.size - 1) / self.source.largest)
            top = first + math.ceil((span.high - first) * share)
        top = max(first, top + attempt // 5)
        if (ceiling := self.source.ceilings.get(variable, -1)) >= first and not attempt:
            return ceiling if rng.random() < 0.7 else rng.randint(first, max(first, ceiling - 1))
        long = stage.style is Style.SCALED and stage.size > 2 and not self.source.has_matrices
        if long and not attempt and rng.random() < 0.3:
            return rng.randint(top, top + _LONGER * self.source.largest)
        if not attempt and (stage.filled or rng.random() < 0.2):
            return int(top)
        return rng.randint(
            first + (stage.style is Style.GENERIC and first < top and not attempt), top
        )


def _sampled(variable: Variable, sample: Any, shape: tuple[int, int]) -> Array | sp.MatrixBase:
    """What a user's sampler returned, in the evaluator's terms."""
    try:
        value = as_expression(sample)
    except InputError as error:
        raise ClaimError(f"The sampler for {variable} gave no numbers. {error}") from None
    matrix = value.as_explicit() if is_matrix(value) else sp.ImmutableMatrix([[value]])
    if matrix.shape != shape or not all(x.is_number and x.is_finite for x in matrix.flat()):
        raise ClaimError(
            f"The sampler for {variable} must give {shape[0]}×{shape[1]} finite numbers, "
            f"but gave {matrix.tolist()}."
        )
    meant = {number: number_meant(number) for number in matrix.atoms(sp.Float)}
    if None in meant.values():
        rounded = Approximate.from_sympy(matrix)
        bits = min(number._prec for number in meant)
        return Approximate(rounded.entries, rounded.size * mp.ldexp(1, -min(bits, 53)))
    matrix = matrix.xreplace(meant)
    return Exact.from_sympy(matrix) or matrix

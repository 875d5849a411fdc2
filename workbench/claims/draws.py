"""One random choice of sizes, matrices and scalars that meets a claim's hypotheses."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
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
from workbench.errors import ClaimError, InputError
from workbench.symbolic.definitions import Sequence
from workbench.symbolic.nodes import as_expression, is_matrix
from workbench.typeset.blocks import Inline

_ATTEMPTS = 60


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
    decks: dict[tuple[Variable, int], list[int]] = field(default_factory=dict)

    def next_rank(self, variable: Variable, full: int) -> int:
        """Ranks are dealt from a shuffled deck, so that none is missed."""
        deck = self.decks.setdefault((variable, full), [])
        if not deck:
            deck += self.rng.sample([*range(full + 1), full], full + 2)
        return deck.pop()


class Draw:
    """Values for a claim's variables. The terms of a sequence are drawn as they are needed."""

    def __init__(self, source: Source, style: Style, size: int) -> None:
        self.source, self.style, self.size = source, style, size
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
        other = Draw(self.source, self.style, self.size)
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

    def counts(self) -> dict[sp.Basic, int]:
        """The values of the sizes, indices and limits."""
        symbols = filter(self._assumptions.inventory.counts.__contains__, self.values)
        return {symbol: self._evaluator.scope.whole(symbol) for symbol in list(symbols)}

    def weight(self) -> tuple[int, int, int]:
        """Smaller for a draw that is easier to read: fewer entries, then plainer ones."""
        cells = sum(math.prod(value.shape) for value in self.values.values())
        exact = [value for value in self.values.values() if isinstance(value, Exact)]
        parts = [part for value in exact for part in (value.real, value.imag) if part is not None]
        numbers = [x for part in parts for x in part.entries()]
        return cells, sum(int(abs(x.p) + x.q - 1) for x in numbers), sum(x < 0 for x in numbers)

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
        return Generator(self.source.rng, self.style, complex and not self.source.case.real)

    def _matrix(self, variable: Variable, structure: Structure, shape: tuple[int, int]) -> Array:
        if isinstance(structure.rank, sp.Basic):
            rank = self._evaluator.scope.whole(structure.rank)
            if not 0 <= rank <= min(shape):
                raise Rejected
        elif structure.rank == FULL or self.style is Style.GENERIC:
            rank = min(shape)
        else:
            rank = self.source.next_rank(variable, min(shape))
        self.ranks.add(rank)
        complex = {"orthogonal": False, "symmetric": self._assumptions.entries == "complex"}.get(
            structure.kind, self._assumptions.is_complex
        )
        return self._generator(complex).matrix(structure.kind, shape, rank)

    def _scalar(self, variable: Variable, between: Between | None) -> Array:
        whole = self._assumptions.is_whole(variable)
        # Symbol("z", complex=True) asks for complex values; Symbol("x") follows the claim.
        complex = self._assumptions.is_complex or getattr(variable, "is_complex", False)
        complex = complex and not (whole or between or getattr(variable, "is_real", False))
        generator = self._generator(complex)
        low, high = self._ends(between, whole)
        for attempt in range(_ATTEMPTS):
            if whole:
                number = Fraction(self._whole(variable, low, high, generator, attempt))
            else:
                number = _real(low, high, generator)
                if number > 0 and variable in self._assumptions.inventory.under_roots:
                    # A square has a rational root, which keeps the check exact.
                    root = Fraction(math.sqrt(number))
                    number = root.limit_denominator(2 * number.denominator + attempt) ** 2
            imag = generator.real() if generator.complex else Fraction(0)
            number *= not getattr(variable, "is_imaginary", False)
            left, right = between.includes(whole) if between else (False, False)
            inside = low < number < high or (left and number == low) or (right and number == high)
            if inside and _admits(variable, number, imag):
                parts = (fmpq_mat(1, 1, [x.numerator]) / x.denominator for x in (number, imag))
                return Exact(*parts)
        raise Rejected

    def _whole(self, variable: Any, low: Any, high: Any, generator: Generator, attempt: int) -> int:
        rng, inventory = self.source.rng, self._assumptions.inventory
        if low == -math.inf and variable not in inventory.counts:
            number = generator.whole() + attempt // 10
            return number if high == math.inf else math.floor(high) - abs(number)
        if low == -math.inf:
            from_zero = variable.is_nonnegative and variable not in inventory.sizes
            low = 0 if from_zero and not variable.is_positive else 1
        first, top = math.ceil(low), max(math.ceil(low), 1) + self.size - 1 + attempt // 5
        if high < math.inf:  # the whole of a stated range is covered, again smallest first
            top = first + math.ceil(
                (high - first) * min(1, (self.size - 1) / self.source.largest * 1.5)
            )
            top += attempt // 5
        elif variable not in inventory.counts:
            return first + abs(generator.whole())
        if (ceiling := self.source.ceilings.get(variable, -1)) >= first and not attempt:
            return ceiling if rng.random() < 0.7 else rng.randint(first, ceiling)
        if self.style is Style.GENERIC and first < top and not attempt:
            first += 1
        return max(first, top) if rng.random() < 0.3 else rng.randint(first, max(first, top))

    def _ends(self, between: Between | None, whole: bool) -> tuple[Any, Any]:
        if between is None:
            return -math.inf, math.inf
        ends: list[Any] = []
        for end, inward in ((between.low, 1), (between.high, -1)):
            if end.is_infinite:
                ends.append(float(end))
                continue
            number = self._evaluator(end).to_sympy()[0]
            if not number.is_real:
                raise Rejected
            if not number.is_Rational:
                number = (
                    sp.Rational(str(number.evalf(12)))
                    + inward * sp.Rational(str(abs(number).evalf(1))) / 10**10
                )
            ends.append(Fraction(number.p, number.q))
        return ends[0], ends[1]


def _real(low: Any, high: Any, generator: Generator) -> Fraction:
    if low == -math.inf:
        return generator.real() if high == math.inf else Fraction(high - abs(generator.real()))
    span = abs(generator.real()) if high == math.inf else (high - low) * generator.share()
    return Fraction(low + span)


@lru_cache(maxsize=10_000)
def _admits(variable: Variable, real: Fraction, imag: Fraction) -> bool:
    """Whether a number has what the symbol was declared with: positive, odd, and so on."""
    facts = dict(getattr(variable, "assumptions0", {}))
    if facts.keys() <= {"commutative", "complex", "finite", "infinite"}:
        return True
    number = sp.Rational(real) + sp.I * sp.Rational(imag)
    return all(getattr(number, f"is_{fact}") in (truth, None) for fact, truth in facts.items())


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

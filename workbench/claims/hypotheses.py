"""What may be assumed of a matrix or a scalar, in a claim's `given=`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from workbench.claims.rules import read
from workbench.errors import ClaimError
from workbench.typeset.blocks import Inline

FULL = "full"


@dataclass(frozen=True)
class Structure:
    """A kind of matrix and its rank. Join two with `&`, as in `symmetric() & of_rank(1)`."""

    kind: str = ""
    rank: sp.Expr | str | None = None
    square: bool = False

    def __and__(self, other: Structure) -> Structure:
        if not isinstance(other, Structure):
            raise ClaimError("Only hypotheses on the kind and the rank of a matrix can be joined.")
        kinds = {self.kind, other.kind} - {""}
        if "semidefinite" in kinds:
            kinds -= {"symmetric", "Hermitian"}
        ranks = {self.rank, other.rank} - {None}
        if len(kinds) > 1 or len(ranks) > 1:
            raise ClaimError(
                f"Cannot draw a matrix that is both {_text(self)} and {_text(other)}. "
                "Build it from others in where=, or draw it with wb.sampler."
            )
        square = self.square or other.square
        return Structure(next(iter(kinds), ""), next(iter(ranks), None), square)

    def words(self) -> Inline:
        """The hypothesis as the end of a sentence "A is ..."."""
        kind = {"semidefinite": "positive semidefinite", "projector": "an orthogonal projector"}
        name = kind.get(self.kind, self.kind)
        if self.rank is None or self.kind in ("orthogonal", "unitary"):
            return name
        if self.rank != FULL:
            return f"{name} of rank ".lstrip(), self.rank
        if self.kind == "semidefinite":
            return "positive definite"
        return " and ".join(filter(None, [name, "invertible" if self.square else "of full rank"]))


@dataclass(frozen=True)
class Between:
    """The range of a scalar."""

    low: sp.Expr
    high: sp.Expr
    closed: str | None

    def includes(self, whole: bool) -> tuple[bool, bool]:
        """Whether each end belongs to the range of a whole or a real number."""
        closed = self.closed or ("both" if whole else "neither")
        return closed in ("left", "both"), closed in ("right", "both")

    def words(self, whole: bool) -> Inline:
        """The hypothesis as the end of a sentence "x is ..."."""
        left, right = self.includes(whole)
        opening = "[" if left and self.low.is_finite is not False else "("
        closing = "]" if right and self.high.is_finite is not False else ")"
        return f"in {opening}", self.low, ", ", self.high, closing


@dataclass(frozen=True)
class Sampler:
    """A user's own way of drawing a value."""

    draw: Callable[[np.random.Generator, tuple[int, ...]], Any]
    description: str

    def words(self) -> Inline:
        """The hypothesis as the end of a sentence "A is ..."."""
        return self.description


Hypothesis: TypeAlias = Structure | Between | Sampler


def _text(structure: Structure) -> str:
    words = structure.words()
    return "".join(map(str, words)) if isinstance(words, tuple) else str(words)


def _rank(rank: Any) -> sp.Expr | None:
    value = None if rank is None else read(rank)
    if value is not None and (value.is_Matrix or value.is_integer is False or value.is_negative):
        raise ClaimError(f"A rank is a whole number from 0 up, or a symbol; not {rank!r}.")
    return value


def psd(rank: Any = None) -> Structure:
    """Positive semidefinite, of every rank unless one is given."""
    return Structure("semidefinite", _rank(rank), square=True)


def positive_definite() -> Structure:
    """Symmetric, or Hermitian in a complex claim, with positive eigenvalues."""
    return Structure("semidefinite", FULL, square=True)


def symmetric(rank: Any = None) -> Structure:
    """Equal to its transpose; real unless the claim has `entries="complex"`."""
    return Structure("symmetric", _rank(rank), square=True)


def hermitian(rank: Any = None) -> Structure:
    """Equal to its adjoint. This makes the claim a complex one."""
    return Structure("Hermitian", _rank(rank), square=True)


def orthogonal() -> Structure:
    """Real with orthonormal columns, or orthonormal rows if it is wider than tall."""
    return Structure("orthogonal", FULL)


def unitary() -> Structure:
    """The complex form of `orthogonal`. This makes the claim a complex one."""
    return Structure("unitary", FULL)


def projector(rank: Any = None) -> Structure:
    """An orthogonal projector."""
    return Structure("projector", _rank(rank), square=True)


def diagonal(rank: Any = None) -> Structure:
    """Zero off the diagonal."""
    return Structure("diagonal", _rank(rank))


def of_rank(rank: Any) -> Structure:
    """Of this rank: a number, or an expression in sizes and other whole symbols."""
    return Structure(rank=_rank(rank))


def full_rank() -> Structure:
    """Of rank min(rows, columns)."""
    return Structure(rank=FULL)


def invertible() -> Structure:
    """Square and of full rank."""
    return Structure(rank=FULL, square=True)


def between(low: Any, high: Any, *, closed: str | None = None) -> Between:
    """A scalar in a range, whose ends may be expressions, or None for no limit.

    A real scalar leaves out both ends, and a whole one includes them, unless `closed` is
    "left", "right", "both" or "neither".
    """
    ends = -sp.oo if low is None else read(low), sp.oo if high is None else read(high)
    if closed not in (None, "left", "right", "both", "neither"):
        raise ClaimError(f'closed is "left", "right", "both" or "neither", not {closed!r}.')
    if any(end.is_Matrix or end.is_extended_real is False for end in ends):
        raise ClaimError(f"The ends of a range are real scalars, not {low} and {high}.")
    if (ends[1] - ends[0]).is_extended_negative:
        raise ClaimError(f"No number lies between {low} and {high}; give the lower end first.")
    return Between(*ends, closed)


def sampler(
    draw: Callable[[np.random.Generator, tuple[int, ...]], Any],
    description: str = "drawn by the user's sampler",
) -> Sampler:
    """Values from `draw(rng, shape)`, with a NumPy generator, and the shape () for a scalar.

    Integers, fractions and SymPy numbers keep the check exact. Rounded floats limit it to about
    six digits, and the verdict says so.
    """
    try:
        signature(draw).bind("rng", "shape")
    except TypeError:
        raise ClaimError(f"A sampler is a function of (rng, shape), not {draw!r}.") from None
    return Sampler(draw, description)

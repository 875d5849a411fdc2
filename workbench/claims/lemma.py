"""Equalities and inequalities of matrices, scalars and subspaces."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp
from mpmath import mp
from sympy.logic.boolalg import BooleanAtom

from workbench.arithmetic.approximate import Approximate
from workbench.arithmetic.array import Array, Undefined
from workbench.arithmetic.exact import Exact
from workbench.claims.claim import Claim
from workbench.claims.draws import Draw
from workbench.claims.evaluator import Evaluator
from workbench.claims.hypotheses import Structure, positive_definite, psd
from workbench.claims.search import Trial, Unresolved
from workbench.claims.verdict import Verdict
from workbench.claims.wording import as_text, readable
from workbench.errors import ClaimError
from workbench.symbolic.nodes import Subspace, is_matrix
from workbench.typeset.blocks import Block, Equation, Inline, Paragraph

_SPELLINGS = {"=": "==", "≠": "!=", "≤": "<=", "≥": ">=", "⪯": "<=", "⪰": ">=", "≺": "<", "≻": ">"}
_SPELLINGS |= {"⊆": "<=", "⊇": ">="}
# For scalars, matrices and subspaces.
_SIGNS = {"==": "===", "!=": "≠≠≠", "<=": "≤⪯⊆", ">=": "≥⪰⊇", "<": "<≺", ">": ">≻"}
_PRECISIONS = 5  # each twice the one before
_DEFINITENESS = {psd(): ">=", positive_definite(): ">"}


class Lemma(Claim):
    """The statement `left relation right`, for all values that meet the hypotheses.

    Args:
        relation: "==", "!=", "<=", "<", ">=" or ">". Between matrices the order is Loewner's, and
            between subspaces it is inclusion. `right` may also be `psd()` or
            `positive_definite()`, and a comparison of scalars, or an `sp.Implies` that ends in
            one, may stand alone as `left`.
        given: a hypothesis, a sampler or a fixed value for each symbol that needs one.
        where: definitions of symbols, and rules and starting values of sequences.
        provided: comparisons that a draw must meet, such as `n >= m`.
        entries: "real" or "complex"; by default complex if the statement has an adjoint, a
            conjugate or i, or if a matrix is Hermitian or unitary.

    >>> from workbench.symbolic import pinv
    >>> n, m = sp.symbols("n m", integer=True, positive=True)
    >>> A = sp.MatrixSymbol("A", n, m)
    >>> Lemma("Penrose", A * pinv(A) * A, A).check().status
    'held'
    >>> Lemma("Left inverse", pinv(A) * A, sp.Identity(m)).check().counterexample
    {m: 1, n: 1, A: Matrix([[0]])}
    """

    def __init__(
        self,
        name: str,
        left: Any,
        right: Any = None,
        *,
        relation: str = "==",
        given: Mapping[Any, Any] | None = None,
        where: Mapping[Any, Any] | None = None,
        provided: Any = (),
        entries: str | None = None,
    ) -> None:
        if isinstance(left, bool | BooleanAtom):
            raise ClaimError(
                f"The statement was reduced to {left} before it could be checked. "
                "Give its two sides apart: wb.Lemma(name, left, right)."
            )
        if right is None and isinstance(left, sp.Implies):
            premise, left = left.args
            provided = [*(provided if isinstance(provided, list | tuple) else [provided]), premise]
        if isinstance(left, sp.And | sp.Or | sp.Equivalent):
            raise ClaimError(
                f"{left} joins several comparisons, and a lemma states one. Check each on its own, "
                "with what it assumes in provided=."
            )
        if right is None and isinstance(left, sp.Rel):
            left, right, relation = left.lhs, left.rhs, left.rel_op
        elif isinstance(right, Structure) and right in _DEFINITENESS:
            right, relation = 0, _DEFINITENESS[right]
        elif right is None:
            raise ClaimError("A lemma needs both sides: wb.Lemma(name, left, right).")
        self.relation = _SPELLINGS.get(relation, relation)
        if self.relation not in _SIGNS:
            raise ClaimError(f"relation is one of {', '.join(_SIGNS)}, not {relation!r}.")
        super().__init__(name, left, right, given, where, provided, entries)
        subspaces = [isinstance(side, Subspace) for side in (self.left, self.right)]
        self._kind = 2 if any(subspaces) else int(is_matrix(self.left) and is_matrix(self.right))
        zero = any(isinstance(side, sp.ZeroMatrix) for side in (self.left, self.right))
        if any(subspaces) and (self.relation in ("<", ">") or not (all(subspaces) or zero)):
            raise ClaimError("A subspace is compared with a subspace or 0, by ==, !=, <= or >=.")
        ordered = self._kind == 1 and self.relation not in ("==", "!=")
        if ordered and not self.assumptions.inventory.equal(*self.left.shape):
            raise ClaimError(f"The Loewner order needs square matrices, but {self.left} is not.")

    def check(
        self, *, seed: int = 0, draws: int = 600, largest: int = 6, digits: int = 60
    ) -> Verdict:
        """Search for a counterexample, with symbolic sizes from 1 to `largest`.

        Draws are exact wherever the statement is rational. Otherwise they are evaluated at no
        fewer than `digits` digits and again at twice as many, and fewer are made.
        """
        return LemmaVerdict(self, self._search(seed, draws, largest, digits))

    def statement(self) -> Equation:
        """The two sides and their relation."""
        return Equation(self.left, self.right, _SIGNS[self.relation][self._kind])

    def _judge(self, draw: Draw, digits: int) -> Trial:
        earlier = None
        for precision in (digits * 2**doubling for doubling in range(_PRECISIONS)):
            with mp.workdps(precision):
                evaluator = Evaluator(self.assumptions.rules, draw.lookup)
                left, right = evaluator(self.left), evaluator(self.right)
                gap = right - left if "<" in self.relation else left - right
                draw.rounded_entries = evaluator.rounded
                if not evaluator.rounded:
                    return Trial(draw, self._holds(gap), sides=(left, right))
                needed = 6 if draw.has_floats else digits - 15
                reading = (self._holds(gap), gap) if _resolved(gap, left, needed) else None
                if reading and earlier and _agree(reading, earlier):
                    # tanh(500) < 1 must not fail because the gap is taken for zero.
                    shaky = not reading[0] and (evaluator.guessed_rank or self._is_singular(gap))
                    if shaky and evaluator.may_hide_a_gap(bits=digits * 2**_PRECISIONS):
                        raise Undefined("a number too small to tell from zero")
                    if not shaky or precision == digits * 2 ** (_PRECISIONS - 1):
                        return Trial(draw, reading[0], (precision // 2, precision), (left, right))
                earlier = reading
        raise Unresolved

    def _is_singular(self, gap: Array) -> bool:
        """Whether a strict relation is decided by an eigenvalue of the gap that looks like 0."""
        return self.relation in ("<", ">", "!=") and gap.rank() < min(gap.shape)

    def _holds(self, gap: Array) -> bool:
        if self.relation in ("==", "!="):
            return gap.is_zero() == (self.relation == "==")
        if not (gap - gap.adjoint()).is_zero():
            if self._kind == 0:
                raise Undefined("a comparison of numbers that are not real")
            return False
        assert isinstance(gap, Exact | Approximate)
        return 0 in gap.shape or gap.least_sign() >= (0 if "=" in self.relation else 1)


def _resolved(gap: Array, side: Array, digits: int) -> bool:
    """Whether the rounding error of `gap` is `digits` digits below the size of the sides."""
    if not isinstance(gap, Approximate):
        return True
    sizes = [Approximate.of(x).size for x in (gap, side) if not x.is_zero()]
    return bool(gap.noise * 10**digits <= max(sizes, default=1))


def _agree(first: tuple[bool, Array], second: tuple[bool, Array]) -> bool:
    """Whether two precisions give one answer and, within their error bounds, one gap."""
    return first[0] == second[0] and (first[1] - second[1]).is_zero()


class LemmaVerdict(Verdict):
    """A verdict that, when it refutes, shows both sides and where they part."""

    claim: Lemma

    def _fault(self) -> Inline:
        left, right = (sp.Matrix([side]) for side in (self.left, self.right))
        gap = (right - left if "<" in self.claim.relation else left - right).expand()
        if gap.is_zero_matrix:
            return "the sides are equal"
        if self.claim._kind == 2:
            return "the sides are shown as their orthogonal projectors"
        if self.claim.relation != "==" and gap.shape != (1, 1):
            with mp.workdps(self._search.settings.digits):
                assert self._failure is not None
                exact = self._failure.sides[0] - self._failure.sides[1]
                exact = -exact if "<" in self.claim.relation else exact
                if not (exact - exact.adjoint()).is_zero():
                    return "the difference is not symmetric (Hermitian)"
                assert isinstance(exact, Exact | Approximate)
                negative = exact.least_sign() < 0
            return f"the difference has a {'negative' if negative else 'zero'} eigenvalue"
        place = max(range(len(gap)), key=lambda i: abs(gap[i].evalf()))
        entry = f"entry {divmod(place, gap.cols)}: " if len(gap) > 1 else ""
        values = (f"{entry}left ", readable(left[place]), ", right ", readable(right[place]))
        close = abs(gap[place].evalf()) < abs(left[place].evalf()) / 10**6
        return *values, (", apart by ", readable(abs(gap[place]).evalf(3), 3)) if close else ""

    def _shown_sides(self) -> list[tuple[str, Any]]:
        large = is_matrix(self.left) and (len(self.left) > 1 or self.claim._kind == 2)
        return [("left", readable(self.left)), ("right", readable(self.right))] if large else []

    def _details(self) -> list[Block]:
        if self._failure is None:
            return []
        sides = [Equation(f"{name} side", value) for name, value in self._shown_sides()]
        return [*sides, Paragraph(("For these values, ", self._fault(), "."))]

    def _detail_lines(self) -> list[str]:
        if self._failure is None:
            return []
        sides = [f"{name} = {as_text(value)}" for name, value in self._shown_sides()]
        return [*sides, as_text(self._fault())]

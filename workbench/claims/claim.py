"""What lemmas and expansions share: hypotheses, the options of a check, and their display."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from workbench.claims.assumptions import Assumptions
from workbench.claims.draws import Draw
from workbench.claims.evaluation import positive_whole
from workbench.claims.rules import read, zero_like
from workbench.claims.search import Search, Settings, Trial
from workbench.claims.wording import as_text, joined
from workbench.errors import ClaimError
from workbench.typeset.blocks import Block, Equation, Heading, Paragraph, Typeset

_FEWEST_DIGITS = 60


class Claim(Typeset, ABC):
    """A named statement about `left` and `right`, with its assumptions."""

    def __init__(
        self,
        name: str,
        left: Any,
        right: Any,
        given: Mapping[Any, Any] | None,
        where: Mapping[Any, Any] | None,
        provided: Any,
        entries: str | None,
    ) -> None:
        if not isinstance(name, str):
            raise ClaimError(f"The first argument is the claim's name, a string; got {name!r}.")
        left, right = read(left), read(right)
        self.name, self.left, self.right = name, zero_like(left, right), zero_like(right, left)
        self.assumptions = Assumptions((self.left, self.right), given, where, provided, entries)
        self.assumptions.inventory.require_alike(self.left, self.right, "the two sides")

    @abstractmethod
    def _judge(self, draw: Draw, digits: int) -> Trial:
        """Decide the statement for one draw."""

    @abstractmethod
    def statement(self) -> Equation:
        """The statement, without its hypotheses and definitions."""

    def _search(
        self, seed: Any, draws: Any, largest: Any, digits: Any, not_drawn: sp.Basic | None = None
    ) -> Search:
        if not isinstance(seed, int | np.integer):
            raise ClaimError(f"seed must be a whole number, not {seed!r}.")
        digits = max(positive_whole("digits", digits), _FEWEST_DIGITS)
        settings = Settings(
            int(seed),
            positive_whole("draws", draws),
            positive_whole("largest", largest),
            digits + self.assumptions.inventory.literal_digits,
        )
        return Search(self.assumptions, self._judge, settings, not_drawn)

    def definitions(self) -> list[Equation]:
        """The definitions that the statement uses: named ones, then those of `where=` in order."""
        used, stated = self.assumptions.inventory.definitions, self.assumptions.rules.stated
        names = [*(name for name in used if name not in stated), *filter(used.__contains__, stated)]
        return [Equation(name, used[name]) for name in names]

    def blocks(self, *, definitions: bool = True) -> list[Block]:
        """The name, the hypotheses, the statement and its definitions."""
        sentences = self.assumptions.sentences()
        field = "complex" if self.assumptions.is_complex else "real"
        opening = (f"Suppose that entries are {field}", "; " * bool(sentences))
        statement = self.statement()
        return [
            Heading(self.name, level=2),
            Paragraph((*opening, joined(sentences, "; "), ". The claim is")),
            Equation(
                statement.left,
                statement.right,
                statement.relation,
                condition=statement.condition,
                where=self.definitions() if definitions else (),
            ),
        ]

    def __repr__(self) -> str:
        statement = self.statement()
        sides = f"{as_text(statement.left)} {statement.relation} {as_text(statement.right)}"
        lines = [f"{self.name}: {sides}"]
        if sentences := self.assumptions.sentences():
            lines.append(f"  given that {as_text(joined(sentences, '; '))}")
        lines += [f"  where {as_text(d.left)} = {as_text(d.right)}" for d in self.definitions()]
        return "\n".join(lines)

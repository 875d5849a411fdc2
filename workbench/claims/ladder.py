"""The verdict on an expansion: the measured order, with its table and its plot."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy as sp
from mpmath import mp

from workbench.arithmetic.array import Undefined
from workbench.claims.generators import Style
from workbench.claims.remainder import Remainder, slope
from workbench.claims.search import Trial, Unresolved
from workbench.claims.verdict import Verdict
from workbench.claims.wording import as_text, joined, readable
from workbench.errors import ClaimError
from workbench.symbolic.nodes import is_matrix
from workbench.typeset.blocks import Block, Equation, Figure, Inline, Paragraph, Table
from workbench.typeset.numerals import number
from workbench.typeset.plots import new_figure, plot_label

if TYPE_CHECKING:
    import matplotlib.figure

    from workbench.claims.expansion import Expansion

_DECADES = range(1, 21)
_IN_THE_TABLE = (1, 2, 4, 6, 8, 10, 12, 16, 20)
_SIDES_AT = 6


class Rung(NamedTuple):
    """The largest entry of the remainder at one ε, and the order seen since the rung before."""

    epsilon: Any
    remainder: Any
    order: float | None
    float64: float


class OrderVerdict(Verdict):
    """A `Verdict` with the measured `order`, a `table` and a `plot`.

    `left` and `right` are the sides at the counterexample for ε = 10⁻⁶.
    """

    claim: Expansion

    @property
    def order(self) -> float:
        """The lowest order of any draw: infinite if the remainder vanishes, NaN with no draw."""
        trials = [self._failure] if self._failure else self._tally.distinct.values()
        return round(min((trial.order for trial in trials), default=math.nan), 6) + 0.0

    @property
    def example(self) -> dict[sp.Basic, Any] | None:
        """The values behind the table and the plot."""
        return None if self._witness is None else self._witness.draw.as_sympy()

    @cached_property
    def table(self) -> list[Rung]:
        """The remainder from ε = 0.1 down to where the order was measured."""
        return self._ladder([*_IN_THE_TABLE, *self.claim.rungs(3)])

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The remainder against ε on log-log axes, beside what float64 makes of it."""
        rungs = self._ladder(list(_DECADES))
        if not rungs:
            raise ClaimError(f"There is nothing to plot: {self.claim.name} had no valid draw.")
        if not abs((rungs[-1].order or 0) - self.order) < 0.1 and math.isfinite(self.order):
            rungs = self._ladder([*_DECADES, *range(24, min(self.claim.rungs(3)[-1], 300) + 1, 4)])
        figure, ax = new_figure(ax)
        small = [float(rung.epsilon) for rung in rungs]
        true = [float(rung.remainder) or math.nan for rung in rungs]
        doubles = [rung.float64 or math.nan for rung in rungs]
        ax.plot(small, true, "o-", markersize=4, label=f"true: order {self.order:.2f}")
        ax.plot(small, doubles, "x--", color="C3", label="computed in float64")
        if math.isfinite(anchor := true[min(1, len(true) - 1)]):
            guide = [float(anchor * mp.mpf(100 * x) ** float(self.claim.order)) for x in small]
            ax.plot(small, guide, ":", color="0.3", label=f"claimed: order {self.claim.order}")
        drawn = any(map(math.isfinite, true + doubles))
        ax.set(xscale="log", yscale="log" if drawn else "linear", xlim=(0.3, small[-1] / 3))
        name = self.claim.small.name
        ax.set_xlabel("ε" if "eps" in name else plot_label(name))
        ax.set(ylabel="largest entry of the remainder", title=plot_label(self.claim.name))
        ax.legend()
        return figure

    @cached_property
    def _witness(self) -> Trial | None:
        """The counterexample; else, of the plain draws of lowest order, the hardest for float64."""
        if self._failure is not None or not self._tally.distinct:
            return self._failure
        lowest = [t for t in self._tally.distinct.values() if t.order <= self.order + 0.01]
        plain = [
            t for t in lowest if t.draw.stage.style is not Style.SCALED and t.draw.stage.size <= 3
        ]

        def damage(trial: Trial) -> float:
            remainder = self._remainder(trial)
            true, double = _rung(remainder, 10) or 0, remainder.in_float64(10)
            return (
                round(math.log10(1 + double / float(true)) / 4)
                if float(true) and double >= 0
                else 0
            )

        return max((plain or lowest)[:16], key=damage)

    def _remainder(self, trial: Trial) -> Remainder:
        return self.claim.remainder(trial.draw, self._search.settings.digits)

    def _ladder(self, decades: list[int]) -> list[Rung]:
        if self._witness is None:
            return []
        remainder = self._remainder(self._witness)
        sizes = [(d, size) for d in decades if (size := _rung(remainder, d)) is not None]
        orders = [None, *(slope(sizes[i], sizes[i + 1]) for i in range(len(sizes) - 1))]
        return [
            Rung(mp.mpf(10) ** -decade, size, order, remainder.in_float64(decade))
            for (decade, size), order in zip(sizes, orders, strict=False)
        ]

    @cached_property
    def _sides(self) -> tuple[Any, ...]:
        if self._failure is None or _rung(self._remainder(self._failure), _SIDES_AT) is None:
            return None, None
        with mp.workdps(2 * self._search.settings.digits):
            values = [x.to_sympy() for x in self._remainder(self._failure).sides(_SIDES_AT)[:2]]
        return tuple(value if is_matrix(self.claim.left) else value[0] for value in values)

    def _measured(self) -> Inline:
        if math.isnan(self.order):
            return ""
        if self.order == math.inf:
            return "; the remainder is below every power that was tried"
        shown = f"{self.order:.2f}"
        if self._failure is not None and float(shown) >= self.claim.order:
            shown = f"{self.order:.4f}"
        return f"; order {shown}" + (f", not {self.claim.order}" if self._failure else "")

    def _rows(self) -> list[list[Inline]]:
        return [
            [
                number(rung.epsilon),
                _size(rung.remainder),
                "" if rung.order is None or math.isinf(rung.order) else f"{rung.order:z.2f}",
                "fails" if math.isnan(rung.float64) else _size(rung.float64),
            ]
            for rung in self.table
        ]

    def _details(self) -> list[Block]:
        if self._witness is None:
            return []
        values = {} if self._failure else self._witness.draw.as_sympy()
        shown = [Equation(s, readable(v)) for s, v in values.items() if is_matrix(s)]
        scalars = joined(((s, " = ", v) for s, v in values.items() if not is_matrix(s)), ", ")
        opening = ("The table is for one draw", ", with " * bool(scalars), scalars, ".")
        header: list[Inline] = [self.claim.small, "remainder", "order", "in float64"]
        example: list[Block] = [Paragraph(opening), *shown] if values else []
        return [
            *example,
            Table(header, self._rows(), "The largest entry of the remainder."),
            Figure(self.plot, "The remainder, and what double precision makes of it."),
        ]

    def _detail_lines(self) -> list[str]:
        header = [str(self.claim.small), "remainder", "order", "in float64"]
        rows = [header, *([as_text(cell) for cell in row] for row in self._rows())]
        return ["".join(f"{cell:>12}" for cell in row) for row in rows] if self.table else []


def _size(value: Any) -> Inline:
    # exp(-1/ε) has an exponent that no decimal type holds.
    if value and abs(mp.mag(value)) > 10**5:
        return "negligible" if value < 1 else "vast"
    return number(value, 3)


def _rung(remainder: Remainder, decade: int) -> Any:
    """The remainder, or None at an ε that is too large for it to be defined."""
    try:
        return remainder(decade)
    except (Undefined, Unresolved):
        return None

"""Small pieces of notation that the displays of models share."""

from collections.abc import Iterable, Sequence, Sized
from itertools import groupby
from typing import Any

import sympy as sp

from workbench.symbolic.parser import symbol
from workbench.typeset import Inline, TexName, number, with_values

DOTS = sp.Symbol(TexName("...", r"\dots"))
_SPELT_OUT = 8  # entries of a list that is shown whole


class Partial(sp.Expr):
    """∂y/∂θ, as the name of a derivative."""

    is_commutative = True

    def _latex(self, printer: Any) -> str:
        return r"\frac{{\partial {}}}{{\partial {}}}".format(*map(printer._print, self.args))

    def _sympystr(self, printer: Any) -> str:
        return "∂{}/∂{}".format(*map(printer._print, self.args))


class InTurn(sp.Expr):
    """A product whose factors stay in the order of the chain rule."""

    is_commutative = True

    def __new__(cls, *factors: sp.Expr) -> sp.Expr:
        return super().__new__(cls, *(factor for factor in factors if factor != 1))

    def doit(self, **hints: Any) -> sp.Expr:
        return sp.Mul(*self.args).doit(**hints)

    def _latex(self, printer: Any) -> str:
        *first, last = self.args
        return r" \, ".join([*map(printer.factor, first), printer.factor(last, last=True)])

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(sp.Mul(*self.args)))


def listed(items: Iterable[Inline]) -> Inline:
    """Items with commas between them."""
    return tuple(part for item in items for part in (", ", item))[1:]


def count_of(items: Sized | int, noun: str) -> str:
    """A count with its noun: "no units", "1 unit", "2 units"."""
    count = items if isinstance(items, int) else len(items)
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def ends(first: sp.Expr, index: sp.Symbol, count: int) -> list[sp.Expr]:
    """The terms for index = 1, …, count, with dots for all but the first and the last."""
    places = range(1, count + 1) if count <= 3 else (1, None, count)
    return [DOTS if at is None else first.xreplace({index: sp.Integer(at)}) for at in places]


def elided(names: Sequence[str]) -> list[sp.Expr]:
    """A family's parameters in their order, with dots where the pattern repeats.

    >>> elided([f"{letter}{k}" for k in range(1, 100) for letter in "cs"])
    [c1, s1, ..., c99, s99]
    """
    if len(names) <= _SPELT_OUT:
        return [*map(symbol, names)]
    runs = [(stem, [*run]) for stem, run in groupby(names, lambda x: x.rstrip("0123456789_"))]
    period = len({stem for stem, _ in runs})

    def shown(part: list[tuple[str, list[str]]]) -> list[sp.Expr]:
        kept = [run if len(run) <= 3 else [run[0], "", run[-1]] for _, run in part]
        return [symbol(name) if name else DOTS for run in kept for name in run]

    if len(runs) <= 2 * period:
        return shown(runs)
    return [*shown(runs[:period]), DOTS, *shown(runs[-period:])]


def tidied(slope: sp.Expr) -> sp.Expr:
    """A derivative with its common factors taken out, and z − c in place of −(c − z)."""
    sign, product = sp.factor_terms(slope).as_coeff_Mul()
    factors = list(sp.Mul.make_args(product))
    for place, factor in enumerate(factors):
        if sign < 0 and factor.is_Add and any(t.as_coeff_Mul()[0] < 0 for t in factor.args):
            sign, factors[place] = -sign, -factor
    return sp.Mul(sign, *factors)


def with_decimals(formula: Any, order: Sequence[sp.Basic] = ()) -> Any:
    """The formula with 0.003 as it was typed; the parser keeps it as 3/1000."""
    if isinstance(formula, sp.MatrixBase):
        return formula.applyfunc(lambda entry: with_decimals(entry, order))
    decimals = {
        x: number(x, 40)
        for x in formula.atoms(sp.Rational)
        if x.q >= 10 and pow(10, x.q.bit_length(), x.q) == 0
    }
    return with_values(formula, decimals, order) if decimals else formula

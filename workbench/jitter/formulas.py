"""Tuples of formulas that typeset as the paper sets them: a term for each quadratic form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

import sympy as sp

from workbench.jitter import symbols
from workbench.jitter.forms import QuadraticForm, by_invariant
from workbench.jitter.symbols import ORDER, R_SS, G, M, a1, g, mu, n, r
from workbench.typeset.blocks import Block, Equation, Inline, Typeset
from workbench.typeset.order import in_order


def prose(template: str, *mathematics: Inline) -> Inline:
    """Text in which {W} is that letter of `symbols`, and each {} the next of `mathematics`."""
    given = iter(mathematics)
    pieces: list[Inline] = []
    for text, name, _, _ in Formatter().parse(template):
        pieces.append(text)
        if name is not None:
            pieces.append(getattr(symbols, name) if name else next(given))
    return tuple(pieces)


class Formulas(tuple[sp.Expr, ...], Typeset):
    """A tuple of SymPy expressions that typesets as named equations."""

    names: tuple[sp.Expr, ...]
    notes: tuple[Block, ...]
    layout: Callable[[sp.Expr], sp.Expr]

    def __new__(
        cls,
        values: Iterable[sp.Expr],
        names: Iterable[sp.Expr] = (),
        notes: Iterable[Block] = (),
        layout: Callable[[sp.Expr], sp.Expr] = sp.S,
    ) -> Formulas:
        formulas = super().__new__(cls, values)
        formulas.names, formulas.notes, formulas.layout = tuple(names), tuple(notes), layout
        return formulas

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value}" for name, value in zip(self.names, self, strict=True))

    def equations(self) -> list[Equation]:
        """The equations alone, for a document that explains the letters itself."""
        pairs = zip(self.names, self, strict=True)
        return [Equation(name, self.layout(value), order=ORDER) for name, value in pairs]

    def blocks(self) -> list[Block]:
        """The equations, then what their letters mean."""
        return [*self.equations(), *self.notes]


class SideBySide(sp.Expr):
    """A product whose factors keep their order and their own fraction bars. For display only."""

    is_commutative = True

    def _latex(self, printer: Any) -> str:
        return r" \, ".join(
            rf"\left({printer._print(x)}\right)" if x.is_Add else printer._print(x)
            for x in self.args
        )

    def _sympystr(self, printer: Any) -> str:
        return "*".join(f"({x})" if x.is_Add else str(x) for x in self.args)


def term_by_term(expression: sp.Expr) -> sp.Expr:
    """Each term as step and slope, a function of r, the decay with the lag, traces, a form."""
    if expression == 0:
        return expression
    if not expression.has(QuadraticForm):
        return in_order(*map(_side_by_side, expression.as_ordered_terms()))
    parts = by_invariant(expression)
    return in_order(*(_side_by_side(parts[key] * key) for key in sorted(parts, key=_papers_order)))


def _papers_order(invariant: sp.Expr) -> tuple[Any, ...]:
    """Lower traces first, and among equal ones the terms in R_SS^H, then those in R_SS."""
    traces = [len(str(trace)) for trace in invariant.atoms(sp.Trace)]
    return traces, not invariant.has(sp.Adjoint), not invariant.has(R_SS), str(invariant)


def _side_by_side(product: sp.Expr) -> sp.Expr:
    sign, product = product.as_coeff_Mul()
    product = sp.powsimp(product / r ** sp.Abs(n), combine="exp")
    groups: list[list[sp.Expr]] = [[], [], [], [r ** sp.Abs(n)], [], []]
    for factor in sp.Mul.make_args(product.xreplace({(r - 1) ** -2: (1 - r) ** -2})):
        if factor.has(mu, a1):
            place = 0
        elif factor.has(QuadraticForm, G, g):
            place = 5
        elif any(sp.denom(term) != 1 for term in factor.args) and factor.is_Add:
            place = 2
        else:
            place = 1 if factor.has(r, M) else 4
        groups[place].append(factor)
    return sign * SideBySide(*(sp.Mul(*group) for group in groups if group))

"""SymPy expressions as one line of LaTeX, in a mathematician's notation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np
import sympy as sp
from mpmath.libmp import prec_to_dps
from sympy.printing.latex import LatexPrinter, accepted_latex_functions

from workbench.errors import InputError
from workbench.typeset.characters import text_in_mathematics
from workbench.typeset.joining import (
    TALL,
    bracket,
    juxtapose,
    matrix_tex,
    outermost,
    subscript,
    without_brackets,
)
from workbench.typeset.names import name_tex
from workbench.typeset.numerals import as_mathematics, number
from workbench.typeset.order import SUMS, Order, is_negative

_OPEN_ENDED = (sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Derivative, sp.Piecewise)
_LOOSE = re.compile(r"^-| [-+] |\\(pm|bmod)\b")


class Printer(LatexPrinter):
    """Prints users' names as text, and each expression in `named` as its name."""

    def __init__(self, order: Sequence[sp.Basic] = (), *, mathjax: bool = False) -> None:
        super().__init__({"inv_trig_style": "full"})
        self.mathjax = mathjax
        self.sorter = Order(order)
        self.named: dict[sp.Basic, str] = {}

    def doprint(self, expr: Any) -> str:
        return self._print(expr)

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, str):
            return self.text(expr)
        if self.is_named(expr):
            return self.named[expr]
        if isinstance(expr, Number) and not isinstance(expr, int | sp.Basic):
            expr = as_mathematics(expr)
        return str(super()._print(expr, **options))

    def inline(self, content: Any) -> str:
        """Text, numbers and mathematics, joined as one formula."""
        if isinstance(content, tuple):
            return " ".join(map(self.inline, content))
        return self._print(as_formula(content))

    def is_named(self, expr: Any) -> bool:
        """Whether the expression is printed as a name."""
        return bool(self.named) and isinstance(expr, sp.Basic) and expr in self.named

    def text(self, text: str) -> str:
        """Text inside a formula."""
        return text_in_mathematics(text, mathjax=self.mathjax)

    def emptyPrinter(self, expr: Any) -> str:
        return self.text(str(expr))

    def parenthesize(
        self, item: Any, level: int, is_neg: bool = False, strict: bool = False
    ) -> str:
        if self.is_named(item):
            return self.named[item]
        return str(super().parenthesize(item, level, is_neg, strict))

    def _add_parens(self, s: str) -> str:
        return bracket(s)

    # Names.

    def _deal_with_super_sub(self, string: str, style: str = "plain") -> str:
        return name_tex(string, self.mathjax)

    def _print_Symbol(self, expr: Any, style: str = "plain") -> str:
        return name_tex(expr.name, self.mathjax)

    _print_MatrixSymbol = _print_RandomSymbol = _print_Str = _print_Symbol

    def _hprint_Function(self, func: str) -> str:
        return (
            f"\\{func}"
            if func in accepted_latex_functions
            else rf"\operatorname{{{func}}}".replace("_", r"\_")
        )

    def _print_Heaviside(self, expr: Any) -> str:
        return r"\operatorname{H}" + bracket(self._print(expr.args[0]))  # θ is often a parameter

    def _print_UndefinedFunction(self, expr: Any) -> str:
        return name_tex(expr.name, self.mathjax).replace(r"\mathit", r"\mathrm")

    def _print_AppliedUndef(self, expr: Any) -> str:
        return self._print_UndefinedFunction(expr.func) + bracket(self._list(expr.args))

    def _list(self, items: Iterable[Any], comma: str = ", ") -> str:
        return comma.join(map(self._print, items))

    def _print_Indexed(self, expr: Any) -> str:
        return subscript(self._print(expr.base), self._list(expr.indices, ","))

    def _print_MatrixElement(self, expr: Any) -> str:
        return subscript(self._print(expr.parent), self._list(expr.args[1:], ","))

    def _print_Float(self, expr: Any) -> str:
        return self._print(number(expr, max(1, prec_to_dps(expr._prec))))

    # Sums and products.

    def signed_terms(self, expr: Any) -> list[str]:
        """The terms of a sum, each after the first with its sign."""
        pieces: list[str] = []
        for term in self.sorter.terms(expr):
            pieces.append(self.signed(self._print(term), first=not pieces))
        return pieces

    @staticmethod
    def signed(tex: str, *, first: bool) -> str:
        """A term as it stands in a sum."""
        if first:
            return tex
        return f"- {tex[1:].lstrip()}" if tex.startswith("-") else f"+ {tex}"

    def _print_Add(self, expr: Any, order: Any = None) -> str:
        return " ".join(self.signed_terms(expr))

    _print_MatAdd = _print_OrderedSum = _print_OrderedMatrixSum = _print_Add

    def split(self, product: Any) -> tuple[str, list[Any], list[Any], list[Any]]:
        """A product's sign, numerator, denominator and matrices."""
        above: list[Any] = []
        below: list[Any] = []
        matrices: list[Any] = []
        minus = False
        pending = self.sorter.factors(product) if isinstance(product, sp.Mul) else [product]
        while pending:
            factor = pending.pop(0)
            if not isinstance(factor, sp.Mul) and is_negative(factor) and not self.is_named(factor):
                factor, minus = -factor, not minus
            if self.is_named(factor) and factor is not product:
                (matrices if factor.is_Matrix else above).append(factor)
            elif isinstance(factor, sp.Mul):
                pending[:0] = self.sorter.factors(factor)
            elif factor.is_Matrix:
                matrices.append(factor)
            elif factor.is_Rational:
                above += [sp.Integer(factor.p)] * (factor.p != 1)
                below += [sp.Integer(factor.q)] * (factor.q != 1)
            elif is_reciprocal(factor):
                power = -factor.exp
                below.append(
                    factor.base if power == 1 else sp.Pow(factor.base, power, evaluate=False)
                )
            else:
                above.append(factor)
        return "-" * minus, above, below, matrices

    def factor(self, factor: Any, *, last: bool = False) -> str:
        """A factor, in brackets if it needs them."""
        tex = self._print(factor)
        loose = isinstance(factor, (*SUMS, sp.HadamardProduct, sp.KroneckerProduct, sp.Rel))
        loose = loose or (isinstance(factor, _OPEN_ENDED) and not last)
        loose = loose or (
            not isinstance(factor, _OPEN_ENDED) and bool(_LOOSE.search(without_brackets(tex)))
        )
        return bracket(tex) if loose and not self.is_named(factor) else tex

    def _product(self, factors: list[Any], *, last: bool = True) -> str:
        return juxtapose(
            self.factor(factor, last=last and place == len(factors))
            for place, factor in enumerate(factors, 1)
        )

    def _part(self, factors: list[Any]) -> str:
        return self._print(factors[0]) if len(factors) == 1 else self._product(factors) or "1"

    def _print_Mul(self, expr: Any) -> str:
        sign, above, below, after = self.split(expr)
        if not below:
            return sign + (self._product(above + after) or "1")
        # Exponentials and sums follow a fraction; inside it they would be hard to read.
        while above and not self.is_named(above[-1]) and self._stands_apart(above[-1], below):
            after.insert(0, above.pop())
        fraction = rf"\frac{{{self._part(above)}}}{{{self._part(below)}}}"
        return sign + juxtapose([fraction, self._product(after)]).rstrip()

    _print_MatMul = _print_Mul

    def _stands_apart(self, factor: Any, below: list[Any]) -> bool:
        simple = not any(part.has(sp.exp, sp.Sum) for part in below)
        tall = isinstance(factor, sp.exp | sp.Sum) and TALL.search(self._print(factor))
        return simple and bool(tall)

    # Powers.

    def superscript(self, base: Any, script: str) -> str:
        """The base, in brackets if it needs them, with LaTeX as its superscript."""
        tex = self._print(base)
        compound = isinstance(base, (*SUMS, *_OPEN_ENDED, sp.Mul, sp.Pow, sp.HadamardProduct))
        compound = compound and not self.is_named(base)
        if compound or re.search(
            r"^-|\S [-+\w\\]|[\^']|\\(frac|pm|times|otimes)", without_brackets(tex)
        ):
            tex = bracket(tex)
        return f"{tex}^{{{script}}}"

    def _exponent(self, power: Any) -> str:
        if isinstance(power, sp.Mul | sp.Rational | sp.Pow) and not self.is_named(power):
            sign, above, below, matrices = self.split(power)
            if len(below) == 1 and not matrices:
                return f"{sign}{self._product(above) or 1}/{self.factor(below[0])}"
        return self._print(power)

    def _print_Pow(self, expr: Any) -> str:
        if is_reciprocal(expr):
            return self._print_Mul(expr)
        if expr.exp == sp.S.Half:
            return rf"\sqrt{{{self._print(expr.base)}}}"
        power = self._exponent(expr.exp)
        if isinstance(expr.base, _POWER_BEFORE_ARGUMENT) and not self.is_named(expr.base):
            if expr.exp.is_Integer:
                return self._print(expr.base, exp=power)
            return f"{bracket(self._print(expr.base))}^{{{power}}}"
        return self.superscript(expr.base, power)

    def _print_ExpBase(self, expr: Any, exp: str | None = None) -> str:
        power = self._exponent(expr.args[0])
        if TALL.search(power) or "^" in power.replace("^{2}", "") or len(outermost(power)) > 24:
            return r"\exp" + bracket(self._print(expr.args[0]))
        return f"e^{{{power}}}"

    # Matrices.

    def _print_MatPow(self, expr: Any) -> str:
        return self.superscript(expr.base, self._exponent(expr.exp))

    _print_Inverse = _print_MatPow

    def _print_Transpose(self, expr: Any) -> str:
        return self.superscript(expr.arg, r"\mathsf{T}")

    def _print_Adjoint(self, expr: Any) -> str:
        return self.superscript(expr.arg, r"\mathsf{H}")

    _print_transpose, _print_adjoint = _print_Transpose, _print_Adjoint

    def _print_Identity(self, expr: Any) -> str:
        return "I"

    def _print_ZeroMatrix(self, expr: Any) -> str:
        return "0"

    def _print_MatrixBase(self, expr: Any) -> str:
        return matrix_tex([[self._print(entry) for entry in row] for row in expr.tolist()])

    def _print_BlockMatrix(self, expr: Any) -> str:
        return self._print_MatrixBase(expr.blocks)


_POWER_BEFORE_ARGUMENT = (sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.log)


def is_reciprocal(factor: Any) -> bool:
    """Whether a factor belongs in a denominator."""
    return isinstance(factor, sp.Pow) and factor.exp.is_Rational and factor.exp < 0


def as_formula(value: Any) -> Any:
    """A number, or an array or list of numbers, as SymPy; text and truth values as text."""
    if isinstance(value, str | sp.Basic | sp.MatrixBase | tuple):
        return value
    if value is None or isinstance(value, bool | np.bool_):
        return "—" if value is None else str(value)
    if isinstance(value, Number):
        return as_mathematics(value)
    if isinstance(value, list) or hasattr(value, "tolist"):
        array = np.array(value if isinstance(value, list) else value.tolist(), dtype=object)
        entries = [as_formula(entry) for entry in array.flat]
        if array.ndim == 0:
            return entries[0]
        if array.ndim <= 2 and all(isinstance(entry, sp.Basic) for entry in entries):
            return sp.ImmutableMatrix(*(*array.shape, 1)[:2], entries)
    raise InputError(
        f"Cannot typeset this {type(value).__name__}. Give a workbench object, text, a number, "
        "a SymPy expression, a matrix, a table or a figure."
    )

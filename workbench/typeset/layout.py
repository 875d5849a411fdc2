"""Equations as aligned rows that fit a given width."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import sympy as sp

from workbench.errors import InputError
from workbench.typeset.blocks import Block, Equation
from workbench.typeset.characters import RELATIONS
from workbench.typeset.gather import pieces
from workbench.typeset.joining import juxtapose, matrix_tex, subscript
from workbench.typeset.naming import Abbreviator, Names
from workbench.typeset.order import SUMS
from workbench.typeset.printer import Printer, as_formula
from workbench.typeset.widths import width

_RELATIONS = (
    RELATIONS
    | {tex: tex for tex in (*RELATIONS.values(), r"\leq", r"\geq", r"\neq", r"\rightarrow")}
    | {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "->": r"\to", "~": r"\sim", ":": ":"}
)
_INDENT = 26  # points: a relation, or the indent of a continued line
_TALLEST = 30  # rows of a matrix on one page


@dataclass(frozen=True)
class Row:
    """A displayed line: what stands before the point of alignment, and after it."""

    left: str
    right: str
    tag: str | None = None


@dataclass(frozen=True)
class Display:
    """Rows with one point of alignment, after some words such as "where"."""

    rows: list[Row]
    lead: str = ""


def fill(parts: Iterable[str], room: float) -> list[str]:
    """Join the parts into as few lines as fit."""
    lines: list[str] = []
    used = 0.0
    for part in parts:
        size = width("{}" + part)
        if lines and used + size <= room:
            lines[-1] += " " + part
            used += size
        else:
            lines.append(part)
            used = size
    return lines


def spans(sizes: Sequence[float], room: float) -> list[range]:
    """Consecutive groups whose sizes add up to no more than `room`."""
    starts, used = [0], 0.0
    for place, size in enumerate(sizes):
        if place and used + size > room:
            starts.append(place)
            used = 0.0
        used += size
    return list(map(range, starts, [*starts[1:], len(sizes)]))


def _formulas(equation: Equation) -> Iterator[Any]:
    yield from pieces((equation.left, equation.right))
    for definition in equation.where:
        yield from _formulas(definition)


def _frozen(content: Any) -> Any:
    formula = as_formula(content)
    return formula.as_immutable() if isinstance(formula, sp.MatrixBase) else formula


class Layout:
    """Breaks the equations of one document, in which no abbreviation is used twice."""

    def __init__(self, blocks: Sequence[Block], room: float, *, mathjax: bool = False) -> None:
        self.room, self.mathjax = room, mathjax
        self._names = Names(blocks)

    def displays(self, equations: Iterable[Equation], room: float | None = None) -> list[Display]:
        """The equations and their definitions. Neighbours are aligned where that fits."""
        room = room or self.room
        merged: list[Display] = []
        closed = False
        for equation in equations:
            breaker = _Breaker(equation, self._names, room, self.mathjax)
            statement, definitions = breaker.displays()
            for place, display in enumerate([*statement, *definitions]):
                if merged and (place or not closed) and _align(merged[-1], display, room):
                    merged[-1].rows.extend(display.rows)
                else:
                    merged.append(display)
            closed = bool(definitions)
        return merged


def _tag_width(tag: str | None) -> float:
    return 0 if tag is None else width(str(tag), text=True) + 24


def _align(first: Display, second: Display, room: float) -> bool:
    rows = first.rows + second.rows
    if second.lead or not (first.rows[0].left and second.rows[0].left):
        return False
    left = max(width(row.left) for row in rows)
    return left + max(width(row.right) + _tag_width(row.tag) for row in rows) <= room


class _Breaker:
    """Breaks one equation."""

    def __init__(self, equation: Equation, names: Names, room: float, mathjax: bool) -> None:
        self._equation, self._room = equation, room
        self._printer = Printer(equation.order, mathjax=mathjax)
        formulas = list(_formulas(equation))
        self._abbreviator = Abbreviator(self._printer, names, formulas)
        self._abbreviator.name_tall_matrices(_TALLEST)
        if max(width(self._printer.doprint(formula)) for formula in formulas) > 1.25 * room:
            self._abbreviator.name_repeats()

    def displays(self) -> tuple[list[Display], list[Display]]:
        statement = self._statement(self._equation)
        definitions = [d for equation in self._equation.where for d in self._statement(equation)]
        # A definition may use further names, and a part that was named may never be printed.
        shown = "".join(row.left + row.right for d in statement + definitions for row in d.rows)
        named, defined = self._printer.named, set()
        while part := [p for p, name in named.items() if name in shown and p not in defined][:1]:
            name = named.pop(part[0])
            found = self._relation(name, "=", part[0], self._room)
            named[part[0]] = name
            defined.add(part[0])
            definitions += found
            shown += "".join(row.right for display in found for row in display.rows)
        if definitions:
            definitions[0] = replace(definitions[0], lead=f"where {definitions[0].lead}".strip())
        return statement, definitions

    def _statement(self, equation: Equation) -> list[Display]:
        if equation.relation not in _RELATIONS:
            raise InputError(f"{equation.relation!r} is not a relation such as '=', '≈' or '≤'.")
        room = self._room - _tag_width(equation.tag)
        relation, right = _RELATIONS[equation.relation], _frozen(equation.right)
        left = None if equation.left is None else _frozen(equation.left)
        left_tex = "" if left is None else self._printer.inline(left)
        both = width(left_tex) + width(self._printer.inline(right)) + _INDENT
        if width(left_tex) > room / 3 and both > room:
            first, *rest = self._lines(left, room - _INDENT)
            rows = [Row("", first), *(Row("", rf"\qquad {{}}{line}") for line in rest)]
            displays = [
                Display(rows + self._rows("", relation, self._lines(right, room - _INDENT)))
            ]
        else:
            displays = self._relation(left_tex, relation if left_tex else "", right, room)
        rows = displays[-1].rows
        if equation.condition is not None:
            condition = self._printer.inline(equation.condition)
            spare = room - max(width(row.left) for row in rows) - _INDENT
            if width(rows[-1].right) + width(condition) <= spare:
                rows[-1] = replace(rows[-1], right=rf"{rows[-1].right}, \qquad {condition}")
            else:
                rows += [Row("", rf"\qquad {t}") for t in self._lines(equation.condition, spare)]
        rows[-1] = replace(rows[-1], tag=equation.tag)
        return displays

    def _relation(self, left: str, relation: str, right: Any, room: float) -> list[Display]:
        spare = room - width(left) - _INDENT
        if isinstance(right, sp.MatrixBase) and not self._printer.is_named(right):
            cells = [[self._printer.doprint(entry) for entry in row] for row in right.tolist()]
            tallest = _TALLEST / (2 if right.cols == 1 or r"\frac" in matrix_tex(cells) else 1)
            if right.rows > tallest or width(matrix_tex(cells)) > spare:
                if 1 in right.shape and max(width(c) for row in cells for c in row) < spare / 2:
                    return [Display(self._rows(left, relation, _vector(cells, spare)))]
                if left and relation in ("=", r"\approx") and width(left) < room / 5:
                    return self._matrix(left, relation, right, cells, int(tallest))
                self._abbreviator.name(right)
        return [Display(self._rows(left, relation, self._lines(right, spare)))]

    @staticmethod
    def _rows(left: str, relation: str, lines: list[str]) -> list[Row]:
        first = Row(left, f"{relation} {lines[0]}".strip())
        return [first, *(Row("", rf"\quad {{}}{line}") for line in lines[1:])]

    def _matrix(
        self, name: str, relation: str, matrix: Any, cells: list[list[str]], tallest: int
    ) -> list[Display]:
        """A large matrix: in blocks if its entries are short, otherwise entry by entry."""
        sizes = [max(map(width, column)) + 10 for column in zip(*cells, strict=True)]
        longest = subscript(name, f"{matrix.rows}:{matrix.rows},{matrix.cols}:{matrix.cols}")
        spare = self._room - width(longest) - 2 * _INDENT
        rows = []
        if max(sizes) <= spare / 3:
            for down, across in product(spans([1] * matrix.rows, tallest), spans(sizes, spare)):
                index = ",".join(f"{span.start + 1}:{span.stop}" for span in (down, across))
                block = matrix_tex([[cells[i][j] for j in across] for i in down])
                rows += self._rows(subscript(name, index), relation, [block])
            return [Display(rows)]
        sparse = 2 * len(matrix.values()) < len(matrix) and any(matrix.values())
        for i, j in product(*map(range, matrix.shape)):
            if not sparse or matrix[i, j] != 0:
                index = f"{i + j + 1}" if 1 in matrix.shape else f"{i + 1},{j + 1}"
                lines = self._lines(matrix[i, j], spare + _INDENT)
                rows += self._rows(subscript(name, index), relation, lines)
        if sparse:
            shape = f"all other entries of the {matrix.rows} × {matrix.cols} matrix are 0"
            rows += [Row("", rf"\quad {line}") for line in self._lines(shape, spare)]
        return [Display(rows)]

    def _lines(self, content: Any, room: float) -> list[str]:
        printer = self._printer
        whole = printer.inline(content)
        if width(whole) <= room:
            return [whole]
        parts: list[str] = []
        for piece in pieces(content):
            if isinstance(piece, str):
                parts += [printer.text(f"{word} ") for word in piece.split()]
                continue
            for place, term in enumerate(self._terms(piece)):
                first, *rest = self._term(term, room - 13)
                parts += [printer.signed(first, first=not place), *rest]
        return [self._squeezed(line, room) for line in fill(parts, room)]

    def _terms(self, formula: Any) -> list[Any]:
        if not isinstance(formula, SUMS) or self._printer.is_named(formula):
            return [formula]
        return [part for term in self._printer.sorter.terms(formula) for part in self._terms(term)]

    def _term(self, term: Any, room: float) -> list[str]:
        """A term on one line, or a long product on several."""
        printer = self._printer
        if not isinstance(term, sp.Mul):
            self._abbreviator.shorten(term, room)
            return [printer.doprint(term)]
        self._abbreviator.shorten(term, room, smallest=room - 30)
        if width(whole := printer.doprint(term)) <= room:
            return [whole]
        sign, above, below, matrices = printer.split(term)
        factors = [printer.factor(factor) for factor in above]
        denominators = [printer.factor(factor) for factor in below]
        for span in spans([width(tex) + 2 for tex in denominators], room - 20) if below else ():
            tex = printer.doprint(below[span[0]]) if len(span) == 1 else None
            factors.append(rf"\frac{{1}}{{{tex or juxtapose(denominators[i] for i in span)}}}")
        factors += map(printer.factor, matrices)
        groups = spans([width(factor) + 2 for factor in factors], room - 13)
        first, *rest = (juxtapose(factors[i] for i in span) for span in groups)
        return [sign + first, *(rf"\times {line}" for line in rest)]

    def _squeezed(self, line: str, room: float) -> str:
        """The last resort for what cannot be broken: smaller type."""
        if self._printer.mathjax or width(line) <= room + 5:
            return line
        return rf"\resizebox{{{room:.0f}pt}}{{!}}{{$\displaystyle {line}$}}"


def _vector(cells: list[list[str]], room: float) -> list[str]:
    """A long row or column as a list that runs over several lines."""
    *entries, last = (cell for row in cells for cell in row)
    closing = r"\bigr]" + (r"^{\mathsf{T}}" if len(cells) > 1 else "")
    lines = fill([*(rf"{entry},\;" for entry in entries), f"{last} {closing}"], room - 20)
    return [rf"\bigl[ {lines[0]}", *(f"{{-}}{s[1:]}" if s[0] == "-" else s for s in lines[1:])]

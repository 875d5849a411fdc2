"""The narrower hypotheses under which a refuted statement may still hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import sympy as sp

from workbench.claims.assumptions import Assumptions, shown
from workbench.claims.draws import Case
from workbench.claims.hypotheses import FULL, Structure
from workbench.claims.inventory import Variable, shape_of
from workbench.claims.search import Search
from workbench.typeset.blocks import Inline


def cases_that_hold(search: Search) -> list[Case]:
    """Those that survive a search as long as the claim's own, less any implied by another."""
    held: list[Case] = []
    for case in _candidates(search.assumptions, search.not_drawn):
        implied = any(_covers(wider, case) for wider in held)
        if not implied and search.run(case, shrink=False).status == "held":
            held.append(case)
    return held


def _covers(wider: Case, case: Case) -> bool:
    return (
        wider.tied.items() <= case.tied.items()
        and wider.structures.items() <= case.structures.items()
        and set(wider.provided) <= set(case.provided)
        and wider.real <= case.real
    )


def _candidates(assumptions: Assumptions, not_drawn: sp.Basic | None) -> Iterator[Case]:
    variables = [variable for variable in assumptions.variables if variable != not_drawn]
    structures = {
        variable: structure
        for variable in variables
        if shape_of(variable)
        and isinstance(structure := assumptions.given.get(variable, Structure()), Structure)
    }
    for symbol in (variable for variable in variables if isinstance(variable, sp.Symbol)):
        if not symbol.is_nonpositive:
            yield Case((symbol, " = 1"), {symbol: sp.S.One})
        if symbol not in assumptions.inventory.counts and symbol.is_zero is None:
            yield Case((symbol, " = 0"), {symbol: sp.S.Zero})
    if assumptions.is_complex:
        yield Case("the entries are real", real=True)
    squares, orders = _size_cases(list(structures), assumptions)
    yield from squares
    free = {v: replace(s, rank=FULL) for v, s in structures.items() if s.rank is None}
    for group in [*([v] for v in free if 1 < len(free) <= 4), *([list(free)] if free else [])]:
        verb = " has" if len(group) == 1 else " have"
        yield Case((_listed(group), f"{verb} full rank"), structures={v: free[v] for v in group})
    words: Inline
    for case in [*squares, *orders] if free else ():
        verb = " has" if len(free) == 1 else " have"
        words = (_listed(list(free)), f"{verb} full rank and ", case.words)
        yield replace(case, words=words, structures=free)
    plain = {v: s for v, s in structures.items() if not s.kind and len(set(shape_of(v))) == 1}
    for kind in (
        ("Hermitian" if assumptions.is_complex else "symmetric", "diagonal") if plain else ()
    ):
        words = (_listed(list(plain)), f" {'is' if len(plain) == 1 else 'are'} {kind}")
        yield Case(words, structures={v: replace(s, kind=kind) for v, s in plain.items()})


def _size_cases(
    matrices: list[Variable], assumptions: Assumptions
) -> tuple[list[Case], list[Case]]:
    """Cases in which sizes are equal, and cases in which they are ordered."""
    shapes = [set(shape_of(matrix)) for matrix in matrices]
    sizes = [v for v in assumptions.variables if any(v in shape for shape in shapes)]
    pairs = [pair for pair in combinations(sizes, 2) if set(pair) in shapes]
    squares = [Case((a, " = ", b, " (square)"), {b: a}) for a, b in pairs]
    if len(pairs) > 1:
        squares.append(Case("all sizes are equal (square)", dict.fromkeys(sizes[1:], sizes[0])))
    both_ways = [pair for a, b in pairs for pair in ((a, b), (b, a))]
    return squares, [Case((a, " ≥ ", b), provided=(sp.Ge(a, b),)) for a, b in both_ways]


def _listed(variables: Sequence[Variable]) -> Inline:
    words: list[Inline] = []
    for place, variable in enumerate(variables):
        words += [" and " if place == len(variables) - 1 else ", "] if place else []
        words += shown(variable)
    return tuple(words)

"""Which parameters of a formula are linear together."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, product

import sympy as sp

from workbench.errors import ModelError


def natural_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, with b2 before b10."""

    def key(name: str) -> list[tuple[str, int]]:
        return [(w.lower(), int(n or -1)) for w, n in re.findall(r"(\D*)([0-9]*)", name)]

    return sorted(sorted(names), key=key)


class Separability:
    """Where each parameter enters nonlinearly, and which pairs multiply each other."""

    def __init__(self, expressions: Sequence[sp.Expr], parameters: Sequence[str]) -> None:
        self.parameters = list(parameters)
        self.inside: dict[str, sp.Basic] = {}
        self.products: dict[frozenset[str], sp.Basic] = {}
        for expression in expressions:
            self._visit(expression)

    def _names(self, part: sp.Basic) -> set[str]:
        return {s.name for s in part.free_symbols}.intersection(self.parameters)

    def _visit(self, part: sp.Basic) -> None:
        if part.is_Mul:
            for first, second in combinations(map(self._names, part.args), 2):
                for pair in map(frozenset, product(first, second)):
                    if len(pair) == 1:
                        self.inside.setdefault(min(pair), part)
                    self.products.setdefault(pair, part)
        if part.is_Add or part.is_Mul or isinstance(part, sp.re | sp.im):
            for argument in part.args:
                self._visit(argument)
        elif isinstance(part, sp.Piecewise):
            for value, condition in part.args:
                self._visit(value)
                self.inside.update(dict.fromkeys(self._names(condition), condition))
        elif not part.is_Symbol:
            self.inside.update(dict.fromkeys(self._names(part), part))

    def largest_linear_set(self) -> list[str]:
        """The most parameters that are linear together; of equal sets, the first by name."""
        candidates = tuple(name for name in self.parameters if name not in self.inside)
        rivals = {
            a: {b for b in candidates if frozenset((a, b)) in self.products} for a in candidates
        }

        @cache
        def best(names: tuple[str, ...]) -> tuple[str, ...]:
            if not names:
                return ()
            first, rest = names[0], names[1:]
            taken = (first, *best(tuple(name for name in rest if name not in rivals[first])))
            # With one rival left at most, leaving `first` out cannot gain anything.
            return max(taken, best(rest), key=len) if len(rivals[first] & set(rest)) > 1 else taken

        chosen: set[str] = set()
        waiting = set(candidates)
        while waiting:  # one group of mutual rivals at a time keeps the search small
            group, frontier = set(), {waiting.pop()}
            while frontier:
                group |= frontier
                frontier = set().union(*(rivals[name] for name in frontier)) - group
            waiting -= group
            if len(group) > 40:
                raise ModelError(
                    f"{len(group)} parameters multiply one another, too many to search for the "
                    "linear ones. Name them with linear=[...]."
                )
            chosen.update(best(tuple(name for name in candidates if name in group)))
        return [name for name in candidates if name in chosen]

    def check(self, linear: Sequence[str]) -> None:
        """Refuse a choice of linear parameters, showing the place that contradicts it."""
        for name in linear:
            if name not in self.parameters:
                raise ModelError(
                    f"linear= names {name!r}, which is not a parameter. The parameters are "
                    f"{', '.join(self.parameters)}."
                )
            if name in self.inside:
                raise ModelError(
                    f"The formula is not linear in {name}, which appears in {self.inside[name]}. "
                    f"Leave it out: linear={self.largest_linear_set()} is possible."
                )
        for first, second in combinations(linear, 2):
            if first == second:
                raise ModelError(f"linear= names {first!r} twice.")
            if frozenset((first, second)) in self.products:
                raise ModelError(
                    f"The formula is linear in {first} or in {second}, but not in both at once: "
                    f"they multiply in {self.products[frozenset((first, second))]}. Choose one, "
                    f"for example linear={self.largest_linear_set()}."
                )

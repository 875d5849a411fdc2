"""Choose among solutions that give the same curve: signs, phases and the order of like terms."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.batch.solver import Problem
from workbench.training.batch.structure import structure_of

_MOST_ROWS = 2000


def preferred_twin(problem: Problem, x: Array, start: Array) -> Array:
    """The equivalent of x nearest `start`, which is NaN where no value was given; x if that is it.

    Without a start, widths and amplitudes of waves are positive, phases lie within half a turn of
    0, and like terms go by rising location, frequency or first parameter. A change is made only
    if it is seen to leave the criterion as it was, so bounds and priors are respected.
    """
    chooser = _Chooser(problem, x, start)
    for _ in range(2):  # a new order brings new starts to compare the signs with
        before = chooser.x
        chooser.choose_signs()
        chooser.choose_order()
        chooser.choose_phases()
        if chooser.x is before:
            break
    return chooser.x


class _Chooser:
    def __init__(self, problem: Problem, x: Array, start: Array) -> None:
        self.problem, self.x, self.start = problem, x, start.tolist()
        self.structure = structure_of(problem.model)
        self.given = [value == value for value in self.start]

    def adopt(self, changed: Array) -> bool:
        """Move to `changed`, with its best α, if that fits exactly as well."""
        problem = self.problem
        if problem.bounds and (np.clip(changed, *problem.bounds) != changed).any():
            return False
        if len(problem.inputs) > _MOST_ROWS:
            problem = problem.rows(np.random.default_rng(0).choice(len(problem.inputs), _MOST_ROWS))
        ends, costs = problem.explore(np.array([self.x, changed]), 0)
        weights = 1.0 if problem.weights is None else problem.weights
        rounding = 1e-13 * np.sqrt(np.sum(weights * problem.outputs**2))
        same = abs(np.sqrt(costs[1]) - np.sqrt(costs[0])) <= 1e-7 * np.sqrt(costs[0]) + rounding
        if not same:
            return False
        # Equal costs alone could be a coincidence of symmetric data.
        difference = problem.residuals(ends[1]) - problem.residuals(ends[0])
        if np.sqrt(np.sum(weights * difference**2)) > 1e-4 * np.sqrt(costs[0]) + 1e3 * rounding:
            return False
        self.x = ends[1]
        return True

    def choose_signs(self) -> None:
        phases, locations = self.structure.phases, self.structure.locations
        for term in self.structure.terms:
            for j in term.shape:
                wanted = self.start[j] if self.given[j] and self.start[j] else 1.0
                if self.x[j] * wanted >= 0 or j in phases or j in locations:
                    continue
                others = [k for k in term.shape if k != j]
                partners = [[], *([k] for k in others[:8]), *[others] * (len(others) > 1)]
                partners += [list(phases)] * (len(phases) > 1)  # harmonics share a frequency
                for company in partners:
                    changed = self.x.copy()
                    changed[[j, *company]] *= -1
                    if self._gains(changed, company) and self.adopt(changed):
                        break

    def _gains(self, changed: Array, company: list[int]) -> bool:
        """Whether the parameters that turn along with another may do so."""
        free = self.structure.phases.keys() | self.structure.locations
        return all(
            k in free or changed[k] * (self.start[k] if self.given[k] else 1) > 0 for k in company
        )

    def choose_order(self) -> None:
        for group in self.structure.like_terms:
            places = np.array(group)
            order = self._best_order(places)
            if order == sorted(order):
                continue
            changed = self.x.copy()
            changed[places] = self.x[places[order]]
            if not self.adopt(changed):  # a bound or a prior may tie down only some of the terms
                for pair in self._swaps_wanted(places):
                    changed = self.x.copy()
                    changed[pair] = self.x[pair[::-1]]
                    self.adopt(changed)

    def _swaps_wanted(self, places: Array) -> Iterator[Array]:
        for pair in map(np.array, combinations(places, 2)):
            if self._best_order(pair) == [1, 0]:
                yield pair

    def _best_order(self, places: Array) -> list[int]:
        """Which term's present values each of these like terms should take."""
        values, first = self.x[places], int(places[0, 0])
        if not any(self.given[j] for j in places.flat):
            sense = self.structure.frequencies.get(first, 1)
            return list(np.lexsort((sense * values).T[::-1]).tolist())
        starts = np.array(self.start)[places]
        both = np.concatenate([values, starts])
        high, low = np.fmax.reduce(both), np.fmin.reduce(both)
        located = [j in self.structure.locations for j in places[0].tolist()]
        scale = np.where(located, high - low, np.maximum(high, -low)) + 1e-300
        scale[[j in self.structure.phases for j in places[0].tolist()]] = np.inf
        distance = np.fmax(((starts[:, None] - values) / scale) ** 2, 0).sum(axis=2)
        if (distance.diagonal() <= distance.min(axis=1)).all():
            return list(range(len(places)))
        from scipy.optimize import linear_sum_assignment

        return list(linear_sum_assignment(distance)[1].tolist())

    def choose_phases(self) -> None:
        for j, half_turn in self.structure.phases.items():
            target = self.start[j] if self.given[j] else 0.0
            own = [t.amplitudes for t in self.structure.terms if j in t.shape and t.amplitudes]
            a = own[0][0] if own else None
            turns = (self.x[j] - target) / half_turn
            shifts = [2 * round(turns / 2)]
            if a is not None and self.given[j] and not self.given[a]:
                shifts.insert(0, round(turns))
            elif a is not None and self.x[a] * (self.start[a] if self.given[a] else 1) < 0:
                shifts.insert(0, 2 * round((turns - 1) / 2) + 1)
            for shift in shifts:
                changed = self.x.copy()
                changed[j] -= shift * half_turn
                if shift == 0 or self.adopt(changed):
                    break

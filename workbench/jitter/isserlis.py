"""Means of polynomials in circular Gaussian data at the times 0, n and j, and their sums over j."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from workbench.jitter.fields import Array, Floats
from workbench.jitter.jets import Monomial
from workbench.jitter.symbols import n, r, r_v

# The times are numbered so that the sum of two different ones names their distance.
START, LAG, PAST = 0, 1, 2
Timed = tuple[tuple[int, bool, int], ...]
Polynomial = dict[Timed, Any]


class Decay(NamedTuple):
    """A pairing's dependence on time: c^n a^|j| b^|n - j|."""

    c: sp.Expr
    a: sp.Expr
    b: sp.Expr

    @property
    def at_lag(self) -> sp.Expr:
        return _raised(self.c)

    @property
    def before_start(self) -> sp.Expr:
        """The sum over j < 0."""
        return _raised(self.c * self.b) * self.a * self.b / (1 - self.a * self.b)

    @property
    def before_lag(self) -> sp.Expr:
        """The sum over j < n."""
        return self.before_start + self.at_lag * between(self.a, self.b)

    @property
    def over_all(self) -> sp.Expr:
        """The sum over every j, of a pairing of the times 0 and j alone."""
        return (1 + self.a) / (1 - self.a)


def _raised(monomial: sp.Expr) -> sp.Expr:
    return sp.Mul(*(x ** (sp.degree(monomial, x) * sp.Abs(n)) for x in (r, r_v)))


def between(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The sum of a^j b^(n - j) over 0 <= j < n."""
    equal = sp.Abs(n) * _raised(b)
    if a == b:
        return equal
    ratio = sp.cancel(b / (b - a))
    unequal = ratio * (_raised(b) - _raised(a))
    if sp.denom(ratio).subs({r: 0, r_v: 0}) != 0:
        return unequal
    return sp.Piecewise((equal, sp.Eq(a, b)), (unequal, True))


def at(time: int, polynomial: dict[Monomial, Any]) -> Polynomial:
    return {tuple((*factor, time) for factor in key): x for key, x in polynomial.items()}


@dataclass(frozen=True)
class Gaussian:
    """Inputs with E z(s) z(t)^H = R r^|s-t|. The last one is a noise that decays as r_v."""

    field: Floats
    covariance: Array

    def mean(self, polynomial: Polynomial) -> dict[Decay, Array]:
        return self.mean_product(polynomial, {(): self.field.number(1)})

    def mean_now(self, polynomial: dict[Monomial, Any], *shape: int) -> Array:
        """The mean of a polynomial in the data of one time."""
        return sum(self.mean(at(START, polynomial)).values(), self.field.zeros(*shape))

    def mean_product(self, first: Polynomial, second: Polynomial) -> dict[Decay, Array]:
        """E[first (x) second], split by how each pairing depends on time."""
        tables: dict[Any, Array] = defaultdict(lambda: self.field.zeros(len(first), len(second)))
        for (i, p), (k, q) in product(enumerate(first), enumerate(second)):
            for counts, value in self._pairings(p + q):
                tables[counts][i, k] += value
        left, right = (np.array(list(x.values()), self.field.dtype) for x in (first, second))
        return {
            Decay(*(r ** counts[k] * r_v ** counts[k + 3] for k in range(3))): np.tensordot(
                left, np.tensordot(table, right, 1), (0, 0)
            )
            for counts, table in sorted(tables.items())
        }

    def _pairings(self, monomial: Timed) -> list[tuple[tuple[int, ...], Any]]:
        """Isserlis: one product of covariances for each way to match the z with the z*."""
        plain = [factor for factor in monomial if not factor[1]]
        starred = [factor for factor in monomial if factor[1]]
        found = []
        for matched in permutations(starred) if len(plain) == len(starred) else ():
            counts, value = [0] * 6, self.field.number(1) if not plain else 1
            for (i, _, s), (k, _, t) in zip(plain, matched, strict=True):
                value = self.covariance[i, k] * value
                if s != t:
                    counts[s + t - 1 + 3 * (i == len(self.covariance) - 1)] += 1
            if value:
                found.append((tuple(counts), value))
        return found

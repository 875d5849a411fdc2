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
# A monomial without its indices: for each factor, (is the noise, is conjugated, time).
Form = tuple[tuple[bool, bool, int], ...]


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
        means: dict[tuple[int, ...], Any] = {}
        for (left_form, i, left), (right_form, k, right) in product(
            *map(self._alike, (first, second))
        ):
            indices = [*i[:, :, None], *k[:, None, :]]
            ones: Array = np.full((len(left), len(right)), self.field.number(1), self.field.dtype)
            for counts, table in self._pairings(left_form + right_form, indices, ones).items():
                mean = np.tensordot(left, np.tensordot(table, right, 1), (0, 0))
                means[counts] = np.asarray(mean + means[counts]) if counts in means else mean
        return {
            Decay(*(r ** counts[k] * r_v ** counts[k + 3] for k in range(3))): mean
            for counts, mean in sorted(means.items())
        }

    def _alike(self, polynomial: Polynomial) -> list[tuple[Form, Array, Array]]:
        """Monomials that pair in the same ways: their form, their indices and coefficients."""
        groups, noise = defaultdict(list), len(self.covariance) - 1
        for monomial, coefficient in polynomial.items():
            factors = sorted(((i == noise, star, time), i) for i, star, time in monomial)
            groups[tuple(kind for kind, _ in factors)].append(
                ([i for _, i in factors], coefficient)
            )
        return [
            (
                form,
                np.array([i for i, _ in group], int).T,
                np.array([x for _, x in group], self.field.dtype),
            )
            for form, group in groups.items()
        ]

    def _pairings(
        self, form: Form, indices: list[Array], ones: Array
    ) -> dict[tuple[int, ...], Array]:
        """Isserlis: one product of covariances for each way to match the z with the z*."""
        plain, starred = (
            [k for k, kind in enumerate(form) if kind[1] == star] for star in (False, True)
        )
        tables: dict[tuple[int, ...], Any] = {}
        for matched in permutations(starred) if len(plain) == len(starred) else ():
            pairs = list(zip(plain, matched, strict=True))
            if any(form[a][0] != form[b][0] for a, b in pairs):
                continue  # the noise is independent of the inputs
            counts, table = [0] * 6, ones
            for a, b in pairs:
                table = table * self.covariance[indices[a], indices[b]]
                (is_noise, _, s), t = form[a], form[b][2]
                if s != t:
                    counts[s + t - 1 + 3 * is_noise] += 1
            tables[tuple(counts)] = table + tables.get(tuple(counts), 0)
        return tables

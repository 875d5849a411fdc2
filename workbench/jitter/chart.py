"""A rule near its stationary point, in coordinates that leave out what it does not control."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter.fields import Array, Floats
from workbench.jitter.isserlis import Gaussian
from workbench.jitter.jets import Jet, Monomial, expand
from workbench.jitter.rules import Components
from workbench.jitter.symbols import e, g, y


class NotRationalError(ArithmeticError):
    """The stationary point needs floating point."""


@dataclass(frozen=True)
class Problem:
    """A rule in a scene. A supervised rule's desired signal is z^H target + noise."""

    name: str
    rule: Components
    data: Gaussian
    steering: Array
    target: Array
    output: str

    @property
    def field(self) -> Floats:
        return self.data.field


class Chart:
    """x = centre + U t on the plane normal^H x = const, and theta+ = theta + eps f + eps^2 f2."""

    def __init__(self, problem: Problem, centre: Array) -> None:
        self.problem, self.centre, field = problem, centre, problem.field
        width, one = len(centre), field.number(1)
        normal = (
            centre
            if problem.rule.projective and problem.output == "unit-norm"
            else problem.steering
        )
        covector = field.conj(normal)
        self.free, self.basis = np.arange(width), field.array(np.eye(width, dtype=int))
        if problem.rule.projective or problem.rule.keeps_gain:
            pivot = np.abs(field.floats(normal)).argmax()
            self.free = np.delete(self.free, pivot)
            self.basis[pivot] = -covector / covector[pivot]
            self.basis = self.basis[:, self.free]
        self.size = 2 * len(self.free)

        empty = Jet(field, self.size, {})
        slopes = np.hstack([self.basis, field.zeros(*self.basis.shape)])
        self.weights = list(map(empty.affine, centre, slopes))
        *inputs, noise = (empty.affine(one, monomial=((k, False),)) for k in range(width + 1))
        self.known = dict(
            zip(problem.rule.inputs + problem.rule.weights, inputs + self.weights, strict=True)
        )
        self.known[y] = _inner(inputs, self.weights)
        self.known[g] = _combine(self.weights, field.conj(problem.steering))
        desired = _combine(inputs, field.conj(problem.target)).conjugate() + noise
        self.known[e] = desired - self.known[y]
        h = [expand(entry, self.known) for entry in problem.rule.entries]

        # Dividing W+ by normal^H W+ = 1 - eps shrink brings it back to the plane: f2 = f shrink.
        self.shrink = (
            _combine(h, covector / (covector @ centre)) if problem.rule.projective else empty
        )
        f = [self.weights[k] * self.shrink - h[k] for k in self.free]
        self.f = [*f, *(entry.conjugate() for entry in f)]
        self.drift = self.mean_of_f(0)
        self.J = -self.mean_of_f(1)

    def stacked(self, order: int) -> dict[Monomial, Array]:
        """One order of f, as a polynomial in the data with array coefficients."""
        polynomial: dict[Monomial, Array] = {}
        for row, entry in enumerate(self.f):
            for monomial, value in entry.order(order).items():
                if monomial not in polynomial:
                    polynomial[monomial] = self.problem.field.zeros(*[self.size] * (order + 1))
                polynomial[monomial][row] = value
        return polynomial

    def mean_of_f(self, order: int) -> Array:
        mean = self.problem.field.zeros(*[self.size] * (order + 1))
        for row, entry in enumerate(self.f):
            mean[row] = self.problem.data.mean_now(entry.order(order), 1, *[self.size] * order)[0]
        return mean

    def observed(self) -> tuple[Jet, Any]:
        """The output, and a factor for its correlation that keeps a square root out of it."""
        field, x = self.problem.field, sp.Dummy("x")
        if self.problem.output != "unit-norm":
            formula = {"unit-gain": y / g, "raw": y, "error": e}[self.problem.output]
            return expand(formula, self.known), field.number(1)
        scale = field.number(1) / (field.conj(self.centre) @ self.centre)
        squared_norm = _inner(self.weights, self.weights).times(scale)
        return self.known[y] * squared_norm.through(sp.Lambda(x, 1 / sp.sqrt(x))), scale


def _inner(left: list[Jet], right: list[Jet]) -> Jet:
    return reduce(add, (a.conjugate() * b for a, b in zip(left, right, strict=True)))


def _combine(jets: list[Jet], numbers: Array) -> Jet:
    return reduce(add, map(Jet.times, jets, numbers))


def stationary_chart(problem: Problem, start: Array) -> Chart:
    """The chart at a stable zero of the mean update, by Newton's method from `start`.

    A mean update that is linear in W takes one step, and so stays rational.
    """
    field = problem.field
    power = np.abs(field.floats(problem.data.covariance[:-1, :-1])).max()
    before = np.inf
    for _ in range(2 if field.dtype is object else 50):
        chart = Chart(problem, start)
        rates = np.linalg.eigvals(field.floats(chart.J))
        slowest, fastest = np.abs(rates).min(initial=np.inf), np.abs(rates).max(initial=0)
        if slowest <= 1e-14 * fastest:
            break
        move = chart.basis @ field.solve(chart.J, chart.drift)[: len(chart.free)]
        # Rounding moves the root in proportion to the condition of the problem.
        condition = max(fastest, power) / slowest if rates.size else 1
        near = field.negligible(move, (1 + condition / 100) * np.abs(field.floats(start)).max())
        # Beside a whole curve of roots, the slowest rate is only the distance that is left to go.
        if near and (field.dtype is object or math.isclose(slowest, before, rel_tol=0.01)):
            if rates.real.min(initial=1) <= 0:
                break
            return chart
        start, before = start + move, slowest
    if field.dtype is object:
        raise NotRationalError
    raise InputError(
        f"No stable, isolated stationary point of the rule {problem.name!r} was found. If it has "
        "one, give weights= near it. A rule that leaves the phase of W free, as Oja's does, has "
        "none; simulate() takes any rule."
    )

"""Random starting values under which every part of a formula does something over the data.

The formula is walked from the top. A function wants its argument to change by about 1 across some
of the samples, a wave wants a frequency from the spectrum, the terms of a sum want to be comparable
or to cancel somewhere, and an exponent wants to be modest. Each wish is passed down to a parameter
that is still open. Nothing here depends on the units of the data.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from workbench.codegen.kernel import Array
from workbench.training.batch.solver import Problem
from workbench.training.batch.spectrum import likely_frequencies
from workbench.training.batch.structure import WAVES, wave_and_envelope

_PROBES = 160
_TRANSPARENT = (sp.Abs, sp.re, sp.im, sp.conjugate)
_SWITCHES = (sp.Heaviside, sp.sign)
_NUMPY = {
    **{f: getattr(np, f.__name__) for f in (sp.exp, sp.log, sp.sin, sp.cos, sp.tanh, sp.cosh)},
    sp.Abs: np.abs,
    sp.Max: np.maximum,
    sp.Min: np.minimum,
    sp.Add: np.add,
    sp.Mul: np.multiply,
    sp.Pow: np.power,
}


@dataclass(frozen=True)
class _Wish:
    """What a part should come to, in each guess: its size, or with `change` how much it varies."""

    size: Array | None = None
    change: bool = False
    angle: bool = False
    pole: bool = False  # its zero should rather lie outside the data
    level: Any = 0.0  # its value where its terms cancel


def guesses(
    problem: Problem, held: Array, residuals: Array, count: int, rng: np.random.Generator
) -> Array:
    """`count` rows of β that keep the entries of `held` that are not NaN.

    Locations and frequencies are drawn towards whatever is large in `residuals`.
    """
    with np.errstate(all="ignore"):
        walk = _Walk(problem, held, residuals, count, rng)
        for expression, y in zip(problem.model.expressions, problem.outputs.T, strict=True):
            typical = np.where(walk.chance(0.5), rng.choice(y, (count, 1)), np.ptp(y))
            walk.settle(expression, _Wish(typical * walk.between(0.3, 2) * walk.signs(0.85)))
    columns = [np.broadcast_to(walk.values[name], (count, 1)) for name in problem.model.nonlinear]
    return np.hstack(columns)


class _Walk:
    """Values have a row for each guess, and a column for each probed sample if they vary."""

    def __init__(
        self, problem: Problem, held: Array, residuals: Array, count: int, rng: np.random.Generator
    ) -> None:
        self.problem, self.residuals, self.count, self.rng = problem, residuals, count, rng
        model, inputs = problem.model, problem.inputs
        self.input_names, self.linear = set(model.inputs), set(model.linear)
        misfit = np.abs(residuals - np.median(residuals, axis=0)).sum(axis=1)
        probes = np.arange(len(inputs))
        if len(inputs) > _PROBES:
            ends = np.r_[inputs.argmin(axis=0), inputs.argmax(axis=0), np.argsort(-misfit)[:12]]
            probes = np.union1d(rng.choice(len(inputs), _PROBES, replace=False), ends)
        pull = (misfit[probes] / (misfit.max() or 1)) ** 2 + 1e-12
        self.pull = 0.5 * pull / pull.sum() + 0.5 / len(probes)
        self.values: dict[str, Any] = dict(
            zip(model.inputs, inputs[probes].T[:, None], strict=True)
        )
        self.values |= dict.fromkeys(model.linear, np.ones((1, 1)))
        for name, value in zip(model.nonlinear, held, strict=True):
            if not np.isnan(value):
                self.values[name] = np.full((1, 1), value)

    def chance(self, probability: float) -> Array:
        return self.rng.random((self.count, 1)) < probability

    def signs(self, positive: float) -> Array:
        return np.where(self.chance(positive), 1.0, -1.0)

    def between(self, low: float, high: float) -> Array:
        return np.exp(self.rng.uniform(np.log(low), np.log(high), (self.count, 1)))

    def is_open(self, part: sp.Basic) -> bool:
        return any(s.name not in self.values for s in part.free_symbols)

    def varies(self, part: sp.Basic) -> bool:
        return any(s.name in self.input_names for s in part.free_symbols)

    def has_amplitude(self, part: sp.Basic) -> bool:
        return any(s.name in self.linear for s in part.free_symbols)

    def value(self, part: sp.Basic, values: dict[str, Any] | None = None) -> Array:
        """Roughly: i counts as 1, and so does a function that is not listed."""
        if part.is_Symbol:
            return np.asarray((values or self.values)[part.name])
        if part.is_Atom or part.func not in _NUMPY:
            return np.full((1, 1), float(part) if part.is_Atom and part.is_real else 1.0)
        arguments = [self.value(argument, values) for argument in part.args]
        function = _NUMPY[part.func]
        return np.asarray(reduce(function, arguments) if arguments[1:] else function(*arguments))

    def combined(self, kind: type, parts: list[sp.Basic]) -> Array:
        start = np.full((self.count, 1), float(kind is sp.Mul))
        return reduce(_NUMPY[kind], map(self.value, parts), start)

    def extent(self, values: Array, change: bool) -> Array:
        """A size that `values`, or their rise from the least, pass at a random share of probes."""
        if values.shape[1] == 1:
            return values
        finite = np.where(np.isfinite(values), values, 0.0)
        sizes = np.sort(np.abs(finite), axis=1)
        sizes = sizes - sizes[:, :1] * self.chance(0.96 if change else 0.5)
        probes = sizes.shape[1]
        rank = np.where(
            self.chance(0.6), self.between(1, probes), self.rng.uniform(1, probes, (self.count, 1))
        )
        size = np.take_along_axis(sizes, np.minimum(rank.astype(int), probes - 1), axis=1)
        broad = sizes[:, -1:] * self.between(0.5, 20)
        size = np.where(self.chance(0.12) | (size == 0), broad, size * self.between(0.6, 1.6))
        return np.asarray(np.where(finite.sum(axis=1, keepdims=True) < 0, -size, size))

    def settle(self, part: sp.Basic, wish: _Wish) -> None:
        """Give values to the open parameters of `part`."""
        if not self.is_open(part):
            return
        if _is_rectified_wave(part):  # the spectrum shows twice its frequency
            half = np.full((self.count, 1), 0.5)
            self.settle(part.args[0].args[0], _Wish(half, change=True, angle=True))
        elif part.is_Symbol:
            self._assign(part.name, wish)
        elif part.is_Add:
            self._settle_sum(list(part.args), wish)
        elif part.is_Mul:
            self._settle_product(list(part.args), wish)
        elif part.is_Pow:
            self._settle_power(part.base, part.exp, wish)
        else:
            self._settle_function(part, wish)

    def _assign(self, name: str, wish: _Wish) -> None:
        value = self.between(0.05, 20) * self.signs(0.8)
        if wish.size is not None:
            value = np.where(np.isfinite(wish.size), wish.size, value)
        if self.problem.bounds is not None:
            j = self.problem.model.nonlinear.index(name)
            low, high = (side[j] for side in self.problem.bounds)
            value = np.where((low <= -value) & (-value <= high) & (value < low), -value, value)
            outside = (value < low) | (value > high)
            if np.isfinite(high - low):
                anywhere = self.rng.uniform(low, high, value.shape)
                value = np.where(outside | self.chance(0.2), anywhere, value)
            else:
                value = np.where(outside, 2 * np.clip(value, low, high) - value, value)
        self.values[name] = value

    def _settle_product(self, factors: list[sp.Basic], wish: _Wish) -> None:
        if any(map(self.has_amplitude, factors)):
            wish = _Wish()
        # The R of R/(1 + R*C*x) would otherwise be settled inside, where only R*C matters.
        for factor in factors if wish.size is not None else ():
            recurs = factor.is_Symbol and sum(other.has(factor) for other in factors) > 1
            if recurs and self.is_open(factor) and self.rng.random() < 0.7:
                self.settle(factor, _Wish(wish.size))
        # The wish goes to the last factor: a bare coefficient, if there is one.
        waiting = sorted(factors, key=lambda f: (not self.varies(f), not f.is_Function, f.is_Atom))
        while waiting := [factor for factor in waiting if self.is_open(factor)]:
            factor = waiting.pop(0)
            others = [other for other in factors if other is not factor]
            if wish.size is None or any(map(self.is_open, others)):
                self.settle(factor, _Wish(pole=wish.pole))
            elif wish.angle and not self.varies(factor) and any(map(self.varies, others)):
                self.settle(factor, _Wish(wish.size * self._frequencies(others)))
            else:
                scale = self.extent(self.combined(sp.Mul, others), wish.change)
                self.settle(factor, replace(wish, size=wish.size / scale, level=0.0))

    def _frequencies(self, factors: list[sp.Basic]) -> Array:
        everywhere = {name: value[:1] for name, value in self.values.items()}
        everywhere |= zip(self.problem.model.inputs, self.problem.inputs.T[:, None], strict=True)
        t = reduce(np.multiply, (self.value(factor, everywhere) for factor in factors))
        t = np.broadcast_to(t[0], len(self.residuals))
        found = likely_frequencies(t, self.residuals, self.count, self.rng)
        return found[:, None] * self.signs(0.5)

    def _settle_sum(self, terms: list[sp.Basic], wish: _Wish) -> None:
        if any(map(self.has_amplitude, terms)):
            for term in terms:
                self.settle(term, wish)
            return
        if wish.size is None and all(map(self.is_open, terms)):
            # A scale in every term, as in (s/x)**12 - (s/x)**6, has only their balance to go by.
            common = set.intersection(*(term.free_symbols for term in terms))
            if any(map(self.is_open, common)) and self.varies(ratio := terms[0] / terms[1]):
                self.settle(ratio, _Wish(self.signs(0.5)))
        located = False
        for term in sorted(terms, key=lambda t: (not self.varies(t), not _takes_any_sign(t))):
            if not self.is_open(term):
                continue
            known = [other for other in terms if not self.is_open(other)]
            rest = self.combined(sp.Add, known)
            if wish.angle and not self.varies(term):
                self.settle(term, _Wish(self.rng.uniform(-np.pi, np.pi, (self.count, 1))))
            elif rest.shape[1] > 1 and not (self.varies(term) or located) and _takes_any_sign(term):
                self.settle(term, _Wish(wish.level - self._crossing(rest, wish.pole)))
                located = True
            elif not known or (wish.change and self.varies(term)):
                self.settle(term, replace(wish, pole=False, level=0.0))
            else:
                size = self.extent(rest, change=False) * self.signs(0.75)
                self.settle(term, _Wish(size if self.varies(term) else size * self.between(0.1, 2)))

    def _crossing(self, values: Array, pole: bool) -> Array:
        """A level among `values`, or beyond either end of them."""
        values = np.where(np.isfinite(values), values, np.nan)
        low, high = (f.reduce(values, axis=1, keepdims=True) for f in (np.fmin, np.fmax))
        chosen = self.rng.choice(len(self.pull), (self.count, 1), p=self.pull)
        inside = np.take_along_axis(values, chosen, axis=1)
        blur = np.sort(np.abs(values - inside), axis=1)[:, min(2, values.shape[1] - 1), None]
        inside = inside + blur * self.rng.uniform(-0.5, 0.5, (self.count, 1))
        gap = self.extent(values - low, change=True)
        outside = np.where(self.chance(0.7), low - gap, high + gap)
        return np.where(self.chance(0.15 if pole else 0.9), inside, outside)

    def _settle_power(self, base: sp.Basic, exponent: sp.Basic, wish: _Wish) -> None:
        if self.varies(exponent) and not self.varies(base):
            if not self.is_open(exponent):
                rate = self.signs(0.5) / self.extent(self.value(exponent), change=True)
                self.settle(base, _Wish(np.exp(rate)))
            self.settle(exponent, _Wish(self.signs(0.5), change=True))
        self.settle(exponent, _Wish(self.between(0.2, 6) * self.signs(0.65)))
        size, power = wish.size, self.value(exponent)[:, :1]
        if size is not None:
            size = np.abs(size) ** (1 / power) * (np.sign(size) if exponent.is_odd else 1)
        elif base.is_Mul and self.varies(base):  # x/x0 is about 1 at some sample
            size = np.ones((self.count, 1))
        pole = not (exponent.is_Integer and exponent > 0)
        self.settle(base, _Wish(size, wish.change, wish.angle and exponent.is_Integer, pole))

    def _settle_function(self, part: sp.Basic, wish: _Wish) -> None:
        arguments, one = list(part.args), np.ones((self.count, 1))
        if wave := wave_and_envelope(part):
            self.settle(wave[0], _Wish(one, change=True, angle=True))
            self.settle(wave[1], _Wish(-self.signs(0.85), change=True))
        elif isinstance(part, sp.exp):
            level = 0.0 if wish.size is None else np.log(np.abs(wish.size))
            if wish.size is not None and not self.varies(part):
                self.settle(arguments[0], _Wish(level * one))
            self.settle(arguments[0], _Wish(-self.signs(0.7), change=True, level=level))
        elif isinstance(part, sp.log):
            self.settle(arguments[0], _Wish(one, pole=True))
        elif isinstance(part, sp.Piecewise):
            for _, condition in arguments:
                self.settle(condition, _Wish())
            for value, _ in arguments:
                self.settle(value, wish)
        elif isinstance(part, sp.Rel) or (isinstance(part, sp.Max | sp.Min) and wish.size is None):
            self.settle(arguments[0] - arguments[1], _Wish())
        elif isinstance(part, _SWITCHES):
            self.settle(arguments[0], _Wish())
        for argument in arguments:
            if isinstance(part, (*_TRANSPARENT, sp.Max, sp.Min)):
                self.settle(argument, wish)
            elif self.varies(argument):
                self.settle(argument, _Wish(self.signs(0.7) * self.between(0.7, 3), change=True))
            else:
                self.settle(argument, _Wish(self.between(0.2, 6)))


def _is_rectified_wave(part: sp.Basic) -> bool:
    even = isinstance(part, sp.Abs) or (part.is_Pow and part.exp.is_Integer and part.exp.is_even)
    return bool(even and isinstance(part.args[0], WAVES))


def _takes_any_sign(term: sp.Basic) -> bool:
    """Whether a term can cancel others, as c can in x - c and g**2 cannot in x**2 + g**2."""
    powers = [factor.as_base_exp()[1] for factor in sp.Mul.make_args(term) if not factor.is_number]
    return not term.has(sp.I) and any(power.is_odd for power in powers)

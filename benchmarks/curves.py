"""Seeded curve-fitting problems of six kinds, at random scales and offsets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

import workbench as wb

Values = dict[str, float]
# Given a generator, the first x and the span of x: a formula and its true parameters.
Maker = Callable[[np.random.Generator, float, float], tuple[str, Values]]


@dataclass(frozen=True)
class Curve:
    kind: str
    model: wb.Model
    x: np.ndarray
    y: np.ndarray
    truth: Values


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _peaks(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    shape = rng.choice(
        ["exp(-(x - c#)**2/(2*w#**2))", "1/(1 + ((x - c#)/w#)**2)", "1/cosh((x - c#)/w#)**2"]
    )
    count = int(rng.integers(1, 5))
    places = (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count
    values, sign = {"d": rng.normal()}, rng.choice([1, 1, -1])
    for i, place in enumerate(places, 1):
        values[f"a{i}"], values[f"c{i}"] = sign * rng.uniform(0.3, 1), first + span * place
        values[f"w{i}"] = span * _between(rng, 0.015, 0.25 / count)
    terms = [f"a{i}*{shape.replace('#', str(i))}" for i in range(1, count + 1)]
    return " + ".join([*terms, "d"]), values


def _decays(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    k, a, b = _between(rng, 1.5, 6) / span, rng.uniform(0.5, 1), rng.uniform(0.5, 1)
    ratio = _between(rng, 5, 10)
    return [
        ("a*exp(-k*x) + d", {"a": a, "k": k * _between(rng, 0.5, 5), "d": rng.normal()}),
        ("a*exp(-x/p) + b*exp(-x/q)", {"a": a, "p": 1 / (k * ratio), "b": b, "q": 1 / k}),
        ("a*exp(-(x/p)**n)", {"a": a, "p": 1 / k, "n": rng.uniform(0.5, 2)}),
        ("a*(exp(-k*x) - exp(-q*x))", {"a": a, "k": k, "q": k * ratio}),
    ][rng.integers(4)]


def _oscillations(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    f, phase, a = _between(rng, 1.5, 25) / span, rng.uniform(-3, 3), rng.uniform(0.5, 1)
    second = {"b": rng.uniform(0.3, 1), "g": f + rng.uniform(2, 15) / span, "q": rng.uniform(-3, 3)}
    return [
        ("a*sin(w*x + p) + d", {"a": a, "w": 2 * np.pi * f, "p": phase, "d": rng.normal()}),
        ("a*exp(-x/s)*cos(2*pi*f*x + p)", {"a": a, "s": span / 2, "f": f, "p": phase}),
        ("a*sin(2*pi*f*x + p) + b*sin(2*pi*g*x + q)", {"a": a, "f": f, "p": phase, **second}),
        ("a*cos(2*pi*x/P) + b*sin(2*pi*x/P) + d*x", {"a": a, "b": -a, "P": 1 / f, "d": 2 / span}),
    ][rng.integers(4)]


def _sigmoids(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    c, w = first + span * rng.uniform(0.25, 0.75), span * _between(rng, 0.02, 0.15)
    level = {"a": rng.choice([-1, 1]) * rng.uniform(0.5, 1), "c": c, "d": rng.normal()}
    return [
        ("a/(1 + exp(-k*(x - c))) + d", {**level, "k": 1 / w}),
        ("a*erf((x - c)/w) + d", {**level, "w": w}),
        ("a*exp(-exp(-(x - c)/w)) + d", {**level, "w": w}),
        ("a*atan((x - c)/w) + d", {**level, "w": w}),
    ][rng.integers(4)]


def _rationals(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    K, a = span * _between(rng, 0.05, 0.5), rng.uniform(0.5, 1)
    return [
        ("a*x/(K + x)", {"a": a, "K": K}),
        ("a*x**n/(K**n + x**n) + d", {"a": a, "K": K, "n": rng.uniform(1, 4), "d": rng.normal()}),
        ("a*x/(K + x + x**2/q)", {"a": a, "K": K / 3, "q": 2 * K}),
        ("(a + b*x)/(1 + p*x + q*x**2)", {"a": a, "b": 1 / K, "p": -1 / K, "q": 1 / K**2}),
    ][rng.integers(4)]


def _powers(rng: np.random.Generator, first: float, span: float) -> tuple[str, Values]:
    n, a = rng.choice([-1, 1]) * rng.uniform(0.4, 2.5), rng.uniform(0.5, 1)
    below = first - span * _between(rng, 0.03, 0.3)
    return [
        ("a*x**n + d", {"a": a / span**n, "n": n, "d": rng.normal()}),
        ("a*(x - c)**n", {"a": a / span**n, "n": n, "c": below}),
        ("a*x**n*exp(-x/p)", {"a": a / span ** abs(n), "n": abs(n), "p": span / 5}),
        ("a*log(x - c) + d", {"a": a, "c": below, "d": rng.normal()}),
    ][rng.integers(4)]


# Each kind, and how many spans from 0 its x may begin.
KINDS: dict[str, tuple[Maker, float]] = {
    "peaks": (_peaks, 1e6),
    "decays": (_decays, 0.02),
    "oscillations": (_oscillations, 1.0),
    "sigmoids": (_sigmoids, 1e6),
    "rational": (_rationals, 0.05),
    "power laws": (_powers, 0.3),
}
_model = cache(wb.formula)


def curves(count: int, seed: int = 0) -> Iterator[Curve]:
    """Each has 100 to 400 points, evenly spaced or not, and noise of 0.3% to 3% of its range."""
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        kind = list(KINDS)[number % len(KINDS)]
        make, farthest = KINDS[kind]
        span, size = _between(rng, 1e-6, 1e6), int(rng.integers(100, 400))
        first = span * _between(rng, 0.01, farthest)
        x = first + span * (np.linspace(0, 1, size) if rng.random() < 0.6 else rng.random(size))
        text, values = make(rng, first, span)
        model, unit = _model(text, "x"), _between(rng, 1e-6, 1e6)
        truth = {k: float(v * (unit if k in model.linear else 1)) for k, v in values.items()}
        clean = model.linearize(x, truth)[0]
        noise = np.ptp(clean) * _between(rng, 0.003, 0.03)
        yield Curve(kind, model, x, clean + noise * rng.normal(size=size), truth)

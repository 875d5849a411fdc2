"""The steady-state correlation of an update rule, derived to first order in the step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy.polys.polyerrors import CoercionFailed

from workbench.errors import InputError
from workbench.jitter import inputs
from workbench.jitter.chart import Chart, NotRationalError, Problem, stationary_chart
from workbench.jitter.fields import Array, Floats, GaussianRationals
from workbench.jitter.formulas import SideBySide
from workbench.jitter.isserlis import LAG, PAST, START, Decay, Gaussian, Polynomial, at
from workbench.jitter.jets import Jet
from workbench.jitter.rules import RULES, UpdateRule, update_rule
from workbench.jitter.symbols import ORDER, W, a1, eps, n, r, r_v
from workbench.typeset.blocks import Block, Equation, Paragraph, Typeset

# Terms of the result: a function of r, r_v and n, and the number or array that multiplies it.
Terms = list[tuple[sp.Expr, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class FirstOrder(Typeset):
    """K(n) = a1^2 (frozen + eps correction) for n >= 0, and K(-n) = K(n)*.

    The mean weight error decays as exp(-eps rate k), with one of `rates` for each mode.
    If the rule is `projective`, only the direction of the weights settles.
    """

    rule: UpdateRule
    output: str
    stationary: sp.ImmutableMatrix
    rates: Array
    projective: bool
    frozen: sp.Expr
    correction: sp.Expr

    @property
    def correlation(self) -> sp.Expr:
        """K(n), in the letters of `workbench.jitter_symbols`."""
        return a1**2 * (self.frozen + eps * self.correction)

    @property
    def relative(self) -> sp.Expr:
        """correction / frozen."""
        return sp.Add(*(term / self.frozen for term in sp.Add.make_args(self.correction)))

    def __repr__(self) -> str:
        return f"{self.rule.name}, {self.output} output:\nK(n) = {rounded(self.correlation)}"

    def blocks(self) -> list[Block]:
        """The rule, its stationary point and the correlation."""
        shown = self.correlation
        if not self.relative.has(r ** sp.Abs(n), r_v ** sp.Abs(n)):
            power, decay = self.frozen.as_coeff_Mul()
            shown = SideBySide(*[power] * (power != 1), a1**2 * decay, 1 + eps * self.relative)
        return [
            *self.rule.blocks(),
            Paragraph("In this scene the mean update vanishes at"),
            Equation(W.T, rounded(self.stationary.T)),
            Paragraph(("and, to first order in ", eps, f", the {self.output} output has")),
            Equation(sp.Function("K")(n), rounded(shown), order=ORDER),
        ]


def rounded(value: Any) -> Any:
    """An expression with its decimals cut to six digits, for display."""
    return value.xreplace({x: sp.Float(x, 6) for x in value.atoms(sp.Float)})


def derive_jitter(
    rule: str | UpdateRule,
    covariance: Any,
    steering: Any,
    *,
    output: str | None = None,
    weights: Any = None,
    noise: Any = 1,
    exact: bool | None = None,
) -> FirstOrder:
    """Derive the output correlation of `rule` in one scene, with symbolic r and lag.

    The input is circular Gaussian, and the rule a polynomial in it. `output` is "unit-gain"
    (y / g), "unit-norm" (y / |W|), "raw" (y) or "error" (d - y). The search for the stationary
    point starts at `weights`, by default Capon's. A supervised rule follows d = z^H weights + v,
    where v has the standard deviation `noise` and the sample correlation r_v. Arithmetic is
    exact for up to six inputs with short fractions, or if `exact`; an irrational stationary
    point is found in float64.

    >>> derive_jitter("lms", [[2]], [1]).correction.subs({n: 0, r: 0})
    1
    """
    rule = update_rule(rule)
    if rule == RULES["printed"]:
        raise InputError(
            "With the printed sign the rule has no stationary point, and so no steady state to "
            "expand about; simulate() shows what it does."
        )
    labels, R = inputs.labels_of(covariance), inputs.covariance_matrix(covariance)
    given = [R, inputs.single(inputs.positive(noise, "noise"), "noise")]
    for name, value in [("steering", steering)] + [("weights", weights)] * (weights is not None):
        vector = inputs.vector(value, name, labels)
        given.append(inputs.same_size(vector, name, len(R.floats), "a row of covariance"))
    scene = [x.exact for x in given]
    if exact is None:
        parts = [part for x in scene for value in x.flat for part in value.as_real_imag()]
        exact = len(R.floats) <= 6 and all(x.is_Rational and x.q <= 10**6 for x in parts)
    if exact:
        try:
            return _derive(GaussianRationals(), _rationalised(rule), output, *scene)
        except (NotRationalError, CoercionFailed):
            pass
    return _derive(Floats(), rule, output, *scene)


def _rationalised(rule: UpdateRule) -> UpdateRule:
    decimals = rule.direction.atoms(sp.Float)
    meant = {x: inputs.numbers(float(x), "constant").exact[()] for x in decimals}
    return UpdateRule(rule.name, rule.direction.xreplace(meant))


def _derive(
    field: Floats,
    rule: UpdateRule,
    output: str | None,
    covariance: Array,
    noise: Array,
    steering: Array,
    weights: Array | None = None,
) -> FirstOrder:
    R, S = field.array(covariance), field.array(steering)
    capon = field.solve(R, S)
    capon = capon / (field.conj(S) @ capon)
    start = capon if weights is None else field.array(weights)
    with_noise = field.array(np.array(sp.diag(sp.Matrix(covariance), noise[()] ** 2)))
    components = rule.written_out(sp.Matrix(covariance), sp.Matrix(steering))
    problem = Problem(
        rule.name, components, Gaussian(field, with_noise), S, start, rule.output(output)
    )
    chart = stationary_chart(problem, start)
    if components.projective:
        _require_settled_output(chart)
    frozen, correction = _expansion(chart)
    rates = np.sort(np.linalg.eigvals(field.floats(chart.J)).real)
    return FirstOrder(
        rule,
        problem.output,
        sp.ImmutableMatrix([field.symbolic(x) for x in chart.centre]),
        rates[::2],  # a mode and its conjugate
        components.projective,
        _collected(field, frozen),
        _collected(field, correction),
    )


def _require_settled_output(chart: Chart) -> None:
    problem = chart.problem
    turning = np.array(list((chart.shrink - chart.shrink.conjugate()).order(0).values()))
    steady = problem.field.negligible(turning, scale=1)  # a pure number, the same in any units
    if problem.output == "raw" or (problem.output == "unit-norm" and not steady):
        raise InputError(
            f"Under the rule {problem.name!r} only the direction of the weights settles, so the "
            f"{problem.output} output has no steady state. Use output='unit-gain', or simulate()."
        )


def _connected(means: dict[Decay, Array]) -> Iterator[tuple[Decay, Array]]:
    """Pairings that tie f[j] to another time; the rest add up to a multiple of E f = 0."""
    return ((decay, value) for decay, value in means.items() if decay.a * decay.b != 1)


def _weight_moments(chart: Chart) -> tuple[Terms, Terms]:
    """The mean and the covariance of theta, each divided by eps."""
    field, data, size = chart.problem.field, chart.problem.data, chart.size
    f = chart.stacked(0)
    covariance = [
        (decay.over_all, field.lyapunov(chart.J, value))
        for decay, value in _connected(data.mean_product(at(START, f), at(PAST, f)))
    ]
    curvature = chart.mean_of_f(2)
    forces = [(weight, np.tensordot(curvature, C, 2)) for weight, C in covariance]
    for value in data.mean_product(at(START, f), at(START, chart.shrink.order(0))).values():
        forces.append(
            (sp.S.One, np.concatenate([value[: size // 2], field.conj(value[: size // 2])]))
        )
    slope = at(START, chart.stacked(1))
    for decay, value in _connected(data.mean_product(slope, at(PAST, f))):
        forces.append((decay.before_start, np.trace(value, axis1=1, axis2=2)))
    return [(weight, field.solve(chart.J, force)) for weight, force in forces], covariance


def _expansion(chart: Chart) -> tuple[Terms, Terms]:
    """Orders 0 and 1 of the mean of Phi = conj(output(0)) output(n)."""
    data, f = chart.problem.data, at(PAST, chart.stacked(0))
    later, scale = chart.observed()
    earlier = later.conjugate().times(scale)

    def mean_of_phi(i: int, k: int) -> dict[Decay, Array]:
        return data.mean_product(at(START, earlier.order(i)), at(LAG, later.order(k)))

    frozen = [(decay.at_lag, value[()]) for decay, value in mean_of_phi(0, 0).items()]
    correction: Terms = []
    mean, covariance = _weight_moments(chart)
    for moments, orders in ((mean, [(1, 0), (0, 1)]), (covariance, [(2, 0), (1, 1), (0, 2)])):
        for i, k in orders:
            for decay, derivative in mean_of_phi(i, k).items():
                correction += [(decay.at_lag * w, np.sum(derivative * x)) for w, x in moments]
    # The weights still carry the recent data, with which both outputs are correlated.
    for decay, value in _connected(data.mean_product(_slope(earlier, 1, later, 0), f)):
        correction.append((decay.before_start, np.trace(value)))
    for decay, value in _connected(data.mean_product(_slope(earlier, 0, later, 1), f)):
        correction.append((decay.before_lag, np.trace(value)))
    return frozen, correction


def _slope(earlier: Jet, i: int, later: Jet, k: int) -> Polynomial:
    """The gradient of Phi in the weights of one of its two times."""
    return {
        p + q: np.multiply(a, b)
        for p, a in at(START, earlier.order(i)).items()
        for q, b in at(LAG, later.order(k)).items()
    }


def _collected(field: Floats, terms: Terms) -> sp.Expr:
    """The sum of `terms`, with one factor in r for each way of depending on the lag."""
    numbers: dict[sp.Expr, Any] = defaultdict(lambda: field.number(0))
    for function, number in terms:
        numbers[function] += number
    largest = np.abs(field.floats(np.array(list(numbers.values()), field.dtype))).max(initial=0)
    by_lag: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for function, number in numbers.items():
        if not field.negligible(np.array([number]), largest):
            for part in sp.Add.make_args(sp.expand_mul(function, deep=False)):
                in_r, in_lag = part.as_independent(n, as_Add=False)
                by_lag[in_lag].append(field.symbolic(number) * sp.factor(in_r))
    tidy = sp.factor if field.dtype is object else sp.S
    total = sp.Add(*(tidy(sp.Add(*parts)) * in_lag for in_lag, parts in by_lag.items()))
    return total.subs(1 / ((r - 1) * (r + 1)), -((1 - r**2) ** -1))

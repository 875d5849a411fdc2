"""The paper's twelve checkable claims, with a correction wherever there is one to state."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise

import numpy as np
import sympy as sp

from workbench.jitter import LayerRecursion, derive_jitter, layer_coefficients, neuron_terms
from workbench.jitter.forms import QuadraticForm, by_invariant, scaled
from workbench.jitter.rules import RULES
from workbench.jitter.symbols import R_SS, A, B, K, M, N, R, W, a1, g, mu, n, r, y
from workbench.papers.audit import Computed, Entry, Outcome
from workbench.papers.zimina.experiment import order_in_step
from workbench.papers.zimina.scenes import SCENES, network

PREFACE = (
    "Zimina (2015), as printed in our copy, which is scanned text: a misprint may be the scan's. "
    "The paper leaves M and R_SS undefined; here M is free and R_SS is SSᴴ."
)
_HALF, _STEP = sp.Rational(1, 2), sp.Rational(1, 1000)
_scale = sp.Symbol("s", positive=True)


def _identity(left: sp.Expr, right: sp.Expr, seed: int) -> Outcome:
    """Held if the sides cancel in symbols, refuted by an exact counterexample in scene I."""
    if all(sp.simplify(x) == 0 for x in by_invariant(left - right).values()):
        return Outcome("held", "the sides cancel in symbols.")
    covariance, S = SCENES["I"].values()
    ray = covariance.solve(S)
    capon = (ray / sp.expand((S.H * ray)[0])).expand()
    scene = {R: covariance, B: covariance, R_SS: S * S.H, W: capon}
    values = {x: sp.ImmutableMatrix(matrix) for x, matrix in scene.items()}
    values |= {N: sp.Integer(3), M: sp.S.One, a1: sp.S.One, mu: _STEP, r: _HALF, _scale: sp.S(2)}
    for lag in (0, 1, -1, 2, -2):
        sides = [x.xreplace(values | {n: sp.Integer(lag)}).doit().expand() for x in (left, right)]
        if sides[0] != sides[1]:
            one, other = (f"{float(side):.8g}" for side in sides)
            where = f"at lag {lag} in scene I"
            return Outcome("refuted", f"{where}, exact arithmetic gives {one} against {other}.")
    return Outcome("inconclusive", "the sides neither cancel nor differ at the points tried.")


def _same(name: str, left: sp.Expr, right: sp.Expr) -> Computed:
    return Computed(name, partial(_identity, left, right))


def _stationary_point(rule: str, seed: int) -> Outcome:
    """W^H h is a multiple of |y|^2, whose mean is positive; so the multiple has to be zero."""
    covariance, S = SCENES["I"].values()
    written = RULES[rule].written_out(covariance, S)
    z, weights = sp.Matrix(written.inputs), sp.Matrix(written.weights)
    radial = (weights.H * sp.Matrix(written.entries))[0] / sp.Abs(y) ** 2
    radial = radial.xreplace({sp.Abs(y): sp.sqrt(y * sp.conjugate(y))})
    multiple = sp.cancel(sp.expand(radial.subs({y: (z.H * weights)[0], g: (S.H * weights)[0]})))
    if multiple != 0:
        status = "refuted" if multiple.is_number else "inconclusive"
        return Outcome(status, f"Wᴴh = {multiple}|y|², so the mean update vanishes at no W.")
    found = derive_jitter(rule, covariance, S).stationary
    is_capon = (covariance * found).expand().row_join(S).rank() == 1
    return Outcome.of(is_capon, "in scene I the mean update vanishes exactly along R⁻¹S.")


def _degree(seed: int) -> Outcome:
    coefficients = network("I", _STEP, _HALF, layers=4).coefficients(0, "printed").real
    step, degrees = LayerRecursion(2).nested(start=1), []
    polynomial = sp.Poly(K[1], K[1])
    for row in coefficients[1:]:
        values = {A[2, i]: sp.Rational(value) for i, value in enumerate(row, start=1)}
        polynomial = sp.Poly(step.xreplace(values), K[1]).compose(polynomial)
        degrees.append(polynomial.degree())
    evidence = f"layers 2, 3 and 4 have the degrees {', '.join(map(str, degrees))} in K of layer 1."
    return Outcome.of(degrees == [4**k for k in (1, 2, 3)], evidence)


def _without_jitter(theory: str, seed: int) -> Outcome:
    net = network("I", 0, _HALF, layers=3)
    run, claimed = net.simulate([0, 1], 20_000, seed=seed), net.correlation([0, 1], theory)
    held = np.all(np.abs(run.correlation - claimed) <= 6 * run.stderr + 1e-9)
    ratios = (x[2, 1] / x[2, 0] for x in (claimed, run.correlation))
    evidence = "at zero step and r = 1/2, layer 3 should have K(1)/K(0) = {:.3f}; it has {:.3f}."
    return Outcome.of(bool(held), evidence.format(*ratios))


@cache
def _measured_order(seed: int) -> float:
    return order_in_step(100_000, seed=seed).order


def _order_is(claimed: int, seed: int) -> Outcome:
    order = _measured_order(seed)
    evidence = f"at r = 0, over a factor of 16 in the step, simulation gives the order {order:.1f}."
    return Outcome.of(abs(order - claimed) < 0.1, evidence)


def _falls_with_depth(seed: int) -> Outcome:
    net = network("I", _STEP, _HALF, layers=3)
    excess = (net.correlation(0, "printed").real / net.correlation(0, "frozen") - 1).ravel()
    listed = ", ".join(f"{x:.3%}" for x in excess)
    falls = all(later < earlier for earlier, later in pairwise(excess))
    return Outcome.of(falls, f"in layers 1 to 3 the paper's own (8) exceeds (13) by {listed}.")


def _same_at_every_depth(seed: int) -> Outcome:
    net = network("I", _STEP, 0, weights=[None, [0.5, 0.3 + 0.2j, 0.4], [1, -0.25j]])
    run = net.simulate(0, 100_000, seed=seed)
    excess = (run.correlation / net.correlation(0, "frozen") - 1).ravel()
    jitters = excess[0] > 6 * run.stderr[0, 0] / run.correlation[0, 0]
    evidence = f"at r = 0, layers 1 to 3 are distorted by {', '.join(f'{x:.1%}' for x in excess)}."
    return Outcome.of(bool(jitters and np.ptp(excess) < 1e-6 * excess[0]), evidence)


def corrected_coefficients() -> list[sp.Expr]:
    """Eqs. (9)-(12), edited by hand as the errata say, to be checked against the derivation."""
    first, second, third, fourth = layer_coefficients("printed")
    c, form = mu**2 * a1**4 * r ** sp.Abs(n), partial(QuadraticForm, W)
    misplaced = c * r / ((1 - r) * (1 - r**2)) * sp.Trace(B)
    too_low = c * r * (1 + r - r**n) / (1 - r) ** 2
    return [
        first,
        second - misplaced * form(B),
        third + misplaced * form(B**2) + too_low * (form(B**3) - form(B)),
        fourth.xreplace({2 + r - r ** sp.Abs(n): 2 + r - r**n}),
    ]


def _agreeing(coefficients: tuple[sp.Expr, ...]) -> sp.Expr:
    """Eq. (9), the terms of (10) in M, and the term of (11) in tr(B^2)."""
    first, second, third, _ = coefficients
    marks = {second: R_SS, third: sp.Trace(B**2)}
    parts = (x * key for of in marks for key, x in by_invariant(of).items() if key.has(marks[of]))
    return first + sp.Add(*parts)


def entries() -> list[Entry]:
    """The catalogue, for `run_audit`."""
    printed, derived = layer_coefficients("printed"), layer_coefficients("derived")
    corrected = corrected_coefficients()
    neuron = sp.Add(*neuron_terms())
    *_, C1, D1 = neuron_terms()
    lagged = C1 + D1 + printed[2]
    even = lagged.xreplace({n: sp.Abs(n)})
    rescaled = scaled(D1.xreplace({mu: mu / _scale}), R, _scale * R)

    def computed(check: Callable[..., Outcome], *arguments: object) -> Computed:
        return Computed(check.__name__.strip("_").replace("_", " "), partial(check, *arguments))

    def coefficient(i: int, remark: str) -> Entry:
        forms = (_same(f"A{i}", x[i - 1], derived[i - 1]) for x in (printed, corrected))
        return Entry(f"a{i}", f"({8 + i})", next(forms), next(forms), remark=remark)

    return [
        Entry(
            "sign",
            "(1)",
            computed(_stationary_point, "printed"),
            computed(_stationary_point, "quadratic"),
            remark="The rule settles only with a minus sign between its two terms.",
        ),
        Entry(
            "agreeing-terms",
            "(9), parts of (10), (11)",
            _same("Agreeing terms", _agreeing(printed), _agreeing(derived)),
            remark="These terms follow from (4)-(7).",
        ),
        coefficient(2, "The third term belongs to the next coefficient, with B squared."),
        coefficient(3, "The first term needs B cubed, and the term from (10) is missing."),
        coefficient(4, "The bracket has |n| where (7) has n, so they agree only for n ≥ 0."),
        Entry(
            "first-layer",
            "(8), (3)",
            _same("Layer 1", sp.Add(*printed).xreplace({B: R}), neuron),
            _same("Layer 1", sp.Add(*corrected).xreplace({B: R}), neuron),
            remark="In layer 1 the recursion must give back (3); the corrected coefficients do.",
        ),
        Entry(
            "lag-symmetry",
            "(6), (7), (11)",
            _same("Even in the lag", lagged, lagged.xreplace({n: -n})),
            _same("Even in the lag", even, even.xreplace({n: -n})),
            remark="These real terms must be even in the lag: read |n| for n.",
        ),
        Entry(
            "scaling",
            "(7), (12)",
            _same("Scaling", rescaled, _scale * D1),
            expected=("refuted", None),
            remark="Doubling R and halving the step must double K; this term has an R too many.",
        ),
        Entry(
            "lag-factor",
            "(13)",
            computed(_without_jitter, "frozen"),
            computed(_without_jitter, "first-order"),
            remark="The decay with the lag enters once, not once a layer.",
        ),
        Entry(
            "degree", "after (12)", computed(_degree), remark="Each layer multiplies it by four."
        ),
        Entry(
            "order-in-mu",
            "after (7)",
            computed(_order_is, 2),
            computed(_order_is, 1),
            remark="Distortion is first order in the step, not second.",
        ),
        Entry(
            "depth",
            "after (12)",
            computed(_falls_with_depth),
            computed(_same_at_every_depth),
            remark="Distortion does not fall with depth: it is the same in every layer.",
        ),
    ]

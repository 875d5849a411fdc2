"""From a network to the plan of a replica: its sources, its start and its burn-in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter import inputs, kernel
from workbench.jitter.callbacks import IMAGINARY_PART, REAL_PART, in_parts
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Array
from workbench.jitter.replica import Neuron, Plan
from workbench.jitter.rules import OUTPUTS, RULES
from workbench.jitter.steady import fixed_filter, settling

_CODES = {
    RULES["quadratic"]: kernel.WORKING,
    RULES["printed"]: kernel.PRINTED,
    RULES["frost"]: kernel.FROST,
    RULES["lms"]: kernel.LMS,
}
_LONGEST_BURN_IN = 10**8


@dataclass(frozen=True)
class Options:
    """The arguments of `LMSNetwork.simulate`."""

    steps: int
    replicas: int
    seed: int
    burn_in: int | None
    activation: Any
    real: bool
    workers: int | None


def read_nonlinearity(design: Design, options: Options) -> tuple[Design, sp.Expr | None]:
    """A linear formula only sets the slope."""
    if options.activation is None or options.activation == "linear":
        return design, None
    formula = in_parts(options.activation, options.real)
    slope = formula.subs({REAL_PART: 1, IMAGINARY_PART: 0})
    argument = REAL_PART + (0 if options.real else sp.I * IMAGINARY_PART)
    if slope.is_positive and sp.expand(formula - slope * argument) == 0:
        return replace(design, a1=inputs.numbers(slope, "a1")), None
    if design.rule not in _CODES:
        raise InputError("A rule of your own is linear in y; write its nonlinearity into it.")
    # The slope at zero stands in for a1 in the estimate of the settling time.
    ends = [formula.subs({REAL_PART: x, IMAGINARY_PART: 0}) for x in (1e-3, -1e-3)]
    slope = abs(sp.N(ends[0] - ends[1])) / 2e-3
    return replace(design, a1=inputs.numbers(slope, "a1")) if slope.is_positive else design, formula


def make_plan(
    design: Design, activation: sp.Expr | None, lags: Array, options: Options
) -> tuple[Plan, Array]:
    """The plan, and the basis in which its first layer works."""
    R, S = design.covariance.floats, design.steering.floats
    vectors = [S, design.first_weights()]
    vectors += [x.floats for layer in design.hidden for x in (layer.steering, layer.weights)]
    if options.real and any(x.imag.any() for x in (R, *vectors)):
        raise InputError("real=True needs a real covariance, steering vectors and weights.")
    for number, (steering, weights) in enumerate(zip(vectors[::2], vectors[1::2], strict=True), 1):
        if np.vdot(steering, weights) == 0 and not (number == 1 and design.rule.supervised):
            raise InputError(f"Layer {number} has the gain S^H W = 0, by which its rule divides.")
    powers, modes = _principal_axes(R.real if options.real else R)
    # The built-in rules look the same in any orthonormal basis; in that of R a step costs O(N).
    built_in = design.rule in _CODES
    basis = modes if built_in else np.eye(len(S), dtype=complex)

    stationary, rates = settling(design)
    given = design.weights is not None and not design.rule.supervised
    start = design.first_weights() if given else stationary
    scale, r = np.sqrt(np.maximum(powers, 0)), np.full(len(S), design.r.value)
    control, desired = modes.conj().T @ fixed_filter(design, stationary), None
    if design.rule.supervised:
        scale, r = np.append(scale, design.noise.value), np.append(r, design.noise_r.value)
        desired = np.append(modes.conj().T @ design.first_weights(), 1)
        control = np.append(control, design.output == "error")

    burn_in = options.burn_in
    if burn_in is None:
        near = not given and activation is None and design.output in ("unit-gain", "error")
        burn_in = _burn_in(design, rates, near, options.steps)
    plan = Plan(
        neurons=_neurons(design, basis.conj().T @ start, basis.conj().T @ S, activation is None),
        scale=scale,
        r=r,
        mixing=None if built_in else modes,
        desired=desired,
        control=control,
        real=options.real,
        step=design.step.value,
        a1=design.a1.value,
        activation=activation,
        lags=np.unique(np.append(np.abs(lags), 0)),
        burn_in=max(burn_in, int(np.abs(lags).max())),
        steps=options.steps,
    )
    return plan, basis


def _principal_axes(covariance: Array) -> tuple[Array, Array]:
    """Eigenvalues, and eigenvectors that do not depend on LAPACK's choice of phase or of basis.

    A seed then gives the same input on every machine and in any units.
    """
    powers, modes = np.linalg.eigh(covariance)
    reference = np.random.default_rng(0).normal(size=modes.shape)
    gaps = np.flatnonzero(np.diff(powers) > 1e-12 * powers[-1]) + 1
    for equal in np.split(np.arange(len(powers)), gaps):
        turn, triangle = np.linalg.qr(modes[:, equal].conj().T @ reference[:, equal])
        modes[:, equal] = modes[:, equal] @ turn * np.sign(triangle.diagonal())
    return powers, modes.astype(complex)


def _burn_in(design: Design, rates: Array | None, near: bool, steps: int) -> int:
    """Steps until the start is forgotten."""
    if rates is None:
        raise InputError(
            f"The theory cannot tell how long {design.rule.name!r} takes to settle; give burn_in=."
        )
    if not (design.eps and rates.size):
        return 0
    # From the stationary point only the jitter has to build up, and each mode's share of it
    # is its share of the rates: the slowest modes may be too small to wait for.
    counted = rates[np.cumsum(rates) >= 1e-4 * rates.sum()] if near else rates
    needed = (6 if near else 12) / (design.eps * max(counted[0], 1e-300))
    if needed > max(_LONGEST_BURN_IN, 10 * steps):
        raise InputError(
            f"At this step the weights need about {needed:.1e} steps to settle. Take a larger "
            "step, or set burn_in= yourself."
        )
    return int(np.ceil(needed))


def _neurons(design: Design, start: Array, steering: Array, linear: bool) -> tuple[Neuron, ...]:
    code, own = _CODES.get(design.rule, 0), None
    projective = code in (kernel.WORKING, kernel.PRINTED)
    if not code:
        scene = (sp.Matrix(x.exact) for x in (design.covariance, design.steering))
        own = design.rule.written_out(*scene)
        projective = own.projective
    rescale = linear and projective and design.output != "raw"
    first = Neuron(start, steering, code, OUTPUTS.index(design.output), rescale, own)
    later = code if code in (kernel.PRINTED, kernel.FROST) else kernel.WORKING
    return first, *(
        Neuron(
            layer.weights.floats.copy(),
            layer.steering.floats.copy(),
            later,
            kernel.RAW,
            rescale=False,
            at_rest=linear and later != kernel.PRINTED and layer.is_fixed_gain,
        )
        for layer in design.hidden
    )

"""One run of the network, block by block, in memory that does not grow with its length."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from workbench.codegen.jit import compiled
from workbench.jitter import callbacks, kernel
from workbench.jitter.kernel import Array
from workbench.jitter.rules import Components

_BLOCK_ENTRIES = 2**15


@dataclass(frozen=True)
class Neuron:
    """The neurons of a layer share their input and their start, so one stands for all."""

    weights: Array
    steering: Array
    rule: int
    output: int
    rescale: bool
    own_rule: Components | None = None
    at_rest: bool = False  # its update is zero but for rounding


@dataclass(frozen=True)
class Plan:
    """All that a replica needs, in a form that travels to another process.

    The independent sources have the standard deviations `scale` and the sample correlations `r`.
    The first layer sees `mixing` @ sources, or the first sources themselves. The desired signal
    and the control variate are the fixed filters `desired` and `control` of the sources.
    """

    neurons: tuple[Neuron, ...]
    scale: Array
    r: Array
    mixing: Array | None
    desired: Array | None
    control: Array
    real: bool
    step: float
    a1: float
    activation: sp.Expr | None
    lags: Array
    burn_in: int
    steps: int


@dataclass(frozen=True)
class Tally:
    """A replica's means. `products` has a row for each layer, then one for the control."""

    products: Array
    weights: Array
    gain: complex
    norm_drift: float
    failure: tuple[int, int] | None = None  # the layer, and the step by which it had overflowed


class _Run:
    def __init__(self, plan: Plan, seed: np.random.SeedSequence) -> None:
        self.plan, self.generator = plan, np.random.Generator(np.random.SFC64(seed))
        self.weights = [neuron.weights.copy() for neuron in plan.neurons]
        self.F = None if plan.activation is None else callbacks.activation_function(plan.activation)
        self.block = max(256, _BLOCK_ENTRIES // max(map(len, self.weights)))
        self.memory = int(plan.lags.max())
        self.signals = np.zeros((len(plan.neurons) + 1, self.memory + self.block), complex)
        self.sources = np.empty((self.block, len(plan.scale)), complex)
        self.desired = np.zeros(self.block, complex)
        self.state = np.zeros(len(plan.scale), complex)
        self._draw(np.zeros_like(plan.r), 1)  # start in the stationary distribution
        self.restart()

    def restart(self) -> None:
        self.products = np.zeros((len(self.signals), len(self.plan.lags)), complex)
        self.gain, self.growth = 0j, -self.log_norm()

    def log_norm(self) -> float:
        return float(np.log(np.sum(np.abs(self.weights[0]) ** 2)))

    def _draw(self, r: Array, count: int) -> Array:
        plan, sources = self.plan, self.sources[:count]
        turns = self.generator.bit_generator.random_raw(sources.size // 4 + 1).view(np.uint16)
        compiled(kernel.draw_input)(
            self.generator, turns, plan.real, r, plan.scale, self.state, sources
        )
        return sources

    def advance(self, count: int) -> None:
        plan, end = self.plan, self.memory + count
        sources, filter_rows = self._draw(plan.r, count), compiled(kernel.filter_rows)
        filter_rows(sources, plan.control, self.signals[-1, self.memory : end])
        if plan.desired is not None:
            filter_rows(sources, plan.desired, self.desired)
        z = np.ascontiguousarray(sources[:, : len(self.weights[0])])
        if plan.mixing is not None:
            z = np.ascontiguousarray(np.einsum("kq,iq->ki", z, plan.mixing))
        for layer, (neuron, W) in enumerate(zip(plan.neurons, self.weights, strict=True)):
            step = plan.step
            if layer:
                heard = self.signals[layer - 1, self.memory : end]
                z = np.repeat(heard[:, None].conj(), len(W), 1)
                if neuron.at_rest:
                    # On a loud input the full step would blow that rounding up into a drift.
                    step = min(step, 1 / (plan.a1 * np.abs(heard.view(float)).max() ** 2))
            own = callbacks.direction_function(neuron.own_rule) if neuron.own_rule else None
            settings = W, neuron.steering, neuron.rule, step, plan.a1, neuron.output
            recorded = self.signals[layer, self.memory : end]
            removed, gain = compiled(kernel.adapt)(
                z, self.desired, *settings, neuron.rescale, self.F, own, recorded
            )
            if not layer:
                self.growth, self.gain = self.growth + removed, self.gain + gain
        for signal, totals in zip(self.signals, self.products, strict=True):
            compiled(kernel.add_lag_products)(signal[:end], count, plan.lags, totals)
        self.signals[:, : self.memory] = self.signals[:, count:end]


def run_replica(plan: Plan, seed: np.random.SeedSequence) -> Tally:
    """Burn in, then average; stop at the first block that overflows."""
    with np.errstate(all="ignore"):
        run, done = _Run(plan, seed), 0
        for length in (plan.burn_in, plan.steps):
            run.restart()
            for start in range(0, length, run.block):
                count = min(run.block, length - start)
                run.advance(count)
                done += count
                if not np.isfinite(run.products).all():
                    failure = int(np.isfinite(run.products).all(axis=1).argmin()) + 1, done
                    return Tally(run.products, run.weights[0], np.nan, np.nan, failure)
        drift = (run.growth + run.log_norm()) / plan.steps
    return Tally(run.products / plan.steps, run.weights[0], run.gain / plan.steps, drift)

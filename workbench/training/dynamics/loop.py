"""A model with its outputs fed back: the free run, and its derivatives in the parameters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.codegen.jit import compiled, inlined
from workbench.codegen.kernel import Array, Kernel, evaluate
from workbench.models.family import Scaling
from workbench.models.model import Model

_BLOCK_ENTRIES = 60_000  # of the sensitivities at a time, to stay in cache


@dataclass(frozen=True)
class Loop:
    """y[t] = model(scaling(z[t]), x), where z[t] holds signals[t − lag, channel] for each tap.

    `signals` has the model's m outputs as its first columns, and then the inputs. A run that has a
    `horizon` starts again from the outputs in `signals` after every so many steps.
    """

    model: Model
    taps: Array  # a row (channel, lag) for each of the model's inputs
    scaling: Scaling

    def run(
        self, x: Array, signals: Array, first: int, horizon: int, overlap: bool = False
    ) -> Array:
        """The outputs (N, m): those in `signals` before row `first`, and simulated from there on.

        With `overlap` a run starts at every row, so that each output is `horizon` steps ahead.
        """
        outputs = signals[:, : len(self.model.outputs)].copy()
        stride = 1 if overlap else horizon
        wiring = self.taps, self.scaling.centre, self.scaling.spread
        scratch = np.empty(len(self.taps)), np.empty(outputs.shape[1])
        compiled(_run_freely)(
            self.model.kernel("nothing"), x, *wiring, signals, outputs, first, horizon, stride,
            *scratch,
        )  # fmt: skip
        return outputs

    def sensitivities(
        self, x: Array, signals: Array, outputs: Array, first: int, horizon: int
    ) -> Iterator[Array]:
        """For the `outputs` of `run`: ∂outputs/∂x from row `first` on, in blocks (rows, m, len(x)).

        By the chain rule, S[t] = ∂f/∂x + Σ ∂f/∂z_j · S[t − lag_j], over the taps on outputs.
        """
        m, n, depth = outputs.shape[1], len(self.taps), int(self.taps[:, 1].max())
        count = max(_BLOCK_ENTRIES // (m * len(x)), 256 // m, depth, 1)
        slopes = np.zeros((depth + count, m, len(x)))
        kernels = self.model.kernel("parameters"), self.model.kernel("inputs")
        wiring = self.taps, self.scaling.centre, self.scaling.spread
        scratch = np.empty(n), np.empty(m), np.empty((m, n))
        for start in range(first, len(signals), count):
            stop = min(start + count, len(signals))
            slopes[:depth] = slopes[count:]
            compiled(_carry_sensitivities)(
                *kernels, x, *wiring, signals, outputs, first, horizon, start, stop, depth, slopes,
                *scratch,
            )  # fmt: skip
            yield slopes[depth : depth + stop - start]


@inlined
def _gather(
    taps: Array,
    centre: Array,
    spread: Array,
    signals: Array,
    outputs: Array,
    origin: int,
    t: int,
    z: Array,
) -> None:
    """The regressors at time t of a run that began at `origin`."""
    for j in range(len(z)):
        channel, then = taps[j, 0], t - taps[j, 1]
        simulated = channel < outputs.shape[1] and then >= origin
        value = outputs[then, channel] if simulated else signals[then, channel]
        z[j] = (value - centre[j]) / spread[j]


def _run_freely(
    kernel: Kernel,
    x: Array,
    taps: Array,
    centre: Array,
    spread: Array,
    signals: Array,
    outputs: Array,
    first: int,
    horizon: int,
    stride: int,
    z: Array,
    value: Array,
) -> None:
    # The last run goes first, so that where runs overlap the one from furthest back remains.
    for run in range((len(signals) - first - 1) // stride, -1, -1):
        origin, finite = first + run * stride, True
        for t in range(origin, min(origin + horizon, len(signals))):
            if finite:
                _gather(taps, centre, spread, signals, outputs, origin, t, z)
                evaluate(kernel, 1, z, x, value, value, 0, 1)
            for i in range(len(value)):
                finite = finite and math.isfinite(value[i])
                outputs[t, i] = value[i] if finite else math.nan


def _carry_sensitivities(
    by_parameters: Kernel,
    by_inputs: Kernel,
    x: Array,
    taps: Array,
    centre: Array,
    spread: Array,
    signals: Array,
    outputs: Array,
    first: int,
    horizon: int,
    start: int,
    stop: int,
    depth: int,
    slopes: Array,
    z: Array,
    value: Array,
    feedback: Array,
) -> None:
    """Fill slopes[depth:] for times start…stop; slopes[:depth] holds the times before."""
    m = len(value)
    for t in range(start, stop):
        origin, row = t - (t - first) % horizon, depth + t - start
        _gather(taps, centre, spread, signals, outputs, origin, t, z)
        evaluate(by_parameters, 1, z, x, value, slopes[row], len(x), 1)
        evaluate(by_inputs, 1, z, x, value, feedback, len(z), 1)
        for j in range(len(z)):
            channel, lag = taps[j, 0], taps[j, 1]
            if channel < m and t - lag >= origin:
                earlier = slopes[row - lag, channel]
                for i in range(m):
                    gain, own = feedback[i, j] / spread[j], slopes[row, i]
                    for k in range(len(x)):
                        own[k] += gain * earlier[k]

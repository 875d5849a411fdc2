"""A layered network of adaptive neurons in a scene."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import mpmath
import numpy as np

from workbench.errors import DivergenceError, InputError
from workbench.jitter import inputs, layered, steady
from workbench.jitter.description import describe
from workbench.jitter.design import Design, read_layers
from workbench.jitter.evaluation import Array, Grid
from workbench.jitter.pattern import plot_pattern
from workbench.jitter.results import Simulation, TheoryComparison
from workbench.jitter.rules import UpdateRule, update_rule
from workbench.jitter.tradeoff import Tradeoff
from workbench.typeset.blocks import Block, Typeset

if TYPE_CHECKING:
    import matplotlib.figure

THEORIES = ("first-order", "derived", "printed", "frozen")


class LMSNetwork(Typeset):
    """Layers of identical neurons, each adapting by LMS with a quadratic constraint.

    The input z has E z(k) z(k+n)^H = `covariance` * `r`^|n|, and a neuron's output is
    `a1` z^H W. `steering`, `weights` and `widths` may be lists with an entry for each layer, in
    which None keeps the default: Capon's weights in layer 1; as many inputs as layer 1, all-ones
    steering and weights 1/N in the others. `M` is the constant of the paper's eq. (5).

    `rule` is the first layer's: "quadratic", "printed" (the same with the sign of our copy),
    "frost", "lms" or an `UpdateRule`. `output` is what that layer passes on: "unit-gain"
    (y / S^H W), "unit-norm" (y / |W|), "raw" (y) or, for "lms", "error". There the desired signal
    is z^H W plus a noise of standard deviation `noise` and sample correlation `noise_r`.

    >>> net = LMSNetwork([[2, 0], [0, 2]], [1, 1], step=0.01, r=0.5, layers=2)
    >>> net.correlation([0, 1]).round(4)
    array([[1.0033, 0.4917],
           [1.0033, 0.4917]])
    """

    def __init__(
        self,
        covariance: Any,
        steering: Any,
        step: Any,
        r: Any = 0,
        a1: Any = 1,
        layers: int | None = None,
        *,
        weights: Any = None,
        widths: Any = None,
        M: Any = 1,
        rule: str | UpdateRule = "quadratic",
        output: str | None = None,
        noise: Any = 1,
        noise_r: Any = 0,
    ) -> None:
        arguments = {name: x for name, x in locals().items() if name != "self"}
        self._design = Design(
            *read_layers(covariance, steering, weights, widths, layers),
            step=inputs.single(inputs.positive(step, "step", or_zero=True), "step"),
            r=inputs.single(inputs.sample_correlation(r), "r"),
            a1=inputs.single(inputs.positive(a1, "a1"), "a1"),
            M=inputs.single(inputs.positive(M, "M"), "M"),
            rule=update_rule(rule),
            output=update_rule(rule).output(output),
            noise=inputs.single(inputs.positive(noise, "noise"), "noise"),
            noise_r=inputs.single(inputs.sample_correlation(noise_r, "noise_r"), "noise_r"),
        )
        self._arguments = deepcopy(arguments)  # the user may go on to change their arrays

    def replace(self, **changes: Any) -> LMSNetwork:
        """The same network with some arguments changed, as in `net.replace(step=1e-4)`."""
        return LMSNetwork(**self._arguments | changes)

    @property
    def layers(self) -> int:
        """The number of layers."""
        return len(self._design.hidden) + 1

    @property
    def step(self) -> float:
        """The step mu."""
        return self._design.step.value

    @property
    def weights(self) -> list[Array]:
        """The weights of a neuron of each layer."""
        hidden = (layer.weights.floats for layer in self._design.hidden)
        return [x.copy() for x in (self._design.first_weights(), *hidden)]

    def correlation(
        self,
        lags: Any = 0,
        theory: str = "first-order",
        *,
        step: Any = None,
        r: Any = None,
        digits: int | None = None,
    ) -> Array:
        """K(n) = E Z*(m) Z(m + n) of each layer's output, as (layers, lags).

        "first-order" is the steady state of the real process, and refuses outside its range.
        "derived" and "printed" run the paper's recursion (8) and are complex; "frozen" is its
        eq. (13). Arrays of `step` and `r` broadcast, and add their shape in front. With `digits`
        the entries are mpmath numbers.
        """
        theory = inputs.choice(theory, "theory", THEORIES)

        def compute(grid: Grid) -> Array:
            if theory == "first-order":
                return steady.correlation(self._design, grid)
            values = layered.correlation(self._design, grid, theory)
            return _real_part(values) if theory == "frozen" else values

        # Each layer of the quartic recursion may multiply a rounding error by four.
        lost = math.log10(4) * self.layers * (theory in ("derived", "printed"))
        return np.moveaxis(self._on_grid(compute, lags, step, r, digits, lost), 0, -2)

    def coefficients(
        self,
        lag: Any = 0,
        theory: str = "derived",
        *,
        step: Any = None,
        r: Any = None,
        digits: int | None = None,
    ) -> Array:
        """A[alpha, 1..4] of the paper's recursion, as (layers, 4).

        Arrays of `step` and `r`, and then of `lag`, add their shapes in front.
        """
        theory = inputs.choice(theory, "theory of the coefficients", THEORIES[1:])
        values = self._on_grid(
            lambda grid: layered.coefficients(self._design, grid, theory), lag, step, r, digits
        )
        return np.moveaxis(values if np.ndim(lag) else values[..., 0], (0, 1), (-2, -1))

    def _on_grid(
        self,
        compute: Callable[[Grid], Array],
        lags: Any,
        step: Any,
        r: Any,
        digits: int | None,
        lost: float = 0,
    ) -> Array:
        grid = Grid(
            self._design.step if step is None else inputs.positive(step, "step", or_zero=True),
            self._design.r if r is None else inputs.sample_correlation(r),
            inputs.whole_lags(lags),
            precise=digits is not None,
        )
        if 0 in grid.shape:
            raise InputError("step and r must hold at least one value each.")
        if digits is None:
            return compute(grid)
        digits = inputs.whole_number(digits, "digits", least=1)
        with mpmath.workdps(digits + 35 + math.ceil(lost)):
            values = compute(grid)
        with mpmath.workdps(digits):
            return np.asarray(+values)

    def simulate(
        self,
        lags: Any = 0,
        steps: int = 10**6,
        replicas: int = 8,
        seed: int = 0,
        *,
        burn_in: int | None = None,
        activation: Any = None,
        real: bool = False,
        workers: int | None = None,
    ) -> Simulation:
        """Run the network on Gaussian input, and measure each layer's correlation.

        Each replica averages `steps` samples after `burn_in`, by default as many as the weights
        need to settle. `activation` is a name or a formula in y to use in place of a1 y, and
        `real` draws real input. `workers` is joblib's `n_jobs`, and follows
        `joblib.parallel_config`; the result does not depend on it. Raises `DivergenceError` if
        the weights run away.
        """
        # These load Numba and joblib.
        from workbench.jitter.planning import Options
        from workbench.jitter.simulation import simulate

        options = Options(
            inputs.whole_number(steps, "steps", least=1),
            inputs.whole_number(replicas, "replicas", least=1),
            inputs.whole_number(seed, "seed", least=0),
            None if burn_in is None else inputs.whole_number(burn_in, "burn_in", least=0),
            activation,
            bool(real),
            None if workers is None else inputs.whole_number(workers, "workers", least=-1),
        )
        return simulate(self._design, inputs.whole_lags(lags), options)

    def compare(self, lags: Any = (0, 1, 2, 3), **options: Any) -> TheoryComparison:
        """Every theory beside a simulation, as a table and a plot; `options` go to `simulate`."""
        run, design = self.simulate(lags, **options), self._design
        theories, refusals = {}, {}
        for name in THEORIES if design.rule in layered.PAPERS_RULES else THEORIES[:1]:
            try:
                theories[name] = self.correlation(lags, name)
            except (InputError, DivergenceError) as error:
                refusals[name] = str(error)
        still = steady.standing_still(design, np.append(0, run.lags))
        return TheoryComparison(run, theories, refusals, still[:, 1:], still[:, 0])

    def tradeoff(self, lags: Any = 0) -> Tradeoff:
        """Settling time against the distortion of the correlation at `lags`, as the step varies."""
        return Tradeoff.of(self._design, inputs.whole_lags(lags))

    def largest_step(self, distortion: float, lags: Any = 0) -> float:
        """The largest step at which jitter changes K(`lags`) by at most that fraction of K(0)."""
        return self.tradeoff(lags).largest_step(distortion)

    def plot_pattern(self, ax: Any = None, spacing: float = 0.5) -> matplotlib.figure.Figure:
        """The first layer's beam pattern, for a line of elements `spacing` wavelengths apart."""
        return plot_pattern(self._design.first_weights(), self._design.steering.floats, spacing, ax)

    def __repr__(self) -> str:
        design = self._design
        return (
            f"LMSNetwork({design.steering.floats.size} inputs, {self.layers} "
            f"layer{'s' * (self.layers > 1)}, {design.rule.name}, {design.output} output, "
            f"step={self.step:g}, r={design.r.value:g}, a1={design.a1.value:g})"
        )

    def blocks(self) -> list[Block]:
        """The rule, the first-order correlation with its numbers, and the paper's recursion."""
        return describe(self._design)


def _real_part(values: Array) -> Array:
    return (
        np.asarray(np.frompyfunc(mpmath.re, 1, 1)(values))
        if values.dtype == object
        else values.real
    )

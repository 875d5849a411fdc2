"""What a simulation measured, and how the theories stand against it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import InputError
from workbench.jitter.evaluation import Array
from workbench.jitter.inputs import whole_number
from workbench.typeset.blocks import Block, Figure, Paragraph, Table, Typeset
from workbench.typeset.numerals import measured, number
from workbench.typeset.plots import new_figure
from workbench.typeset.terminal import plain_text

if TYPE_CHECKING:
    import matplotlib.figure

STYLES: dict[str, dict[str, Any]] = {
    "first-order": {"color": "C0", "linewidth": 2},
    "derived": {"color": "C1", "linestyle": "--"},
    "printed": {"color": "C3", "linestyle": ":", "linewidth": 2},
    "frozen": {"color": "0.5", "linestyle": "-."},
}


def standard_error(samples: Array) -> Array:
    """Of the mean over the first axis; NaN for a single replica."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    scale = np.maximum(np.abs(samples).max(axis=0), np.finfo(float).tiny)  # squares may overflow
    return np.asarray(scale * (samples / scale).std(axis=0, ddof=1) / np.sqrt(len(samples)))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Typeset):
    """The result of `LMSNetwork.simulate`.

    `samples` is each replica's complex correlation, (replicas, layers, lags). For the first
    layer, each replica also leaves its last `weights`, the mean of its gain S^H W in `gains`,
    and the growth of ln |W|^2 a step in `norm_drifts`.
    """

    rule: str
    output: str
    lags: Array
    steps: int
    burn_in: int
    samples: Array
    weights: Array
    gains: Array
    norm_drifts: Array

    @property
    def correlation(self) -> Array:
        """The real part of K(n), (layers, lags).

        By symmetry that is all of it, for a built-in rule with a linear activation.
        """
        return np.asarray(self.samples.real.mean(axis=0))

    @property
    def stderr(self) -> Array:
        """The standard error of `correlation`, across replicas."""
        return standard_error(self.samples.real)

    @property
    def norm_drift(self) -> float:
        """The mean growth of ln |W|^2 a step, in the first layer."""
        return float(self.norm_drifts.mean())

    def summary(self) -> str:
        """What was run, in a sentence."""
        count = len(self.samples)
        text = (
            f"{self.rule}, {self.output} output: {count} replica{'s' * (count > 1)} of "
            f"{self.steps} steps, after {self.burn_in} to settle."
        )
        if (decades := -self.norm_drift * self.steps / np.log(100)) > 1:
            text += f" The weights collapse: their norm fell by a factor of 10^{decades:.0f}."
        return text

    def table(self) -> Table:
        """A row for each layer and lag."""
        mean = self.correlation
        stderr = self.stderr if len(self.samples) > 1 else np.full(mean.shape, None)
        rows = [
            [layer + 1, int(self.lags[k]), measured(mean[layer, k], stderr[layer, k])]
            for layer, k in np.ndindex(mean.shape)
        ]
        return Table(["layer", "lag", "simulated"], rows)

    def __repr__(self) -> str:
        return plain_text(self)

    def blocks(self) -> list[Block]:
        """The summary and the table."""
        return [Paragraph(self.summary()), self.table()]


@dataclass(frozen=True, eq=False, repr=False)
class TheoryComparison(Typeset):
    """The result of `LMSNetwork.compare`.

    `theories` holds each theory's (layers, lags) correlation, and `refusals` the reason for any
    that does not apply. `still` is the network at zero step, and `power` its value at lag 0.
    """

    simulation: Simulation
    theories: dict[str, Array]
    refusals: dict[str, str]
    still: Array
    power: Array

    def deviation(self, theory: str) -> Array:
        """Theory minus simulation in standard errors, (layers, lags)."""
        if theory not in self.theories:
            raise InputError(self.refusals.get(theory, f"Unknown theory {theory!r}."))
        gap = self.theories[theory].real - self.simulation.correlation
        rounding = 1e-13 * self.power[:, None]  # all that is left when the weights stand still
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(gap / np.hypot(self.simulation.stderr, rounding))

    def table(self) -> Table:
        """The simulation's table, with a column for each theory."""
        base = self.simulation.table()
        columns = [[number(x, 6) for x in values.real.flat] for values in self.theories.values()]
        rows = [[*row, *extra] for row, *extra in zip(base.rows, *columns, strict=True)]
        return Table([*base.header, *self.theories], rows)

    def plot(self, ax: Any = None, layer: int = 1) -> matplotlib.figure.Figure:
        """How far one layer's correlation lies from that of fixed weights, lag by lag."""
        if (row := whole_number(layer, "layer", least=1) - 1) >= len(self.still):
            raise InputError(f"There is no layer {layer}; the network has {len(self.still)}.")
        figure, ax = new_figure(ax)
        run, order = self.simulation, np.argsort(self.simulation.lags)
        lags, percent = run.lags[order], 100 / self.power[row]

        def change(values: Array) -> Array:
            return np.asarray((values[row].real - self.still[row])[order] * percent)

        for name, values in self.theories.items():
            ax.plot(lags, change(values), label=name, marker="_" * (len(lags) == 1), **STYLES[name])
        bars = 2 * run.stderr[row, order] * percent
        ax.errorbar(lags, change(run.correlation), bars, fmt="ko", ms=4, label="simulated ± 2 s.e.")
        ax.set(xlabel="lag n", ylabel="change in K(n), % of power", title=f"Layer {layer}")
        ax.locator_params(axis="x", integer=True)
        ax.legend()
        return figure

    def __repr__(self) -> str:
        return plain_text(self)

    def blocks(self) -> list[Block]:
        """The table, and the plots of the first and the last layer."""
        layers = sorted({1, len(self.still)})

        def draw() -> matplotlib.figure.Figure:
            figure, axes = new_figure(columns=len(layers), size=(2 + 3.6 * len(layers), 3.6))
            for ax, layer in zip(np.ravel(axes), layers, strict=True):
                self.plot(ax, layer)
            return figure

        return [
            Paragraph(self.simulation.summary()),
            self.table(),
            *(Paragraph(f"No {name} column. {why}") for name, why in self.refusals.items()),
            Figure(draw, "The output correlation, less that of the network with fixed weights."),
        ]

"""The price of settling quickly: distortion and settling time as the step varies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import InputError
from workbench.jitter import inputs, steady
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Array, Grid
from workbench.typeset.blocks import Block, Figure, Paragraph, Table, Typeset
from workbench.typeset.numerals import number
from workbench.typeset.plots import new_figure
from workbench.typeset.terminal import plain_text

if TYPE_CHECKING:
    import matplotlib.figure

# The usual band of a settling time.
_SETTLED = 0.02


@dataclass(frozen=True, repr=False)
class Tradeoff(Typeset):
    """The result of `LMSNetwork.tradeoff`: both quantities are powers of the step.

    Distortion is the largest change that jitter makes to the correlation at the chosen lags,
    as a fraction of the output power; it is the same in every layer. Settling time is the number
    of steps in which the slowest mode of the mean weight error falls to 2%. `limit` is the
    largest step that the first-order theory covers.
    """

    step: float
    limit: float
    distortion_per_step: float
    settling_times_step: float

    @classmethod
    def of(cls, design: Design, lags: Array) -> Tradeoff:
        """The trade-off of a network."""
        lags = np.append(0, lags)
        limit = float(min(steady.step_limits(design, Grid(design.step, design.r, lags)).values()))
        if limit == np.inf:
            raise InputError("With one input and a constraint on it, there is nothing to adapt.")
        grid = Grid(inputs.numbers([0, limit], "step"), design.r, lags)
        steady.require_valid(design, grid)
        still, moving = steady.first_layer(design, grid)
        slope = np.abs(moving - still)[1:].max() / (still[0].real * limit)
        slowest = design.a1.value * steady.steady_state(design).rates[0]
        return cls(design.step.value, limit, float(slope), float(-np.log(_SETTLED) / slowest))

    def _steps(self, step: Any) -> Array:
        steps = inputs.positive(self.step if step is None else step, "step", or_zero=True)
        if steps.floats.real.max(initial=0) > self.limit * (1 + 1e-12):
            raise InputError(
                f"The first-order theory holds up to a step of {self.limit:.3g}; beyond it, "
                "use simulate()."
            )
        return steps.floats.real

    def distortion(self, step: Any = None) -> Any:
        """The distortion at a step or an array of steps; by default at the network's."""
        return self.distortion_per_step * self._steps(step)

    def settling_time(self, step: Any = None) -> Any:
        """The settling time, in samples, at a step or an array of steps."""
        with np.errstate(divide="ignore"):
            return self.settling_times_step / self._steps(step)

    def largest_step(self, distortion: float) -> float:
        """The largest step whose distortion is at most `distortion` (0.01 is 1%)."""
        allowed, reach = (
            inputs.positive_number(distortion, "distortion"),
            self.distortion(self.limit),
        )
        if allowed > reach:
            raise InputError(
                f"The first-order theory holds up to a step of {self.limit:.3g}, where the "
                f"distortion is only {reach:.3g}. Take that step, or simulate() larger ones."
            )
        return allowed / self.distortion_per_step

    def plot(self, ax: Any = None, distortion: float | None = None) -> matplotlib.figure.Figure:
        """Distortion against settling time, marking the network's step and an allowed level."""
        marks = {"this network": self.step} if 0 < self.step <= self.limit else {}
        if distortion is not None:
            marks[f"largest for {100 * distortion:g}%"] = self.largest_step(distortion)
        figure, ax = new_figure(ax)
        steps = np.geomspace(min([self.limit / 30, *marks.values()]) / 3, self.limit, 50)
        ax.loglog(
            self.settling_time(steps), 100 * self.distortion(steps), label="first-order theory"
        )
        for (label, step), style in zip(marks.items(), ("ko", "C3s"), strict=False):
            place = self.settling_time(step), 100 * self.distortion(step)
            ax.plot(*place, style, label=f"{label}: μ = {step:.3g}")
        ax.set(xlabel="settling time, samples", ylabel="distortion, % of output power")

        def reciprocal(x: Array) -> Array:
            return self.settling_times_step / np.maximum(x, 1e-200)

        ax.secondary_xaxis("top", functions=(reciprocal, reciprocal)).set_xlabel("step μ")
        ax.grid(alpha=0.3)
        ax.legend()
        return figure

    def table(self) -> Table:
        """Five steps, up to the limit of the theory."""
        rows = [
            [
                number(step, 3),
                round(self.settling_time(step)),
                number(100 * self.distortion(step), 3),
            ]
            for step in self.limit / np.array([100, 30, 10, 3, 1])
        ]
        return Table(["step", "settling time, samples", "distortion, %"], rows)

    def __repr__(self) -> str:
        return plain_text(self.table())

    def blocks(self) -> list[Block]:
        """The table and the plot."""
        text = "Distortion grows in proportion to the step, and settling time falls in proportion."
        return [
            Paragraph(text),
            self.table(),
            Figure(self.plot, "Distortion against settling time."),
        ]

"""The paper's formulas and the first-order theory, held against the simulated network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.jitter.evaluation import Array
from workbench.jitter.formulas import prose
from workbench.jitter.results import STYLES, TheoryComparison
from workbench.jitter.symbols import mu, n, r
from workbench.papers.zimina.scenes import network
from workbench.typeset import (
    Block,
    Figure,
    Heading,
    Paragraph,
    Table,
    Typeset,
    measured,
    new_figure,
    number,
    plain_text,
)

if TYPE_CHECKING:
    import matplotlib.figure

# Scene, r and step.
SETTINGS = [("I", 0, 5e-4), ("I", 0.5, 5e-4), ("I", 0.9, 5e-5), ("II", 0.6, 2e-3)]
_THEORIES = ("first-order", "derived", "printed")


@dataclass(frozen=True, eq=False)
class OrderInStep:
    """The relative change of the output power at several steps: measured, and by each theory."""

    steps: Array
    measured: Array
    stderr: Array
    theories: dict[str, Array]

    @property
    def order(self) -> float:
        """The slope of the measured change against the step, on logarithmic axes."""
        return float(np.polyfit(np.log(self.steps), np.log(np.abs(self.measured)), 1)[0])

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The change against the step."""
        figure, ax = new_figure(ax)
        for name, values in self.theories.items():
            ax.loglog(self.steps, values, label=name, **STYLES[name])
        label = f"simulated: order {self.order:.2f}"
        ax.errorbar(self.steps, self.measured, 2 * self.stderr, fmt="ko", ms=4, label=label)
        ax.set(xlabel="step μ", ylabel="relative change of the output power", xlim=(1e-4, 3e-3))
        ax.tick_params(which="minor", labelbottom=False)
        ax.legend()
        return figure


def order_in_step(steps: int = 250_000, replicas: int = 8, seed: int = 0) -> OrderInStep:
    """Scene I with uncorrelated samples, over a factor of 16 in the step."""
    sizes = 2e-3 / 2 ** np.arange(5)
    runs = [
        network("I", mu, 0).compare(0, steps=steps, replicas=replicas, seed=seed) for mu in sizes
    ]
    power = runs[0].power.item()
    return OrderInStep(
        sizes,
        np.array([run.simulation.correlation.item() for run in runs]) / power - 1,
        np.array([run.simulation.stderr.item() for run in runs]) / power,
        {x: np.array([run.theories[x].real.item() for run in runs]) / power - 1 for x in _THEORIES},
    )


@dataclass(frozen=True, repr=False)
class Reproduction(Typeset):
    """The result of `reproduce`."""

    neurons: dict[tuple[str, float, float], TheoryComparison]
    layered: TheoryComparison
    order: OrderInStep

    def _neuron_table(self) -> Table:
        rows: list[list[Any]] = []
        for (scene, memory, step), run in self.neurons.items():
            unit, simulated = run.power.item() / 1000, run.simulation
            for k, lag in enumerate(simulated.lags):
                still = run.still[0, k]
                change = (simulated.correlation[0, k] - still) / unit
                theories = ((run.theories[x][0, k].real - still) / unit for x in _THEORIES)
                setting = scene, number(memory), number(step), int(lag)
                rows.append(
                    [*setting, measured(change, simulated.stderr[0, k] / unit)]
                    + [number(value, 4) for value in theories]
                )
        caption = "Change of the correlation by jitter, in thousandths of the output power."
        return Table(["scene", r, mu, n, "simulated", *_THEORIES], rows, caption)

    def __repr__(self) -> str:
        return plain_text(self)

    def blocks(self) -> list[Block]:
        """One neuron, the order in the step, and three layers."""
        scenes = prose(
            "Scene I has three elements, a signal at the level of the noise and an interferer four "
            "times as strong. Scene II has five elements, half those powers and {a1} = 1/4. Errors "
            "are one standard error across replicas."
        )
        order = (
            f"With uncorrelated samples in scene I, the change of the output power has the order "
            f"{self.order.order:.2f} in the step. The paper's formulas, as printed in our copy, "
            "give order 2."
        )
        return [
            Heading("One neuron", level=2),
            Paragraph(scenes),
            self._neuron_table(),
            Paragraph(order),
            Figure(self.order.plot, "Jitter is first order in the step."),
            Heading("Three layers", level=2),
            Paragraph(prose("Scene I with {r} = 0.5 and {mu} = 0.001.")),
            *self.layered.blocks(),
        ]


def reproduce(steps: int = 500_000, replicas: int = 16, seed: int = 0) -> Reproduction:
    """Compare every theory with simulation: `replicas` runs of `steps` samples for each setting."""
    effort = {"steps": steps, "replicas": replicas, "seed": seed}
    return Reproduction(
        {(s, r, mu): network(s, mu, r).compare([0, 1, 3], **effort) for s, r, mu in SETTINGS},
        network("I", 1e-3, 0.5, layers=3).compare(range(5), **effort),
        order_in_step(max(1, steps // 4), replicas, seed),
    )

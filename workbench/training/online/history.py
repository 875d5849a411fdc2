"""A trainer's error and parameters over time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.online.recursion import Recursion
from workbench.training.online.state import HISTORY_ROWS
from workbench.typeset.plots import new_figure, plot_label

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_PANELS = 4


@dataclass(frozen=True)
class History:
    """At each of `samples`: the predictions' RMS error since the entry before, and `params`."""

    samples: Array
    rmse: Array
    params: dict[str, Array]

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The error above, and the parameters below: a panel each if they are few."""
        names = list(self.params)
        groups = (
            [[name] for name in names] if len(names) <= _MOST_PANELS and ax is None else [names]
        )
        rows = 1 + len(groups)
        figure, axes = new_figure(ax, rows=rows, size=(6.4, 1 + 1.3 * rows), sharex=True)
        axes[0].plot(self.samples, self.rmse, color="black", linewidth=1)
        axes[0].set(ylabel="RMS error", yscale="log" if (self.rmse > 0).any() else "linear")
        for panel, group in zip(axes[1:], groups, strict=True):
            values = np.column_stack([self.params[name] for name in group])
            panel.plot(self.samples, values, linewidth=1)
            panel.set_ylabel(plot_label(group[0]) if len(group) == 1 else "parameters")
            if 1 < len(group) <= 10:
                labels = [plot_label(name) for name in group]
                panel.legend(labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
            settled = values[len(values) // 20 :]  # the first estimates can be wild
            if settled.size and np.ptp(settled) > 1e-9 * np.abs(settled).max():
                margin = np.ptp(settled) / 4
                panel.set_ylim(settled.min() - margin, settled.max() + margin)
        axes[-1].set_xlabel("samples")
        return figure


def history_of(recursion: Recursion) -> History:
    """The sweep's log, in the user's units."""
    state, size = recursion.state, recursion.size
    rows = state.history[: int(state.numbers[HISTORY_ROWS])].astype(float)
    rmse = np.sqrt(rows[:, 1] / np.diff(rows[:, 0], prepend=0) / recursion.outputs)
    x = [recursion.in_user_units(row[2 : 2 + size], row[2 + size :].reshape(2, -1)) for row in rows]
    params = dict(zip(recursion.model.parameters, np.reshape(x, (-1, size)).T, strict=True))
    return History(rows[:, 0].astype(int), rmse, params)

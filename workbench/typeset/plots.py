"""Matplotlib figures that behave in notebooks, scripts and reports."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError

if TYPE_CHECKING:
    import matplotlib.figure

    from workbench.typeset.blocks import Figure


def new_figure(
    ax: Any = None,
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] | None = None,
    **options: Any,
) -> tuple[matplotlib.figure.Figure, Any]:
    """A figure and its axes: the caller's `ax` if given, otherwise new ones.

    Several panels come as an array, as from `plt.subplots`, which also receives `options`
    (`sharex`, `height_ratios`, ...). `size` is in inches. A new figure belongs to pyplot, so
    `plt.show()` shows it; a notebook shows it once, whether or not it is the cell's value.
    """
    import matplotlib.pyplot as plt
    import numpy as np
    from matplotlib.axes import Axes

    from workbench.typeset.shown_once import ShownOnce

    if ax is None:
        return plt.subplots(
            rows,
            columns,
            figsize=size or (max(6.0, 3.2 * columns), 1.8 + 1.8 * rows),
            layout="constrained",
            FigureClass=ShownOnce,
            **options,
        )
    panels = np.ravel(ax)
    if len(panels) != rows * columns or not all(isinstance(p, Axes) for p in panels):
        raise InputError(f"This plot needs {rows * columns} Matplotlib Axes as ax, not {ax!r}.")
    # The figure of a subfigure is the whole figure.
    return panels[0].figure.figure, panels.reshape(rows, columns).squeeze()[()]


def plot_label(name: object) -> str:
    r"""A user's name as Matplotlib text that is drawn as typed.

    >>> print(plot_label("cost in $ per $"))
    cost in \$ per \$
    """
    text = str(name).replace("$", r"\$")
    # A legend leaves out labels that start with an underscore.
    return "\u200b" + text if text.startswith("_") else text


@contextmanager
def drawn(block: Figure) -> Iterator[matplotlib.figure.Figure]:
    """Draw a block's figure off screen, and close whatever the drawing opened."""
    import matplotlib.pyplot as plt

    before = set(plt.get_fignums())
    try:
        with plt.ioff():
            yield block.draw()
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)

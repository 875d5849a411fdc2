"""The picture of a fit: data, curve and band, above the residuals."""

from typing import Any

import matplotlib.figure
import numpy as np

from workbench.codegen.kernel import Array
from workbench.training.batch.result import Fit
from workbench.typeset.plots import new_figure, plot_label

_MOST_POINTS = 5000
_MOST_CURVES = 6


def plot_fit(fit: Fit, ax: Any) -> matplotlib.figure.Figure:
    """Against the input if there is one, and otherwise against the fitted value."""
    if ax is not None and np.size(ax) == 1:
        figure, top = new_figure(ax)
        bottom = None
    else:
        figure, (top, bottom) = new_figure(
            ax, 2, size=(6.4, 4.8), sharex=True, height_ratios=[3, 1]
        )
    data = fit.record.data
    rows = np.arange(len(data.inputs))
    if len(rows) > _MOST_POINTS:
        rows = np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
    inputs, measured = data.inputs[rows], data.outputs[rows]
    fitted, along_input = _columns(fit.predict(inputs)), inputs.shape[1] == 1
    names = [
        f"{p}{n}" for n in data.curve_names for p in (("re ", "im ") if data.is_complex else ("",))
    ]
    chosen = np.unique(np.linspace(0, len(names) - 1, _MOST_CURVES).round().astype(int))
    alone = len(names) == 1
    sigma = None if data.weights is None else data.weights[rows] ** -0.5
    dots = {
        "marker": "o",
        "linestyle": "",
        "markersize": 3.5 if len(rows) < 400 else 1.5,
        "alpha": 0.6,
    }
    if along_input:
        grid = _grid(inputs[:, 0], top)
        curve, low, high = map(_columns, (fit.predict(grid), *fit.band(grid)))
    for i, k in enumerate(chosen):
        place, colour = inputs[:, 0] if along_input else fitted[:, k], f"C{i}"
        bars = sigma[:, k] if sigma is not None and len(rows) <= 200 else None
        label = "data" if alone else plot_label(names[k])
        top.errorbar(place, measured[:, k], bars, color=colour, elinewidth=0.7, label=label, **dots)
        if along_input:
            colour_of_fit = "C1" if alone else colour
            top.plot(grid, curve[:, k], color=colour_of_fit, label="fit" * alone, zorder=3)
            limits = top.dataLim.frozen()  # a wide band must not squeeze the data
            band = {"color": colour_of_fit, "alpha": 0.25, "lw": 0, "label": "95% band" * alone}
            top.fill_between(grid, low[:, k], high[:, k], **band)
            top.dataLim.set(limits)
        if bottom is not None:
            residuals = (measured[:, k] - fitted[:, k]) / (1 if sigma is None else sigma[:, k])
            bottom.plot(place, residuals, color=colour, **dots)
    if not along_input:
        ends = [fitted[:, chosen].min(), fitted[:, chosen].max()]
        top.plot(ends, ends, color="C1" if alone else "0.3", label="fit", zorder=3)
    top.set_ylabel(plot_label(names[0] if alone else ", ".join(data.model.outputs[:4])))
    top.legend(frameon=False, ncols=1 + (len(chosen) > 3))
    if bottom is not None:
        bottom.axhline(0, color="0.3", linewidth=0.8)
        bottom.set_ylabel("residual" if sigma is None else "residual / σ")
    name = plot_label(data.input_columns.names[0]) if along_input else "fitted value"
    (top if bottom is None else bottom).set_xlabel(name)
    return figure


def _columns(values: Array) -> Array:
    """Real columns, two for each complex one."""
    return np.ascontiguousarray(values.reshape(len(values), -1)).view(float)


def _grid(x: Array, axes: Any) -> Array:
    """Points for a smooth curve, dense where the data are; on a log axis if they span decades."""
    low, high = x.min(), x.max()
    if low > 0 and high > 300 * low and np.median(x) < high / 15:
        axes.set_xscale("log")
        return np.geomspace(low, high, 800)
    return np.union1d(np.linspace(low, high, 600), np.quantile(x, np.linspace(0, 1, 400)))

"""The paper's Example 1: six fuzzy rules for a curve, by Theorem 1, two-stage and ANFIS."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import LogLocator

from workbench.codegen.kernel import Array
from workbench.errors import DataError, DivergenceError, InputError
from workbench.models import Prior, sugeno
from workbench.models.family import Scaling
from workbench.models.numbers import whole_number
from workbench.models.rule_base import RuleBase
from workbench.models.samples import check_paired
from workbench.papers.skorokhod.anfis import anfis_epochs
from workbench.training.online.trainer import Trainer
from workbench.typeset import (
    Block,
    Figure,
    Inline,
    Paragraph,
    Table,
    Typeset,
    new_figure,
    number,
    plain_text,
)

if TYPE_CHECKING:
    import matplotlib.figure

MODEL = sugeno(inputs=1, sets=6, order=0)
SCHEDULE = "Max(1 - 0.05/i, 0.99)"
DEVIATIONS = 5, 0.01  # of a centre and of a width
PRINTED_RMSE = 6.8  # with λ = 1, after 40 epochs
# The prior has the units of x and y, so it suits only data of the paper's size. These are the
# ranges of NIST's Gauss3, which fits the paper's description of its data.
X_RANGE, Y_RANGE = (1, 250), (1.182678, 135.1278)
TITLES = {"diffuse": "Theorem 1", "two-stage": "two-stage", "anfis": "ANFIS"}
# What the paper leaves unstated is tried both ways. MATLAB's ANFIS starts with the step 0.01.
ORDERS, STEPS = ("along x", "shuffled"), (0.01, 1)
_TIE = 1.05
_STYLES = {"diffuse": "C0-", "two-stage": "C1--", "anfis": "C2-."}


def two_peaks(seed: int = 0) -> tuple[Array, Array]:
    """A curve like the paper's: two peaks on a decay at x = 1, …, 250, with noise of 2.5."""
    x = np.arange(1.0, 251)
    peaks = 95 * np.exp(-(((x - 110) / 23) ** 2)) + 72 * np.exp(-(((x - 150) / 20) ** 2))
    return x, 100 * np.exp(-0.011 * x) + peaks + np.random.default_rng(seed).normal(0, 2.5, 250)


@dataclass(frozen=True, eq=False)
class Run:
    """One training, in the units of the data: its last estimate, and the RMSE after each epoch."""

    method: str
    setting: str
    params: dict[str, float]
    rmse: Array


@dataclass(frozen=True, repr=False, eq=False)
class Example1(Typeset):
    """The result of `reproduce`. `runs` follow the paper's schedule; `unforgetting` have λ = 1."""

    x: Array
    y: Array
    first_sets: Array
    runs: tuple[Run, ...]
    unforgetting: tuple[Run, ...]

    def best(self, method: str = "diffuse") -> Run:
        """The best run of "diffuse", "two-stage" or "anfis"; in a near tie, the quicker."""
        if method not in TITLES:
            raise InputError(f"method must be one of {', '.join(TITLES)}, not {method!r}.")
        runs = [run for run in self.runs if run.method == method]
        least = min(run.rmse[-1] for run in runs)
        tied = (run for run in runs if run.rmse[-1] <= _TIE * least)
        return min(tied, key=lambda run: run.rmse.sum())

    @property
    def rmse(self) -> dict[str, float]:
        """The last RMSE of each method's best run."""
        return {method: float(self.best(method).rmse[-1]) for method in TITLES}

    @property
    def rules(self) -> RuleBase:
        """The rules that Theorem 1 has learnt."""
        return MODEL.rule_base(self.best().params, self.first_sets, ["x"])

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The data and the three fits: the paper's figure 1."""
        figure, ax = new_figure(ax, size=(6, 3.2))
        ax.plot(self.x, self.y, ".", color="0.6", ms=4, label="data")
        grid = np.linspace(self.x[0], self.x[-1], 500)
        for method, rmse in self.rmse.items():
            curve = MODEL.predict(grid, self.best(method).params)
            ax.plot(grid, curve, _STYLES[method], label=f"{TITLES[method]}, RMSE {rmse:.3g}")
        ax.set(xlabel="x", ylabel="y")
        ax.legend(fontsize="small")
        return figure

    def plot_sets(self, ax: Any = None, *, trained: bool = True) -> matplotlib.figure.Figure:
        """The sets before or after training by Theorem 1: figures 2 and 3."""
        figure, ax = new_figure(ax, size=(6, 1.9))
        sets = (
            MODEL.vector(self.best().params)[: len(MODEL.nonlinear)] if trained else self.first_sets
        )
        grid = np.linspace(self.x[0], self.x[-1], 400)
        for values in sets.reshape(MODEL.rule_count, -1):
            ax.plot(grid, MODEL.membership(grid, values)[:, 0])
        ax.set(xlabel="x", ylabel="membership")
        return figure

    def plot_errors(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The RMSE after each epoch, with each method's other setting drawn faint: figure 4."""
        figure, ax = new_figure(ax, size=(6, 3.2))
        for run in self.runs:
            ax.semilogy(
                np.arange(1, len(run.rmse) + 1),
                run.rmse,
                _STYLES[run.method],
                alpha=1 if run is self.best(run.method) else 0.35,
                label=f"{TITLES[run.method]}, {run.setting}",
            )
        # An early epoch can be wrong by many orders of magnitude.
        ax.set_ylim(
            0.8 * min(self.rmse.values()), max(np.ptp(self.y) / 2, 2 * min(self.rmse.values()))
        )
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.tick_params(which="minor", labelleft=False)
        ax.set(xlabel="epoch", ylabel="RMSE")
        ax.legend(fontsize="small", ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        return figure

    def table(self) -> Table:
        """Every run's error, and the one figure that the paper prints."""
        epochs = len(self.runs[0].rmse)
        marks = sorted({min(5, epochs), epochs})
        plain = {(run.method, run.setting): run.rmse[-1] for run in self.unforgetting}
        rows: list[list[Inline]] = []
        for run in self.runs:
            key = run.method, run.setting
            rows.append(
                [TITLES[run.method], run.setting, *(number(run.rmse[i - 1], 3) for i in marks)]
                + ([number(plain[key], 3), PRINTED_RMSE] if key in plain else ["", ""])
            )
        header = ["method", "setting", *(f"epoch {i}" for i in marks), "with λ = 1", "printed"]
        caption = (
            f"RMSE over the {len(self.x)} samples. The last two columns are without forgetting: "
            f"ours after {epochs} epochs, and the paper's after 40, on its own data."
        )
        return Table(header, rows, caption)

    def blocks(self) -> list[Block]:
        """The settings, the errors and the paper's four figures."""
        settings = (
            "A Sugeno system of order 0 has six Gaussian sets, evenly spaced at first. With x "
            f"mapped onto {X_RANGE[0]} to {X_RANGE[1]}, the prior deviations are {DEVIATIONS[0]} "
            f"for centres and {DEVIATIONS[1]} for widths. In epoch i the forgetting factor "
            f"is {SCHEDULE.lower().replace('-', '−')}. "
            "The paper states neither the order of the samples nor the first step of ANFIS, so "
            "two of each are tried; the figures show the better. Theorem 1 starts by interpolating "
            "its first samples, which can spoil it, and make it sensitive to rounding, when they "
            "are neighbours."
        )
        centres = MODEL.vector(self.best().params)[: len(MODEL.nonlinear) : 2]
        kept = "keep" if (np.diff(centres) > 0).all() else "do not all keep"
        after = (
            f"The sets after training by Theorem 1 (figure 3). Their centres {kept} their order."
        )
        before = partial(self.plot_sets, trained=False)
        return [
            Paragraph(settings),
            self.table(),
            Figure(self.plot, "The data and the fits (the paper's figure 1)."),
            Figure(before, "The sets before training (figure 2)."),
            Figure(self.plot_sets, after),
            Figure(self.plot_errors, "The error after each epoch (figure 4)."),
        ]

    def __repr__(self) -> str:
        return plain_text(self)


def reproduce(x: Any = None, y: Any = None, *, epochs: int = 40, seed: int = 0) -> Example1:
    """Run Example 1 on a curve, by default `two_peaks`. Neither its units nor its order matter.

    >>> result = reproduce()
    >>> result.rmse["diffuse"] < 2.6 < result.rmse["anfis"]
    True
    """
    epochs, seed = whole_number(epochs, "epochs"), whole_number(seed, "seed", least=0)
    x, y = two_peaks(seed) if x is None and y is None else _curve(x, y)
    across, up = _onto(X_RANGE, x), _onto(Y_RANGE, y)
    z, target, l = across(x), up(y), len(MODEL.nonlinear)
    prior = Prior(MODEL.prior(z).mean, np.resize(np.square(DEVIATIONS), l))

    def in_data_units(estimate: Array) -> Array:
        # The shares add up to 1, so the rules' outputs move and stretch as y does.
        return MODEL.to_user(np.r_[estimate[:l], up.centre + up.spread * estimate[l:]], across)

    def run(method: str, setting: str, estimates: Iterator[Array]) -> Run:
        last, rmse = np.r_[prior.mean, np.zeros(len(MODEL.linear))], np.full(epochs, np.inf)
        for epoch, last in enumerate(islice(estimates, epochs)):
            rmse[epoch] = np.hypot.reduce(MODEL.predict(z, last) - target) / np.sqrt(len(z))
        params = dict(zip(MODEL.parameters, in_data_units(last).tolist(), strict=True))
        return Run(method, setting, params, rmse * up.spread)

    def sequential(forgetting: Any) -> Iterator[Run]:
        rows = np.arange(len(z)), np.random.default_rng(seed).permutation(len(z))
        for method, (name, order) in product(
            ("diffuse", "two-stage"), zip(ORDERS, rows, strict=True)
        ):
            trainer = Trainer(MODEL, method, prior=prior, forgetting=forgetting)
            yield run(method, name, _trainer_epochs(trainer, z[order], target[order]))

    baselines = (
        run("anfis", f"step {step}", anfis_epochs(MODEL, z, target, prior.mean, step))
        for step in STEPS
    )
    first_sets = in_data_units(np.r_[prior.mean, np.zeros(len(MODEL.linear))])[:l]
    return Example1(x, y, first_sets, (*sequential(SCHEDULE), *baselines), tuple(sequential(1)))


def _trainer_epochs(trainer: Trainer, z: Array, y: Array) -> Iterator[Array]:
    """The estimate after each epoch. Divergence is a result here: the estimates just end."""
    try:
        while True:
            trainer.update(z, y, epochs=1)
            yield np.r_[trainer.beta, trainer.alpha]
    except DivergenceError:
        return


def _curve(x: Any, y: Any) -> tuple[Array, Array]:
    """The samples, checked and sorted along x."""
    if x is None or y is None:
        raise DataError("Give both x and y, or neither for a generated curve.")
    inputs, outputs = MODEL.input_columns.read(x), MODEL.output_columns.read(y)
    check_paired(x, y, inputs, outputs)
    distinct, needed = len(np.unique(inputs)), len(MODEL.parameters)
    if distinct < needed:
        raise DataError(f"x has {distinct} distinct values, but the model has {needed} parameters.")
    if np.ptp(outputs) == 0:
        raise DataError("y is constant, so there is no curve to fit.")
    order = np.lexsort((outputs[:, 0], inputs[:, 0]))
    return inputs[order, 0], outputs[order, 0]


def _onto(interval: tuple[float, float], values: Array) -> Scaling:
    """The map that takes the values' range onto the interval."""
    spread = np.ptp(values, keepdims=True) / (interval[1] - interval[0])
    return Scaling(values.min() - spread * interval[0], spread)

"""The paper's Example 2: a perceptron identifies a nonlinear plant in one pass. Table 1."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import sympy as sp
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from workbench.codegen.kernel import Array
from workbench.errors import DataError
from workbench.models import Model, Prior, mlp
from workbench.models.numbers import whole_number
from workbench.models.samples import Columns
from workbench.training.online.trainer import Trainer
from workbench.typeset import (
    Block,
    Equation,
    Figure,
    Inline,
    Items,
    Paragraph,
    Table,
    Typeset,
    in_order,
    new_figure,
    plain_text,
)

if TYPE_CHECKING:
    import matplotlib.figure

METHODS = ("Theorem 1", "two-stage", "ELM")
# (samples, units): each method's training error, then each one's test error.
PRINTED = {
    (2000, 5): ((0.13, 0.15, 0.57), (0.06, 0.10, 0.59)),
    (2000, 10): ((0.12, 0.13, 0.23), (0.05, 0.05, 0.18)),
    (2000, 15): ((0.13, 0.12, 0.14), (0.05, 0.04, 0.08)),
    (2000, 20): ((0.13, 0.12, 0.12), (0.05, 0.04, 0.04)),
    (500, 4): ((0.16, 0.21, 0.83), (0.11, 0.20, 0.83)),
    (500, 5): ((0.15, 0.19, 0.58), (0.10, 0.15, 0.58)),
    (500, 6): ((0.14, 0.18, 0.48), (0.10, 0.12, 0.46)),
    (500, 10): ((0.14, 0.12, 0.23), (0.09, 0.08, 0.19)),
}
TEST_INPUT = np.sin(2 * np.pi * np.arange(501) / 250)
_SHOWN = 2000, 5  # the row of figure 5
_RUNS_A_TASK = 25


def _next_output(last: Any, before_last: Any, u: Any) -> Any:
    return last * before_last * (last + 2.5) / (1 + last**2 + before_last**2) + u


def narendra_plant(u: Any) -> Array:
    """The output of Narendra and Parthasarathy's plant, at rest until `u` starts; as long as `u`.

    y[t] = y[t−1] y[t−2] (y[t−1] + 2.5) / (1 + y[t−1]² + y[t−2]²) + u[t−1]

    >>> narendra_plant([1, 1, 0, 0]).round(3)
    array([0.   , 1.   , 1.   , 1.167])
    """
    y = [0.0, 0.0]
    try:
        for value in Columns.numbered("u", 1, "u").read(u)[:-1, 0].tolist():
            y.append(_next_output(y[-1], y[-2], value))
    except OverflowError:
        raise DataError("u is so large that the plant's output overflows.") from None
    return np.array(y[1:])


def _samples(u: Array) -> tuple[Array, Array]:
    """Rows (y[t−1], y[t−2], u[t−1]) and their targets y[t], from t = 1."""
    y = narendra_plant(u)
    return np.column_stack([y[:-1], np.r_[0, y[:-2]], u[:-1]]), y[1:]


def _train(
    samples: int, units: int, run: int, seed: int
) -> tuple[Model, list[Array], tuple[Array, Array]]:
    """One run: the model, each method's estimate from the same start, and the training samples."""
    rng = np.random.default_rng([seed, samples, units, run])
    z, y = _samples(rng.uniform(-2, 2, samples + 1))
    model = mlp(inputs=3, units=units, bias=False)
    beta = np.c_[rng.uniform(-1, 1, (units, 3)), rng.uniform(0, 1, units)].ravel()
    estimates = []
    for method in ("diffuse", "two-stage"):
        trainer = Trainer(model, method, prior=Prior(beta, 1.0))
        trainer.update(z, y)
        estimates.append(np.r_[trainer.beta, trainer.alpha])
    features = model.linearize(z, np.r_[beta, np.zeros(units)])[1][:, len(beta) :]
    return model, [*estimates, np.r_[beta, np.linalg.lstsq(features, y)[0]]], (z, y)


def _errors(samples: int, units: int, runs: Sequence[int], seed: int) -> Array:
    """The RMSE of these runs: (runs, training and test, methods)."""
    test, errors = _samples(TEST_INPUT), []
    with threadpool_limits(1):  # or the rounding would depend on how many cores a worker has
        for run in runs:
            model, estimates, training = _train(samples, units, run, seed)
            errors.append([
                [np.sqrt(np.mean((model.predict(z, x) - y) ** 2)) for x in estimates]
                for z, y in (training, test)
            ])  # fmt: skip
    return np.array(errors)


@dataclass(frozen=True, repr=False, eq=False)
class Example2(Typeset):
    """What `reproduce` gives. `errors` is each RMSE: (rows, runs, training and test, methods)."""

    errors: Array
    seed: int

    @property
    def measured(self) -> Array:
        """Table 1, the 90th percentile over the runs: (rows, training and test, methods)."""
        return np.asarray(np.percentile(self.errors, 90, axis=1))

    @property
    def printed(self) -> Array:
        """The paper's Table 1, in the same form."""
        return np.array(list(PRINTED.values()))

    def table(self) -> Table:
        """Each measured figure, with the printed one in brackets."""
        rows: list[list[Inline]] = []
        for stage, name in enumerate(("training", "test")):
            pairs = np.stack([self.measured[:, stage], self.printed[:, stage]], axis=-1)
            for sizes, row in zip(PRINTED, pairs, strict=True):
                rows.append([name, *sizes, *(f"{ours:.2f} ({theirs:.2f})" for ours, theirs in row)])
        caption = (
            f"Table 1: the 90th percentile of the RMSE over {self.errors.shape[1]} runs, and in "
            "brackets the paper's, over 500."
        )
        return Table(["error", "samples", "units", *METHODS], rows, caption)

    def findings(self) -> list[str]:
        """What the measured table shares with the printed one, and what it does not."""

        def wins(first: int, second: int) -> str:
            ours, theirs = (
                int((table[..., first] < table[..., second]).sum())
                for table in (self.measured, self.printed)
            )
            return f"{ours} of {2 * len(PRINTED)} cases (printed: {theirs})"

        ratios = self.measured / self.printed
        elm = ratios[..., 2]
        follow = "follow" if np.abs(np.log(elm)).max() < np.log(1.25) else "do not follow"
        return [
            f"Ranking: Theorem 1 beats ELM in {wins(0, 2)}, and two-stage beats ELM in "
            f"{wins(1, 2)}. Theorem 1 beats two-stage in {wins(0, 1)}.",
            f"Magnitudes: the printed ones {follow} from the stated settings. Ours are "
            f"{ratios.min():.1f} to {ratios.max():.1f} times as large. Those of ELM, which needs "
            f"no prior and so leaves least to guess, are {elm.min():.1f} to {elm.max():.1f} times.",
        ]

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """Figure 5: the plant and two models under the test input, in a typical run."""
        test_errors = self.errors[list(PRINTED).index(_SHOWN), :, 1, 0]
        median_run = int(np.argsort(test_errors)[len(test_errors) // 2])
        model, estimates, _ = _train(*_SHOWN, median_run, self.seed)
        (z, y), t = _samples(TEST_INPUT), np.arange(1, len(TEST_INPUT))
        figure, ax = new_figure(ax, size=(6, 3.2))
        ax.plot(t, y, color="0.7", lw=4, label="plant")
        ax.plot(t, model.predict(z, estimates[0]), "C0-", label=METHODS[0])
        ax.plot(t, model.predict(z, estimates[2]), "C3--", label=METHODS[2])
        ax.set(xlabel="time t", ylabel="output y")
        ax.legend(fontsize="small", ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        return figure

    def blocks(self) -> list[Block]:
        """The plant, the settings, Table 1 and figure 5."""
        y, u, t = sp.IndexedBase("y"), sp.IndexedBase("u"), sp.Symbol("t", integer=True)
        plant = in_order(_next_output(y[t - 1], y[t - 2], 0), u[t - 1])
        settings = (
            "A perceptron of logistic units predicts the next output from the three values on the "
            "right. It is trained in one pass on input uniform in [−2, 2], and tested on 500 "
            "samples of a sine of period 250. The paper does not state the prior covariance, the "
            "noise or the kind of prediction: here they are the identity, none, and one step "
            "ahead. ELM keeps its random hidden layer and fits the rest by least squares."
        )
        caption = (
            f"The test of {_SHOWN[1]} units trained on {_SHOWN[0]} samples, in the run that is "
            "the median for Theorem 1 (figure 5)."
        )
        return [
            Paragraph("The plant is that of Narendra and Parthasarathy (1990):"),
            Equation(y[t], plant),
            Paragraph(settings),
            self.table(),
            Items(self.findings()),
            Figure(self.plot, caption),
        ]

    def __repr__(self) -> str:
        return plain_text(self)


def reproduce(runs: int = 500, *, seed: int = 0, workers: int | None = None) -> Example2:
    """Compute Table 1 from `runs` random trainings for each row.

    `workers` is joblib's `n_jobs`, and follows `joblib.parallel_config`, as does the back end.
    Each run has its own seed, so neither changes the result.
    """
    runs, seed = whole_number(runs, "runs"), whole_number(seed, "seed", least=0)
    batches = [range(runs)[first : first + _RUNS_A_TASK] for first in range(0, runs, _RUNS_A_TASK)]
    tasks = [joblib.delayed(_errors)(*sizes, batch, seed) for sizes in PRINTED for batch in batches]
    _train(1, 1, 0, seed)  # compile once, before the workers would each do so
    # With prefer="threads", joblib would ignore the n_jobs of a parallel_config.
    parallel = joblib.Parallel(n_jobs=workers, return_as="generator")
    with threadpool_limits(1):  # threads share the limit, and must each find it set
        done = list(tqdm(parallel(tasks), total=len(tasks), delay=2, leave=False, disable=None))
    return Example2(np.concatenate(done).reshape(len(PRINTED), runs, 2, len(METHODS)), seed)

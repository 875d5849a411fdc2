"""The online trainer as users see it."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, astuple, replace
from typing import Any

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError
from workbench.models.model import Model
from workbench.models.numbers import numeric, whole_number
from workbench.models.priors import Prior
from workbench.models.samples import Columns, check_paired, check_same_order
from workbench.training.online.auto import Auto
from workbench.training.online.options import Options, checked_options
from workbench.training.online.recursion import Recursion
from workbench.training.online.state import State
from workbench.training.online.view import TrainerView
from workbench.training.state_file import read_state, write_state

_GUARD_DIGITS = 10
# Multiplications between two chances to interrupt: about a tenth of a second.
_WORK_AT_A_TIME = 1_500_000_000


class Trainer(TrainerView):
    """Estimate a model's parameters from samples as they arrive.

    `method` is "auto", which needs nothing set, or one of Skorokhod's, exactly: "diffuse",
    "two-stage", "elm", "hybrid" or "ekf". Those start from `prior`, which is a `Prior` or
    {name: (mean, sd)} for the nonlinear parameters, and give residuals weight 1/`noise`².

    `forgetting` is λ: a number, or a formula in the epoch i such as "Max(1 - 0.05/i, 0.99)".
    `epsilon` is the ε of "ekf", or the step of "hybrid" (by default, the prior's covariance).
    `rank_tolerance` is the part of a sample's features that must be new to raise the rank (1e-9).
    `loss` is "robust" or "squares"; "auto" is robust by default only for nonlinear models.
    `digits` runs the same code in mpmath.

    >>> from workbench.models import formula
    >>> trainer = Trainer(formula("a*x + b"))
    >>> trainer.update([0, 1, 2], [1, 3, 5])
    array([1., 2., 0.])
    >>> trainer.params
    {'a': 2.0, 'b': 1.0}
    """

    def __init__(
        self,
        model: Model,
        method: str = "auto",
        *,
        prior: Prior | dict[str, tuple[float, float]] | None = None,
        forgetting: Any = 1,
        noise: Any = None,
        epsilon: Any = None,
        rank_tolerance: float | None = None,
        loss: str | None = None,
        digits: int | None = None,
        seed: int = 0,
    ) -> None:
        options, checked_prior = checked_options(
            model,
            method=method,
            prior=prior,
            forgetting=forgetting,
            noise=noise,
            epsilon=epsilon,
            rank_tolerance=rank_tolerance,
            loss=loss,
            digits=digits,
            seed=seed,
        )
        self._start(model, options, checked_prior, None)
        self._columns = (model.input_columns, model.output_columns)
        self._begin_epoch(1)
        self._epoch_is_open = False
        self._repeats = 0

    def _start(self, model: Model, options: Options, prior: Prior | None, state: Any) -> None:
        self.model, self._options = model, options
        refits = options.method == "auto" and bool(model.nonlinear or options.robust)
        with self._precision():
            self._recursion = (Auto if refits else Recursion)(model, options, prior, state)

    def _precision(self) -> AbstractContextManager[Any]:
        digits = self._options.digits
        return nullcontext() if digits is None else mp.workdps(digits + _GUARD_DIGITS)

    def _begin_epoch(self, epoch: int) -> None:
        with self._precision():
            self._forgetting = self._recursion.number(self._options.forgetting_at(epoch))
        self.epoch = epoch

    def update(self, z: Any, y: Any, epochs: int | None = None, *, weights: Any = None) -> Array:
        """Learn from one sample or many. Returns y minus the prediction made before each.

        Without `epochs`, the samples continue the stream, so how it is cut into calls changes
        nothing. With it, they make that many whole epochs, each with its own forgetting factor.
        `weights`, one a sample or one an entry of y, multiply the squared residuals.

        An error leaves the trainer as it was. After Ctrl-C it keeps the samples counted in
        `samples`.
        """
        if self._options.digits is None:
            return self._update(z, y, epochs, weights)
        with self._precision():
            return self._update(z, y, epochs, weights)

    def _update(self, z: Any, y: Any, epochs: int | None, weights: Any) -> Array:
        recursion, precise = self._recursion, self._recursion.precise
        columns = self._columns[0].learnt(z), self._columns[1].learnt(y)
        inputs, outputs = columns[0].read(z, precise=precise), columns[1].read(y, precise=precise)
        check_paired(z, y, inputs, outputs)
        count = len(inputs)
        shares = np.empty((count, 0))
        if weights is not None:
            check_same_order(z, weights, count, "x", "weights")
            check_same_order(y, weights, count, "y", "weights")
            by_name = hasattr(weights, "columns") and len(weights.columns) > 1
            given = (
                replace(columns[1], what="weights").read(weights, precise=precise)
                if by_name
                else weights
            )
            shares = _weights(given, outputs, precise)
        passes = 1 if epochs is None else whole_number(epochs, "epochs")
        errors = np.empty((passes * count, outputs.shape[1]), outputs.dtype)
        before = recursion.memory.snapshot(logs_too=len(errors) > 1)
        try:
            if epochs is None and count == 1 and not precise:
                recursion.run(inputs, outputs, shares, errors, 0, 1, self._forgetting)
                self._epoch_is_open = True
            else:
                self._run_epochs(inputs, outputs, shares, errors, epochs is not None, before)
        except KeyboardInterrupt:
            if len(errors) == 1:
                recursion.memory.restore(before)
            self._columns = columns
            raise
        except Exception:
            recursion.memory.restore(before)
            raise
        self._columns = columns
        self._repeats += len(errors) - count
        return errors[:, 0] if outputs.shape[1] == 1 else errors

    def _run_epochs(
        self, z: Array, y: Array, weights: Array, errors: Array, whole: bool, before: list[Array]
    ) -> None:
        recursion, count, epoch = self._recursion, len(z), self.epoch
        first = epoch + (whole and self._epoch_is_open)
        passes = len(errors) // count
        for later in range(first, first + passes + whole):  # refuse a schedule before it starts
            self._options.forgetting_at(later)
        work = y.shape[1] * (recursion.size + 30) ** 2 * (1 if recursion.is_compiled else 10_000)
        stride = max(_WORK_AT_A_TIME // work, 1)
        bar = _progress_bar(len(errors)) if len(errors) > stride else None
        was_open = self._epoch_is_open
        try:
            for done in range(passes):
                if first + done != self.epoch:
                    self._begin_epoch(first + done)
                own, self._epoch_is_open = errors[done * count : (done + 1) * count], True
                for start in range(0, count, stride):
                    stop = min(start + stride, count)
                    snapshot = recursion.memory.snapshot(True) if done or start else before
                    try:
                        recursion.run(z, y, weights, own, start, stop, self._forgetting)
                    except KeyboardInterrupt:  # perhaps in the middle of a sample
                        recursion.memory.restore(snapshot)
                        raise
                    if bar is not None:
                        bar.update(stop - start)
        except Exception:
            self._begin_epoch(epoch)
            self._epoch_is_open = was_open
            raise
        finally:
            if bar is not None:
                bar.close()
        if whole:
            self._begin_epoch(first + passes)
            self._epoch_is_open = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything needed to resume, bit for bit. The file holds no code."""
        write_state(path, "trainer", self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Trainer:
        """The trainer that `save` wrote."""

        def restore(saved: dict[str, Any]) -> Trainer:
            trainer = cls.__new__(cls)
            trainer.__setstate__(saved)
            return trainer

        return read_state(path, "trainer", restore)

    def __getstate__(self) -> dict[str, Any]:
        prior = self._recursion.prior
        with self._precision():
            prior_arrays = None if prior is None else prior.arrays(self._recursion.precise)
        return {
            "model": self.model.spec,
            "options": asdict(self._options),
            "prior": prior_arrays,
            "columns": [astuple(columns) for columns in self._columns],
            "progress": [self.epoch, self._epoch_is_open, self._repeats],
            "arrays": self._recursion.state._asdict(),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        prior = None if saved["prior"] is None else Prior(*saved["prior"])
        model, options = Model.from_spec(saved["model"]), Options(**saved["options"])
        self._start(model, options, prior, State(**saved["arrays"]))
        inputs, outputs = (Columns(what, tuple(names), b) for what, names, b in saved["columns"])
        if (len(inputs.names), len(outputs.names)) != (len(model.inputs), len(model.outputs)):
            raise ValueError("its columns do not fit its model")
        self._columns = inputs, outputs
        epoch, self._epoch_is_open, self._repeats = saved["progress"]
        self._begin_epoch(epoch)


def _weights(weights: Any, outputs: Array, precise: bool) -> Array:
    shares = numeric(weights, "weights", precise=precise)
    if shares.shape == (len(outputs),):
        shares = shares[:, None]
    elif shares.shape not in (
        (),
        outputs.shape,
        (len(outputs), 1),
    ) and shares.size != outputs.size * (len(outputs) == 1):
        raise DataError(f"weights has shape {shares.shape}, but there are {len(outputs)} samples.")
    shares = np.broadcast_to(shares, outputs.shape).copy()
    if (shares < 0).any():
        raise DataError(f"weights is negative in row {np.argwhere(shares < 0)[0, 0]}.")
    return shares


def _progress_bar(total: int) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit=" samples", unit_scale=True, delay=2, leave=False)

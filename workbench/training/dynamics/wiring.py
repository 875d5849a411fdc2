"""Which past sample feeds which input of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError
from workbench.models.family import Scaling
from workbench.models.model import Model
from workbench.models.networks import RadialBasisNetwork
from workbench.models.numbers import numeric
from workbench.models.samples import Columns
from workbench.training.batch.record import Record as FitRecord
from workbench.training.batch.result import Fit
from workbench.training.dynamics.loop import Loop
from workbench.training.dynamics.signals import REGRESSOR, Signals, regressor_name
from workbench.training.online.trainer import Trainer


@dataclass(frozen=True)
class Record:
    """Outputs and inputs side by side, and a row (column of `signals`, lag) for each regressor."""

    signals: Array
    taps: Array
    outputs: Signals
    inputs: Signals

    @property
    def labelled(self) -> bool:
        return self.outputs.labelled or self.inputs.labelled

    def names(self, known: tuple[str, ...] = ()) -> list[str]:
        """The regressors' names. Signals that have no labels borrow those in `known` names."""
        sides = self.outputs, self.inputs
        labels = {name for side in sides if side.labelled for name in side.names}
        found = dict.fromkeys(match[1] for name in known if (match := REGRESSOR.fullmatch(name)))
        own = [name for side in sides for name in side.names]
        if len(set(own)) < len(own) and not self.labelled:
            own = [*_numbered("y", self.outputs), *_numbered("u", self.inputs)]
        if len(set(own)) < len(own):
            twice = next(name for name in own if own.count(name) > 1)
            raise DataError(
                f"{twice!r} is a column of both u and y. Select each one's columns, or name them "
                "in the lags, as in Lags(y={'level': [1, 2]}, u={'pump': [1]})."
            )
        spare = [name for name in found if name not in labels and name not in own]
        for channel in dict.fromkeys(self.taps[:, 0].tolist()):
            if spare and own[channel] not in labels and own[channel] not in found:
                own[channel] = spare.pop(0)
        return [regressor_name(own[channel], lag) for channel, lag in self.taps.tolist()]

    def regressors(self, first: int, taps: Array | None = None) -> Array:
        """A row of regressors for each time from `first` on."""
        end = len(self.signals)
        chosen = self.taps if taps is None else taps
        return np.column_stack([self.signals[first - lag : end - lag, j] for j, lag in chosen])


def _numbered(letter: str, side: Signals) -> tuple[str, ...]:
    return Columns.numbered(letter, len(side.names), letter).names


@dataclass(frozen=True)
class System:
    """A model with estimates, and the names under which it knows its inputs and outputs."""

    model: Model
    params: Any
    columns: tuple[Columns, Columns]
    fitted: bool
    record: FitRecord | None = None

    @classmethod
    def of(cls, given: Any, params: Any) -> "System":
        """A fit, a trainer, or a model with `params`, which override those of the other two."""
        if isinstance(given, Model):
            return cls(given, params, (given.input_columns, given.output_columns), False)
        if not isinstance(given, Fit | Trainer):
            raise InputError(
                f"The system must be a fit, a trainer, or a model with params=, not {given!r}."
            )
        model, params = given.model, given.params if params is None else params
        if isinstance(given, Trainer):
            return cls(model, params, given._columns, True)
        data = given.record.data
        if data.curves > 1 or data.is_complex:
            raise InputError(
                "A global fit or a complex one cannot be fed back. Give the model one real "
                "formula for each output."
            )
        outputs = model.output_columns
        if len(outputs.names) > 1 and data.curve_names != outputs.names:
            outputs = Columns(outputs.what, data.curve_names, binding=True)
        return cls(model, params, (data.input_columns, outputs), True, given.record)

    def taps(self, record: Record) -> Array:
        """The tap for each input: by name if those are regressors' names, else in order."""
        wanted = self.columns[0].names
        offered = record.names(wanted)
        if not all(map(REGRESSOR.fullmatch, wanted)):
            if len(wanted) != len(offered):
                raise InputError(
                    f"The model has {len(wanted)} input(s), but these lags and signals give "
                    f"{len(offered)}: {', '.join(offered)}."
                )
            return record.taps
        missing = [name for name in wanted if name not in offered]
        if missing:
            raise DataError(
                f"The model needs {missing[0]}, but these lags and signals give "
                f"{', '.join(offered)}."
            )
        if self.fitted and not record.labelled and list(wanted) != offered:
            # Trained on plain arrays, it took the regressors by position, whatever it calls them.
            raise InputError(
                f"The model's inputs are {', '.join(wanted)}, but the regressors are "
                f"{', '.join(offered)}. Build it with inputs=lags.names(u, y); or if its names "
                "are right, pass its .model with params=."
            )
        return record.taps[[offered.index(name) for name in wanted]]

    def loop(self, record: Record) -> tuple[Loop, Array]:
        """The closed loop on this record's signals, and its vector of parameters."""
        model, params = self.model, self.params
        n = len(model.inputs)
        scales, names = np.ones(n), [f"h{j + 1}" for j in range(n)]
        if isinstance(model, RadialBasisNetwork) and hasattr(params, "keys"):
            params = dict(params)
            scales = numeric([params.pop(name, 1) for name in names], "h")
            if (scales <= 0).any():
                raise InputError(f"The scales {', '.join(names)} must be positive.")
        x = np.array(model.vector(params))
        if isinstance(model, RadialBasisNetwork):
            x[model.units : len(model.nonlinear)] /= np.tile(scales, model.units)
        return Loop(model, self.taps(record), Scaling(np.zeros(n), scales)), x

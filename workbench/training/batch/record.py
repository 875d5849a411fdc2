"""Everything a finished fit knows, as plain data that can be saved."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Scaling
from workbench.models.model import Model
from workbench.models.samples import Columns
from workbench.training.batch.descent import Bounds, Penalty
from workbench.training.batch.task import Data


@dataclass(frozen=True)
class Record:
    """A fit in the real model's parameters; for a family, those for inputs under `scaling`.

    `x` is (curves, n). `spread` is (curves, n, n): for each curve a root of the covariance of what
    the data determine, whose first l columns the curves of a global fit have in common.
    `noise` is the standard deviation of a residual of weight 1, for each of the model's outputs.
    """

    data: Data
    x: Array
    spread: Array
    undetermined: Array
    rss: float
    dof: float
    noise: Array
    noise_is_known: bool
    converged: bool
    steps: int
    notes: tuple[str, ...]
    bounds: Bounds | None = None
    penalty: Penalty | None = None  # as added to rss
    loss: str | None = None
    robust_weights: Array | None = None
    scaling: Scaling | None = None
    exact: dict[str, Any] | None = None  # digits, and x, errors and rss in mpmath
    refined: bool = False  # the minimum is that of a free run, not of the errors on `data`

    def state(self) -> dict[str, Any]:
        """Nested plain values and arrays, for `write_state`."""
        state, data = _entries(self), _entries(self.data)
        data |= {"model": self.data.model.spec, "input_columns": _entries(self.data.input_columns)}
        parts = {key: state[key] and _entries(state[key]) for key in ("penalty", "scaling")}
        return {**state, **parts, "data": data}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`. Compiled code checks no sizes, so they are checked here."""
        data, columns = state["data"], state["data"]["input_columns"]
        data |= {
            "model": Model.from_spec(data["model"]),
            "input_columns": Columns(**{**columns, "names": tuple(columns["names"])}),
            "curve_names": tuple(data["curve_names"]),
        }
        state |= {
            "data": Data(**data),
            "notes": tuple(state["notes"]),
            "bounds": state["bounds"] and tuple(state["bounds"]),
            "penalty": state["penalty"] and Penalty(**state["penalty"]),
            "scaling": state["scaling"] and Scaling(**state["scaling"]),
        }
        record = cls(**state)
        model, curves, rows = record.data.real_model, record.data.curves, len(record.data.inputs)
        n, m = len(model.parameters), len(model.outputs)
        expected: list[tuple[Any, tuple[int, ...]]] = [
            (record.x, (curves, n)),
            (record.spread, (curves, n, n)),
            (record.undetermined, (n,)),
            (record.noise, (m,)),
            (record.data.inputs, (rows, len(model.inputs))),
            (record.data.outputs, (rows, curves * m)),
            (record.data.input_columns.names, (len(model.inputs),)),
            *((side, (n,)) for side in record.bounds or ()),
        ]
        if any(np.shape(array) != shape for array, shape in expected):
            raise ValueError("its arrays do not have the model's sizes")
        return record


def _entries(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}

"""Samples in any container, as rows: inputs (N, n) and outputs (N, m)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError
from workbench.models.numbers import numeric


@dataclass(frozen=True)
class Columns:
    """The names of a model's inputs or outputs.

    Names that the user chose are `binding`: a table must have them. Otherwise a table that lacks
    them is read by position, and `learnt` from it are the names that later tables must have.
    """

    what: str
    names: tuple[str, ...]
    binding: bool

    @classmethod
    def numbered(cls, what: str, count: int, letter: str = "y") -> "Columns":
        """Columns that the user has not named: y, or y1, y2, ..."""
        names = [letter] if count == 1 else [f"{letter}{i + 1}" for i in range(count)]
        return cls(what, tuple(names), binding=False)

    def learnt(self, data: Any) -> "Columns":
        """These columns, bound to the labels of the first table seen."""
        labels = None if self.binding or isinstance(data, float) else self._labels(data)
        if labels is None:
            return self
        if set(self.names) <= set(labels):
            return replace(self, binding=True)
        if len(set(labels)) == len(labels) == len(self.names):
            return replace(self, names=tuple(labels), binding=True)
        return self

    def read(
        self,
        data: Any,
        *,
        precise: bool = False,
        allow_complex: bool = False,
        any_width: bool = False,
    ) -> Array:
        """A contiguous (N, width) array. With several columns, a flat list is one sample."""
        width = len(self.names)
        # A stream's single sample must cost microseconds; anything doubtful takes the long way.
        if isinstance(data, float) and width == 1 and not precise and math.isfinite(data):
            return np.array(((data,),))
        if type(data) is np.ndarray and data.dtype == float and not precise:
            one_sample = data.shape == (width,) or data.shape == (1, width)
            if one_sample and math.isfinite(sum(data.ravel().tolist())):
                return np.array(data, ndmin=2)
        data = self._by_name(data.A if isinstance(data, np.matrix) else data, any_width)
        try:
            one_row = width > 1 and np.ndim(data) == 1 and len(data) == width
        except ValueError:
            one_row = False  # ragged, which `numeric` reports
        if one_row:
            data = data[None] if isinstance(data, np.ndarray) else [list(data)]
        names = () if any_width else self.names
        array = numeric(data, self.what, names, precise=precise, allow_complex=allow_complex)
        if array.size == 0:
            raise DataError(f"{self.what} has no rows.")
        if array.ndim < 2 and width == 1:
            array = array.reshape(-1, 1)
        if array.ndim != 2 or not (any_width or array.shape[1] == width):
            turned = array.ndim == 2 and len(array) == width
            raise DataError(
                f"{self.what} has shape {array.shape}, but the model needs {width} column(s), "
                f"{_listed(self.names)}, with one sample a row.{' Transpose it.' * turned}"
            )
        return np.require(array, requirements=["C", "W", "E"])

    def _labels(self, data: Any) -> list[str] | None:
        keys = self._keys(data)
        return None if keys is None else [str(key) for key in keys]

    def _keys(self, data: Any) -> list[Any] | None:
        if isinstance(data, np.ndarray):
            return list(data.dtype.names) if data.dtype.names else None
        if isinstance(data, Mapping):
            return list(data)
        # One row of a DataFrame is a Series indexed by the column names.
        keys = getattr(data, "columns", getattr(data, "index", None))
        if keys is None or callable(keys):
            return None
        if not hasattr(data, "columns") and len(self.names) == 1:
            named = len(keys) and isinstance(keys[0], str) and self.names[0] in keys
            return list(keys) if named else None
        unnamed = list(keys) == list(range(len(keys)))
        return None if unnamed else list(keys)

    def _by_name(self, data: Any, any_width: bool) -> Any:
        if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
            return np.vstack([self._by_name(row, any_width) for row in data])
        keys = self._keys(data)
        if keys is None:
            return data
        labels = [str(key) for key in keys]
        missing = [name for name in self.names if name not in labels]
        if not missing and not any_width:
            keys = [keys[labels.index(name)] for name in self.names]
        elif self.binding and not any_width and not len(labels) == len(self.names) == 1:
            raise DataError(
                f"{self.what} has no column {missing[0]!r}; its columns are {_listed(labels)}."
            )
        repeated = [str(key) for key in keys if labels.count(str(key)) > 1]
        if repeated:
            raise DataError(f"{self.what} has more than one column named {repeated[0]!r}.")
        columns = [_column(data[key], f"Column {str(key)!r} of {self.what}") for key in keys]
        if len({len(column) for column in columns}) > 1:
            raise DataError(f"The columns of {self.what} differ in length.")
        if any(column.dtype.kind not in "biufc" for column in columns):
            columns = [column.astype(object) for column in columns]
        masked = any(np.ma.is_masked(column) for column in columns)
        return (np.ma.column_stack if masked else np.column_stack)(columns)


def _column(values: Any, what: str) -> Array:
    column = np.atleast_1d(np.asanyarray(values))
    if column.dtype.kind in "mM":
        raise DataError(f"{what} holds dates or durations. Convert them to numbers in your unit.")
    return column


def check_paired(x: Any, y: Any, inputs: Array, outputs: Array) -> None:
    """Refuse inputs and outputs whose rows do not belong together."""
    if len(inputs) != len(outputs):
        raise DataError(f"x has {len(inputs)} rows, but y has {len(outputs)}.")
    check_same_order(x, y, len(inputs), "x", "y")


def check_same_order(one: Any, other: Any, rows: int, name: str, other_name: str) -> None:
    """Refuse two labelled tables of the same rows in different orders."""
    first, second = getattr(one, "index", None), getattr(other, "index", None)
    if first is None or not hasattr(first, "equals") or not hasattr(second, "equals"):
        return
    if not first.equals(second) and len(first) == rows and first.isin(second).all():
        raise DataError(
            f"{name} and {other_name} have the same row labels in different orders. Pair them by "
            f"label with {other_name}.loc[{name}.index], or by position with "
            f"{other_name}.to_numpy()."
        )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")

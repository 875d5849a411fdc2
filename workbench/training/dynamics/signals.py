"""The two sides of a system, its outputs and its inputs: their lags, and their records."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError
from workbench.models.numbers import whole_number
from workbench.models.samples import Columns

REGRESSOR = re.compile(r"(.+)\[t(?:-\d+)?\]", re.DOTALL)


def regressor_name(signal: str, lag: int) -> str:
    """The name of a column of regressors, which `REGRESSOR` matches."""
    return f"{signal}[t-{lag}]" if lag else f"{signal}[t]"


@dataclass(frozen=True)
class Signals:
    """Columns of `values` with their names, which are `labelled` if they tell them apart."""

    values: Array
    names: tuple[str, ...]
    labelled: bool

    def next_record(self, what: str, data: Any) -> "Signals":
        """The same signals from another record."""
        return replace(self, values=Columns(what, self.names, self.labelled).read(data))


@dataclass(frozen=True)
class Side:
    """The lags of y or of u: one list that is `shared` by all its signals, or a list for each."""

    letter: str
    lags: tuple[tuple[int, ...], ...]
    shared: bool
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, letter: str, given: Any) -> "Side":
        """An argument of `Lags`, checked."""
        if isinstance(given, Mapping) and given:
            lags = tuple(_checked(own, letter) for own in given.values())
            return cls(letter, lags, False, tuple(map(str, given)))
        if isinstance(given, Iterable) and not isinstance(given, str):
            given = list(given)
            if given and all(isinstance(own, Iterable) for own in given):
                return cls(letter, tuple(_checked(own, letter) for own in given), False)
        return cls(letter, (_checked(() if given is None else given, letter),), True)

    @property
    def argument(self) -> Any:
        """What `of` would make this side from."""
        lists = [list(own) for own in self.lags]
        if self.names:
            return dict(zip(self.names, lists, strict=True))
        return lists[0] if self.shared else lists

    def for_each(self, names: Sequence[str]) -> list[tuple[int, ...]]:
        """The lags of each of these signals."""
        if self.names:
            return [self.lags[self.names.index(name)] for name in names]
        return list(self.lags * len(names) if self.shared else self.lags)

    def columns(self, data: Any, outputs: Columns | None = None) -> Columns:
        """The signals that this side takes from `data`, in the order of a model's `outputs`."""
        letter, count = self.letter, len(self.lags)
        if outputs is not None and not self.shared and len(outputs.names) != count:
            raise InputError(
                f"The model has {len(outputs.names)} output(s), but there are lags for {count}."
            )
        if self.names:
            same = outputs is not None and set(outputs.names) == set(self.names)
            return Columns(letter, outputs.names if outputs and same else self.names, True)
        if outputs is not None:
            return Columns(letter, outputs.names, outputs.binding).learnt(data)
        if self.shared and data is not None:
            table = getattr(data, "columns", data if isinstance(data, Mapping) else None)
            one = Columns.numbered(letter, 1)
            count = one.read(data, any_width=True).shape[1] if table is None else len(table)
        return Columns.numbered(letter, count, letter).learnt(data)

    def read(self, data: Any, outputs: Columns | None = None) -> Signals:
        """One record of this side's signals."""
        columns = self.columns(data, outputs)
        values = columns.read(data)
        if columns.binding or len(columns.names) > 1:
            several = columns.binding and len(columns.names) > 1
            return Signals(values, columns.names, bool(self.names) or (several and is_table(data)))
        name = getattr(data, "name", None)
        return Signals(values, (name if isinstance(name, str) else self.letter,), False)


def _checked(given: Any, letter: str) -> tuple[int, ...]:
    least = int(letter == "y")
    if isinstance(given, numbers.Integral):
        span = list(range(least, int(given) + 1)) if int(given) < 6 else None
        every = span or f"range({least}, {int(given) + 1})"
        raise InputError(
            f"Give the lags of {letter} as a list: {every} for all up to {given}, or [{given}] "
            "for that one alone."
        )
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"The lags of {letter} are a list of whole numbers, not {given!r}.")
    lags = tuple(whole_number(lag, f"A lag of {letter}", least) for lag in given)
    if len(set(lags)) < len(lags):
        raise InputError(f"The lags of {letter} must differ, but they are {list(lags)}.")
    return tuple(sorted(lags)) if isinstance(given, set | frozenset) else lags


def is_table(data: Any) -> bool:
    """Whether the columns of `data` carry names."""
    fields = getattr(getattr(data, "dtype", None), "names", None)
    if hasattr(data, "columns"):
        return list(data.columns) != list(range(len(data.columns)))
    return isinstance(data, Mapping) or bool(fields)


def as_table(values: Array, names: Sequence[str], like: Sequence[Any], index: Any = None) -> Any:
    """A DataFrame if the user's data was one, and otherwise a dict of columns."""
    if any(hasattr(data, "columns") for data in like):
        import pandas as pd

        return pd.DataFrame(values, columns=list(names), index=index)
    return dict(zip(names, values.T, strict=True))


def row_labels(data: Any) -> Any:
    """The index of a Series or a DataFrame, or None."""
    index = getattr(data, "index", None)
    return None if callable(index) else index


def check_together(u: Any, y: Any, inputs: Signals, outputs: Signals) -> None:
    """Refuse a record whose inputs and outputs were not sampled together."""
    if len(inputs.values) != len(outputs.values):
        raise DataError(f"u has {len(inputs.values)} rows, but y has {len(outputs.values)}.")
    first, second = row_labels(u), row_labels(y)
    if first is None or second is None or first.equals(second):
        return
    if np.all(first.isin(second)):
        raise DataError(
            "u and y have the same row labels in different orders. Sort both by time, or pair "
            "them by position with y.to_numpy()."
        )

"""Lagged regressors, and prediction with a model that was fitted to them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError
from workbench.models.numbers import whole_number
from workbench.models.samples import Columns
from workbench.training.batch.result import Fit
from workbench.training.dynamics.divergence import require_bounded
from workbench.training.dynamics.refinement import refine
from workbench.training.dynamics.signals import (
    Side,
    Signals,
    as_table,
    check_together,
    is_table,
    row_labels,
)
from workbench.training.dynamics.wiring import Record, System


class Lags:
    """The past that y[t] depends on: `y=[1, 2], u=[0, 1]` means y[t-1], y[t-2], u[t] and u[t-1].

    One list serves all outputs or all inputs. A list of lists gives each signal its own lags, and
    so does a dict, which also picks the signals from a table by name. Without `u` the system has
    no input, and None stands for it in every call.

    >>> lags = Lags(y=[1, 2], u=[0])
    >>> lags.names()
    ['y[t-1]', 'y[t-2]', 'u[t]']
    >>> lags.regressors([10, 11, 12, 13], [0, 1, 2, 3])
    (array([[ 1.,  0., 12.],
           [ 2.,  1., 13.]]), array([2., 3.]))
    """

    def __init__(self, y: Any = None, u: Any = None) -> None:
        self._y, self._u = Side.of("y", y), Side.of("u", u)
        if not any(self._y.lags + self._u.lags):
            raise InputError("Give at least one lag, as in Lags(y=[1, 2], u=[0, 1]).")

    @property
    def y(self) -> Any:
        """The lags of the outputs."""
        return self._y.argument

    @property
    def u(self) -> Any:
        """The lags of the inputs."""
        return self._u.argument

    @property
    def depth(self) -> int:
        """The longest lag: how many rows of a record come before its first target."""
        return max(lag for own in self._y.lags + self._u.lags for lag in own)

    def names(self, u: Any = None, y: Any = None) -> list[str]:
        """The regressors' names, in order. Pass the data to have its signals counted and named."""
        sides = []
        for side, data in ((self._y, y), (self._u, u)):
            names = side.columns(None).names
            blank = Signals(np.empty((0, len(names))), names, bool(side.names))
            sides.append(blank if data is None else side.read(data))
        return self._wired(np.empty(0), *sides).names()

    def regressors(
        self, u: Any = None, y: Any = None, *, records: Iterable[tuple[Any, Any]] | None = None
    ) -> tuple[Any, Any]:
        """(Z, target), with a row for each time from `depth` on, of one record or of several.

        Z has the outputs' lags and then the inputs': signal by signal, each one's lags as given.
        If u or y is a table of several named columns, Z is a table too, so that a fit remembers
        the names; so is the target if there are several outputs. `records` holds pairs (u, y).
        """
        pairs = _pairs(u, y, records)
        read = self._records(pairs)
        head, depth, m = read[0], self.depth, len(read[0].outputs.names)
        names = head.names()
        Z = np.vstack([record.regressors(depth) for record in read])
        target = np.vstack([record.outputs.values[depth:] for record in read])
        index = row_labels(pairs[0][1]) if len(pairs) == 1 else None
        index = None if index is None else index[depth:]
        several = [is_table(data) and np.shape(data)[1:] != (1,) for data in pairs[0]]
        regressors = as_table(Z, names, pairs[0], index) if head.labelled and any(several) else Z
        if m > 1 and several[1]:
            return regressors, as_table(target, head.outputs.names, pairs[0], index)
        return regressors, target[:, 0] if m == 1 else target

    def simulate(
        self,
        system: Any,
        u: Any,
        initial: Any = None,
        *,
        params: Any = None,
        length: int | None = None,
        limit: float | None = None,
    ) -> Any:
        """The free run, as long as u. It begins with the `initial` outputs, at least `depth` rows.

        `system` is a fit, a trainer, or a model with `params`. Without an input, give `length`.
        A `DivergenceError` names the step, also kept as its `.step`, at which an output stops
        being finite or passes ±`limit`. By default, that is an output that grows geometrically to
        a million times what a single step can reach.

        >>> from workbench.models import formula
        >>> model = formula("a*y1 + u0", inputs=["y1", "u0"])
        >>> Lags(y=[1], u=[0]).simulate(model, [0, 1, 0, 0], [4], params={"a": 0.5})
        array([4.  , 3.  , 1.5 , 0.75])
        """
        found = System.of(system, params)
        if limit is not None and not (isinstance(limit, int | float | np.number) and limit > 0):
            raise InputError(f"limit must be a positive number, not {limit!r}.")
        if u is None and length is None and not any(self._u.lags):
            raise InputError("With no input to set its length, the run needs length=.")
        inputs = self._inputs(u, 0 if length is None else whole_number(length, "length"))
        count, m = len(inputs.values), len(found.model.outputs)
        if length is not None and length != count:
            raise DataError(f"length is {length}, but u has {count} rows.")
        nothing = initial is None or (hasattr(initial, "__len__") and not len(initial))
        outputs = self._y.read(np.zeros((1, m)) if nothing else initial, found.columns[1])
        first = 0 if nothing else len(outputs.values)
        if first < self.depth:
            raise DataError(
                f"The longest lag is {self.depth}, so the run needs {self.depth} initial "
                f"output(s), such as y[:{self.depth}]; it has {first}."
            )
        if first >= count:
            raise DataError(
                f"There are {first} initial outputs for a run of {count} rows, which leaves "
                f"nothing to simulate. Give only the first few, such as y[:{self.depth}]."
            )
        held = outputs.values[np.minimum(np.arange(count), max(first - 1, 0))]
        record = self._wired(np.hstack([held, inputs.values]), outputs, inputs)
        return _run(found, record, first, count, limit, initial, row_labels(u))

    def predict(self, system: Any, u: Any, y: Any, steps: int = 1, *, params: Any = None) -> Any:
        """Each y[t] as predicted from the outputs up to t − `steps` and the inputs up to t.

        The result is as long as y. Its first `depth` rows are y's own, and the next ones are
        predicted from those.
        """
        found = System.of(system, params)
        (record,) = self._records([(u, y)], found.columns[1])
        return _run(found, record, self.depth, whole_number(steps, "steps"), None, y, row_labels(y))

    def refine(
        self,
        system: Any,
        u: Any = None,
        y: Any = None,
        *,
        records: Iterable[tuple[Any, Any]] | None = None,
        params: Any = None,
        horizon: int | None = None,
        max_steps: int = 100,
        seed: int = 0,
    ) -> Fit:
        """A new fit that minimises the error of the free run, starting from `system`.

        With `horizon`, the run starts again from the measured outputs after so many steps, which
        suits a system that is unstable or chaotic. A start whose run diverges is first refined
        over shorter horizons. A family may also be grown afresh that way, from units laid out by
        `seed`, and the better of the two is kept.
        """
        found = System.of(system, params)
        read = self._records(_pairs(u, y, records), found.columns[1])
        horizon = None if horizon is None else whole_number(horizon, "horizon")
        max_steps, seed = whole_number(max_steps, "max_steps"), whole_number(seed, "seed", least=0)
        return refine(found, read, self.depth, horizon, max_steps, seed)

    def _inputs(self, u: Any, count: int) -> Signals:
        if not any(self._u.lags) and u is not None:
            raise InputError(f"{self!r} has no lags of an input. Give some, or pass None for u.")
        if any(self._u.lags) and u is None:
            raise DataError(f"{self!r} needs the input u.")
        return Signals(np.empty((count, 0)), (), False) if u is None else self._u.read(u)

    def _records(self, pairs: list[tuple[Any, Any]], known: Columns | None = None) -> list[Record]:
        """Later records are read by the names of the first."""
        read: list[Record] = []
        for number, (u, y) in enumerate(pairs):
            try:
                read.append(self._record(u, y, known, read[0] if read else None))
            except DataError as error:
                raise DataError(f"Record {number}: " * (len(pairs) > 1) + str(error)) from None
        return read

    def _record(self, u: Any, y: Any, known: Columns | None, head: Record | None) -> Record:
        if y is None:
            raise DataError("The outputs y are missing. For a series with no input, pass None, y.")
        if head is None:
            outputs = self._y.read(y, known)
            inputs = self._inputs(u, len(outputs.values))
        else:
            outputs = head.outputs.next_record("y", y)
            given = u is not None and any(self._u.lags)
            inputs = (
                head.inputs.next_record("u", u) if given else self._inputs(u, len(outputs.values))
            )
        check_together(u, y, inputs, outputs)
        count, width = outputs.values.shape
        if count <= self.depth or width > max(count, 20):
            raise DataError(
                f"y has {count} row(s) of {width} signal(s), and the longest lag is {self.depth}. "
                "Each time step is a row; give several records as records=[(u, y), ...]."
            )
        return self._wired(np.hstack([outputs.values, inputs.values]), outputs, inputs)

    def _wired(self, signals: Array, outputs: Signals, inputs: Signals) -> Record:
        lags = self._y.for_each(outputs.names) + self._u.for_each(inputs.names)
        taps = [(channel, lag) for channel, own in enumerate(lags) for lag in own]
        return Record(np.ascontiguousarray(signals), np.array(taps, np.int64), outputs, inputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lags) and (self._y, self._u) == (other._y, other._u)

    def __hash__(self) -> int:
        return hash((self._y, self._u))

    def __repr__(self) -> str:
        return f"Lags(y={self.y}, u={self.u})" if self.u else f"Lags(y={self.y})"


def _pairs(u: Any, y: Any, records: Iterable[tuple[Any, Any]] | None) -> list[tuple[Any, Any]]:
    if records is None:
        return [(u, y)]
    if u is not None or y is not None:
        raise InputError("Give either u and y, or records=, not both.")
    pairs = list(records)
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise DataError("records is a list of pairs (u, y), with None for u if there is no input.")
    return pairs


def _run(
    system: System, record: Record, first: int, steps: int, limit: float | None, y: Any, index: Any
) -> Any:
    """The outputs `steps` ahead, as a table if the user's `y` is one of several."""
    loop, x = system.loop(record)
    free = steps >= len(record.signals) - first
    outputs = loop.run(x, record.signals, first, min(steps, len(record.signals)), overlap=not free)
    require_bounded(loop, x, record.signals, outputs, first, limit if free else np.inf)
    if outputs.shape[1] == 1:
        return outputs[:, 0]
    return as_table(outputs, record.outputs.names, [y], index) if is_table(y) else outputs

"""`Fit`: estimates, their errors, and what follows from them."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.fuzzy import Sugeno
from workbench.training.batch import intervals
from workbench.training.batch.record import Record
from workbench.training.batch.remarks import remarks
from workbench.training.batch.solver import values
from workbench.training.batch.uncertainty import lengths
from workbench.training.state_file import read_state, write_state
from workbench.typeset.blocks import Block, Typeset

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas

    from workbench.models.rule_base import RuleBase


class Fit(Typeset):
    """The result of `fit`. Print it, or end a notebook cell with it, for a summary.

    `converged` is true only at a stationary point. `rss` is the sum of squared residuals, each
    over its sigma, without any prior or ridge. `dof` is the number of values less the number of
    parameters that the data determine.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.model = record, record.data.model
        self.converged, self.dof = bool(record.converged), record.dof
        self.rss = record.rss if record.exact is None else record.exact["rss"]

    @cached_property
    def params(self) -> dict[str, Any]:
        """The estimates by name. In a global fit, a linear parameter has one for each curve."""
        record, model = self.record, self.model
        if isinstance(model, Family) and record.scaling is not None:
            params = model.user_params(record.x[0], record.scaling)
            return params | self._by_name(self._x, complex)
        if record.exact is None:
            return self._by_name(record.x, complex)
        with mp.workdps(record.exact["digits"]):
            return self._by_name(record.exact["x"], mp.mpc)

    @cached_property
    def stderr(self) -> dict[str, Any]:
        """Standard errors by name: 0 if fixed, NaN on a bound, infinite if not determined."""
        exact = self.record.exact
        if exact is None:
            return self._by_name(self._errors, np.hypot)
        with mp.workdps(exact["digits"]):
            errors = np.where(np.isfinite(self._errors), exact["errors"], self._errors)
            return self._by_name(errors, mp.hypot)

    @property
    def names(self) -> tuple[str, ...]:
        """The real unknowns in the order of `covariance`; usually `model.parameters`."""
        data = self.record.data
        model = data.real_model
        if data.curves == 1:
            return model.parameters
        return model.nonlinear + tuple(f"{a}[{k}]" for k in data.curve_names for a in model.linear)

    @cached_property
    def covariance(self) -> Array:
        """The covariance of `names`. What has no finite error has no finite row."""
        spread, l = self._spread, len(self.model.nonlinear)
        curves, n, _ = spread.shape
        common = np.vstack([spread[0, :l, :l], spread[:, l:, :l].reshape(curves * (n - l), l)])
        with np.errstate(all="ignore"):
            covariance = common @ common.T
            for k, own in enumerate(spread[:, :, l:]):
                places = np.r_[:l, l + k * (n - l) : l + (k + 1) * (n - l)]
                covariance[np.ix_(places, places)] += own @ own.T
        errors = self._unknowns(self._errors)
        unknown = np.flatnonzero(~np.isfinite(errors))
        covariance[unknown] = covariance[:, unknown] = np.nan
        covariance[unknown, unknown] = errors[unknown]
        return np.asarray(covariance)

    @property
    def correlation(self) -> Array:
        """The correlations of `names`."""
        errors = self._unknowns(self._errors)
        with np.errstate(all="ignore"):
            return np.asarray(self.covariance / errors / errors[:, None])

    @property
    def reduced_chi2(self) -> float:
        """rss/dof: near 1 for a right model and `sigma`. Without `sigma`, the noise variance."""
        return self.record.rss / self.dof if self.dof > 0 else np.nan

    @property
    def aic(self) -> float:
        """Akaike's criterion: N ln(rss/N) + 2k, or χ² + 2k if `sigma` is absolute."""
        return self._criterion(2.0)

    @property
    def bic(self) -> float:
        """The Bayesian criterion: as `aic`, with k ln N for 2k."""
        return self._criterion(np.log(self.record.data.outputs.size))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know before trusting the numbers, in words."""
        data = self.record.data
        residuals = data.outputs - self._values(data.inputs)
        return (*self.record.notes, *remarks(self.record, self._x, residuals))

    @property
    def residuals(self) -> Array:
        """y minus the fitted curve."""
        data = self.record.data
        return self._as_y(data.outputs - self._values(data.inputs))

    @property
    def rules(self) -> RuleBase:
        """A Sugeno system's rules, to print, or to plot with their sets before and after."""
        model, record = self.model, self.record
        if not isinstance(model, Sugeno):
            raise AttributeError("Only the fit of a Sugeno system has rules.")
        before = record.penalty.centre if record.penalty else record.x[0]
        before = before if record.scaling is None else model.to_user(before, record.scaling)
        names = record.data.input_columns.names
        return model.rule_base(self._x[0], before[: len(model.nonlinear)], names)

    def predict(self, z: Any = None) -> Array:
        """The fitted curve at inputs `z`, or at those of the data: (N,) or (N, columns of y)."""
        return self._as_y(self._values(self._inputs(z)))

    def band(
        self, z: Any = None, level: float = 0.95, *, prediction: bool = False, sigma: Any = None
    ) -> tuple[Array, Array]:
        """(lower, upper): the confidence band of the curve at each of `z`.

        With `prediction` it is the band for a new measurement, whose `sigma` is needed if the
        data's varied. For complex values, the real and imaginary parts each have their band.
        """
        inputs = self._inputs(z)
        deviation = intervals.curve_errors(self.record, self._scaled(inputs))
        if prediction:
            noise = intervals.new_noise(self.record, len(inputs), sigma, same_inputs=z is None)
            deviation = np.hypot(deviation, noise)
        centre, half = self._values(inputs), intervals.quantile(self.record, level) * deviation
        return self._as_y(centre - half), self._as_y(centre + half)

    def interval(self, name: str, level: float = 0.95) -> tuple[Any, Any]:
        """A parameter's confidence interval from its standard error and Student's t."""
        self.model.check_names([name], "interval")
        half = intervals.quantile(self.record, level) * self._errors
        low, high = (self._by_name(self._x + side * half, complex)[name] for side in (-1, 1))
        return low, high

    def profile(self, name: str, level: float = 0.95) -> tuple[float, float]:
        """A parameter's profile-likelihood interval, which follows curvature and bounds.

        An end that the data do not limit is infinite, or the bound.
        """
        return intervals.profile(self.record, str(name), level)

    def to_frame(self, level: float = 0.95) -> pandas.DataFrame:
        """A row for each of `names`: value, stderr, and the interval's lower and upper end."""
        import pandas

        value, error = self._unknowns(self._x), self._unknowns(self._errors)
        half = intervals.quantile(self.record, level) * error
        table = {"value": value, "stderr": error, "lower": value - half, "upper": value + half}
        return pandas.DataFrame(table, index=pandas.Index(self.names, name="parameter"))

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The data, the curve and its band, above the residuals. `ax` is one Axes or those two."""
        from workbench.training.batch.plots import plot_fit

        return plot_fit(self, ax)

    def blocks(self) -> list[Block]:
        from workbench.training.batch.summary import fit_blocks

        return fit_blocks(self)

    def __repr__(self) -> str:
        from workbench.training.batch.summary import fit_text

        return fit_text(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit and its data to an .npz file, atomically and without pickle."""
        write_state(path, "fit", self.record.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Fit:
        """The fit that `save` wrote."""
        return cls(read_state(path, "fit", Record.from_state))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.record,)

    @cached_property
    def _x(self) -> Array:
        """(curves, n) in the user's units."""
        record, model = self.record, self.model
        if not isinstance(model, Family) or record.scaling is None:
            return record.x
        x = model.to_user(record.x, record.scaling)
        for side in record.bounds or ():  # undo the rounding of the way there and back
            x = np.where(np.isclose(x, side, rtol=1e-14, atol=0), side, x)
        return x

    @cached_property
    def _spread(self) -> Array:
        record, model = self.record, self.model
        if not isinstance(model, Family) or record.scaling is None:
            return record.spread
        return model.change_to_user(record.spread[0].T, record.scaling).T[None]

    @cached_property
    def _errors(self) -> Array:
        record, spread = self.record, self._spread
        errors = lengths(spread.reshape(-1, spread.shape[2]).T).reshape(record.x.shape)
        errors[:, record.undetermined] = np.inf
        if record.bounds is not None:
            low, high = record.bounds
            errors[((self._x == low) | (self._x == high)) & (low < high)] = np.nan
        return errors

    def _unknowns(self, table: Array) -> Array:
        l = len(self.model.nonlinear)
        return np.concatenate([table[0, :l], table[:, l:].ravel()])

    def _by_name(self, table: Array, join: Any) -> dict[str, Any]:
        """Columns of a (curves, n) table by name, with real and imaginary parts joined."""
        model, l = self.model, len(self.model.nonlinear)
        linear = table[:, l:]
        if self.record.data.is_complex and linear.size:
            kind = object if table.dtype == object else None
            linear = np.vectorize(join, kind and [kind])(linear[:, ::2], linear[:, 1::2])
        own = linear[0].tolist() if len(table) == 1 else list(linear.T.copy())
        return dict(zip(model.parameters, table[0, :l].tolist() + own, strict=True))

    def _criterion(self, price: float) -> float:
        count, rss = self.record.data.outputs.size, self.record.rss
        misfit = (
            rss if self.record.noise_is_known else count * np.log(rss / count) if rss else -np.inf
        )
        return float(misfit + price * (count - self.dof))

    def _inputs(self, z: Any) -> Array:
        data = self.record.data
        return data.inputs if z is None else data.input_columns.read(z)

    def _scaled(self, inputs: Array) -> Array:
        return inputs if self.record.scaling is None else self.record.scaling(inputs)

    def _values(self, inputs: Array) -> Array:
        model, scaled = self.record.data.real_model, self._scaled(inputs)
        curves = [values(model, scaled, x) for x in self.record.x]
        return curves[0] if len(curves) == 1 else np.hstack(curves)

    def _as_y(self, table: Array) -> Array:
        if self.record.data.is_complex:
            table = np.ascontiguousarray(table).view(complex)
        return table[:, 0] if table.shape[1] == 1 else table

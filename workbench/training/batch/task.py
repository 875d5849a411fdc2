"""The arguments of `fit`, checked and turned into real arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError
from workbench.models.formulas import Formula
from workbench.models.model import Model
from workbench.models.numbers import complex_parts, numeric, to_mpmath
from workbench.models.priors import Prior, prior_for
from workbench.models.samples import Columns, check_paired
from workbench.training.batch.descent import Bounds, Penalty
from workbench.training.batch.robust import LOSSES
from workbench.training.batch.shared import SharedProblem
from workbench.training.batch.solver import Problem

_COPIED_UP_TO = 1_000_000  # rows; a fit refers to larger data instead of doubling it


@dataclass(frozen=True)
class Data:
    """Samples as real arrays. Complex values take two columns, and curves stand side by side."""

    model: Model
    input_columns: Columns
    curve_names: tuple[str, ...]  # of the outputs, or of the curves of a global fit
    inputs: Array
    outputs: Array
    weights: Array | None  # 1/sigma²
    is_complex: bool

    @property
    def real_model(self) -> Model:
        """The model that is fitted to `outputs`."""
        model = self.model
        return model.real_form if self.is_complex and isinstance(model, Formula) else model

    @property
    def curves(self) -> int:
        return len(self.curve_names) // len(self.model.outputs)

    def problem(self, bounds: Bounds | None, penalty: Penalty | None = None) -> Problem:
        kind = Problem if self.curves == 1 else SharedProblem
        return kind(self.real_model, self.inputs, self.outputs, self.weights, penalty, bounds)

    def places(self, name: str) -> list[int]:
        """Where a parameter lies in the real model's x: twice, if it is complex."""
        j, l = self.model.parameters.index(name), len(self.model.nonlinear)
        return [2 * j - l, 2 * j - l + 1] if self.is_complex and j >= l else [j]


def read_data(model: Model, x: Any, y: Any, sigma: Any, precise: bool = False) -> Data:
    """The samples of a fit. With `precise`, as mpmath numbers at the working precision."""
    if y is None and not model.output_columns.binding:
        raise InputError("fit needs y: values, or the name of a column of x.")
    y, sigma = _column_of(x, x if y is None else y, "y"), _column_of(x, sigma, "sigma")
    input_columns, own = model.input_columns.learnt(x), model.output_columns
    labels = [str(label) for label in getattr(y, "columns", y if isinstance(y, Mapping) else ())]
    is_formula = isinstance(model, Formula)
    several = is_formula and len(own.names) == 1 and not (own.binding and own.names[0] in labels)
    if precise:
        x, y, sigma = (_as_meant(values) for values in (x, y, sigma))
    inputs = input_columns.read(x, precise=precise)
    outputs = own.read(y, precise=precise, allow_complex=is_formula, any_width=several)
    if len(inputs) != len(outputs) and len(inputs) == outputs.shape[1] and several:
        raise DataError(f"x has {len(inputs)} rows, but y has {len(outputs)}. Transpose y.")
    check_paired(x, y, inputs, outputs)
    names = own.learnt(y).names if labels else own.names
    if outputs.shape[1] > len(names):
        names = tuple(labels or map(str, range(outputs.shape[1])))
    elif len(names) == 1 and isinstance(getattr(y, "name", None), str):
        names = (y.name,)
    weights = None
    if sigma is not None:
        weights = read_weights(sigma, outputs.shape, names, precise)
        check_paired(x, sigma, inputs, weights)
    is_complex = model.is_complex or outputs.dtype.kind == "c"
    if is_complex or (precise and (is_complex := bool(complex_parts(outputs)[1].any()))):
        outputs = np.stack(complex_parts(outputs), axis=-1).reshape(len(outputs), -1)
        weights = None if weights is None else weights.repeat(2, axis=1)
    if len(inputs) <= _COPIED_UP_TO:
        inputs, outputs = inputs.copy(), outputs.copy()
    return Data(model, input_columns, names, inputs, outputs, weights, is_complex)


def _column_of(table: Any, given: Any, what: str) -> Any:
    """Text names a column of the table, unless it is a number."""
    if not isinstance(given, str):
        return given
    labels = table if isinstance(table, Mapping) else getattr(table, "columns", None)
    labels = (
        getattr(getattr(table, "dtype", None), "names", None) or () if labels is None else labels
    )
    if given in labels:
        return table[given]
    if what == "sigma" and given[:1] in "0123456789.":
        return given
    raise DataError(f"{what}={given!r} names a column, but x has no column of that name.")


def _as_meant(values: Any) -> Any:
    """Floats as the decimals they were typed as, if none needs more than 15 digits."""
    if isinstance(values, Mapping):
        return {key: _as_meant(column) for key, column in values.items()}
    if hasattr(values, "columns"):
        return values.apply(_as_meant) if len(values) else values
    array = np.asarray(values)
    if array.dtype.kind not in "fc" or not np.isfinite(array).all():
        return values
    if array.dtype.kind == "c":
        parts = numeric(_as_meant(np.stack([array.real, array.imag])), "y", precise=True)
        return parts[0] + mp.j * parts[1]
    texts = [f"{value:.15g}" for value in array.ravel().tolist()]
    if (np.array(texts, dtype=float) != array.ravel()).any():
        return values
    return np.array(texts, dtype=object).reshape(array.shape)


def read_weights(
    sigma: Any, shape: tuple[int, ...], names: tuple[str, ...], precise: bool = False
) -> Array:
    """1/sigma², for outputs of this shape whose columns have these names."""
    if len(names) > 1 and set(names) <= set(map(str, getattr(sigma, "columns", ()))):
        sigma = sigma.rename(columns=str)[list(names)]
    deviations = numeric(sigma, "sigma", precise=precise)
    rows, width = shape
    if deviations.shape == (rows,) or deviations.ndim == 0:
        deviations = np.broadcast_to(deviations.reshape(-1, 1), (rows, 1))
    if deviations.shape not in ((rows, 1), (rows, width), (width,), (1, width)):
        raise DataError(
            f"sigma has shape {deviations.shape}. Give one number, one for each of the {rows} "
            "rows, one for each column, or one for each value of y."
        )
    deviations = np.broadcast_to(deviations, (rows, deviations.shape[-1]))
    usable = (deviations > 1e-150) & (deviations < 1e150)
    if not usable.all():
        row, column = np.argwhere(~usable)[0]
        raise DataError(
            f"sigma must be positive, and within 1e±150, but is {deviations[row, column]} in row "
            f"{row}, column {column}."
        )
    return np.array(np.broadcast_to(1 / deviations**2, shape))


@dataclass(frozen=True)
class Options:
    """What the user knows of the parameters, in the order of the real model's x."""

    start: Array  # NaN where none is given
    bounds: Bounds | None  # equal for a fixed parameter
    prior: Penalty | None  # for residuals of unit variance
    loss: str | None


def read_options(data: Data, start: Any, bounds: Any, fixed: Any, prior: Any, loss: Any) -> Options:
    """Starts, bounds, fixed values, the prior and the loss, checked against one another."""
    model, n = data.model, len(data.real_model.parameters)
    if loss not in (None, "linear", *LOSSES):
        raise InputError(f"loss must be None or one of {', '.join(LOSSES)}, not {loss!r}.")
    values = _values(data, _named_start(model, start), "start")
    loss = None if loss == "linear" else loss
    if bounds is None and fixed is None and prior is None:
        return Options(values, None, None, loss)
    low, high = np.full(n, -np.inf), np.full(n, np.inf)
    for name, pair in _by_name(model, bounds, "bounds", "(low, high)").items():
        real, *imaginary = data.places(name)
        low[real], high[real] = _interval(name, pair)
        low[imaginary] = high[imaginary] = 0.0  # only a real number can lie between bounds
    held, penalty = _values(data, _by_name(model, fixed, "fixed", "value"), "fixed"), None
    if prior is not None:
        belief = prior_for(model, prior)
        penalty, l = prior_penalty(belief, n), len(belief.mean)
        certain = (belief.covariance.diagonal() == 0) & np.isnan(held[:l])
        held[:l][certain] = belief.mean[certain]
    values = np.where(np.isnan(held), values, held)
    for j in np.flatnonzero((values < low) | (values > high)):
        if j < len(model.nonlinear) or not np.isnan(held[j]):
            raise InputError(
                f"{data.real_model.parameters[j]} is given as {values[j]:g}, outside its bounds "
                f"({low[j]:g}, {high[j]:g})."
            )
    low, high = np.where(np.isnan(held), low, held), np.where(np.isnan(held), high, held)
    return Options(np.where(low == high, low, values), (low, high), penalty, loss)


def prior_penalty(prior: Prior, n: int) -> Penalty:
    """The prior's term in criterion (7), over all n parameters."""
    root, centre = np.zeros((len(prior.free), n)), np.zeros(n)
    lower = np.linalg.cholesky(prior.covariance[np.ix_(prior.free, prior.free)])
    root[:, prior.free], centre[: len(prior.mean)] = np.linalg.inv(lower), prior.mean
    return Penalty(centre, root)


def _named_start(model: Model, start: Any) -> dict[str, Any]:
    if start is None or hasattr(start, "keys"):
        given = {} if start is None else {str(key): start[key] for key in start.keys()}  # noqa: SIM118
        if not isinstance(model, Formula):  # a radial basis fit also reports its inputs' scales
            given = {k: v for k, v in given.items() if not (k[:1] == "h" and k[1:].isdigit())}
        model.check_names(given, "start")
        # The amplitudes of an earlier global fit are of no use as a start.
        return {k: v for k, v in given.items() if not (k in model.linear and hasattr(v, "__len__"))}
    raise InputError(
        f"start must map names to values, as in {{{model.parameters[0]!r}: 1.0}}; the order of a "
        "list would be ambiguous."
    )


def _by_name(model: Model, given: Any, what: str, example: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not hasattr(given, "keys"):
        raise InputError(f"{what} must be a mapping, as in {{{model.parameters[0]!r}: {example}}}.")
    model.check_names(given.keys(), what)
    return {str(key): given[key] for key in given.keys()}  # noqa: SIM118


def _values(data: Data, given: dict[str, Any], what: str) -> Array:
    values = np.full(len(data.real_model.parameters), np.nan)
    for name, value in given.items():
        places = data.places(name)
        try:
            number = complex(to_mpmath(value) if isinstance(value, str) else value)
        except (TypeError, ValueError):
            number = complex(np.nan)
        if not abs(number) < np.inf or (number.imag and len(places) == 1):
            raise InputError(f"{what}[{name!r}] must be one finite real number, not {value!r}.")
        for j, part in zip(places, (number.real, number.imag), strict=False):
            values[j] = part
    return values


def _interval(name: str, pair: Any) -> tuple[float, float]:
    try:
        low, high = pair
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not (low <= high and low < np.inf and high > -np.inf):
        raise InputError(
            f"bounds[{name!r}] must be (low, high) with low ≤ high and None for no limit, "
            f"not {pair!r}."
        )
    return low, high

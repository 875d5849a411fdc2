"""`fit`: from a model and data, as users hold them, to a `Fit`."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import mpmath as mp
import numpy as np

from workbench.errors import DataError, InputError, ModelError
from workbench.models.family import Family
from workbench.models.formulas import formula
from workbench.models.model import Model
from workbench.models.numbers import whole_number
from workbench.models.priors import prior_for
from workbench.training.batch.families import fit_family
from workbench.training.batch.least_squares import fit_least_squares
from workbench.training.batch.precise import GUARD_DIGITS, polished
from workbench.training.batch.record import Record
from workbench.training.batch.result import Fit
from workbench.training.batch.task import Data, Options, read_data, read_options


def fit(
    model: Model | str,
    x: Any,
    y: Any = None,
    *,
    start: Mapping[str, Any] | None = None,
    bounds: Mapping[str, tuple[Any, Any]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    sigma: Any = None,
    absolute_sigma: bool = True,
    prior: Any = None,
    loss: str | None = None,
    digits: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
) -> Fit:
    """Fit a model to samples by least squares. No starting values are needed.

    model: a formula, its text, or a family such as `mlp`, which also gets a ridge.
    x, y: one sample a row. `y` and `sigma` may name columns of a table `x`. Several columns of `y`
        for a formula with one output make a global fit: one β, and an α for each column.
    start: values by name. With one for every nonlinear parameter there is no search, unless the
        descent from there stalls or degenerates.
    bounds, fixed: (low, high) by name, with None for no limit; values to hold, by name.
    sigma: the standard deviations of y. With `absolute_sigma=False` only their ratios count.
    prior: a `Prior`, or (mean, sd) by name, for the nonlinear parameters.
    loss: "huber", "soft_l1", "cauchy" or "tukey", to discount outliers.
    digits: polish the result in mpmath to so many digits.
    effort: scales the work of the search for starts, and of a family's descent.

    >>> t = np.linspace(0, 5, 60)
    >>> result = fit("a*exp(-k*t) + c", t, 900 - 4 * np.exp(-7 * t))
    >>> {name: round(value, 6) for name, value in result.params.items()}
    {'k': 7.0, 'a': -4.0, 'c': 900.0}
    """
    model = _as_model(model)
    if not (isinstance(effort, Real) and 0 < effort < np.inf):
        raise InputError(f"effort must be a positive number, not {effort!r}.")
    seed = whole_number(seed, "seed", least=0)
    data = read_data(model, x, y, sigma)
    options = read_options(data, start, bounds, fixed, prior, loss)
    constant = _is_constant(data)
    if digits is not None:
        digits = whole_number(digits, "digits")
        if options.loss or (isinstance(model, Family) and prior is None):
            raise InputError(
                "digits= polishes least squares. A robust loss, and the ridge of a family without "
                "prior=, are themselves estimates from the data; leave digits= out."
            )
    if isinstance(model, Family) and prior is None:
        record = fit_family(model, data, options, effort, seed)
    else:
        _check_count(data, options)
        record = fit_least_squares(data, options, absolute_sigma, effort, seed)
    if constant:
        record = _with_constant_y(record, options)
    if digits is not None:
        with mp.workdps(digits + GUARD_DIGITS):
            exact = read_data(model, x, y, sigma, precise=True)
            belief = None if prior is None else prior_for(model, prior)
            record = polished(record, exact, belief, fixed or {}, digits)
    return Fit(record)


def _as_model(model: Any) -> Model:
    if callable(model) and not hasattr(model, "free_symbols"):
        raise ModelError("Give the model as a formula, such as 'a*exp(-k*x)', not as a function.")
    model = model if isinstance(model, Model) else formula(model)
    if not model.parameters:
        raise ModelError("The formula has no parameters to fit.")
    return model  # type: ignore[no-any-return]


def _is_constant(data: Data) -> bool:
    """Whether no column of y varies. Refuses values whose squares float64 cannot hold."""
    low, high = data.outputs.min(), data.outputs.max()
    size = max(high, -low)
    if size and not 1e-135 < size < 1e140:
        raise DataError(f"y reaches {size:.3g}, too far from 1 to be squared. Change its unit.")
    first = data.outputs[0]
    return bool((first == data.outputs[-1]).all() and (first == data.outputs).all())


def _check_count(data: Data, options: Options) -> None:
    l, n = len(data.model.nonlinear), len(options.start)
    free = [True] * n if options.bounds is None else list(options.bounds[0] < options.bounds[1])
    needed = sum(free[:l]) * (options.prior is None) + data.curves * sum(free[l:])
    if data.outputs.size < needed:
        raise DataError(
            f"There are fewer data points ({data.outputs.size}) than parameters to fit ({needed}). "
            "Add data, hold some parameters with fixed=, or give a prior=."
        )


def _with_constant_y(record: Record, options: Options) -> Record:
    """An implicit equation has a constant y too, so the outcome decides whether that is a fault."""
    data, l = record.data, len(record.data.model.nonlinear)
    shaped = l if options.bounds is None else (options.bounds[0] < options.bounds[1])[:l].any()
    flat = record.rss <= 1e-16 * float(
        np.sum(data.outputs**2 * (1 if data.weights is None else data.weights))
    )
    sound = record.converged and not record.undetermined.any() and not flat
    if shaped and not sound and record.penalty is None:
        raise DataError(
            "y is constant, so it says nothing about the shape of the curve "
            f"({', '.join(data.model.nonlinear[:12])})."
        )
    if sound:
        return record
    note = "y is constant, so it shows neither a shape nor a noise level."
    return replace(record, notes=(note, *record.notes))

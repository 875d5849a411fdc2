"""The workbench's fit and trainer as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, InputError
from workbench.models import Model, formula, mlp
from workbench.models.numbers import numeric
from workbench.symbolic.parser import formula_text, parse_equation
from workbench.training.batch.fitting import fit
from workbench.training.online.trainer import Trainer

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "wb.Regressor needs scikit-learn: pip install 'scikit-learn>=1.6', or install the "
        "workbench with its extra, as in pip install '.[sklearn]'.",
        name=error.name,
    ) from error

__all__ = ["Regressor"]

_NETWORK_EFFORT = 0.25  # further steps hardly change the predictions
_STREAM = 2000  # samples that a network is sized for when their number is unknown


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """`fit` runs `wb.fit`, and `partial_fit` a `wb.Trainer`.

    model: a model, a formula, or None for a perceptron with a skip term and `units` tanh units,
        by default as many as the data can bear.
    inputs: a formula's inputs, in the order of X. A DataFrame's columns need not be listed.
    start, bounds, fixed, prior, loss, effort, seed: as for `wb.fit`. The default network's effort
        is 0.25.
    forgetting: as for `wb.Trainer`.

    Fitted, it has `model_`, `params_`, and as `result_` the `Fit` or the `Trainer`.

    >>> t = np.linspace(0, 5, 30)[:, None]
    >>> regressor = Regressor("a*exp(-k*t)").fit(t, 3 * np.exp(-2 * t[:, 0]))
    >>> {name: round(value, 6) for name, value in regressor.params_.items()}
    {'k': 2.0, 'a': 3.0}
    """

    def __init__(
        self,
        model: Any = None,
        *,
        units: int | None = None,
        inputs: Any = None,
        start: Any = None,
        bounds: Any = None,
        fixed: Any = None,
        prior: Any = None,
        loss: str | None = None,
        effort: float | None = None,
        forgetting: Any = 1,
        seed: int = 0,
    ) -> None:
        self.model, self.units, self.inputs = model, units, inputs
        self.start, self.bounds, self.fixed, self.prior = start, bounds, fixed, prior
        self.loss, self.effort, self.forgetting, self.seed = loss, effort, forgetting, seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit all of the samples at once, and forget any earlier ones."""
        before = dict(vars(self))
        try:
            samples = self._first_samples(X, y, sample_weight, streaming=False)
            inputs, outputs, weights = _merged(*samples) if self.model is None else samples
            used, usual = weights > 0, _NETWORK_EFFORT if self.model is None else 1.0
            self.result_: Any = fit(
                self.model_,
                self._named(inputs[used]),
                outputs[used],
                sigma=None if (weights[used] == 1).all() else weights[used, None] ** -0.5,
                absolute_sigma=False,
                start=self.start,
                bounds=self.bounds,
                fixed=self.fixed,
                prior=self.prior,
                loss=self.loss,
                effort=usual if self.effort is None else self.effort,
                seed=self.seed,
            )
        except BaseException:
            self.__dict__ = before
            raise
        self._batch: list[tuple[Array, ...]] = [tuple(map(np.array, samples))]
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more samples. After `fit`, a trainer first passes over that call's samples."""
        if self.bounds or self.fixed:
            raise InputError("partial_fit cannot keep to bounds or fixed values; use fit.")
        before = dict(vars(self))
        try:
            if hasattr(self, "result_"):
                parts = [*self._batch, self._samples(X, y, sample_weight, reset=False)]
            else:
                parts = [self._first_samples(X, y, sample_weight, streaming=True)]
            trainer = getattr(self, "result_", None)
            if not isinstance(trainer, Trainer):
                loss = (
                    None if self.loss is None else "squares" if self.loss == "linear" else "robust"
                )
                trainer = Trainer(
                    self.model_,
                    prior=self.prior,
                    forgetting=self.forgetting,
                    loss=loss,
                    seed=self.seed,
                )
            for inputs, outputs, weights in parts:
                trainer.update(self._named(inputs), outputs, weights=weights)
        except BaseException:
            self.__dict__ = before
            raise
        self.result_, self._batch = trainer, []
        return self

    def predict(self, X: Any) -> Array:
        """The outputs, shaped and ordered like the y that was fitted."""
        check_is_fitted(self, "result_")
        inputs = validate_data(self, _chosen(X, self._features), reset=False, dtype=float)
        outputs = self.result_.predict(self._named(inputs)).reshape(len(inputs), -1)
        return np.asarray(outputs[:, 0] if self._flat else outputs[:, np.argsort(self._order)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with the columns of a DataFrame y matched by name."""
        check_is_fitted(self, "result_")
        return float(super().score(X, _chosen(y, self._targets), sample_weight))

    @property
    def params_(self) -> dict[str, Any]:
        """The estimates by name."""
        check_is_fitted(self, "result_")
        return dict(self.result_.params)

    @property
    def _features(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", ()))

    def _named(self, inputs: Array) -> Any:
        return dict(zip(self._features, inputs.T, strict=True)) if self._features else inputs

    def _first_samples(
        self, X: Any, y: Any, sample_weight: Any, streaming: bool
    ) -> tuple[Array, Array, Array]:
        """Read the samples that fix the columns, and build the model for them."""
        model = self._given_model(_labels(X))
        if model is not None and set(model.inputs) <= set(_labels(X)):
            X = X[[name for name in _labels(X) if name in model.inputs]]
        self._targets, self._order = _labels(y), np.empty(0, int)
        if model is not None and set(model.outputs) == set(self._targets):
            self._order = np.array([self._targets.index(name) for name in model.outputs])
        elif model is not None and model.output_columns.binding and len(self._targets) > 1:
            model.output_columns.read(y)  # names a missing column
            raise DataError(f"y has columns besides the model's {', '.join(model.outputs)}.")
        inputs, outputs, weights = self._samples(X, y, sample_weight, reset=True)
        if not weights.any():
            raise DataError("sample_weight is zero for every sample.")
        if model is None:
            n, m, units = inputs.shape[1], outputs.shape[1], self.units
            if units is None:
                distinct = len(_merged(inputs, outputs, weights)[0])
                count = max(distinct, _STREAM) if streaming else distinct
                units = _units_for(count, n, m)
            model = mlp(self._features or n, units, m, activation="tanh", skip=True)
        self.model_ = model
        return inputs, outputs, weights

    def _given_model(self, labels: list[str]) -> Model | None:
        model, inputs = self.model, self.inputs
        if model is not None and self.units is not None:
            raise InputError("units= sizes the default network; with a model, leave it out.")
        if model is None or isinstance(model, Model):
            if inputs is not None:
                raise InputError("inputs= belongs to a formula given as text or in SymPy.")
            return model
        if inputs is None and labels:
            parts = model if isinstance(model, list | tuple) else [model]
            sides = (parse_equation(formula_text(part))[1] for part in parts)
            names = {symbol.name for side in sides for symbol in side.free_symbols}
            inputs = [label for label in labels if label in names] or None
        return formula(model, inputs)

    def _samples(
        self, X: Any, y: Any, sample_weight: Any, reset: bool
    ) -> tuple[Array, Array, Array]:
        """Inputs in the order of the first X, outputs in the model's, and weights."""
        if not reset:
            X, y = _chosen(X, self._features), _chosen(y, self._targets)
        inputs, y = validate_data(self, X, y, reset=reset, dtype=float, multi_output=True)
        outputs = numeric(y, "y").reshape(len(y), -1)
        if reset:
            self._flat = y.ndim == 1
            self._order = self._order if len(self._order) else np.arange(outputs.shape[1])
        if outputs.shape[1] != len(self._order):
            raise DataError(f"y has {outputs.shape[1]} column(s), but had {len(self._order)}.")
        weights = numeric(1 if sample_weight is None else sample_weight, "sample_weight")
        if weights.shape not in ((), (len(y),)):
            raise DataError(f"sample_weight has shape {weights.shape}, for {len(y)} samples.")
        weights = np.broadcast_to(weights, len(y))
        if (weights < 0).any():
            raise DataError(f"sample_weight is negative in row {np.argmax(weights < 0)}.")
        return inputs, outputs[:, self._order], weights


def _units_for(samples: int, inputs: int, outputs: int) -> int:
    """The weights grow as the root of the number of values, within what trains in seconds."""
    weights = min(3.5 * np.sqrt(samples * outputs), 400)
    return int(np.clip(weights // (inputs + outputs + 1), 3, 24))


def _labels(table: Any) -> list[str]:
    """A DataFrame's column names, if scikit-learn would keep them."""
    labels = list(getattr(table, "columns", ()))
    return labels if all(isinstance(label, str) for label in labels) else []


def _chosen(table: Any, names: Sequence[str]) -> Any:
    """These columns of a DataFrame that has them; anything else as it is."""
    labels = _labels(table)
    if labels and names and (missing := [name for name in names if name not in labels]):
        raise DataError(f"The table has no column {missing[0]!r}, which the first one had.")
    return table[list(names)] if labels and names else table


def _merged(inputs: Array, outputs: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Distinct rows in sorted order, each with the sum of its weights.

    A network's descent magnifies rounding, so only this makes a weight of 2 equal to a repeat.
    """
    used = weights > 0
    rows, places = np.unique(np.hstack([inputs, outputs])[used], axis=0, return_inverse=True)
    total = np.bincount(places.ravel(), weights[used])
    return rows[:, : inputs.shape[1]], rows[:, inputs.shape[1] :], total

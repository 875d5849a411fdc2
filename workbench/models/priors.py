"""The prior for the nonlinear parameters β."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import InputError
from workbench.models.model import Model
from workbench.models.numbers import exact_number, numeric


class Prior:
    """The centre β̄ and covariance P̄ of β, in the order of `model.nonlinear`.

    `covariance` is a matrix, a vector of variances, or one variance for all. A variance of 0
    holds that parameter at its mean. Fractions and decimal text stay exact under `digits=`.

    >>> Prior([1.0, 2.0], 0.25).covariance
    array([[0.25, 0.  ],
           [0.  , 0.25]])
    """

    def __init__(self, mean: Any, covariance: Any) -> None:
        self.mean = np.array(numeric(mean, "The prior's mean")).reshape(-1)
        size, given = len(self.mean), np.array(numeric(covariance, "The prior's covariance"))
        if given.shape not in ((), (size,), (size, size)) and given.size + size:
            raise InputError(
                f"The prior has {size} means, so its covariance must be {size} variances or a "
                f"{size}×{size} matrix, not of shape {given.shape}."
            )
        self.covariance = _matrix(given, size)
        self._exact = [_kept_if_exact(mean), _kept_if_exact(covariance)]
        variances = np.diag(self.covariance)
        self.free = np.flatnonzero(variances)
        if (variances < 0).any() or self.covariance[variances == 0].any():
            raise InputError("The prior's covariance must be positive semidefinite.")
        if given.ndim == 2:
            spread = np.sqrt(variances[self.free])
            correlation = given[np.ix_(self.free, self.free)] / np.outer(spread, spread)
            if not np.allclose(correlation, correlation.T, rtol=0, atol=1e-10):
                raise InputError("The prior's covariance must be symmetric.")
            try:
                np.linalg.cholesky(correlation)
            except np.linalg.LinAlgError:
                raise InputError(
                    "The prior's covariance must be positive definite, apart from rows of zeros."
                ) from None

    def arrays(self, precise: bool = False) -> tuple[Array, Array]:
        """Copies of the mean and covariance, as float64 or at mpmath's working precision."""
        if not precise:
            return self.mean.copy(), self.covariance.copy()
        mean, covariance = (
            numeric(rounded if exact is None else exact, "The prior", precise=True)
            for exact, rounded in zip(self._exact, (self.mean, self.covariance), strict=True)
        )
        return mean.reshape(-1), _matrix(covariance, len(self.mean))

    def __repr__(self) -> str:
        return f"Prior(mean={self.mean}, sd={np.sqrt(np.diag(self.covariance))})"


def _kept_if_exact(values: Any) -> Array | None:
    return None if np.asarray(values).dtype.kind == "f" else np.array(values, dtype=object)


def _matrix(covariance: Array, size: int) -> Array:
    return covariance if covariance.ndim == 2 else np.diag(np.broadcast_to(covariance, size))


def prior_for(model: Model, prior: Any) -> Prior:
    """A `Prior`, or {name: (mean, sd)} for the nonlinear parameters, checked against `model`."""
    if isinstance(prior, Mapping):
        prior = _by_name(model, {str(name): pair for name, pair in prior.items()})
    if not isinstance(prior, Prior):
        raise InputError(f"prior must be a Prior, or {{name: (mean, sd)}}, not {prior!r}.")
    if len(prior.mean) != len(model.nonlinear):
        raise InputError(
            f"The prior has {len(prior.mean)} entries, but the model has {len(model.nonlinear)} "
            f"nonlinear parameters ({', '.join(model.nonlinear[:12])})."
        )
    return prior


def _by_name(model: Model, prior: Mapping[str, Sequence[Any]]) -> Prior:
    model.check_names(prior, "prior")
    for name in model.linear:
        if name in prior:
            raise InputError(
                f"{name} is linear, and needs no prior. Remove it, or give it one by building the "
                f"model with linear={[other for other in model.linear if other != name]}."
            )
    means, variances = [], []
    for name in model.nonlinear:
        if name not in prior or np.shape(prior[name]) != (2,):
            raise InputError(f"prior needs a pair for {name}, as in {{{name!r}: (mean, sd)}}.")
        mean, deviation = (exact_number(value, f"The prior of {name}") for value in prior[name])
        if deviation < 0:
            raise InputError(f"The prior's standard deviation of {name} is negative.")
        means.append(mean)
        variances.append(deviation**2)
    return Prior(means, variances)

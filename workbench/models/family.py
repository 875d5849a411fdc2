"""What models made of many like units share: unit-free coordinates, and priors in them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from workbench.codegen.kernel import Array
from workbench.codegen.rescaling import is_complex
from workbench.errors import ModelError
from workbench.models.model import Model
from workbench.models.numbers import whole_number
from workbench.models.priors import Prior
from workbench.models.samples import Columns
from workbench.symbolic.parser import parse_formula

MAX_PARAMETERS = 200_000


@dataclass(frozen=True)
class Scaling:
    """The map (z - centre) / spread, which takes each input's range into [-1, 1]."""

    centre: Array
    spread: Array

    def __call__(self, inputs: Array) -> Array:
        return np.asarray((inputs - self.centre) / self.spread)


class Family(Model):
    """A model of like units. Its code loops over them, so its cost to build does not grow."""

    def scaling(self, low: Array, high: Array) -> Scaling:
        """A scaling of inputs with this range that `to_user` can undo in the parameters."""
        half = high / 2 - low / 2
        return Scaling(low + half, np.where(half > 0, half, np.where(low == 0, 1.0, np.abs(low))))

    @abstractmethod
    def to_user(self, x: Array, scaling: Scaling) -> Array:
        """Parameters (..., l + r) for scaled inputs, as parameters for the user's. It is affine."""

    def user_params(self, x: Array, scaling: Scaling) -> dict[str, float]:
        """What `predict` needs, by name, to match parameters `x` on scaled inputs."""
        return dict(zip(self.parameters, self.to_user(x, scaling).tolist(), strict=True))

    def user_covariance(self, covariance: Array, scaling: Scaling) -> Array:
        """The covariance of `to_user(x)`, given that of x."""
        for _ in range(2):
            covariance = self.change_to_user(covariance, scaling).T
        return covariance

    def change_to_user(self, change: Array, scaling: Scaling) -> Array:
        """The linear part of `to_user`."""
        return self.to_user(change, scaling)

    @property
    @abstractmethod
    def constant_output(self) -> Array:
        """An α at which every output is 1, whatever β; zeros if the model has none."""

    @abstractmethod
    def layout(self, scaled: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A centre and standard deviations for β that suit these scaled inputs."""

    def prior(self, z: Any, *, seed: int = 0) -> Prior:
        """A prior for β that spreads the units over the sample inputs `z`, in their units."""
        inputs = self.input_columns.read(z)
        scaling = self._prior_scaling(inputs.min(axis=0), inputs.max(axis=0))
        mean, deviation = self.layout(scaling(inputs), np.random.default_rng(seed))
        l, padding = len(mean), np.zeros(len(self.linear))
        covariance = self.user_covariance(np.diag(np.r_[deviation**2, padding]), scaling)[:l, :l]
        return Prior(self.to_user(np.r_[mean, padding], scaling)[:l], covariance)

    def _prior_scaling(self, low: Array, high: Array) -> Scaling:
        return self.scaling(low, high)


def columns(given: int | Sequence[str], option: str, what: str, letter: str) -> Columns:
    """Inputs or outputs, given as a count or as names."""
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        return Columns.numbered(what, whole_number(given, option), letter)
    names = tuple(map(str, given))
    if not names or len(set(names)) < len(names):
        raise ModelError(f"{option} must be a count, or distinct names, not {given!r}.")
    return Columns(what, names, binding=True)


def described(given: Columns) -> int | list[str]:
    """The argument that makes `given` again."""
    return list(given.names) if given.binding else len(given.names)


def check_size(count: int) -> None:
    """Refuse a model too large to name its parameters, before trying to."""
    if count > MAX_PARAMETERS:
        raise ModelError(f"This model has {count} parameters; the limit is {MAX_PARAMETERS}.")


def unit_formula(text: str, named: dict[str, str], option: str) -> sp.Expr:
    """A built-in shape by its name, or the user's own formula."""
    expression = parse_formula(named.get(text.strip().lower(), text))
    if expression.is_Symbol and len(text.strip()) > 1:
        raise ModelError(f"{option}={text!r} is unknown. Give a formula, or {', '.join(named)}.")
    if is_complex(expression) or not expression.free_symbols:
        raise ModelError(f"{option} must be a real function of its argument, not {expression}.")
    return expression


def spread_out(scaled: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` points that cover the samples, or fill [-1, 1] while the samples are too few."""
    samples = np.unique(scaled[:: max(1, len(scaled) // 2000)].round(9), axis=0)
    if len(samples) < 2 * count:
        return rng.uniform(-1, 1, (count, scaled.shape[1]))
    if scaled.shape[1] == 1:
        return np.reshape(np.quantile(samples, (np.arange(count) + 0.5) / count), (-1, 1))
    chosen = [samples[rng.integers(len(samples))]]
    distance = np.full(len(samples), np.inf)
    while len(chosen) < count:  # k-means++ seeding
        distance = np.minimum(distance, ((samples - chosen[-1]) ** 2).sum(axis=1))
        chosen.append(samples[rng.choice(len(samples), p=distance / distance.sum())])
    return np.array(chosen)

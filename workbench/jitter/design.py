"""A network's checked description, which the evaluators and the simulator share."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from workbench.errors import InputError
from workbench.jitter import inputs
from workbench.jitter.inputs import Numbers
from workbench.jitter.rules import UpdateRule


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """A layer whose inputs all carry one signal, because the neurons before it are identical."""

    steering: Numbers
    weights: Numbers

    @cached_property
    def passes_nothing(self) -> bool:
        return bool(self.weights.floats.sum() == 0)

    @cached_property
    def is_fixed_gain(self) -> bool:
        """With S along the all-ones vector the update vanishes; otherwise it nulls the input."""
        S = self.steering.floats
        return bool(np.abs(S - S[0]).max() <= 1e-14 * abs(S[0])) and not self.passes_nothing


@dataclass(frozen=True, eq=False)
class Design:
    """`weights` is None where the first layer has Capon's."""

    covariance: Numbers
    steering: Numbers
    weights: Numbers | None
    hidden: tuple[HiddenLayer, ...]
    step: Numbers
    r: Numbers
    a1: Numbers
    M: Numbers
    rule: UpdateRule
    output: str
    noise: Numbers
    noise_r: Numbers

    @property
    def eps(self) -> float:
        return self.step.value * self.a1.value

    def capon(self, precise: bool = False) -> NDArray[Any]:
        """R^-1 S, scaled to S^H W = 1."""
        R, S = self.covariance.as_array(precise), self.steering.as_array(precise)
        ray = solve(R, S)
        return np.asarray(ray / (np.conj(S) @ ray))

    def first_weights(self, precise: bool = False) -> NDArray[Any]:
        return self.capon(precise) if self.weights is None else self.weights.as_array(precise)


def solve(matrix: NDArray[Any], vector: NDArray[Any]) -> NDArray[Any]:
    """matrix^-1 vector, for floats or mpmath numbers."""
    if matrix.dtype != object:
        return np.linalg.solve(matrix, vector)
    solution = mpmath.lu_solve(mpmath.matrix(matrix.tolist()), mpmath.matrix(vector.tolist()))
    return np.array(list(solution), dtype=object)


def _per_layer(value: Any, width: int) -> list[Any] | None:
    """The entries of a list with a vector for each layer; None for a single vector."""
    if not isinstance(value, list | tuple) and not (
        isinstance(value, np.ndarray) and value.ndim == 2 and min(value.shape) > 1
    ):
        return None
    sizes = [len(x) if hasattr(x, "__len__") and not isinstance(x, str) else None for x in value]
    is_flat = all(size is None for size in sizes) and not any(x is None for x in value)
    is_column = width > 1 and sizes == [1] * width
    return None if is_flat or is_column else list(value)


def read_layers(
    covariance: Any, steering: Any, weights: Any, widths: Any, layers: Any
) -> tuple[Numbers, Numbers, Numbers | None, tuple[HiddenLayer, ...]]:
    """The first layer's covariance, steering vector and weights, and the hidden layers."""
    R, labels = inputs.covariance_matrix(covariance), inputs.labels_of(covariance)
    width = len(R.floats)
    lists = {
        "steering": _per_layer(steering, width),
        "weights": _per_layer(weights, width),
        "widths": None if widths is None else list(np.atleast_1d(widths)),
    }
    depths = {name: len(entries) for name, entries in lists.items() if entries is not None}
    if layers is not None:
        depths["layers"] = inputs.whole_number(layers, "layers", least=1)
    if len(set(depths.values())) > 1 or 0 in depths.values():
        found = ", ".join(f"{name} gives {depth}" for name, depth in depths.items())
        raise InputError(f"The numbers of layers do not match: {found}.")
    rest = [None] * (max(depths.values(), default=1) - 1)
    steerings, all_weights = (
        lists["steering"] or [steering, *rest],
        lists["weights"] or [weights, *rest],
    )
    sizes = lists["widths"] or [None, *rest]

    def first(value: Any, name: str) -> Numbers:
        return inputs.same_size(
            inputs.vector(value, name, labels), name, width, "a row of covariance"
        )

    if sizes[0] is not None and inputs.whole_number(sizes[0], "widths[0]", least=1) != width:
        raise InputError(f"widths[0] is {sizes[0]}, but the first layer has {width} inputs.")
    S = first(steerings[0], "steering")
    W = None if all_weights[0] is None else first(all_weights[0], "weights")
    hidden = zip(range(2, len(sizes) + 1), steerings[1:], all_weights[1:], sizes[1:], strict=True)
    return R, S, W, tuple(_hidden_layer(*layer, width) for layer in hidden)


def _hidden_layer(number: int, steering: Any, weights: Any, width: Any, usual: int) -> HiddenLayer:
    names = f"the steering vector of layer {number}", f"the weight vector of layer {number}"
    S, W = (
        None if value is None else inputs.vector(value, name)
        for value, name in zip((steering, weights), names, strict=True)
    )
    if width is None:
        width = next((x.floats.size for x in (W, S) if x is not None), usual)
    plain = _plain_layer(inputs.whole_number(width, f"the width of layer {number}", least=1))
    if S is None and W is None:
        return plain
    return HiddenLayer(
        inputs.same_size(S or plain.steering, names[0], int(width), "that layer"),
        inputs.same_size(W or plain.weights, names[1], int(width), "that layer"),
    )


@cache
def _plain_layer(width: int) -> HiddenLayer:
    weights = inputs.numbers([Fraction(1, width)] * width, "weights")
    return HiddenLayer(inputs.numbers([1] * width, "steering"), weights)

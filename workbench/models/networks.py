"""Perceptrons, eqs. (2) and (3), and radial basis networks, eq. (4): Φ = I ⊗ Σ."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from workbench.codegen.kernel import Array, Derivative, Kernel
from workbench.errors import ModelError
from workbench.models import family
from workbench.models.family import Family, Scaling
from workbench.models.network_code import A, B, U, Z, network_code
from workbench.models.numbers import numeric, whole_number
from workbench.symbolic.parser import formula_text, symbol

ACTIVATIONS = {
    **dict.fromkeys(("logistic", "sigmoid"), "1/(1 + exp(-u))"),
    "tanh": "tanh(u)",
    "softplus": "log(1 + exp(u))",
    "relu": "Max(0, u)",
    "gelu": "u*ndtr(u)",
    "silu": "u/(1 + exp(-u))",
}
BASES = {
    "gaussian": "exp(-u)",
    "multiquadric": "sqrt(1 + Abs(u))",
    "inverse-multiquadric": "1/sqrt(1 + Abs(u))",
    "cauchy": "1/(1 + Abs(u))",
    "thin-plate": "u*log(Abs(u))",
}


def mlp(
    inputs: int | Sequence[str],
    units: int,
    outputs: int | Sequence[str] = 1,
    activation: str | sp.Expr = "logistic",
    bias: bool = True,
    skip: bool = False,
) -> "Perceptron":
    """A perceptron with one hidden layer: y_i = w_i0 + Σ_k w_ik σ(a_kᵀz + b_k) + Σ_j v_ij z_j.

    `activation` is logistic, tanh, softplus, relu, gelu, silu, or any formula in one variable.
    `bias` adds w_i0 (the paper's perceptron has none), and `skip` adds the v_ij.

    >>> mlp(inputs=2, units=1).parameters
    ('a1_1', 'a1_2', 'b1', 'w1_0', 'w1_1')
    """
    return Perceptron(inputs, units, outputs, formula_text(activation), bias, skip)


def rbf(
    inputs: int | Sequence[str],
    units: int,
    outputs: int | Sequence[str] = 1,
    basis: str | sp.Expr = "gaussian",
) -> "RadialBasisNetwork":
    """A radial basis network: y_i = w_i0 + Σ_k w_ik φ(b_k ‖z − a_k‖²).

    `basis` is gaussian (φ(u) = exp(−u)), multiquadric, inverse-multiquadric, cauchy, thin-plate,
    or any formula in one variable.

    >>> rbf(inputs=1, units=2).parameters
    ('b1', 'b2', 'a1_1', 'a2_1', 'w1_0', 'w1_1', 'w1_2')
    """
    return RadialBasisNetwork(inputs, units, outputs, formula_text(basis))


class Network(Family):
    """Outputs that weigh units shape(inner(Σ_j link(z_j, a_kj), b_k))."""

    link: sp.Expr
    inner: sp.Expr

    def _build(
        self,
        arguments: dict[str, Any],
        shape: sp.Expr,
        bias: bool,
        skip: bool,
    ) -> None:
        inputs = family.columns(arguments["inputs"], "inputs", "x", "z")
        outputs = family.columns(arguments["outputs"], "outputs", "y", "y")
        if len(shape.free_symbols) > 1:
            raise ModelError(f"A unit's formula has one variable, but {shape} has several.")
        self.shape = shape.xreplace({shape.free_symbols.pop(): U})
        self.units, self.bias, self.skip = whole_number(arguments["units"], "units"), bias, skip
        n, p = len(inputs.names), self.units
        family.check_size(p * (n + 1) + len(outputs.names) * (bias + p + n * skip))
        first_a, a_step, first_b, b_step = self._places = self._arrangement(n, p)
        self._a = first_a + a_step * np.arange(p)[:, None] + np.arange(n)
        self._b = first_b + b_step * np.arange(p)
        nonlinear = np.empty(p * (n + 1), dtype=object)
        nonlinear[self._a] = [[f"a{k + 1}_{j + 1}" for j in range(n)] for k in range(p)]
        nonlinear[self._b] = [f"b{k + 1}" for k in range(p)]
        columns = [("w", k) for k in range(1 - bias, p + 1)] + [
            ("v", j + 1) for j in range(n * skip)
        ]
        linear = [f"{c}{i + 1}_{k}" for i in range(len(outputs.names)) for c, k in columns]
        sizes = {"inputs": family.described(inputs), "outputs": family.described(outputs)}
        super().__init__({**arguments, **sizes, "units": p}, inputs, outputs, [*nonlinear], linear)

    @abstractmethod
    def _arrangement(self, n: int, p: int) -> tuple[int, int, int, int]:
        """Where in β the first a_k starts and how far on the next does; the same for the b_k."""

    @cached_property
    def expressions(self) -> tuple[sp.Expr, ...]:
        z = [symbol(name) for name in self.inputs]
        beta = [symbol(name) for name in self.nonlinear]
        features = [sp.S.One] * self.bias
        for a, b in zip(self._a, self._b, strict=True):
            links = (self.link.xreplace({Z: z_j, A: beta[i]}) for z_j, i in zip(z, a, strict=True))
            argument = self.inner.xreplace({U: sp.Add(*links), B: beta[b]})
            features.append(self.shape.xreplace({U: argument}))
        features += z * self.skip
        weights = sp.Matrix(len(self.outputs), len(features), [*map(symbol, self.linear)])
        return tuple(weights * sp.Matrix(features))

    @property
    def constant_output(self) -> Array:
        width = len(self.linear) // len(self.outputs)
        return np.asarray((np.arange(len(self.linear)) % width == 0) * float(self.bias))

    @cached_property
    def _unit(self) -> sp.Expr:
        return self.shape.xreplace({U: self.inner})

    def kernel(self, derivative: Derivative = "parameters", precise: bool = False) -> Kernel:
        shape = (len(self.inputs), len(self.outputs), int(self.bias), int(self.skip))
        layout = np.array([self.units, *self._places], dtype=np.int64)
        return network_code(self.link, self._unit, shape, derivative, precise), layout, np.empty(0)

    def __repr__(self) -> str:
        arguments = self.spec
        name = "mlp" if arguments.pop("kind") == "Perceptron" else "rbf"
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


class Perceptron(Network):
    """A perceptron with one hidden layer. Build one with `mlp`."""

    link, inner = A * Z, U + B

    def __init__(
        self, inputs: Any, units: int, outputs: Any, activation: str, bias: bool, skip: bool
    ) -> None:
        if bias not in (True, False) or skip not in (True, False):
            raise ModelError(f"bias and skip are True or False, not {bias!r} and {skip!r}.")
        sizes = {"inputs": inputs, "units": units, "outputs": outputs}
        self._build(
            {**sizes, "activation": activation, "bias": bool(bias), "skip": bool(skip)},
            family.unit_formula(activation, ACTIVATIONS, "activation"),
            bool(bias),
            bool(skip),
        )

    def _arrangement(self, n: int, p: int) -> tuple[int, int, int, int]:
        return 0, n + 1, n, n + 1

    def scaling(self, low: Array, high: Array) -> Scaling:
        if self.skip and not self.bias:  # no parameter could take up a shift of the skip term
            high = np.maximum(np.abs(low), np.abs(high))
            low = -high
        return super().scaling(low, high)

    def to_user(self, x: Array, scaling: Scaling) -> Array:
        user, l = np.array(x), len(self.nonlinear)
        user[..., self._a] /= scaling.spread
        user[..., self._b] -= user[..., self._a] @ scaling.centre
        if self.skip:
            width = len(self.linear) // len(self.outputs)
            for start in range(l, len(self.parameters), width):
                slopes = user[..., start + self.bias + self.units : start + width]
                slopes /= scaling.spread
                user[..., start] -= slopes @ scaling.centre
        return user

    def layout(self, scaled: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        # A unit's input varies about as much however many inputs feed it.
        reach = 2 * min(1.0, np.sqrt(3 / len(self.inputs)))
        mean = rng.uniform(-2, 2, len(self.nonlinear))
        mean[self._a] *= reach / 2
        return mean, np.full(len(mean), 3.0)


class RadialBasisNetwork(Network):
    """A radial basis network. Build one with `rbf`.

    Its distance is the paper's. Where inputs differ in their units, `params` may also hold a
    scale h_j for each, and the distance is then Σ_j ((z_j − a_kj) / h_j)².
    """

    link, inner = (Z - A) ** 2, B * U

    def __init__(self, inputs: Any, units: int, outputs: Any, basis: str) -> None:
        arguments = {"inputs": inputs, "units": units, "outputs": outputs, "basis": basis}
        self._build(arguments, family.unit_formula(basis, BASES, "basis"), bias=True, skip=False)

    def _arrangement(self, n: int, p: int) -> tuple[int, int, int, int]:
        return p, n, 0, 1

    @property
    def _scale_names(self) -> list[str]:
        return [f"h{j + 1}" for j in range(len(self.inputs))]

    def _evaluate_params(
        self, inputs: Array, params: Any, derivative: Derivative
    ) -> tuple[Array, Array]:
        if not hasattr(params, "keys") or not any(h in params for h in self._scale_names):
            return super()._evaluate_params(inputs, params, derivative)
        params, precise = dict(params), inputs.dtype == object
        scales = numeric([params.pop(h, 1) for h in self._scale_names], "h", precise=precise)
        if (scales <= 0).any():
            raise ModelError(f"The scales {', '.join(self._scale_names)} must be positive.")
        units = np.ones(len(self.parameters), dtype=scales.dtype)
        units[self._a] = scales
        value, slopes = self.evaluate(
            inputs / scales, self.vector(params, precise) / units, derivative
        )
        return value, slopes / units[: slopes.shape[-1]]

    def to_user(self, x: Array, scaling: Scaling) -> Array:
        user = self.change_to_user(x, scaling)
        user[..., self._a] += scaling.centre
        return user

    def change_to_user(self, change: Array, scaling: Scaling) -> Array:
        user = np.array(change)
        user[..., self._a] *= scaling.spread
        if np.ptp(scaling.spread) == 0:
            user[..., self._b] /= scaling.spread[0] ** 2
        return user

    def user_params(self, x: Array, scaling: Scaling) -> dict[str, float]:
        params = super().user_params(x, scaling)
        if np.ptp(scaling.spread) > 0:
            params.update(zip(self._scale_names, scaling.spread.tolist(), strict=True))
        return params

    def _prior_scaling(self, low: Array, high: Array) -> Scaling:
        scaling = self.scaling(low, high)
        varying = scaling.spread[high > low] if (high > low).any() else scaling.spread
        return Scaling(scaling.centre, np.full(len(low), np.sqrt(np.mean(varying**2))))

    def layout(self, scaled: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        n = len(self.inputs)
        spacing = 2 / self.units ** (1 / n)
        mean, deviation = np.empty((2, len(self.nonlinear)))
        mean[self._a], deviation[self._a] = family.spread_out(scaled, self.units, rng), spacing / 2
        mean[self._b] = 1 / (n * spacing**2)
        deviation[self._b] = mean[self._b] / 2
        return mean, deviation

"""What every separable model y = offset(z, β) + Φ(z, β) α can do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import mpmath as mp
import numpy as np
import sympy as sp

from workbench.codegen.jit import compiled
from workbench.codegen.kernel import Array, Derivative, Kernel, evaluate
from workbench.codegen.rescaling import derivative
from workbench.errors import InputError, ModelError
from workbench.models.numbers import numeric, whole_number
from workbench.models.samples import Columns
from workbench.symbolic.parser import symbol
from workbench.typeset.blocks import Block, Typeset


class Model(Typeset, ABC):
    """A separable model. It is immutable, and holds no data and no estimates.

    Vectors of parameters, and the Jacobian's columns, list `nonlinear` (β) and then `linear` (α).
    """

    kinds: ClassVar[dict[str, type["Model"]]] = {}
    is_complex: bool = False

    def __init_subclass__(cls) -> None:
        Model.kinds[cls.__name__] = cls

    def __init__(
        self,
        arguments: dict[str, Any],
        inputs: Columns,
        outputs: Columns,
        nonlinear: list[str],
        linear: list[str],
    ) -> None:
        self._description = json.dumps({"kind": type(self).__name__, **arguments})
        self.input_columns, self.output_columns = inputs, outputs
        self.inputs, self.outputs = inputs.names, outputs.names
        self.nonlinear, self.linear = tuple(nonlinear), tuple(linear)
        self.parameters = self.nonlinear + self.linear
        self._sealed = True

    def __setattr__(self, name: str, value: Any) -> None:
        if "_sealed" in self.__dict__:
            raise AttributeError("A model is immutable; build a new one instead.")
        super().__setattr__(name, value)

    @property
    def spec(self) -> dict[str, Any]:
        """Plain data from which `from_spec` rebuilds the model."""
        return dict(json.loads(self._description))

    @staticmethod
    def from_spec(spec: Mapping[str, Any]) -> "Model":
        """The model that `spec` describes. Its formulas pass through the parser again."""
        arguments = dict(spec)
        return Model.kinds[arguments.pop("kind")](**arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_spec, (self.spec,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._description == other._description

    def __hash__(self) -> int:
        return hash(self._description)

    @property
    @abstractmethod
    def expressions(self) -> tuple[sp.Expr, ...]:
        """Each output as one SymPy expression."""

    @abstractmethod
    def kernel(self, derivative: Derivative = "parameters", precise: bool = False) -> Kernel:
        """The generated code, with scratch space of its own; see `workbench.codegen.kernel`."""

    def symbol(self, name: str) -> sp.Symbol:
        """The symbol of an input or a parameter in `phi` and `jacobian`."""
        return symbol(name)

    @cached_property
    def phi(self) -> sp.ImmutableMatrix:
        """Φ, with a row for each output and a column for each linear parameter."""
        return self._derivatives(self.linear)

    @cached_property
    def offset(self) -> sp.ImmutableMatrix:
        """The part of each output that no linear parameter multiplies."""
        zeros = {self.symbol(name): 0 for name in self.linear}
        return sp.ImmutableMatrix([f.xreplace(zeros) for f in self._public_expressions])

    @cached_property
    def jacobian(self) -> sp.ImmutableMatrix:
        """The derivatives of the outputs in β, then in α."""
        return self._derivatives(self.nonlinear).row_join(self.phi)

    @cached_property
    def _public_symbols(self) -> dict[sp.Symbol, sp.Symbol]:
        return {symbol(name): self.symbol(name) for name in self.inputs + self.parameters}

    @property
    def _public_expressions(self) -> list[sp.Expr]:
        return [f.xreplace(self._public_symbols) for f in self.expressions]

    def _derivatives(self, names: tuple[str, ...]) -> sp.ImmutableMatrix:
        entries = [derivative(f, symbol(name)) for f in self.expressions for name in names]
        matrix = sp.ImmutableMatrix(len(self.outputs), len(names), entries)
        return matrix.xreplace(self._public_symbols)

    def predict(self, z: Any, params: Any = None, *, digits: int | None = None) -> Array:
        """The outputs, (N,) or (N, m). `params` is a mapping by name, or a vector (β, α)."""
        return self._run(z, params, "nothing", digits)[0]

    def linearize(
        self, z: Any, params: Any = None, *, digits: int | None = None
    ) -> tuple[Array, Array]:
        """The prediction and its Jacobian: (N,) and (N, l + r), or (N, m) and (N, m, l + r)."""
        return self._run(z, params, "parameters", digits)

    def _run(
        self, z: Any, params: Any, derivative: Derivative, digits: int | None
    ) -> tuple[Array, Array]:
        precise = digits is not None
        with mp.workdps(whole_number(digits, "digits") if precise else mp.mp.dps):
            inputs = self.input_columns.read(z, precise=precise)
            value, jacobian = self._evaluate_params(inputs, params, derivative)
        return (value[:, 0], jacobian[:, 0]) if len(self.outputs) == 1 else (value, jacobian)

    def _evaluate_params(
        self, inputs: Array, params: Any, derivative: Derivative
    ) -> tuple[Array, Array]:
        return self.evaluate(inputs, self.vector(params, inputs.dtype == object), derivative)

    def evaluate(
        self, inputs: Array, x: Array, derivative: Derivative = "nothing"
    ) -> tuple[Array, Array]:
        """Outputs (N, m) and Jacobian (N, m, columns) for checked arrays, float64 or mpmath."""
        precise = inputs.dtype == object
        columns = {"nothing": 0, "parameters": len(x), "inputs": len(self.inputs)}[derivative]
        if inputs.shape[1:] != (len(self.inputs),) or x.shape != (len(self.parameters),):
            raise InputError(
                "The arrays do not have the model's sizes."
            )  # compiled code can't tell
        value = np.empty((len(inputs), len(self.outputs)), inputs.dtype)
        jacobian = np.empty((*value.shape, columns), inputs.dtype)
        z, x = (np.require(a, inputs.dtype, ["C", "W"]) for a in (inputs, x))
        run = _evaluate_model if precise else compiled(_evaluate_model)
        with np.errstate(all="ignore"):
            run(self.kernel(derivative, precise), len(inputs), z, x, value, jacobian, columns)
        return value, jacobian

    def vector(self, params: Any, precise: bool = False, allow_complex: bool = False) -> Array:
        """Parameters given by name, or already in order, as one checked vector (β, α)."""
        if params is None or hasattr(params, "keys"):
            given = {} if params is None else {str(key): params[key] for key in params.keys()}  # noqa: SIM118
            self.check_names(given, "params")
            missing = [name for name in self.parameters if name not in given]
            if missing:
                raise InputError(f"params has no value for {', '.join(missing[:12])}.")
            params = [given[name] for name in self.parameters]
        if np.shape(params) != (len(self.parameters),):
            raise InputError(
                f"params must be a mapping by name, or {len(self.parameters)} numbers in the order "
                f"of model.parameters; it has shape {np.shape(params)}."
            )
        options = {"precise": precise, "allow_complex": allow_complex}
        return numeric([params], "params", self.parameters, **options)[0]  # type: ignore[no-any-return]

    def check_names(self, names: Any, what: str) -> None:
        """Refuse a name that is not one of the parameters."""
        unknown = sorted(set(map(str, names)) - set(self.parameters))
        if unknown:
            raise ModelError(
                f"{what} names {unknown[0]!r}, which is not a parameter. The parameters are "
                f"{', '.join(self.parameters[:20])}{', ...' * (len(self.parameters) > 20)}."
            )

    def blocks(self) -> list[Block]:
        from workbench.models.display import model_blocks

        return model_blocks(self)


def _evaluate_model(
    kernel: Kernel, count: int, z: Array, x: Array, value: Array, jacobian: Array, columns: int
) -> None:
    evaluate(kernel, count, z, x, value, jacobian, columns, 1)

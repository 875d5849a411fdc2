"""Models written as a formula."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from workbench.codegen.derive import finite_forms
from workbench.codegen.functions import generate
from workbench.codegen.kernel import Array, Derivative, Kernel, entry_point
from workbench.codegen.rescaling import is_complex
from workbench.errors import ModelError
from workbench.models.model import Model
from workbench.models.numbers import complex_parts
from workbench.models.samples import Columns
from workbench.models.separability import Separability, natural_order
from workbench.symbolic.parser import formula_text, parse_equation, symbol

MAX_PARAMETERS = 500
Names: TypeAlias = str | sp.Symbol | Sequence[str | sp.Symbol]


def formula(
    expression: str | sp.Expr | Sequence[str | sp.Expr],
    inputs: Names | None = None,
    *,
    linear: Names | None = None,
) -> "Formula":
    """A model from text or SymPy; a list of formulas is a model with several outputs.

    Every name that is not among `inputs` is a parameter. `inputs` may be left out if exactly one
    of x, t and z appears. The linear parameters are the largest set that is linear together, and
    of equal sets the first in alphabetical order; `linear` overrides that.

    >>> model = formula("a*exp(-k*t) + c", inputs="t")
    >>> model.linear, model.nonlinear
    (('a', 'c'), ('k',))
    >>> model.jacobian
    Matrix([[-a*t*exp(-k*t), exp(-k*t), 1]])
    """
    several = isinstance(expression, list | tuple | sp.MatrixBase | sp.Tuple)
    parts: list[Any] = list(expression) if several else [expression]
    texts = [formula_text(part) for part in parts]
    own = {s for part in parts if isinstance(part, sp.Basic) for s in part.atoms(sp.Symbol)}
    if len({s.name for s in own}) < len(own):
        twice = next(s.name for s in own if sum(s.name == other.name for other in own) > 1)
        raise ModelError(f"Two different symbols are both named {twice}; use one of them.")
    return Formula(
        texts,
        None if inputs is None else _names(inputs, texts),
        None if linear is None else _names(linear, texts),
        symbols={s.name: s for s in own},
    )


def _names(given: Any, texts: Sequence[str]) -> list[str]:
    if isinstance(given, str):
        quoted = any(f"`{given}`" in text for text in texts)
        return [given] if quoted else given.replace(",", " ").split()
    if isinstance(given, sp.Symbol | sp.Indexed):
        return [str(given)]
    if not hasattr(given, "__iter__") or isinstance(given, set):
        raise ModelError(f"Give names in order, such as 'x' or ['x', 'u'], not {given!r}.")
    return [str(name) for name in given]


class Formula(Model):
    """A model whose outputs are SymPy expressions. Build one with `formula`."""

    def __init__(
        self,
        formulas: Sequence[str],
        inputs: Sequence[str] | None,
        linear: Sequence[str] | None,
        symbols: dict[str, sp.Symbol] | None = None,
    ) -> None:
        if not formulas:
            raise ModelError("The list of formulas is empty.")
        labels, self._expressions = zip(*map(parse_equation, formulas), strict=True)
        self._symbols = symbols or {}
        self.is_complex = any(map(is_complex, self._expressions))
        names = {s.name for f in self._expressions for s in f.free_symbols}
        inputs = _checked_inputs(inputs, names, self._expressions)
        parameters = natural_order(names - set(inputs))
        if len(parameters) > MAX_PARAMETERS:
            raise ModelError(
                f"The formula has {len(parameters)} parameters; the limit is {MAX_PARAMETERS}. "
                "For many like units use mlp, rbf or sugeno."
            )
        if set(labels) & set(parameters):
            name = next(label for label in labels if label in parameters)
            raise ModelError(f"{name} stands on both sides of '='. Solve the formula for it.")
        separability = Separability(self._expressions, parameters)
        if linear is None:
            linear = separability.largest_linear_set()
        else:
            separability.check(linear)
        named = len(set(labels) - {None}) == len(labels)
        super().__init__(
            {"formulas": list(formulas), "inputs": inputs, "linear": list(linear)},
            Columns("x", tuple(inputs), binding=True),
            Columns("y", labels, binding=True) if named else Columns.numbered("y", len(labels)),
            [name for name in parameters if name not in linear],
            list(linear),
        )

    @property
    def expressions(self) -> tuple[sp.Expr, ...]:
        return tuple(self._expressions)

    def symbol(self, name: str) -> sp.Symbol:
        return self._symbols.get(name, symbol(name))

    def kernel(self, derivative: Derivative = "parameters", precise: bool = False) -> Kernel:
        if self.is_complex:
            raise ModelError(
                "This formula has complex values, which only predict and fit support. Elsewhere "
                "give its real and imaginary parts as two outputs: ['re(...)', 'im(...)']."
            )
        code = _code(self.expressions, self.inputs, self.parameters, derivative, precise)
        return code, np.empty(0, np.int64), np.empty(0)

    @cached_property
    def real_form(self) -> "Formula":
        """The same model on real numbers alone, for complex data or complex amplitudes.

        Each output becomes (real, imaginary), and so does each linear parameter a, in that order,
        under the names "a.real" and "a.imag". The nonlinear parameters stay real.
        """
        halves = {name: (f"{name}.real", f"{name}.imag") for name in self.linear}
        split = {symbol(a): symbol(b) + sp.I * symbol(c) for a, (b, c) in halves.items()}
        texts = [formula_text(f.xreplace(split)) for f in self.expressions]
        return Formula(
            [f"{part}({text})" for text in texts for part in ("re", "im")],
            self.inputs,
            [name for pair in halves.values() for name in pair],
        )

    def _evaluate_params(
        self, inputs: Array, params: Any, derivative: Derivative
    ) -> tuple[Array, Array]:
        x = self.vector(params, inputs.dtype == object, allow_complex=True)
        real, imaginary = complex_parts(x)
        if not self.is_complex and not imaginary.any():
            return self.evaluate(inputs, x, derivative)
        l = len(self.nonlinear)
        if imaginary[:l].any():
            name = self.nonlinear[int(np.flatnonzero(imaginary[:l])[0])]
            raise ModelError(f"Only linear parameters may be complex, and {name} is not linear.")
        halves = np.r_[real[:l], np.column_stack([real[l:], imaginary[l:]]).ravel()]
        value, jacobian = self.real_form.evaluate(inputs, halves, derivative)
        jacobian = np.concatenate([jacobian[..., :l], jacobian[..., l::2]], axis=-1)
        return value[:, ::2] + 1j * value[:, 1::2], jacobian[:, ::2] + 1j * jacobian[:, 1::2]

    def __repr__(self) -> str:
        equations = "; ".join(
            f"{y} = {f}" for y, f in zip(self.outputs, self.expressions, strict=True)
        )
        return (
            f"<formula {equations} | inputs: {', '.join(self.inputs)} | "
            f"linear: {', '.join(self.linear) or 'none'} | "
            f"nonlinear: {', '.join(self.nonlinear) or 'none'}>"
        )


def _checked_inputs(
    inputs: Sequence[str] | None, names: set[str], expressions: Sequence[sp.Expr]
) -> list[str]:
    known = ", ".join(natural_order(names)) or "none"
    if inputs is None:
        inputs = [name for name in "xtz" if name in names]
        if len(inputs) != 1:
            raise ModelError(f"Say which of the formula's names ({known}) are inputs: inputs=...")
    if not inputs or len(set(inputs)) < len(inputs):
        raise ModelError(f"inputs must name at least one input, and each once, not {inputs}.")

    def loosely(name: str) -> str:
        return re.sub(r"[\W_]", "", name).lower()

    # An unused input is harmless, unless a slip of the pen has made a parameter of it.
    parameters = {loosely(name) for name in names - set(inputs)}
    none_used = not names & set(inputs) and not all(f.is_Atom for f in expressions)
    for name in inputs:
        if name not in names and (none_used or loosely(name) in parameters):
            raise ModelError(f"The input {name!r} is not in the formula, whose names are {known}.")
    return list(inputs)


@cache
def _code(
    expressions: tuple[sp.Expr, ...],
    inputs: tuple[str, ...],
    parameters: tuple[str, ...],
    derivative: Derivative,
    precise: bool,
) -> Any:
    """SymPy's derivatives, lambdified for one sample and looped over many."""
    z, x, value, jacobian = map(sp.IndexedBase, ("z", "x", "value", "jacobian"))
    first_input, row, first_entry, row_step, column_step = places = sp.symbols(
        "first_input row first_entry row_step column_step", integer=True
    )
    # Users' names never reach the generated source.
    safe = {name: symbol(f"v{i}") for i, name in enumerate(inputs + parameters)}
    renamed = {symbol(name): stand_in for name, stand_in in safe.items()}
    loads = [(safe[name], z[first_input + j]) for j, name in enumerate(inputs)]
    loads += [(safe[name], x[j]) for j, name in enumerate(parameters)]
    variables = {"nothing": (), "parameters": parameters, "inputs": inputs}[derivative]
    stores: list[tuple[sp.Expr, sp.Expr]] = []
    for i, expression in enumerate(expressions):
        forms = finite_forms(expression, [symbol(name) for name in variables])
        targets = [
            jacobian[first_entry + i * row_step + j * column_step] for j in range(len(variables))
        ]
        stores += zip([value[row + i], *targets], (f.xreplace(renamed) for f in forms), strict=True)
    arrays = [array.label for array in (z, x, value, jacobian)]
    sample = generate([*arrays, *places], loads=loads, stores=stores, precise=precise)
    n, m = len(inputs), len(expressions)

    def rows(
        count: int,
        z: Array,
        x: Array,
        value: Array,
        jacobian: Array,
        row_step: int,
        column_step: int,
        layout: Array,
        work: Array,
    ) -> None:
        for t in range(count):
            sample(z, x, value, jacobian, t * n, t * m, t * m * row_step, row_step, column_step)

    return rows if precise else entry_point(rows)

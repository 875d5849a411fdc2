"""A user's activation or rule as a compiled function that the simulator's loop can call."""

import re
from functools import lru_cache
from typing import Any

import numba
import sympy as sp

from workbench.codegen import nodes
from workbench.codegen.functions import generate, scalar_function
from workbench.errors import ModelError
from workbench.jitter.activation import read_activation
from workbench.jitter.rules import Components
from workbench.jitter.symbols import e, g, y
from workbench.symbolic.parser import parse_formula, symbol

REAL_PART, IMAGINARY_PART = symbol("real_part"), symbol("imaginary_part")
_COMPLEX, _VECTOR = numba.complex128, numba.complex128[::1]


def in_parts(activation: Any, real: bool) -> sp.Expr:
    """The activation as a formula in the real and the imaginary part of its argument."""
    text, expression, y = read_activation(activation)
    if others := sorted(map(str, expression.free_symbols - {y})):
        raise ModelError(f"To simulate {expression}, put numbers in place of {', '.join(others)}.")
    if real:
        return expression.xreplace({y: REAL_PART})
    # The parser takes letters to be real, and would read Abs(y)**2 as y**2.
    name = re.escape(y.name)
    whole = f"({REAL_PART} + 1j*{IMAGINARY_PART})"
    formula = parse_formula(re.sub(rf"`{name}`|(?<![\w.]){name}(?![\w(])", whole, text))
    ordered = formula.atoms(sp.Max, sp.Min, sp.Heaviside, sp.core.relational.Relational)
    if any(part.is_real is not True for node in ordered for part in node.args):
        raise ModelError(
            f"{expression} compares its argument, and complex numbers have no order. "
            "Simulate real data, with real=True."
        )
    return formula


def _callable(function: Any, signature: Any) -> Any:
    # A cfunc has one type whatever its body, so the loop compiles once for all of them.
    if numba.config.DISABLE_JIT:
        return function
    try:
        return numba.cfunc(signature, error_model="numpy")(function)
    except numba.TypingError as error:
        raise ModelError(
            "This activation or rule calls a function that has no complex form here. An "
            "activation can be simulated on real data, with real=True."
        ) from error


@lru_cache(maxsize=16)
def activation_function(formula: sp.Expr) -> Any:
    value = scalar_function([REAL_PART, IMAGINARY_PART], formula)
    return _callable(lambda u, v: value(u, v)[0] + 0j, _COMPLEX(numba.float64, numba.float64))


@lru_cache(maxsize=16)
def direction_function(rule: Components) -> Any:
    z, W, h = map(sp.IndexedBase, "zWh")
    known = {sp.conjugate: nodes.Conjugate, sp.re: nodes.RealPart, sp.im: nodes.ImaginaryPart}
    entries = sp.Tuple(*rule.entries).replace(
        lambda x: x.func in known, lambda x: known[x.func](*x.args)
    )
    fill = generate(
        [z.label, W.label, y, g, e, h.label],
        loads=[(x, z[k]) for k, x in enumerate(rule.inputs)]
        + [(x, W[k]) for k, x in enumerate(rule.weights)],
        stores=[(h[k], entry) for k, entry in enumerate(entries)],
    )

    def direction(z: Any, W: Any, y: Any, g: Any, e: Any, h: Any) -> None:
        fill(z, W, y, g, e, h)

    return _callable(direction, numba.void(_VECTOR, _VECTOR, _COMPLEX, _COMPLEX, _COMPLEX, _VECTOR))

"""Activation formulas and their Volterra coefficients."""

from typing import Any

import sympy as sp

from workbench.errors import ModelError
from workbench.jitter.formulas import Formulas
from workbench.jitter.inputs import whole_number
from workbench.symbolic.parser import formula_text, parse_formula, symbol
from workbench.typeset.blocks import Block, Equation, Paragraph

_NAMED = {
    "logistic": "1/(1 + exp(-y))",
    "sigmoid": "1/(1 + exp(-y))",
    "tanh": "tanh(y)",
    "relu": "Max(y, 0)",
    "softplus": "log(1 + exp(y))",
}


def read_activation(activation: Any, variable: Any = None) -> tuple[str, sp.Expr, sp.Symbol]:
    """The text, the expression and the argument of an activation."""
    text = formula_text(activation).strip()
    if text.isidentifier() and len(text) > 1:  # else a misspelt name would be the identity
        if text.lower() not in _NAMED:
            raise ModelError(
                f"Unknown activation {text!r}; give one of {', '.join(_NAMED)}, or a formula "
                "such as 'y/4'."
            )
        text = _NAMED[text.lower()]
    expression = parse_formula(text)
    letters = expression.free_symbols
    named = [symbol(str(variable))] if variable else [symbol("y"), symbol("x")]
    found = [x for x in named if x in letters] or ([] if variable else list(letters))
    if not found or (len(found) > 1 and found[0] not in named):
        raise ModelError(
            f"It is not clear what the argument of the activation {expression} is. Call it y."
        )
    return text, expression, found[0]


def volterra_coefficients(activation: Any, order: int = 5, variable: Any = None) -> Formulas:
    """a_0 ... a_order of F(y) = sum a_j y^j, for a formula in text or SymPy, or a name.

    The argument is `variable`, or else y, x or the only letter. Other letters stay symbolic.

    >>> tuple(volterra_coefficients("1/(1 + exp(-p*y))", order=3))
    (1/2, p/4, 0, -p**3/48)
    """
    _, F, y = read_activation(activation, variable)
    order = whole_number(order, "order", least=0)
    right, left = (_one_sided(F, y, side, order) for side in (1, -1))
    for j, (above, below) in enumerate(zip(right, left, strict=True)):
        if sp.simplify(above - below) != 0:
            raise ModelError(
                f"{F} has no Volterra coefficient a_{j}: it is {above} from the right of zero "
                f"and {below} from the left."
            )
    if isinstance(activation, sp.Expr):  # hand back the user's own letters
        own = {symbol(x.name): x for x in activation.free_symbols}
        right = [a.xreplace(own) for a in right]
    notes: list[Block] = [Paragraph("for the activation"), Equation(sp.Function("F")(y), F)]
    return Formulas(right, sp.symbols(f"a_:{order + 1}"), notes)


def _one_sided(F: sp.Expr, y: sp.Symbol, side: int, order: int) -> list[sp.Expr]:
    t = sp.Dummy("t", positive=True)
    near = {y: side * sp.Rational(1, 10**30)}
    smooth = F.replace(
        lambda x: isinstance(x, sp.Abs | sp.Max | sp.Min | sp.sign | sp.Heaviside) and x.has(y),
        lambda x: x.rewrite(sp.Piecewise, deep=False),
    ).replace(sp.Piecewise, lambda *cases: sp.Piecewise(*((x, c.subs(near)) for x, c in cases)))
    try:
        series = sp.Poly(sp.series(smooth.subs(y, side * t), t, 0, order + 1).removeO(), t)
    except (sp.PolynomialError, sp.PoleError, NotImplementedError):
        raise ModelError(f"{F} has no power series about {y} = 0 up to order {order}.") from None
    return [sp.factor(side**j * series.nth(j)) for j in range(order + 1)]

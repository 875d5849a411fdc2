"""The first-order theory in closed form, for any width. `perturbation` derives the same."""

from dataclasses import dataclass, replace

import sympy as sp

from workbench.jitter.forms import QuadraticForm
from workbench.jitter.inputs import choice
from workbench.jitter.isserlis import between
from workbench.jitter.symbols import (
    ORDER,
    N,
    P,
    R,
    S,
    T,
    a1,
    eps,
    kappa,
    lam,
    n,
    p0,
    q,
    r,
    r_v,
    rho,
    sigma,
    w0,
)
from workbench.typeset.blocks import Block, Equation, Paragraph, Typeset

_lagged = sp.Function("K")(n)

IN_R = {kappa: (1 + r**2) / (1 - r**2), rho: r**2 / (1 - r**2)}
DEFINITIONS = {
    p0: 1 / QuadraticForm(S, R**-1),
    T: sp.Trace(R) - p0 * QuadraticForm(S, sp.Identity(N)),
    lam: QuadraticForm(w0, R),
    q: QuadraticForm(w0, R**-1),
    **IN_R,
}

_per_unit_trace = (1 - 3 * r**2) / (1 - r**2) / 2 - sp.Abs(n)
_at_unit_norm = T * (lam * q - 1) + kappa * (sp.Trace(R) - N * lam) / 2 - T * (2 * rho + sp.Abs(n))
_decay = a1**2 * r ** sp.Abs(n)
_noise = r_v ** sp.Abs(n)
_in_error = r ** sp.Abs(n) / 2 - _noise * r * r_v / (1 - r * r_v) - between(r_v, r)

_FORMS = {
    "unit-gain": (_lagged, _decay * p0 * (1 + eps * T * _per_unit_trace)),
    "unit-norm": (_lagged, _decay * lam * (1 + eps * _at_unit_norm)),
    "norm-drift": (sp.Symbol("nu"), eps**2 * lam * T),
    "frost": (_lagged, _decay * p0 * (1 + eps * sp.Trace(P * R) * _per_unit_trace)),
    "lms": (sp.Symbol("m"), eps * sp.Trace(R) * (1 - 3 * r * r_v) / (1 - r * r_v) / 2),
    "lms-error": (_lagged, a1**2 * sigma**2 * (_noise + eps * sp.Trace(R) * _in_error)),
}


@dataclass(frozen=True, repr=False)
class ClosedForm(Typeset):
    """`name` = `expression`, in the letters of `workbench.jitter_symbols`."""

    name: sp.Expr
    expression: sp.Expr

    @property
    def definitions(self) -> dict[sp.Expr, sp.Expr]:
        """What the expression's abbreviations stand for."""
        letters = sp.Tuple(self.expression, self.expression.xreplace(DEFINITIONS))
        return {x: meaning for x, meaning in DEFINITIONS.items() if letters.has(x)}

    def equation(self, tag: str | None = None) -> Equation:
        """The formula without its definitions."""
        return Equation(self.name, self.expression, tag=tag, order=ORDER)

    def __repr__(self) -> str:
        lines = [(self.name, self.expression), *self.definitions.items()]
        return "\n  where ".join(f"{left} = {right}" for left, right in lines)

    def blocks(self) -> list[Block]:
        """The formula and its definitions."""
        where = [Equation(x, meaning, order=ORDER) for x, meaning in self.definitions.items()]
        blocks: list[Block] = [replace(self.equation(), where=where)]
        if self.expression.has(lam):
            blocks.append(Paragraph(("and ", w0, " is the unit vector along ", R**-1 * S, ".")))
        return blocks


def jitter_closed_form(name: str = "unit-gain") -> ClosedForm:
    """A steady-state result for any width, to leading order in eps = mu a1.

    "unit-gain" and "unit-norm" are the correlation of a1 y / g and of a1 y / |W| under the
    quadratic constraint, and "norm-drift" the growth of ln |W|^2 a step. "frost" is the
    correlation under Frost's rule. "lms" is the misadjustment of plain LMS in noise of standard
    deviation sigma and sample correlation r_v, and "lms-error" the correlation of its error.

    >>> jitter_closed_form("lms").expression.subs(r, 0)
    varepsilon*Trace(R)/2
    """
    return ClosedForm(*_FORMS[choice(name, "closed form", tuple(_FORMS))])

"""The first-order theory in closed form, for any width. `perturbation` derives the same."""

from functools import cache

import sympy as sp

from workbench.errors import InputError
from workbench.jitter.coefficients import Formulas
from workbench.jitter.forms import QuadraticForm
from workbench.jitter.isserlis import between
from workbench.jitter.symbols import (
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
)
from workbench.typeset.blocks import Block, Equation, Paragraph

_w0 = sp.MatrixSymbol("w_0", N, 1)
_lagged = sp.Function("K")(n)

IN_R = {kappa: (1 + r**2) / (1 - r**2), rho: r**2 / (1 - r**2)}
DEFINITIONS = {
    p0: 1 / QuadraticForm(S, R**-1),
    T: sp.Trace(R) - p0 * sp.Trace(S * S.adjoint()),
    lam: QuadraticForm(_w0, R),
    q: QuadraticForm(_w0, R**-1),
    **IN_R,
}

_per_unit_trace = (1 - 3 * r**2) / (2 * (1 - r**2)) - sp.Abs(n)
_at_unit_norm = T * (lam * q - 1) + kappa * (sp.Trace(R) - N * lam) / 2 - T * (2 * rho + sp.Abs(n))
_decay = a1**2 * r ** sp.Abs(n)
_noise = r_v ** sp.Abs(n)
_in_error = r ** sp.Abs(n) / 2 - _noise * r * r_v / (1 - r * r_v) - between(r_v, r)

_FORMS = {
    "unit-gain": (_lagged, _decay * p0 * (1 + eps * T * _per_unit_trace)),
    "unit-norm": (_lagged, _decay * lam * (1 + eps * _at_unit_norm)),
    "norm-drift": (sp.Symbol("nu"), eps**2 * lam * T),
    "frost": (_lagged, _decay * p0 * (1 + eps * sp.Trace(P * R) * _per_unit_trace)),
    "lms": (sp.Symbol("m"), eps * sp.Trace(R) * (1 - 3 * r * r_v) / (2 * (1 - r * r_v))),
    "lms-error": (_lagged, a1**2 * sigma**2 * (_noise + eps * sp.Trace(R) * _in_error)),
}


@cache
def jitter_closed_form(name: str = "unit-gain") -> Formulas:
    """A steady-state result to leading order in eps = mu a1, as a tuple of one expression.

    "unit-gain" and "unit-norm" are the correlation of a1 y / g and of a1 y / |W| under the
    quadratic constraint, and "norm-drift" the growth of ln |W|^2 a step. "frost" is the
    correlation under Frost's rule, "lms" the misadjustment of plain LMS in noise of standard
    deviation sigma and sample correlation r_v, and "lms-error" the correlation of its error.

    >>> jitter_closed_form("lms")[0].subs(r, 0)
    varepsilon*Trace(R)/2
    """
    if name not in _FORMS:
        raise InputError(f"Unknown result {name!r}; choose one of {', '.join(map(repr, _FORMS))}.")
    left, right = _FORMS[name]
    used = [x for x in DEFINITIONS if right.has(x) or (x == p0 and right.has(T))]
    notes: list[Block] = [Equation(x, DEFINITIONS[x]) for x in used]
    if right.has(lam):
        notes.append(Paragraph(("and ", _w0, " is the unit vector along ", R**-1 * S, ".")))
    return Formulas([right], [left], [Paragraph("where"), *notes] if notes else [])

"""The neuron terms (3)-(7) of Zimina (2015), and the layer coefficients (9)-(12)."""

from functools import cache

import sympy as sp

from workbench.errors import InputError
from workbench.jitter.forms import QuadraticForm, by_invariant, for_all_ones, scaled, terms_of
from workbench.jitter.formulas import Formulas, prose, term_by_term
from workbench.jitter.symbols import R_SS, A, B, M, R, S, W, a1, alpha, mu, n, r
from workbench.typeset.blocks import Paragraph

_c = mu**2 * a1**4
_decay = r ** sp.Abs(n)


def _form(matrix: sp.MatrixExpr) -> sp.Expr:
    return QuadraticForm(W, matrix)


def _letters(covariance: sp.MatrixSymbol) -> Paragraph:
    text = (
        "Here {W} is the neuron's stationary weight vector and {} the spatial covariance of its "
        "input. The paper does not define {R_SS}, taken as {}, or the constant {M}, left free."
    )
    return Paragraph(prose(text, covariance, S * S.adjoint()))


@cache
def neuron_terms() -> Formulas:
    """A1, B1, C1 and D1 of eqs. (4)-(7), as printed in our copy; eq. (3) is their sum.

    >>> neuron_terms()[0]
    a_1**2*r**Abs(n)*(W.H*R*W)
    """
    trace, trace2 = sp.Trace(R), sp.Trace(R**2)
    A1 = a1**2 * _form(R) * _decay
    B1 = (
        _c
        / (M * (1 - r**2))
        * _decay
        * trace
        * (_form(R_SS.adjoint() * R) + r**2 * _form(R * R_SS))
    )
    C1 = (_c * _decay) * (
        r * (1 + r - r**n) / (1 - r) ** 2 * _form(R**3)
        + r / ((1 - r) ** 2 * (1 + r)) * trace * _form(R**2)
        + (2 / (1 - r**2) ** 2 + (1 - r ** (2 * n + 2)) / (1 - r**2)) * trace2 * _form(R)
    )
    bracket = (1 - r**n) / (1 - r**2) + 1 / (1 - r)
    D1 = _c * r**3 * _decay / (1 - r**2) * bracket * trace2 * _form(R**2)
    return Formulas((A1, B1, C1, D1), sp.symbols("A_1 B_1 C_1 D_1"), [_letters(R)], term_by_term)


def _printed() -> list[sp.Expr]:
    """Eqs. (9)-(12) as printed in our copy."""
    trace, trace2 = sp.Trace(B), sp.Trace(B**2)
    second = _form(R_SS.adjoint() * B) / M + r**2 * _form(B * R_SS) / M + r / (1 - r) * _form(B)
    third = (
        r * (1 + r - r**n) / (1 - r) ** 2
        + (2 + (1 - r**2) * (1 - r ** (2 * n + 2))) / (1 - r**2) ** 2 * trace2
    )
    return [
        a1**2 * _form(B) * _decay,
        _c * trace / (1 - r**2) * second * _decay,
        _c * third * _form(B) * _decay,
        _c * r**3 * (2 + r - _decay) / (1 - r**2) ** 2 * trace2 * _form(B**2) * _decay,
    ]


def _derived() -> list[sp.Expr]:
    """Substitute R -> K B in eq. (3), and collect the powers of K."""
    K = sp.Dummy("K", positive=True)
    output = scaled(sp.Add(*neuron_terms()), R, K * B)
    collected: dict[int, sp.Expr] = {}
    for term in terms_of(output, K):
        coefficient, power = term.as_coeff_exponent(K)
        collected[power] = collected.get(power, 0) + coefficient
    return [collected[power] for power in sorted(collected)]


def _difference() -> list[sp.Expr]:
    gaps = [by_invariant(x - y) for x, y in zip(_printed(), _derived(), strict=True)]
    return [sp.Add(*(sp.factor(sp.expand(x)) * key for key, x in gap.items())) for gap in gaps]


def _for_hidden_layer(coefficient: sp.Expr) -> sp.Expr:
    """Terms that now share a factor, such as N^2 |G|^2, are gathered under it."""
    gathered: dict[sp.Expr, sp.Expr] = {}
    for invariant, scalar in by_invariant(coefficient).items():
        constants, in_r = (scalar / _decay).as_independent(r, as_Add=False)
        key = constants * _decay * for_all_ones(invariant)
        gathered[key] = gathered.get(key, 0) + sp.powsimp(in_r)
    return sp.Add(*(key * in_r for key, in_r in gathered.items()))


_FORMS = {"derived": _derived, "printed": _printed, "difference": _difference}


@cache
def layer_coefficients(form: str = "derived", *, hidden: bool = False) -> Formulas:
    """The four coefficients A[alpha, i] of the recursion K[alpha] = sum A[alpha, i] K[alpha-1]^i.

    `form` is "derived" (collected from the neuron terms), "printed" (eqs. (9)-(12) in our copy)
    or "difference" (printed minus derived). With `hidden`, B is all ones, of symbolic width N.
    The letters are in `workbench.jitter_symbols`.

    >>> layer_coefficients("derived", hidden=True)[0]
    a_1**2*r**Abs(n)*Abs(G)**2
    >>> layer_coefficients("difference")[0]
    0
    """
    if form not in _FORMS:
        raise InputError(f"Unknown form {form!r}; choose 'derived', 'printed' or 'difference'.")
    base = sp.IndexedBase("Delta") if form == "difference" else A
    names = [base[alpha, i] for i in range(1, 5)]
    if not hidden:
        return Formulas(_FORMS[form](), names, [_letters(B)], term_by_term)
    values = [_for_hidden_layer(x) for x in layer_coefficients(form)]
    letters = prose(
        "Here {N} is the layer's width, {G} the sum of its weights, {s} the sum of the entries of "
        "{}, and {g} the gain {}.",
        S.adjoint(),
        S.adjoint() * W,
    )
    return Formulas(values, names, [Paragraph(letters)], term_by_term)

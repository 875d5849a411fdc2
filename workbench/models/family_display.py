"""Families with an index and a sum, from the same SymPy pieces that generate their code."""

from collections.abc import Sequence

import sympy as sp

from workbench.codegen.rescaling import derivative
from workbench.models import membership
from workbench.models.family import Family
from workbench.models.fuzzy import Sugeno
from workbench.models.network_code import A, B, U, Z
from workbench.models.networks import Network, Perceptron
from workbench.models.notation import (
    InTurn,
    Partial,
    count_of,
    elided,
    ends,
    listed,
    tidied,
    with_decimals,
)
from workbench.models.sugeno_code import CONSEQUENT, OUTPUT, SHARE, pull_of_a_rule
from workbench.symbolic.parser import symbol
from workbench.typeset import Block, Equation, Inline, Paragraph, TexName, in_order

i, j, k = sp.symbols("i j k", integer=True, positive=True)
ALPHA, BETA, PHI, SIGMA = (sp.MatrixSymbol(x, 1, 1) for x in ("alpha", "beta", "Phi", "Sigma"))


def _indexed(names: str | Sequence[str]) -> list[sp.IndexedBase]:
    return [sp.IndexedBase(symbol(name), real=True) for name in names]


def _row(entries: Sequence[sp.Expr]) -> sp.ImmutableMatrix:
    return sp.ImmutableMatrix([entries])


def _sum(term: sp.Expr, index: sp.Symbol, count: int) -> sp.Expr:
    return sp.Sum(term, (index, 1, count)) if count > 1 else term.xreplace({index: sp.S.One})


def _tidy(slope: sp.Expr) -> sp.Expr:
    return with_decimals(tidied(slope))


def _opening(model: Family, kind: str, parts: str) -> Paragraph:
    """What the model is, and what the user calls its inputs and outputs."""
    text: list[Inline] = [kind]
    for columns, noun in ((model.input_columns, "input"), (model.output_columns, "output")):
        names = (" (", listed(map(symbol, columns.names)), ")") if columns.binding else ""
        text += [", " if noun == "output" else " with ", count_of(columns.names, noun), names]
    return Paragraph((*text, f" and {parts} is"))


def _vectors(model: Family) -> list[Block]:
    counts = (
        f"It has {count_of(model.linear, 'linear parameter')} and "
        f"{count_of(model.nonlinear, 'nonlinear one')}, and equals "
    )
    return [
        Paragraph((counts, PHI * ALPHA, " with")),
        Equation(ALPHA.T, _row(elided(model.linear))),
        Equation(BETA.T, _row(elided(model.nonlinear))),
    ]


_JACOBIAN = ("The Jacobian in ", ALPHA, " is ", PHI, ", and in ", BETA, " it is")


def network_blocks(model: Network) -> list[Block]:
    """A perceptron or a radial basis network."""
    n, m, p = len(model.inputs), len(model.outputs), model.units
    a, b, u, v, w, y, z = _indexed("abuvwyz")
    kind, letter = ("A radial basis network", "varphi")
    if isinstance(model, Perceptron):
        kind, letter = ("A perceptron", "sigma")
    shape, slope = (sp.Function(TexName(letter + x, f"\\{letter}{x}")) for x in ("", "'"))
    row, output = (i, y[i]) if m > 1 else (1, symbol("y"))
    column = j if n > 1 else 1
    own = {Z: z[column], A: a[k, column], B: b[k]}
    own[U] = _sum(model.link.xreplace(own), j, n)
    terms = [w[row, 0]] * model.bias + [_sum(w[row, k] * shape(u[k]), k, p)]
    terms += [_sum(v[row, j] * z[j], j, n)] * model.skip
    features = _row([1] * model.bias + ends(shape(u[k]), k, p) + ends(z[j], j, n) * model.skip)
    stacked = sp.KroneckerProduct(sp.MatrixSymbol(f"I_{m}", m, m), SIGMA)
    by_a = derivative(model.inner, U) * sp.factor_terms(derivative(model.link, A))
    order = [w[row, k], own[A], own[B], own[Z]]
    return [
        _opening(model, kind, count_of(p, "unit")),
        Equation(output, in_order(*terms)),
        Equation(u[k], model.inner.xreplace(own), order=order),
        Equation(shape(U), with_decimals(model.shape)),
        *_vectors(model),
        *(
            [Equation(PHI, stacked), Equation(SIGMA, features)] * (m > 1)
            or [Equation(PHI, features)]
        ),
        Paragraph(_JACOBIAN),
        *(
            Equation(
                Partial(output, own[name]),
                InTurn(w[row, k], slope(u[k]), by.xreplace(own)),
                order=order,
            )
            for name, by in ((A, by_a), (B, derivative(model.inner, B)))
        ),
        Equation(slope(U), _tidy(derivative(model.shape, U))),
    ]


def sugeno_blocks(model: Sugeno) -> list[Block]:
    """A Sugeno system. Rules on a grid share their sets, and so pull on them together."""
    n, p, names = len(model.inputs), model.rule_count, model.membership.parameters
    b, g, q, z, mu, omega, kappa = _indexed([*"bgqz", "mu", "omega", "kappa"])
    (slopes,) = _indexed([model.linear[0][0]])
    shared = model.is_grid and n > 1
    place, column = i if shared else k, j if n > 1 else 1
    own = {
        symbol(name): base[column, place] for name, base in zip(names, _indexed(names), strict=True)
    }
    own[membership.Z] = z[column]
    terms = [_sum(slopes[k, j] * z[j], j, n)] * model.order + [b[k]]
    features = ends(q[k] * sp.Symbol(TexName("z.T", r"z^{\mathsf{T}}")), k, p) * model.order
    # SymPy would write q (g − y) as −q (y − g).
    pull = pull_of_a_rule().subs(CONSEQUENT, OUTPUT + U)
    pull = pull.xreplace({SHARE: q[k], U: in_order(g[k], -OUTPUT)})
    order, member, theta = [q[k], z[column]], mu[column, place], symbol("theta")
    sharing: list[Block] = []
    if shared:
        pull = _sum(InTurn(sp.KroneckerDelta(kappa[k, j], i), pull), k, p)
        counts = " × ".join(map(str, model.set_counts))
        text = (
            *(f"The sets form a {counts} grid. Rule ", k, " tests set ", kappa[k, j], " of input "),
            *(
                j,
                "; the rules run through every combination, the last input's set changing fastest.",
            ),
        )
        sharing.append(Paragraph(text))
    strength = sp.Product(mu[j, kappa[k, j] if shared else k], (j, 1, n)) if n > 1 else member
    by_theta = Partial(sp.log(member), theta)
    shape = model.membership.expression
    return [
        _opening(model, f"A Sugeno system of order {model.order}", count_of(p, "rule")),
        Equation(OUTPUT, _sum(q[k] * g[k], k, p), order=order),
        Equation(g[k], in_order(*terms)),
        Equation(q[k], omega[k] / _sum(omega[i], i, p)),
        Equation(omega[k], strength),
        Equation(member, with_decimals(shape).xreplace(own), order=order),
        *sharing,
        *_vectors(model),
        Equation(PHI, _row(features + ends(q[k], k, p))),
        Paragraph((*_JACOBIAN, ", for a parameter ", theta, " of ", member, ",")),
        Equation(
            Partial(OUTPUT, theta), InTurn(by_theta, pull) if shared else InTurn(pull, by_theta)
        ),
        *(
            Equation(
                Partial(sp.log(member), own[name]),
                _tidy(derivative(sp.log(shape), name)).xreplace(own),
                order=order,
            )
            for name in map(symbol, names)
        ),
    ]

"""A model as mathematics: its outputs, Φ, α, β and the Jacobian."""

from typing import Any

import sympy as sp

from workbench.models.family_display import network_blocks, sugeno_blocks
from workbench.models.fuzzy import Sugeno
from workbench.models.model import Model
from workbench.models.networks import Network
from workbench.models.notation import Partial, count_of, listed, tidied, with_decimals
from workbench.typeset import Block, Equation, Inline, Paragraph, TexName
from workbench.typeset.names import name_tex


def model_blocks(model: Model) -> list[Block]:
    """A formula entry by entry; a family with an index and a sum, whatever its size."""
    if isinstance(model, Network):
        return network_blocks(model)
    if isinstance(model, Sugeno):
        return sugeno_blocks(model)
    return [*_statement(model), *_split(model), *_jacobian(model)]


def _letter(model: Model, name: str) -> sp.Symbol:
    """One of the paper's letters, in bold if the formula uses it for something else."""
    tex = name_tex(name)
    taken = tex in map(name_tex, model.inputs + model.outputs + model.parameters)
    return sp.Symbol(TexName(name, rf"\boldsymbol{{{tex}}}" if taken else tex))


def _output(model: Model, name: str) -> sp.Symbol:
    """An output's symbol. In a*x + b*y the output, which the user has not named, cannot be y."""
    taken = model.inputs + model.parameters
    free = (x for x in (name, f"f{name[1:]}") if x not in taken)
    return model.symbol(next(free, f"{name}_out"))


def _equation(model: Model, left: Any, right: Any) -> Equation:
    order = [*map(model.symbol, model.linear + model.nonlinear + model.inputs)]
    return Equation(left, with_decimals(right, order), order=order)


def _statement(model: Model) -> list[Block]:
    own = {s: model.symbol(s.name) for f in model.expressions for s in f.free_symbols}
    inputs = "input " if len(model.inputs) == 1 else "inputs "
    return [
        Paragraph(
            ("The model, with the ", inputs, listed(map(model.symbol, model.inputs)), ", is")
        ),
        *(
            _equation(model, _output(model, name), f.xreplace(own))
            for name, f in zip(model.outputs, model.expressions, strict=True)
        ),
    ]


def _split(model: Model) -> list[Block]:
    alpha, beta, phi, offset = (_letter(model, x) for x in ("alpha", "beta", "Phi", "phi_0"))
    vectors = [
        Equation(sp.MatrixSymbol(x.name, len(names), 1).T, sp.Matrix([[*map(model.symbol, names)]]))
        for x, names in ((alpha, model.linear), (beta, model.nonlinear))
        if names
    ]
    counts = (
        f"It has {count_of(model.linear, 'linear parameter')} and "
        f"{count_of(model.nonlinear, 'nonlinear one')}"
    )
    if not model.linear:
        return [Paragraph(counts + (":" if vectors else ".")), *vectors]
    form: Inline = sp.MatrixSymbol(phi.name, 1, 1) * sp.MatrixSymbol(alpha.name, 1, 1)
    parts = [_equation(model, phi, model.phi)]
    if any(model.offset):
        form = (form, " + ", offset)
        parts.append(
            _equation(model, offset, model.offset if model.offset.rows > 1 else model.offset[0])
        )
    return [Paragraph((counts, ", and equals ", form, " with")), *vectors, *parts]


def _jacobian(model: Model) -> list[Block]:
    phi, alpha, beta = (_letter(model, name) for name in ("Phi", "alpha", "beta"))
    if not model.nonlinear:
        return [Paragraph(("The Jacobian is ", phi, "."))] * bool(model.linear)
    slopes = [
        _equation(
            model, Partial(_output(model, output), model.symbol(name)), tidied(model.jacobian[i, j])
        )
        for i, output in enumerate(model.outputs)
        for j, name in enumerate(model.nonlinear)
        if model.jacobian[i, j] != 0 or len(model.outputs) == 1
    ]
    some_vanish = len(slopes) < len(model.outputs) * len(model.nonlinear)
    lead = ("in ", alpha, " is ", phi, ", and ") * bool(model.linear)
    ending = " it" * bool(model.linear) + (" is 0 except for" if some_vanish else " is")
    if not slopes:
        ending = ending.replace(" except for", ".")
    return [Paragraph(("The Jacobian ", *lead, "in ", beta, ending)), *slopes]

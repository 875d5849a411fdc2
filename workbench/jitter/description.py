"""A network as text and equations."""

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter import steady
from workbench.jitter.closed_forms import jitter_closed_form
from workbench.jitter.coefficients import layer_coefficients
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Grid
from workbench.jitter.layered import PAPERS_RULES
from workbench.jitter.perturbation import rounded
from workbench.jitter.recursion import recursion_equation
from workbench.jitter.symbols import B, G, K, R, a1, alpha, eps, mu, n, r
from workbench.typeset.blocks import Block, Equation, Paragraph


def describe(design: Design) -> list[Block]:
    """The rule, the first-order correlation with its numbers, and the paper's recursion."""
    layers = len(design.hidden) + 1
    numbers = {mu: design.step, a1: design.a1, r: design.r}
    step, slope, memory = (
        sp.Eq(x, sp.Float(v.value, 6), evaluate=False) for x, v in numbers.items()
    )
    opening = (
        f"A network of {layers} layer{'s' * (layers > 1)} on {design.steering.floats.size} inputs, ",
        *("with step ", step, ", slope ", slope, ", ", sp.Eq(eps, mu * a1), " and input "),
        *("correlation ", r ** sp.Abs(n) * R, ", where ", memory, "."),
    )
    blocks = [Paragraph(opening), *design.rule.blocks(), *_first_order(design)]
    if design.rule not in PAPERS_RULES:
        return blocks
    paper = (
        *("Zimina (2015) gives instead a recursion from ", sp.Eq(K[0], 1), ", in which ", B),
        *(" is ", R, " in the first layer and all ones after it. The coefficients below are "),
        "derived from the paper's terms for one neuron.",
    )
    return [*blocks, Paragraph(paper), recursion_equation(), *layer_coefficients().blocks()]


def _first_order(design: Design) -> list[Block]:
    try:
        steady.require_valid(design, Grid(design.step, design.r, np.zeros(1, int)))
    except InputError as error:
        return [Paragraph(str(error))]
    state, name = steady.steady_state(design), steady.CLOSED_FORMS.get((design.rule, design.output))
    lead = f"In steady state, to first order, the first layer's {design.output} output has"
    blocks: list[Block] = [Paragraph(lead)]
    if name is None:
        blocks.append(Equation(sp.Function("K")(n), rounded(state.correlation)))
    else:
        used = [(x, value) for x, value in state.values.items() if state.correlation.has(x)]
        pieces = [
            part
            for x, value in used
            for part in (", ", sp.Eq(x, sp.Float(value, 6), evaluate=False))
        ]
        blocks += [*jitter_closed_form(name).blocks(), Paragraph(("In this scene", *pieces, "."))]
    if design.hidden:
        blocks += [
            Paragraph(("Each later layer is a fixed gain, with ", G, " the sum of its weights:")),
            Equation(K[alpha], a1**2 * sp.Abs(G) ** 2 * K[alpha - 1]),
        ]
    return blocks

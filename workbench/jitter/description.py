"""A network as text and equations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.jitter import steady
from workbench.jitter.closed_forms import jitter_closed_form
from workbench.jitter.coefficients import layer_coefficients
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Grid
from workbench.jitter.formulas import prose
from workbench.jitter.layered import PAPERS_RULES
from workbench.jitter.perturbation import rounded
from workbench.jitter.recursion import recursion_equation
from workbench.jitter.symbols import ORDER, G, K, N, R, a1, alpha, eps, mu, n, r, r_v
from workbench.typeset.blocks import Block, Equation, Inline, Paragraph
from workbench.typeset.numerals import number


def _listed(values: Mapping[sp.Expr, Any]) -> Inline:
    pairs = (sp.Eq(x, number(value, 6), evaluate=False) for x, value in values.items())
    return tuple(piece for pair in pairs for piece in (", ", pair))[1:]


def describe(design: Design) -> list[Block]:
    """The rule, the first-order correlation with its numbers, and the paper's recursion."""
    layers = len(design.hidden) + 1
    values = {N: design.steering.floats.size, mu: design.step.value, a1: design.a1.value}
    values |= {r: design.r.value} | ({r_v: design.noise_r.value} if design.rule.supervised else {})
    opening = prose(
        "A network of {}, with {} and {}. Its input has the correlation {} at lag {n}.",
        f"{layers} layer{'s' * (layers > 1)}",
        _listed(values),
        sp.Eq(eps, mu * a1),
        r ** sp.Abs(n) * R,
    )
    blocks = [Paragraph(opening), *design.rule.blocks(), *_first_order(design)]
    if design.rule not in PAPERS_RULES:
        return blocks
    paper = prose(
        "Zimina (2015) gives instead a recursion from {}, in which {B} is {R} in the first layer "
        "and all ones after it. These coefficients are derived from the paper's neuron terms.",
        sp.Eq(K[0], 1),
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
        blocks.append(Equation(sp.Function("K")(n), rounded(state.correlation), order=ORDER))
    else:
        used = {x: value for x, value in state.values.items() if state.correlation.has(x)}
        scene = _listed({x: value for x, value in used.items() if x != N})
        blocks += [*jitter_closed_form(name).blocks(), Paragraph(("In this scene ", scene, "."))]
    if design.hidden:
        blocks += [
            Paragraph(("Each later layer is a fixed gain, with ", G, " the sum of its weights:")),
            Equation(K[alpha], a1**2 * sp.Abs(G) ** 2 * K[alpha - 1], order=(a1, G)),
        ]
    return blocks

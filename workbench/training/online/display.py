"""A trainer as LaTeX: the recursion that the claims check, and the estimates."""

import math
from fractions import Fraction

from workbench.models.fuzzy import Sugeno
from workbench.models.notation import listed, with_decimals
from workbench.symbolic import recursions
from workbench.symbolic.parser import parse_formula, symbol
from workbench.training.online.options import Options
from workbench.training.online.view import TrainerView
from workbench.typeset import (
    Block,
    Equation,
    Figure,
    Heading,
    Inline,
    Paragraph,
    Table,
    measured,
    number,
)

_AUTO = (
    "The default method runs the recursion below. For a nonlinear model it bounds each step, "
    "discounts outliers, and starts the recursion again from a batch fit of a bounded buffer "
    "whenever that fit is clearly better."
)
_MOST_ROWS = 40


def trainer_blocks(trainer: TrainerView, options: Options) -> list[Block]:
    """The method's equations, then the estimates so far."""
    model, method = trainer.model, options.method
    if method == "auto" or (not model.nonlinear and method != "ekf"):
        method = "diffuse" if model.nonlinear else "elm"
    recursion = recursions.recursion(method)
    title = recursion.title if model.nonlinear or method == "ekf" else "Recursive least squares"
    t, forgetting = recursions.t, parse_formula(options.forgetting)
    blocks: list[Block] = [Heading(f"{title} training")]
    if options.method == "auto" and model.nonlinear:
        blocks.append(Paragraph(_AUTO))
    jacobians = [recursions.C_beta(t), " in β and "] * (method != "elm") + [recursions.C_alpha(t)]
    starts = [part for left, right in recursion.start for part in (", ", left, " = ", right)]
    shown = number(forgetting, 12) if forgetting.is_number else with_decimals(forgetting)
    blocks.append(
        Paragraph((
            "At the latest estimate, the Jacobian is ", *jacobians, " in α, and the error is ",
            recursions.e(t), ". The forgetting factor is ", recursions.lam, " = ", shown,
            *((" in epoch ", symbol("i")) if forgetting.free_symbols else ()),
            *_settings(options, method), ". Start from ", *starts[1:], ".",
        ))
    )  # fmt: skip
    blocks += [
        Equation(left, right, tag=recursion.equations.get(left)) for left, right in recursion.steps
    ]
    if not trainer.samples:
        return blocks
    if isinstance(model, Sugeno):
        blocks += trainer.rules.blocks()
    elif len(model.parameters) <= _MOST_ROWS:
        params, stderr = trainer.params, trainer.stderr
        rows = [(symbol(name), _estimate(params[name], stderr[name])) for name in stderr]
        caption = f"Estimates and standard errors after {trainer.samples} samples."
        blocks.append(Table(["parameter", "estimate"], rows, caption))
    return [*blocks, Figure(trainer.plot, "The error and the parameters during training.")]


def _settings(options: Options, method: str) -> list[Inline]:
    """The numbers, other than the forgetting factor, that the equations leave open."""
    epsilon = None if options.epsilon is None else number(float(Fraction(options.epsilon)), 12)
    text: list[Inline] = []
    if method == "ekf":
        text += [", and ", recursions.eps, " = ", epsilon]
    if method == "hybrid":
        text += [", and the step is ", recursions.eta, " = ", epsilon or recursions.P_bar]
    if options.noise:
        levels = listed(number(float(Fraction(level)), 6) for level in options.noise)
        text += [". The error and the Jacobian are first divided by the noise level, ", levels]
    return text


def _estimate(value: float, error: float) -> Inline:
    if 0 < error < math.inf:
        return measured(float(value), error)
    return number(float(value), 6), "" if error == 0 else " (error unknown)"

"""A trainer as LaTeX: its recursion, from the expressions that the claims check, and its estimates."""

from workbench.models.fuzzy import Sugeno
from workbench.symbolic import recursions
from workbench.symbolic.parser import parse_formula, symbol
from workbench.training.online.options import Options
from workbench.training.online.view import TrainerView
from workbench.typeset import Block, Equation, Figure, Heading, Paragraph, Table, measured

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
    jacobians = [recursions.C_beta(t), " and "] * (method != "elm") + [recursions.C_alpha(t)]
    starts = [part for left, right in recursion.start for part in (", ", left, " = ", right)]
    shown = forgetting.n(12) if forgetting.is_number and forgetting != 1 else forgetting
    blocks.append(
        Paragraph((
            "At the latest estimate, the Jacobian is ", *jacobians, " and the error is ",
            recursions.e(t), ". The forgetting factor is ", recursions.lam, " = ", shown,
            *((" in epoch ", symbol("i")) if forgetting.free_symbols else ()),
            ". Start from ", *starts[1:], ".",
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
        rows = [(symbol(name), measured(float(params[name]), stderr[name])) for name in stderr]
        caption = f"Estimates and standard errors after {trainer.samples} samples."
        blocks.append(Table(["parameter", "estimate"], rows, caption))
    return [*blocks, Figure(trainer.plot, "The error and the parameters during training.")]

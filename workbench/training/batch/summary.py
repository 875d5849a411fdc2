"""A fit as an equation, a table of values rounded to their errors, and notes."""

from typing import Any

import numpy as np
import sympy as sp

from workbench.models.formulas import Formula
from workbench.models.fuzzy import Sugeno
from workbench.symbolic.parser import symbol
from workbench.training.batch.result import Fit
from workbench.typeset.blocks import Block, Equation, Figure, Inline, Items, Paragraph, Table
from workbench.typeset.numerals import measured, number, rounded
from workbench.typeset.order import with_values
from workbench.typeset.terminal import plain_text

_MOST_ROWS = 40  # of a family's parameters; `to_frame` has them all
_MOST_CURVES = 8


def fit_blocks(fit: Fit) -> list[Block]:
    """For documents and notebooks."""
    blocks = [*_equations(fit), *_tables(fit), *_verdict(fit)]
    if isinstance(fit.model, Sugeno):
        blocks += fit.rules.blocks()
    return [*blocks, Figure(fit.plot, "The data and the fit, above the residuals.")]


def fit_text(fit: Fit) -> str:
    """For a terminal."""
    model = fit.model
    head = repr(model)
    if isinstance(model, Formula):
        head = "; ".join(map("{} = {}".format, model.outputs, model.expressions))
    text = plain_text([*_tables(fit), *_verdict(fit)])
    rules = f"\n\n{fit.rules!r}" if isinstance(model, Sugeno) else ""
    return f"Fit of {head}\n\n{text.strip()}{rules}"


def _equations(fit: Fit) -> list[Block]:
    model = fit.model
    if not isinstance(model, Formula):
        return [Paragraph(f"Fit of {model!r}.")]
    shown = model.parameters if fit.record.data.curves == 1 else model.nonlinear
    # Correlated values that are each rounded to their own error would no longer give the curve.
    numbers = {
        symbol(name): rounded(_without_dust(fit.params[name], leeway), leeway)
        for name in shown
        for leeway in [_leeway(fit, name)]
    }
    blocks: list[Block] = []
    for name, expression in zip(model.outputs, model.expressions, strict=True):
        blocks.append(Equation(symbol(name), expression))
        if numbers:
            blocks.append(Equation(symbol(name), with_values(expression, numbers), relation="≈"))
    return blocks


def _leeway(fit: Fit, name: str) -> float:
    """The error of a parameter were the others known, but no finer than its table entry needs."""
    record = fit.record
    spread, error = record.spread[0], float(fit.stderr[name])
    sizes = np.abs(spread).max(axis=1)
    j = record.data.places(name)[0]
    if not 0 < error < np.inf or not sizes[j]:
        return error
    inverse = np.linalg.pinv(spread / np.where(sizes > 0, sizes, 1)[:, None])
    return float(min(error, 3 * sizes[j] / np.linalg.norm(inverse[:, j])))


def _tables(fit: Fit) -> list[Block]:
    model, data = fit.model, fit.record.data
    if not isinstance(model, Formula) and (
        isinstance(model, Sugeno) or len(fit.names) > _MOST_ROWS
    ):
        return []
    shown = model.parameters if data.curves == 1 else model.nonlinear
    rows = [[symbol(name), _entry(fit, name, fit.params[name], fit.stderr[name])] for name in shown]
    tables: list[Block] = [Table(["parameter", "value ± standard error"], rows)] * bool(rows)
    if data.curves > 1 and model.linear:
        chosen = np.unique(np.linspace(0, data.curves - 1, _MOST_CURVES).round().astype(int))
        rows = [
            [data.curve_names[k]]
            + [_entry(fit, a, fit.params[a][k], fit.stderr[a][k]) for a in model.linear]
            for k in chosen
        ]
        caption = f"{len(chosen)} of the {data.curves} curves." * (len(chosen) < data.curves)
        tables.append(Table(["curve", *map(symbol, model.linear)], rows, caption))
    return tables


def _entry(fit: Fit, name: str, value: Any, error: Any) -> Inline:
    bounds, places = fit.record.bounds, fit.record.data.places(name)
    if bounds is not None and (bounds[0] == bounds[1])[places].all():
        return number(value, 10), " (fixed)"
    if not error < np.inf:
        return number(value, 6), " (not determined)" if error > 0 else " (at a bound)"
    value = _without_dust(value, error)
    if value.imag:
        return "(", rounded(value, error), ") ± ", number(error, 2)
    return measured(value, error)


def _tenths(value: float) -> sp.Expr:
    return rounded(value, 1)


def _without_dust(value: Any, error: Any) -> Any:
    """A complex value, less a part that is far below its error."""
    if not value.imag or not error < np.inf:
        return value
    real, imaginary = (part * (abs(part) > error / 20) for part in (value.real, value.imag))
    return real + 1j * imaginary if real or imaginary else value


def _verdict(fit: Fit) -> list[Block]:
    record, count = fit.record, fit.record.data.outputs.size
    figures: list[Inline] = [
        "Converged. " if fit.converged else "Not converged. ",
        f"{count} values, {round(fit.dof, 1):.10g} degrees of freedom",
        f", {record.loss} loss" if record.loss else "",
    ]
    spread: tuple[str, float] = ("reduced χ²", fit.reduced_chi2)
    if record.data.weights is None:
        spread = ("residual sd", np.sqrt(np.mean(record.noise**2)))
    figures += ["; RSS ", number(fit.rss, 6)]
    figures += [f", {spread[0]} ", number(spread[1])] if np.isfinite(spread[1]) else []
    figures += (
        ["; AIC ", _tenths(fit.aic), ", BIC ", _tenths(fit.bic)] if np.isfinite(fit.aic) else []
    )
    notes: list[Block] = [Items(list(fit.notes))] if fit.notes else []
    return [Paragraph((*figures, ".")), *notes]

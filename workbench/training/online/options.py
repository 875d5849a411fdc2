"""A trainer's options, checked."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from workbench.errors import InputError
from workbench.models.family import Family
from workbench.models.formulas import Formula
from workbench.models.model import Model
from workbench.models.numbers import exact_number, whole_number
from workbench.models.priors import Prior, prior_for
from workbench.symbolic.parser import formula_text, parse_formula, symbol

METHODS = ("auto", "diffuse", "two-stage", "elm", "hybrid", "ekf")


@dataclass(frozen=True)
class Options:
    """Numbers are kept as exact text, so that they save as they are and suit any precision."""

    method: str
    forgetting: str
    noise: list[str] | None
    epsilon: str | None
    rank_tolerance: str | None
    robust: bool | None
    digits: int | None
    seed: int

    def forgetting_at(self, epoch: int) -> sp.Expr:
        """λ_i."""
        return _forgetting_at(self.forgetting, epoch)


@lru_cache(maxsize=256)
def _forgetting_at(text: str, epoch: int) -> sp.Expr:
    schedule = parse_formula(text)
    if schedule.free_symbols - {symbol("i")}:
        raise InputError(f"forgetting may depend only on the epoch i, but it is {schedule}.")
    value = schedule.subs(symbol("i"), epoch)
    if not (value.is_real and 0 < value <= 1):
        when = f" in epoch {epoch}" * bool(schedule.free_symbols)
        raise InputError(f"forgetting must be above 0 and at most 1, but it is {value.n(6)}{when}.")
    return value


def _positive(value: Any, name: str) -> str:
    if exact_number(value, name) <= 0:
        raise InputError(f"{name} must be positive, not {value!r}.")
    return str(exact_number(value, name))


def checked_options(model: Model, **given: Any) -> tuple[Options, Prior | None]:
    """The arguments of `Trainer`, or an error that says which is wrong."""
    if not isinstance(model, Model):
        raise InputError(f"A Trainer needs a model, such as wb.formula(...), not {model!r}.")
    if not model.parameters:
        raise InputError("The model has no parameters to train.")
    method, forgetting, noise = given["method"], given["forgetting"], given["noise"]
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    if not isinstance(forgetting, str | sp.Expr):
        forgetting = str(exact_number(forgetting, "forgetting"))
    if noise is not None:
        if np.shape(noise) not in ((), (1,), (len(model.outputs),)):
            raise InputError("noise is one standard deviation, or one for each output.")
        levels = np.broadcast_to(np.array(noise, dtype=object), len(model.outputs))
        noise = [_positive(level, "noise") for level in levels]
    epsilon, tolerance, digits = given["epsilon"], given["rank_tolerance"], given["digits"]
    if epsilon is None and method == "ekf":
        raise InputError("method='ekf' needs epsilon=, for α's prior covariance I/ε.")
    if epsilon is not None and method not in ("ekf", "hybrid"):
        raise InputError(f"epsilon= belongs to the methods ekf and hybrid, not to {method}.")
    if tolerance is not None and not 0 <= exact_number(tolerance, "rank_tolerance") < 1:
        raise InputError(f"rank_tolerance must be at least 0 and below 1, not {tolerance!r}.")
    if given["loss"] not in (None, "squares", "robust"):
        raise InputError(f"loss must be 'squares' or 'robust', not {given['loss']!r}.")
    if given["loss"] == "robust" and method != "auto":
        raise InputError(
            "The paper's methods are least squares; loss='robust' needs method='auto'."
        )
    if digits is not None and method == "auto" and (model.nonlinear or given["loss"] == "robust"):
        raise InputError("digits= needs one of the paper's methods, such as method='diffuse'.")
    options = Options(
        method=method,
        forgetting=formula_text(forgetting),
        noise=noise,
        epsilon=None if epsilon is None else _positive(epsilon, "epsilon"),
        rank_tolerance=None if tolerance is None else str(Fraction(str(tolerance))),
        robust=None if given["loss"] is None else given["loss"] == "robust",
        digits=None if digits is None else whole_number(digits, "digits"),
        seed=whole_number(given["seed"], "seed", least=0),
    )
    options.forgetting_at(1)
    return options, _checked_prior(model, method, given["prior"])


def _checked_prior(model: Model, method: str, prior: Any) -> Prior | None:
    if prior is not None:
        checked = prior_for(model, prior)
        if method not in ("auto", "elm") and isinstance(model, Formula):
            _refuse_flat_parameters(model, method, checked)
        return checked
    if model.nonlinear and method != "auto":
        pairs = ", ".join(f"{name!r}: (mean, sd)" for name in model.nonlinear[:8])
        example = "model.prior(Z)" if isinstance(model, Family) else f"{{{pairs}}}"
        raise InputError(
            f"method={method!r} starts from a prior for the nonlinear parameters. Give "
            f"prior={example}, or use the default method, which needs none."
        )
    return None


def _refuse_flat_parameters(model: Formula, method: str, prior: Prior) -> None:
    for j in prior.free:
        if all(slope == 0 for slope in model.jacobian[:, j]):
            name = model.nonlinear[j]
            raise InputError(
                f"The derivative in {name} is zero everywhere, as for the place of a step, so "
                f"method={method!r} would never move it. Use the default method, which searches "
                f"for it, or hold it with a prior deviation of 0."
            )

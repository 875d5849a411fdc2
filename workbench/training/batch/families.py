"""The default fit of a family: scaled data, a layout of its units, and a ridge."""

from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.linalg.lapack import dtrtri

from workbench.codegen.kernel import Array
from workbench.errors import ModelError
from workbench.models.family import Family, Scaling
from workbench.models.networks import Perceptron, RadialBasisNetwork
from workbench.training.batch.descent import Penalty
from workbench.training.batch.least_squares import UNFINISHED
from workbench.training.batch.record import Record
from workbench.training.batch.ridge import RidgeFit, family_prior, fit_ridge
from workbench.training.batch.robust import (
    first_weights,
    outlier_notes,
    robust_scale,
    robust_weights,
    rounding_noise,
)
from workbench.training.batch.solver import Problem
from workbench.training.batch.task import Data, Options
from workbench.training.batch.uncertainty import spread_of

_WORK = 2e11  # multiplications that each stage of a fit may spend, roughly
_ROWS_A_PARAMETER = 30  # in the first stage
_PRECISION = 0.1  # in χ²: no parameter is then a third of a standard error from the minimum


def fit_family(model: Family, data: Data, options: Options, effort: float, seed: int) -> Record:
    """Fit in coordinates where inputs and outputs span about ±1, and convert the outputs back."""
    frame = _Frame(model, data, boxed=options.bounds is not None)
    rng, l = np.random.default_rng(seed), len(model.nonlinear)
    outputs = (data.outputs - frame.level) / frame.size
    weights = None if data.weights is None else data.weights / data.weights.mean(axis=0)
    bounds = options.bounds and (frame.limit(options.bounds[0]), frame.limit(options.bounds[1]))
    plain = problem = Problem(model, frame.scaling(data.inputs), outputs, weights, None, bounds)
    roots = 1.0 if weights is None else np.sqrt(weights)
    if options.loss is not None:
        problem = replace(
            plain, weights=first_weights(plain.inputs, outputs, weights)[0] * roots**2
        )
    first = _first_rows(problem, rng)
    one_layout = not np.isnan(options.start[:l]).any() or getattr(model, "is_grid", False)
    tries = 1 if one_layout else int(min(4e8 / _step_work(first), 3) * effort)
    # Nearly linear units extrapolate well, but along few inputs a curve may need steep ones.
    steepness = cycle([0.3, 1.0, 0.5] if len(model.inputs) > 3 else [1.0, 3.0, 0.3])
    layouts = [
        frame.prior(plain.inputs, options.start, next(steepness), rng) for _ in range(tries or 1)
    ]
    fits = [_tuned(first, layout, effort) for layout in layouts]
    best = max(fits, key=lambda fit: _log_evidence(fit, first.outputs.size))
    best = best if first is problem else _descend(problem, best.prior, best, effort)
    notes: list[str] = []
    robust: Array | None = None
    for _ in range(20 if options.loss else 0):
        residuals = plain.residuals(best.x) * roots
        scale = max(robust_scale(residuals), rounding_noise(outputs, weights))
        before, robust = robust, robust_weights(residuals, str(options.loss), scale)
        if before is not None and np.abs(robust - before).max() < 0.01:
            break
        notes = outlier_notes(residuals, scale)
        best = _descend(replace(plain, weights=robust * roots**2), best.prior, best, effort / 4)
    solution, count = best.solution, outputs.size
    if not solution.converged:
        notes.append(f"{UNFINISHED[solution.status]} A larger effort= allows more.")
    if count <= len(model.parameters):
        notes.append(
            f"There are fewer values ({count}) than needed for {len(model.parameters)} parameters, "
            "so the ridge decides much of this fit."
        )
    x, free = frame.units * best.x + frame.shift, np.ones(len(best.x), bool)
    if bounds is not None and options.bounds is not None:
        free = (bounds[0] < best.x) & (best.x < bounds[1])
    squares = (plain.residuals(best.x) * frame.size) ** 2
    noise = best.noise * frame.size * (1 if data.weights is None else data.weights.mean(0) ** 0.5)
    return Record(
        data,
        x[None],
        (best.noise * frame.units[:, None] * spread_of(solution.columns, free)[0])[None],
        np.zeros(len(x), bool),
        float(np.sum(squares if data.weights is None else squares * data.weights)),
        count - best.effective_parameters,
        noise,
        False,
        solution.converged,
        solution.steps,
        tuple(notes),
        options.bounds,
        Penalty(
            frame.units * best.prior.centre + frame.shift,
            best.prior.root / frame.units * float(np.sqrt(np.mean(noise**2))),
        ),
        options.loss,
        robust,
        frame.scaling,
    )


def _step_work(problem: Problem) -> float:
    n = len(problem.model.parameters)
    return float(problem.outputs.size * (n + 100) * n + 4 * n**3 + 5e6)


def _descend(problem: Problem, prior: Penalty, last: RidgeFit | None, effort: float) -> RidgeFit:
    assert isinstance(problem.model, Family)
    found = fit_ridge(
        problem.model,
        problem.inputs,
        problem.outputs,
        prior,
        weights=problem.weights,
        start=None if last is None else last.x,
        noise=None if last is None else last.noise,
        bounds=problem.bounds,
        max_steps=int(effort * np.clip(_WORK / _step_work(problem), 20, 600)) + 1,
        precision=_PRECISION,
    )
    if found.solution.cost == np.inf:
        raise ModelError("The model cannot be evaluated: its units are not finite on these inputs.")
    return found


def _first_rows(problem: Problem, rng: np.random.Generator) -> Problem:
    """Most steps are taken on a sample of the rows, where they are cheap."""
    count = len(problem.inputs)
    rows = max(_ROWS_A_PARAMETER * len(problem.model.parameters), 4000)
    return problem if count < 2 * rows else problem.rows(rng.choice(count, rows, replace=False))


def _tuned(problem: Problem, layout: Penalty, effort: float) -> RidgeFit:
    """Alternate short descents with updates of the ridge, which begins on the weak side."""
    l = len(problem.model.nonlinear)
    weak = Penalty(layout.centre, np.r_[0.5 * layout.root[:l], 0.3 * layout.root[l:]])
    fit = _descend(problem, weak, None, effort / 30)
    for _ in range(6):
        updated = _updated_prior(problem, fit, weak)
        if np.abs(np.log(updated.root / fit.prior.root)).max() < 0.3:
            break
        fit = _descend(problem, updated, fit, effort / 30)
    return _descend(problem, fit.prior, fit, effort * 0.7)


def _updated_prior(problem: Problem, fit: RidgeFit, first: Penalty) -> Penalty:
    """MacKay's rule: a role's variance is its sum of squares over the number that is determined."""
    model, centre, root = problem.model, first.centre, first.root.copy()
    if isinstance(model, Perceptron):  # its random layout only tells the units apart
        centre = np.zeros_like(centre)
    determined = 1 - fit.penalty.root**2 * (dtrtri(fit.solution.root)[0] ** 2).sum(axis=1)
    # A name begins with a letter for its role: weight, bias, centre, width or slope.
    roles = np.array([name[0] for name in model.parameters])
    for own in roles == np.unique(roles)[:, None]:
        size = np.sum((first.root * (fit.x - centre))[own] ** 2)
        root[own] *= np.clip(np.sqrt((determined[own].sum() + 1) / (size + 0.01)), 0.1, 100)
    return Penalty(centre, root)


def _log_evidence(fit: RidgeFit, count: int) -> float:
    """Laplace's approximation, up to a constant."""
    volume = np.log(np.abs(fit.solution.root.diagonal()) / fit.penalty.root).sum()
    return float(-count * np.log(fit.noise) - fit.solution.cost / fit.noise**2 / 2 - volume)


class _Frame:
    """x for the user's outputs is `units` times x for scaled outputs, plus `shift`.

    Bounds stay a box only if nothing is shifted, so a `boxed` frame merely stretches.
    """

    def __init__(self, model: Family, data: Data, boxed: bool) -> None:
        self.model, l, m = model, len(model.nonlinear), len(model.outputs)
        self.centred = self.scaling = model.scaling(data.inputs.min(0), data.inputs.max(0))
        if boxed:
            spread = self.centred.spread
            if isinstance(model, RadialBasisNetwork):
                spread = np.full_like(spread, spread.max())
                self.centred = Scaling(self.centred.centre, spread)
            self.scaling = Scaling(np.zeros_like(spread), spread)
        constant = model.constant_output.reshape(m, -1)
        low, high = np.quantile(data.outputs, [0.01, 0.99], axis=0)
        self.level = (low + high) / 2 * (constant.any() and not boxed)
        size = np.maximum(high - self.level, self.level - low)
        largest = np.abs(data.outputs).max(axis=0)
        self.size = np.where(size > 0, size, np.where(largest > 0, largest, 1.0))
        self.units = np.r_[np.ones(l), self.size.repeat(constant.shape[1])]
        self.shift = np.r_[np.zeros(l), (constant * self.level[:, None]).ravel()]

    def _scaled(self, x: Array) -> Array:
        centre, spread = self.scaling.centre, self.scaling.spread
        x = self.model.to_user(x, Scaling(-centre / spread, 1 / spread))
        return np.asarray((x - self.shift) / self.units)

    def limit(self, bound: Array) -> Array:
        """Bounds in the user's units, in this frame."""
        finite = np.isfinite(bound)
        return np.where(finite, self._scaled(np.where(finite, bound, 0.0)), bound)

    def prior(
        self, scaled: Array, start: Array, steepness: float, rng: np.random.Generator
    ) -> Penalty:
        """The family's layout, centred on the user's start wherever one is given."""
        model, l = self.model, len(self.model.nonlinear)
        offset = (self.centred.centre - self.scaling.centre) / self.scaling.spread
        prior = family_prior(model, scaled - offset if offset.any() else scaled, rng)
        centre, root = (
            prior.centre * (steepness if isinstance(model, Perceptron) else 1),
            prior.root,
        )
        if offset.any():
            moved = Scaling(offset, np.ones_like(offset))
            centre = model.to_user(centre, moved)
            root = model.user_covariance(np.diag(root**-2.0), moved).diagonal() ** -0.5
        if not np.isnan(start[:l]).all():
            user = model.to_user(centre, self.scaling)
            centre[:l] = self._scaled(np.where(np.isnan(start), user, start))[:l]
        return Penalty(centre, root)

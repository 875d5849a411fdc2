"""Refine a fit, a trainer or given parameters on the simulation error."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import DataError, DivergenceError
from workbench.models.family import Family
from workbench.training.batch.descent import TOLERANCE, Penalty, Solution
from workbench.training.batch.least_squares import UNFINISHED
from workbench.training.batch.record import Record as FitRecord
from workbench.training.batch.result import Fit
from workbench.training.batch.robust import robust_weights
from workbench.training.batch.uncertainty import lengths, listed, spread_of
from workbench.training.dynamics.criterion import SimulationError
from workbench.training.dynamics.start import Start, start_from
from workbench.training.dynamics.wiring import Record, System

_ROUNDS = 6  # in which the prior's strength and any robust weights follow the residuals
_STAGE_STEPS = 15
_PRECISION = 0.01  # in χ², for a family
_CHEAP = 2e8  # multiplications a step


def refine(
    system: System,
    records: list[Record],
    first: int,
    horizon: int | None,
    max_steps: int,
    seed: int,
) -> Fit:
    """See `Lags.refine`."""
    start = start_from(system, records, first, seed)
    if start.roots.size <= len(start.x) and start.prior is None:
        raise DataError(
            f"There are {start.roots.size} values to fit, too few for {len(start.x)} parameters."
        )
    longest = max(len(record.signals) for record in records) - first
    signals = [record.signals for record in records]
    whole = SimulationError(
        start.loop, signals, first, start.roots, min(horizon or longest, longest), start.bounds
    )
    with np.errstate(all="ignore"):
        end = _best_end(start, whole, max_steps)
        if end is None:
            raise DivergenceError(
                "No parameters were found whose run stays finite and predictable for "
                f"{whole.horizon} steps. If the system is itself unstable or chaotic, refine over "
                "a shorter horizon=."
            )
        restarts = f", restarted every {horizon} steps" * (whole.horizon < longest)
        return Fit(_record(start, whole, end, restarts))


@dataclass(frozen=True)
class _End:
    solution: Solution
    penalty: Penalty | None
    robust: Array | None
    steps: int


def _best_end(start: Start, whole: SimulationError, max_steps: int) -> _End | None:
    """From the start; and for a family also from its bare layout, if that is cheap or needed.

    A network that was fitted one step ahead often owes its last digits to large weights that
    cancel on the measured outputs alone, and no descent on the free run gets rid of those.
    """
    outputs = start.data.outputs
    poor = float(np.sum(((outputs - outputs.mean(axis=0)) * start.roots) ** 2)) / 10
    x = start.x if whole.rss(start.x) < poor else _grown(start, whole, start.x, max_steps)
    ends = [_settled(start, whole, x, max_steps)]
    cheap = outputs.size * len(x) ** 2 < _CHEAP
    if start.layout is not None and (cheap or ends[0] is None or ends[0].solution.rss > poor):
        x = _grown(start, whole, start.layout, max_steps)
        ends.append(_settled(start, whole, x, max_steps))
    found = [end for end in ends if end is not None and not _is_chaotic(end.solution, poor)]
    if len(found) < 2 or start.prior is None:
        return found[0] if found else None
    prior = start.prior
    times = [_correlation_time(whole.residuals(end.solution.x)) for end in found]
    count = outputs.size / max(times)
    return min(found, key=lambda e: count * np.log(e.solution.rss + 1e-300) + prior(e.solution.x))


def _is_chaotic(solution: Solution, poor: float) -> bool:
    """Whether a bad run only seems stationary, because rounding the parameters changes it."""
    rounding = 2.0**-52 * float(np.abs(solution.x) @ lengths(solution.columns))
    return solution.rss > poor and not rounding < 1e-6 * np.sqrt(solution.rss)


def _grown(start: Start, whole: SimulationError, x: Array, max_steps: int) -> Array:
    """Double the horizon, until the whole run is about as good as its pieces are."""
    best, lowest, horizon = x, whole.rss(x), 1 if x is start.layout else 2
    while horizon < whole.horizon:
        steps = min(_STAGE_STEPS, max_steps)
        end = _settled(start, replace(whole, horizon=horizon), x, steps)
        if end is None and horizon == 2:
            end = _settled(start, replace(whole, horizon=1), x, steps)
        if end is None:
            break
        x, horizon = end.solution.x, 2 * horizon
        if (rss := whole.rss(x)) < lowest:
            best, lowest = x, rss
        if rss < 1.5 * end.solution.rss:
            break
    return best


def _settled(start: Start, plain: SimulationError, x: Array, max_steps: int) -> _End | None:
    """Descend, and again while the noise that the prior is weighed against keeps changing."""
    end, variance, steps = None, np.inf, 0
    for turn in range(_ROUNDS):
        residuals = plain.residuals(x)
        robust = None if start.loss is None else robust_weights(residuals, start.loss)
        error = plain if robust is None else replace(plain, roots=plain.roots * np.sqrt(robust))
        residuals = residuals if robust is None else residuals * np.sqrt(robust)
        time = _correlation_time(residuals)
        found = start.noise_variance(residuals) * time
        if not found < np.inf:
            return end
        fixed = start.prior is None and robust is None
        steady = fixed or abs(found / variance - 1) < 0.1
        if end is not None and steady and (end.solution.converged or steps >= max_steps):
            break
        variance = found
        penalty = start.prior and Penalty(start.prior.centre, np.sqrt(variance) * start.prior.root)
        tolerance = TOLERANCE
        if isinstance(plain.loop.model, Family):
            tolerance = _PRECISION * time / residuals.size
        allowed = max_steps if fixed else -((steps - max_steps) // (_ROUNDS - turn))
        solution = error.minimise(x, penalty, allowed, tolerance)
        if solution.cost == np.inf:
            return end
        x, steps = solution.x, steps + solution.steps
        end = _End(solution, penalty, robust, steps)
        if fixed or steps >= max_steps:
            break
    return end


def _correlation_time(residuals: Array) -> float:
    """How many neighbouring residuals are worth one independent one: 1 + 2Σρ_k, while ρ_k > 0."""
    count = len(residuals)
    power = np.abs(np.fft.rfft(residuals, 2 * count, axis=0)) ** 2
    covariances = np.fft.irfft(power.sum(axis=1))[: count // 10 + 1]
    if not 0 < covariances[0] < np.inf:
        return 1.0
    leading = covariances[np.logical_and.accumulate(covariances > 0)]
    return float(2 * leading.sum() / covariances[0] - 1)


def _record(start: Start, whole: SimulationError, end: _End, restarts: str) -> FitRecord:
    solution, model = end.solution, whole.loop.model
    x, residuals = solution.x, whole.residuals(solution.x)
    low, high = start.bounds or (-np.inf, np.inf)
    free = (low < x) & (x < high)
    spread, null = spread_of(solution.columns, free)
    undetermined = np.asarray((np.abs(null) > 1e-6).any(axis=0))
    borne = 0.0 if end.penalty is None else float(np.sum((end.penalty.matrix @ spread) ** 2))
    dof = residuals.size - free.sum() + len(null) + borne
    weighted = residuals if end.robust is None else residuals * np.sqrt(end.robust)
    deviation = np.sqrt(np.sum(weighted**2) / max(dof, 1))
    notes = [
        f"Refined on the simulation error{restarts}. RSS and the errors are those of that run; "
        "predict and residuals look one step ahead."
    ]
    if (time := _correlation_time(weighted)) > 1.5:
        notes.append(
            f"The run's errors are correlated over about {time:.0f} samples. The standard errors "
            "are widened for that, and are rough."
        )
    if undetermined.any():
        names = listed(model.parameters[j] for j in np.flatnonzero(undetermined))
        notes.append(f"The run does not determine {names}.")
    if not solution.converged:
        notes.append(UNFINISHED[solution.status])
    return FitRecord(
        data=start.data,
        x=x[None],
        spread=(deviation * np.sqrt(time) * spread)[None],
        undetermined=undetermined,
        rss=float(np.sum((residuals * start.sizes) ** 2)),
        dof=float(dof),
        noise=deviation * start.sizes,
        noise_is_known=False,
        converged=solution.converged,
        steps=end.steps,
        notes=tuple(notes),
        bounds=start.user_bounds,
        penalty=start.prior
        and Penalty(start.prior.centre, start.prior.root * deviation * _typical(start.sizes)),
        loss=start.loss,
        robust_weights=end.robust,
        scaling=start.scaling,
        refined=True,
    )


def _typical(sizes: Array) -> float:
    return float(np.sqrt(np.mean(sizes**2)))

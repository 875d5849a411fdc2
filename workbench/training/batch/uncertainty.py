"""The covariance at a minimum, and what is wrong there in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg.lapack import dgesdd

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.models.separability import natural_order
from workbench.training.batch.descent import Solution
from workbench.training.batch.solver import Problem
from workbench.training.batch.structure import structure_of
from workbench.training.batch.triangles import DEPENDENT

_CANCELLING = 30.0  # times the size of the whole curve
_RUNAWAY = 1e3


@dataclass(frozen=True)
class Diagnosis:
    """`spread` times its transpose is the covariance, at unit noise, of what the data determine."""

    spread: Array
    rank: int
    undetermined: Array
    notes: list[str]
    degenerate: bool  # a better minimum may lie elsewhere
    runaway: bool  # the descent ended at the limits of float64, not at a minimum


def lengths(matrix: Array) -> Array:
    """The norms of the columns, free of overflow."""
    if len(matrix) < 64:
        return np.asarray(np.hypot.reduce(matrix, axis=0, initial=0.0))
    largest = np.maximum(np.abs(matrix).max(axis=0), 1e-300)
    return np.asarray(largest * np.linalg.norm(matrix / largest, axis=0))


def listed(names: Iterable[object]) -> str:
    """Names as in running text.

    >>> listed("abc")
    'a, b and c'
    """
    *most, last = list(dict.fromkeys(map(str, names)))
    if len(most) > 11:
        most, last = most[:10], f"{len(most) - 9} more"
    return f"{', '.join(most)} and {last}" if most else last


def spread_of(columns: Array, free: Array, sizes: Array | None = None) -> tuple[Array, Array]:
    """A root of the inverse information in the `free` parameters, and the directions it lacks.

    The columns are scaled to one length first, so that no rank depends on units.
    """
    n, sizes = len(free), lengths(columns) if sizes is None else sizes
    used = free & (sizes > 1e-300)
    count = np.count_nonzero(used)
    if not count:
        return np.zeros((n, n)), np.eye(n)[free]
    scaled = columns / sizes if count == n else columns[:, used] / sizes[used]
    _, singular, right, _ = dgesdd(scaled, full_matrices=False)
    if count == n and singular[-1] > DEPENDENT:
        return right.T / singular / sizes[:, None], right[:0]
    rank = int(np.count_nonzero(singular > DEPENDENT))
    spread = np.zeros((n, n))
    spread[used, :rank] = right[:rank].T / singular[:rank] / sizes[used, None]
    null = np.zeros((len(right) - rank, n))
    null[:, used] = right[rank:]
    return spread, np.vstack([null, np.eye(n)[free & ~used]])


def diagnose(problem: Problem, solution: Solution, free: Array) -> Diagnosis:
    """Examine a minimum. Parameters that are not `free` are taken as known."""
    model, x, columns = problem.model, solution.x, solution.columns
    l, has_terms = len(model.nonlinear), not isinstance(model, Family)
    with np.errstate(all="ignore"):
        sizes = lengths(columns)
        shares = (np.abs(x[l:]) * sizes[l:]).tolist()
        whole = float(lengths(columns[:, l:] @ x[l:]))
        extreme = has_terms and len(shares) > 1
        extreme = extreme and (max(shares) > _CANCELLING * whole or min(shares) < 1e-12 * whole)
        if extreme and problem.outputs.shape[1] == len(model.outputs):
            sizes[_shaping_nothing(problem, np.array(shares), whole)] = 0.0
        spread, null = spread_of(columns, free, sizes)
        rank = int(np.count_nonzero(free)) - len(null)
        errors = lengths(spread.T) * (solution.rss / max(problem.outputs.size - rank, 1)) ** 0.5
        notes: list[str] = []
        undetermined, runaway = np.zeros(len(x), bool), False
        if len(null):
            undetermined[:] = (np.abs(null) > 1e-5).any(axis=0)
            errors[undetermined] = np.inf
        if extreme:
            notes, merged, runaway = _merged(problem, solution, errors, whole)
            undetermined[merged] |= runaway
            null = null[~(np.abs(null[:, merged]) > 1e-5).any(axis=1)]
        if len(null):
            notes += _null_notes(model, null, sizes > 1e-300)
        if len(null) and has_terms and (silent := _silent_terms(problem, sizes)):
            notes, runaway = [*notes, silent], True
        vague = set((errors[:l] > 10 * np.abs(x[:l])).nonzero()[0].tolist())
    degenerate = bool(notes or (vague and has_terms and vague - structure_of(model).locations))
    return Diagnosis(spread, rank, undetermined, notes, degenerate, runaway)


def _silent_terms(problem: Problem, sizes: Array) -> str:
    """A note if the fit rests where a term is too small for float64, which hides its slopes."""
    terms = [list(t.amplitudes) for t in structure_of(problem.model).terms if t.amplitudes]
    silent = [problem.model.parameters[own[0]] for own in terms if sizes[own].max() <= 1e-300]
    return f"What multiplies {listed(silent)} is zero at every sample." if silent else ""


def _shaping_nothing(problem: Problem, shares: Array, whole: float) -> Array:
    """The parameters that only shape terms whose amplitudes are lost in rounding."""
    l, idle = len(problem.model.nonlinear), np.zeros(len(problem.model.parameters), bool)
    idle[:l] = problem.penalty is None
    for term in structure_of(problem.model).terms:
        if not term.amplitudes or shares[np.array(term.amplitudes) - l].max() > 1e-13 * whole:
            idle[list(term.shape)] = False
    return idle


def _null_notes(model: Model, null: Array, effective: Array) -> list[str]:
    from scipy.sparse.csgraph import connected_components

    names, involved = np.array(model.parameters), (np.abs(null) > 1e-5).any(axis=0)
    tangled = involved & effective
    links = np.abs(null.T @ null)[np.ix_(tangled, tangled)] > 1e-10
    count, group = connected_components(links) if tangled.any() else (0, None)
    notes = [
        f"The data cannot tell {listed(natural_order(names[tangled][group == k]))} apart: only a "
        "combination of them is determined. Fix one, or simplify the formula."
        for k in range(count)
    ]
    if idle := list(names[involved & ~effective]):
        notes.append(
            f"The data give {listed(idle)} no standard error: a small change has no effect on the "
            "curve at any sample."
        )
    return notes


def _merged(
    problem: Problem, solution: Solution, errors: Array, whole: float
) -> tuple[list[str], list[int], bool]:
    """A note on terms that cancel one another, their parameters, and whether they have run away."""
    names, x = problem.model.parameters, solution.x
    terms = [term for term in structure_of(problem.model).terms if term.amplitudes]
    sizes = [float(lengths(solution.columns[:, t.amplitudes] @ x[[*t.amplitudes]])) for t in terms]
    large = [
        term
        for term, size in zip(terms, sizes, strict=True)
        if size > max(_CANCELLING * whole, max(sizes) / 100)
        and not all(errors[j] < abs(x[j]) / 2 for j in term.amplitudes)
    ]
    if not large:
        return [], [], False
    shared = {
        j for first, second in combinations(terms, 2) for j in {*first.shape} & {*second.shape}
    }
    shapes = [j for term in large for j in {*term.shape} - shared or term.shape]
    amplitudes = [j for term in large for j in term.amplitudes]
    which = listed(names[j] for j in sorted(shapes))
    subject = f"The terms in {which} have merged"
    if len(large) == 1:
        subject = f"The term in {which} has merged with the rest of the formula"
    excess = max(sizes) / max(whole, 1e-300)
    note = (
        f"{subject}, so the fit is degenerate: parts {excess:.2g} times the size of the curve "
        f"cancel, and the data do not determine {listed(names[j] for j in amplitudes)}. Remove a "
        "term, or bound its parameters."
    )
    return [note], shapes + amplitudes, excess > _RUNAWAY

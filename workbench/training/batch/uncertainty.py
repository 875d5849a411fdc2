"""The covariance at a minimum, and what is wrong there in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgesvd

from workbench.codegen.kernel import Array
from workbench.models.family import Family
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
    runaway: bool  # the criterion falls on towards infinite parameters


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


def spread_of(columns: Array, free: Array) -> tuple[Array, Array]:
    """A root of the inverse information in the `free` parameters, and the directions it lacks.

    The columns are scaled to one length first, so that no rank depends on units.
    """
    n, sizes = len(free), lengths(columns)
    used = free & (sizes > 1e-300)
    if not used.any():
        return np.zeros((n, n)), np.eye(n)[free]
    _, singular, right, _ = dgesvd(columns[:, used] / sizes[used], full_matrices=False)
    rank = int(np.count_nonzero(singular > DEPENDENT))
    spread = np.zeros((n, n))
    spread[used, :rank] = right[:rank].T / singular[:rank] / sizes[used, None]
    null = np.zeros((len(right) - rank, n))
    if rank == np.count_nonzero(free):
        return spread, null
    null[:, used] = right[rank:]
    return spread, np.vstack([null, np.eye(n)[free & ~used]])


def diagnose(problem: Problem, solution: Solution, free: Array) -> Diagnosis:
    """Examine a minimum. Parameters that are not `free` are taken as known."""
    model, x, columns = problem.model, solution.x, solution.columns
    names, l = model.parameters, len(model.nonlinear)
    with np.errstate(all="ignore"):
        shares = np.abs(x[l:]) * lengths(columns[:, l:])
        whole = float(lengths(columns[:, l:] @ x[l:]))
        extreme = len(shares) > 1 and not isinstance(model, Family)
        extreme = extreme and (shares.max() > _CANCELLING * whole or shares.min() < 1e-12 * whole)
        if extreme and problem.outputs.shape[1] == len(model.outputs):
            columns = columns * ~_shaping_nothing(problem, shares, whole)
        spread, null = spread_of(columns, free)
        undetermined = (np.abs(null) > 1e-5).any(axis=0)
        notes = _null_notes(names, null, lengths(columns) > 1e-300) if len(null) else []
        rank = int(np.count_nonzero(free)) - len(null)
        noise = np.sqrt(solution.rss / max(problem.outputs.size - rank, 1))
        errors = np.where(undetermined, np.inf, noise * lengths(spread.T))
        merged, excess = _merged(problem, solution, errors, whole) if extreme else ([], 0.0)
        vague = (errors[:l] > 10 * np.abs(x[:l])).nonzero()[0]
    if len(vague) and not isinstance(model, Family):
        vague = np.setdiff1d(vague, list(structure_of(model).locations))
    degenerate = bool(len(null) or merged or len(vague))
    return Diagnosis(spread, rank, undetermined, merged + notes, degenerate, excess > _RUNAWAY)


def _shaping_nothing(problem: Problem, shares: Array, whole: float) -> Array:
    """The parameters that only shape terms whose amplitudes are lost in rounding."""
    l, idle = len(problem.model.nonlinear), np.zeros(len(problem.model.parameters), bool)
    idle[:l] = problem.penalty is None
    for term in structure_of(problem.model).terms:
        if not term.amplitudes or shares[np.array(term.amplitudes) - l].max() > 1e-13 * whole:
            idle[list(term.shape)] = False
    return idle


def _null_notes(names: Sequence[str], null: Array, effective: Array) -> list[str]:
    linked = np.abs(null.T @ null) > 1e-10
    groups: list[set[int]] = []
    for j in np.flatnonzero(linked.diagonal() & effective):
        group = set(np.flatnonzero(linked[j]))
        groups = [g for g in groups if not g & group] + [
            group.union(*filter(group.__and__, groups))
        ]
    notes = [
        f"The data cannot tell {listed(names[j] for j in sorted(group))} apart: only a combination "
        "of them is determined. Fix one, or simplify the formula."
        for group in groups
    ]
    idle = [names[j] for j in np.flatnonzero(linked.diagonal() & ~effective)]
    if idle:
        notes.append(
            f"The data do not determine {listed(idle)}: a small change has no effect on the curve."
        )
    return notes


def _merged(
    problem: Problem, solution: Solution, errors: Array, whole: float
) -> tuple[list[str], float]:
    """A note on terms that cancel one another, and how many times the curve's size they are."""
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
        return [], 0.0
    shapes = listed(names[j] for term in large for j in term.shape)
    amplitudes = listed(names[j] for term in large for j in term.amplitudes)
    subject = f"The terms in {shapes} have merged"
    if len(large) == 1:
        subject = f"The term in {shapes} has merged with the rest of the formula"
    note = (
        f"{subject}, so the fit is degenerate: parts {max(sizes) / whole:.2g} times the size of the "
        f"curve cancel, and the data cannot tell their amplitudes ({amplitudes}) apart. Remove a "
        "term, or bound its parameters."
    )
    return [note], max(sizes) / whole

"""The loop over a Sugeno system's sets and rules, on logarithms so that no strength underflows."""

import math
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from workbench.codegen.functions import scalar_function
from workbench.codegen.kernel import Array, Derivative, entry_point
from workbench.models.membership import Membership, Z
from workbench.symbolic.parser import symbol

SHARE, CONSEQUENT, OUTPUT = sp.symbols("q g y", real=True)
# Below the logarithm of any positive membership that a bounded formula can give.
_SILENT = -1e6


@cache
def pull_of_a_rule() -> sp.Expr:
    """∂y/∂ln ω for one rule, in terms of its share q, its consequent g and the output y."""
    strength, others, their_sum = sp.symbols("omega others their_sum", positive=True)
    y = (strength * CONSEQUENT + their_sum) / (strength + others)
    pull = strength * y.diff(strength)
    pull = pull.subs(their_sum, OUTPUT * (strength + others) - strength * CONSEQUENT)
    return sp.factor(pull.subs(others, strength / SHARE - strength))


@cache
def sugeno_code(
    membership: Membership, n: int, order: int, derivative: Derivative, precise: bool
) -> Any:
    """Code for any table of rules on n inputs, over sets of this kind.

    `layout` is the numbers of rules and of sets, then each set's input, then each rule's n sets.
    """
    by_parameters, by_inputs = derivative == "parameters", derivative == "inputs"
    size = len(membership.parameters)
    parameters = [symbol(name) for name in membership.parameters]
    log_membership = scalar_function(
        [Z, *parameters],
        sp.log(membership.expression, evaluate=False),
        [Z] if by_inputs else parameters,
        precise=precise,
        packed_from=1,
    )
    pull_of = scalar_function([SHARE, CONSEQUENT, OUTPUT], pull_of_a_rule(), precise=precise)
    exp = scalar_function([Z], sp.exp(Z), precise=precise)
    # A set that is zero here ranks by distance from its place, so that the nearest rule answers.
    places = np.flatnonzero(0 if membership.motion is None else membership.motion[0])
    place = sum(parameters[i] for i in places) / max(len(places), sp.S.One)
    distance = sp.Abs(Z - place) / sp.Abs(symbol("s") if "s" in membership.parameters else 1)
    silence = _SILENT * (1 + distance)
    silence_of = scalar_function([Z, *parameters], silence, precise=precise, packed_from=1)

    def rows(
        count: int,
        z: Array,
        x: Array,
        value: Array,
        jacobian: Array,
        row_step: int,
        column_step: int,
        layout: Array,
        work: Array,
    ) -> None:
        rules, sets = layout[0], layout[1]
        table, l = 2 + sets, sets * size
        constants = l + rules * n * order
        shares, outputs, pulls, slopes = sets, sets + rules, sets + 2 * rules, 2 * (sets + rules)
        for t in range(count):
            row = t * row_step
            for s in range(sets):
                z_j = z[t * n + layout[2 + s]]
                terms = log_membership(z_j, x, s * size)
                silent = terms[0] == -math.inf
                work[s] = silence_of(z_j, x, s * size)[0] if silent else terms[0]
                work[pulls + s] = 0
                for j in range(1, len(terms)):
                    work[slopes + s * size + j - 1] = 0 if silent else terms[j]
            strongest = -math.inf
            for k in range(rules):
                strength = 0.0
                for j in range(n):
                    strength += work[layout[table + k * n + j]]
                work[shares + k] = strength
                if strength > strongest:
                    strongest = strength
            total = y = 0.0
            for k in range(rules):
                g = x[constants + k]
                for j in range(n * order):
                    g += x[l + k * n + j] * z[t * n + j]
                strength = exp(work[shares + k] - strongest)[0]
                work[shares + k], work[outputs + k] = strength, g
                total += strength
                y += strength * g
            y /= total
            value[t] = y
            if not (by_parameters or by_inputs):
                continue
            if by_inputs:
                for j in range(n):
                    jacobian[row + j * column_step] = 0
            for k in range(rules):
                q = work[shares + k] / total
                pull = pull_of(q, work[outputs + k], y)[0]
                for j in range(n):
                    work[pulls + layout[table + k * n + j]] += pull
                if by_parameters:
                    jacobian[row + (constants + k) * column_step] = q
                for j in range(n * order):
                    if by_parameters:
                        jacobian[row + (l + k * n + j) * column_step] = q * z[t * n + j]
                    else:
                        jacobian[row + j * column_step] += q * x[l + k * n + j]
            for s in range(sets):
                pull = work[pulls + s]
                if by_inputs and pull != 0:
                    jacobian[row + layout[2 + s] * column_step] += pull * work[slopes + s * size]
                if by_parameters:
                    for j in range(s * size, (s + 1) * size):
                        jacobian[row + j * column_step] = (
                            0 if pull == 0 else pull * work[slopes + j]
                        )

    return rows if precise else entry_point(rows)

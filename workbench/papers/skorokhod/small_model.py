"""A separable model small enough for exact arithmetic, for the claims about nonlinear training.

It is a line plus a bump at an unknown place: y = α₁ + α₂z + α₃ / (1 + (z − β)²).
"""

from typing import Any

import numpy as np
import sympy as sp

from workbench.claims import evaluate
from workbench.papers.audit import Outcome
from workbench.papers.skorokhod.notation import y
from workbench.symbolic import scalar, sequence
from workbench.symbolic.recursions import (
    C_alpha,
    C_beta,
    P_bar,
    alpha,
    beta,
    beta_bar,
    e,
    l,
    lam,
    m,
    r,
    recursion,
    t,
)

z = sequence("z")
SIZES = {l: 1, m: 1, r: 3}

_input, _centre = sp.symbols("z beta")
PHI = sp.ImmutableMatrix([[1, _input, 1 / (1 + (_input - _centre) ** 2)]])


def linearised(centre: Any, weights: Any) -> dict[Any, Any]:
    """Rules for the Jacobians and the error (44), at the estimate (centre, weights)."""
    here = {_input: z(t), _centre: scalar(centre)}
    return {
        C_alpha(t): PHI.xreplace(here),
        C_beta(t): sp.MatMul(PHI.diff(_centre).xreplace(here), weights),
        e(t): y(t) - C_alpha(t) * weights,
    }


def stationarity(seed: int, epochs: int = 100) -> Outcome:
    """Theorem 4 on one noisy fit, with the schedule of Example 1.

    A falling gradient agrees with the theorem but cannot establish it, so the best outcome is
    "inconclusive". A gradient that does not fall counts against it.
    """
    inputs = np.array([0, -2, 2, 1, -1, 3])
    features = sp.lambdify((_input, _centre), [PHI, PHI.diff(_centre)])
    noise = 0.05 * np.random.default_rng(seed).standard_normal(len(inputs))
    outputs = 1 + inputs / 2 + 3 / (1 + (inputs - 0.3) ** 2) + noise
    place = sp.Mod(t - 1, len(inputs))
    where = {
        **SIZES,
        **recursion("diffuse").rules,
        **linearised(beta(t - 1), alpha(t - 1)),
        beta_bar: [[0]],
        P_bar: [[1]],
        lam: sp.Max(1 - 1 / (20 * sp.ceiling(t / len(inputs))), sp.Rational(99, 100)),
        z(t): sp.ImmutableMatrix(inputs)[place, 0],
        y(t): sp.ImmutableMatrix(outputs)[place, 0],
    }
    ends = [len(inputs) * epoch for epoch in (1, epochs // 10, epochs)]
    iterates = sp.BlockMatrix([[beta(end) for end in ends], [alpha(end) for end in ends]])

    def gradient(centre: float, *weights: float) -> float:
        phi, slope = (
            np.vstack(rows) for rows in zip(*(features(x, centre) for x in inputs), strict=True)
        )
        jacobian = np.column_stack([slope @ weights, phi])
        return float(np.linalg.norm(2 * jacobian.T @ (outputs - phi @ weights)))

    first, middle, last = (gradient(*x) for x in evaluate(iterates, where, float64=True).T)
    evidence = (
        f"on one fit the gradient was {first:.0e}, {middle:.0e} and {last:.0e} after 1, "
        f"{epochs // 10} and {epochs} epochs. This is numerical evidence only."
    )
    return Outcome("inconclusive" if last < min(first / 10, middle) else "refuted", evidence)

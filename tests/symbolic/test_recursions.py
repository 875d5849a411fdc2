"""The stated recursions, against NumPy solutions of the problems that they solve."""

import numpy as np
import pytest
import sympy as sp

import workbench as wb
from workbench.symbolic import recursions as paper
from workbench.symbolic.recursions import C_alpha, C_beta, alpha, beta, e, recursion, t

SAMPLES, FORGETTING, PRIOR = 6, 0.9, np.array([[2.0, 0.5], [0.5, 1.0]])
rng = np.random.default_rng(0)
ROWS, ERRORS = rng.normal(size=(SAMPLES, 2, 5)), rng.normal(size=(SAMPLES, 2, 1))


def run(method, expression):
    where = {paper.P_bar: PRIOR, paper.beta_bar: np.zeros((2, 1)), paper.lam: FORGETTING}
    where |= {paper.eps: 0.25, paper.eta: 0.125, **recursion(method).rules}
    for k, (row, error) in enumerate(zip(ROWS, ERRORS, strict=True), 1):
        where |= {C_beta(k): row[:, :2], C_alpha(k): row[:, 2:], e(k): error}
    return wb.evaluate(expression, where, float64=True)


def steps(columns, prior_information):
    information, total = prior_information, 0
    for row, error in zip(ROWS[:, :, columns], ERRORS, strict=True):
        information = FORGETTING * information + row.T @ row
        total = total + np.linalg.pinv(information, 1e-10) @ row.T @ error
    return total


def joint(epsilon):
    information = epsilon * np.eye(5)
    information[:2, :2] = np.linalg.inv(PRIOR)
    return steps(slice(None), information)


ALPHA_ALONE = steps(slice(2, None), np.zeros((3, 3)))
BOTH = sp.BlockMatrix([[beta(SAMPLES)], [alpha(SAMPLES)]])


@pytest.mark.parametrize(
    ("method", "estimate", "expected"),
    [
        ("diffuse", BOTH, joint(0)),
        ("ekf", paper.x(SAMPLES), joint(0.25)),
        ("elm", alpha(SAMPLES), ALPHA_ALONE),
        ("two-stage", BOTH, np.vstack([steps(slice(2), np.linalg.inv(PRIOR)), ALPHA_ALONE])),
        ("hybrid", BOTH, np.vstack([0.125 * (ROWS[:, :, :2].mT @ ERRORS).sum(0), ALPHA_ALONE])),
    ],
)
def test_a_recursion_takes_the_steps_of_its_information_matrix(method, estimate, expected):
    assert run(method, estimate) == pytest.approx(expected, rel=1e-9)


def test_terms_are_printed_in_the_papers_order():
    assert wb.latex(recursion("diffuse").rules[paper.N(t)]).count(r"\lambda I + C_{t}^{\beta}") == 1

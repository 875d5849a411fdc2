"""The factored recursions against the definition, and against the paper's literal equations."""

import json
import os
import subprocess
import sys
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb


def linear_in_everything(l, r, m):
    """y = C·x, with the rows of C as inputs and the first l parameters declared nonlinear."""
    names = [f"b{j}" for j in range(l)] + [f"a{j}" for j in range(r)]
    outputs = [" + ".join(f"{name}*c{i}_{name}" for name in names) for i in range(m)]
    return wb.formula(
        outputs, [f"c{i}_{name}" for i in range(m) for name in names], linear=names[l:]
    )


@pytest.mark.parametrize(("digits", "tolerance"), [(None, 1e-10), (40, 1e-35)])
def test_every_step_matches_the_reference_values(shared, digits, tolerance):
    for case in json.loads((shared / "spec/separable-golden.json").read_text())["instances"]:
        trainer = wb.Trainer(
            linear_in_everything(case["l"], case["r"], case["m"]),
            "diffuse",
            prior=wb.Prior(case["beta_bar"], case["P_bar"]),
            forgetting=Fraction(case["lambda"]),
            digits=digits,
        )
        for *blocks, y, step in zip(
            case["C_beta"], case["C_alpha"], case["y"], case["steps"], strict=True
        ):
            trainer.update([np.hstack(blocks).ravel()], [y])

            assert trainer.rank == step["rank_W"]
            found = [
                trainer.S,
                trainer.V,
                trainer.W,
                trainer.gain,
                np.r_[trainer.beta, trainer.alpha],
            ]
            with mp.workdps(60):
                for name, value in zip("SVWKx", found, strict=True):
                    expected = np.vectorize(mp.mpf, [object])(step[name])
                    assert np.abs(value - expected).max() <= tolerance * np.abs(expected).max(), (
                        name
                    )


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([0, 2]), st.integers(0, 3), st.sampled_from(["1", "9/10"]), st.integers(0, 999)
)
def test_the_estimate_is_the_least_minimiser_of_the_criterion_at_any_rank(
    l, rank, forgetting, seed
):
    rng, lam = np.random.default_rng(seed), sp.Rational(forgetting)
    mix = rng.integers(-2, 3, (rank, 3))
    prior = wb.Prior([0, 0], [[2, 1], [1, 3]]) if l else None
    model = linear_in_everything(l, 3, 2)
    trainers = [
        wb.Trainer(model, "diffuse", prior=prior, forgetting=lam, digits=d) for d in (None, 30)
    ]
    M = sp.diag(sp.Matrix([[2, 1], [1, 3]]).inv(), sp.zeros(3)) if l else sp.zeros(3)
    side = x = sp.zeros(l + 3, 1)
    for _ in range(4):
        C = np.hstack([rng.integers(-3, 4, (2, l)), rng.integers(-2, 3, (2, rank)) @ mix])
        y = rng.integers(-5, 6, 2)
        before = sp.Matrix(y) - sp.Matrix(C) * x
        M, side = lam * M + sp.Matrix(C.T @ C), lam * side + sp.Matrix(C.T @ y)
        x = M.pinv() * side
        for trainer in trainers:
            errors = trainer.update([C.ravel()], [y])
            pairs = [
                (errors, before),
                ([*trainer.params.values()], x),
                (trainer.gain, M.pinv() * C.T),
            ]
            for found, expected in pairs:
                np.testing.assert_allclose(
                    np.array(found, float).ravel(), np.array(expected, float).ravel(), atol=1e-10
                )
            assert trainer.rank == M.rank() - l


def literal(model, method, prior, z, y, factors, epsilon=None, weights=None):
    """Sections 3.1 and 3.2 as printed, with explicit inverses."""
    l, r, m = len(model.nonlinear), len(model.linear), len(model.outputs)
    x, S = np.r_[prior.mean, np.zeros(r)], prior.covariance * (method != "elm")
    V, W = np.zeros((l, r)), np.eye(r) * (epsilon if method == "ekf" else 0)
    for lam in factors:
        for t in range(len(z)):
            value, C = model.linearize(z[t : t + 1], x)
            root = 1 if weights is None else np.sqrt(weights[t])
            C, e = root * C.reshape(m, -1), root * np.ravel(y[t] - value)
            Cb, Ca = C[:, :l], C[:, l:]
            N = np.linalg.inv(lam * np.eye(m) + Cb @ S @ Cb.T)
            G, D = S @ Cb.T @ N, Cb @ V + Ca
            S = epsilon * np.eye(l) if method == "hybrid" else (S - G @ Cb @ S) / lam
            if method in ("diffuse", "ekf"):
                V, W = V - G @ D, lam * W + lam * D.T @ N @ D
            else:
                W = lam * W + Ca.T @ Ca
            K_alpha = np.linalg.pinv(W, 1e-12) @ (Cb @ V + Ca).T
            x = x + np.vstack([S @ Cb.T + V @ K_alpha, K_alpha]) @ e
    return x, S, V, W


MODEL = wb.formula(["a*exp(-k*t) + b*sin(w*t)", "c*cos(w*t) + a + t/5"], "t")
PRIOR = wb.Prior([0.8, 2.1], [[0.02, 0.005], [0.005, 0.01]])
TIMES = np.random.default_rng(1).uniform(0, 4, 60)
OUTPUTS = MODEL.predict(TIMES, [1, 2, 3, 1, -2]) + np.random.default_rng(2).normal(0, 0.05, (60, 2))
METHODS = {"diffuse": None, "two-stage": None, "elm": None, "hybrid": 1e-3, "ekf": 0.01}


@pytest.mark.parametrize("digits", [None, 20])
@pytest.mark.parametrize(("method", "epsilon"), METHODS.items())
def test_each_method_is_the_papers_over_epochs_with_its_schedule(method, epsilon, digits):
    weights = np.random.default_rng(3).uniform(0, 2, 60) * (np.arange(60) != 7)
    trainer = wb.Trainer(
        MODEL,
        method,
        prior=PRIOR,
        forgetting="Max(1 - 0.02/i, 0.985)",
        epsilon=epsilon,
        noise=2,
        digits=digits,
    )
    trainer.update(TIMES, OUTPUTS, epochs=2, weights=weights)

    expected = literal(MODEL, method, PRIOR, TIMES, OUTPUTS, [0.985, 0.99], epsilon, weights / 4)
    found = [*trainer.params.values()], trainer.S, trainer.V, trainer.W
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(np.array(ours, float), theirs, rtol=1e-8, atol=1e-12)


def test_a_network_wider_than_several_lanes_follows_the_literal_equations():
    rng, model = np.random.default_rng(0), wb.mlp(3, 7)
    z = rng.normal(size=(400, 3))
    y, prior = np.sin(z[:, 0]) * z[:, 1], model.prior(z)
    prior = wb.Prior(prior.mean, prior.covariance / 100)
    trainer = wb.Trainer(model, "ekf", prior=prior, epsilon=1)
    trainer.update(z, y)
    expected = literal(model, "ekf", prior, z, y, [1], epsilon=1)[0]
    np.testing.assert_allclose([*trainer.params.values()], expected, rtol=1e-7)


def test_a_zero_variance_holds_a_parameter_and_a_model_may_have_no_linear_one():
    model = wb.formula("exp(-k*t)*cos(w*t)", "t")
    trainer = wb.Trainer(model, "diffuse", prior={"k": (0.5, 0), "w": (2.1, 0.3)}, noise=0.01)
    trainer.update(TIMES, model.predict(TIMES, [0.5, 2]), epochs=5)
    assert trainer.params == {"k": 0.5, "w": pytest.approx(2, abs=1e-3)}
    assert trainer.S[0].tolist() == [0, 0]


def test_the_same_source_runs_as_plain_numpy():
    script = """
import json, numpy as np, workbench as wb
z = np.random.default_rng(0).uniform(-1, 1, (150, 1))
found = []
for model in wb.formula("a*erf(k*x) + c"), wb.mlp(1, 2), wb.sugeno(1, 2), wb.formula("a*x + b"):
    prior = wb.Prior(np.linspace(0.5, 1.5, len(model.nonlinear)), 0.001)
    trainer = wb.Trainer(model, "diffuse", prior=prior)
    trainer.update(z, np.tanh(2 * z))
    found += trainer.predict(z[:3]).tolist()
print(json.dumps(found))
"""
    plain, compiled = (
        subprocess.check_output(
            [sys.executable, "-Werror", "-c", script], env={**os.environ, "NUMBA_DISABLE_JIT": off}
        )
        for off in "10"
    )
    np.testing.assert_allclose(json.loads(plain), json.loads(compiled), rtol=1e-6)

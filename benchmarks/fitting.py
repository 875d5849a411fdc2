"""Batch fits beside SciPy, lmfit and anfis-toolbox, on the same data and from the same starts."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import sympy as sp
from scipy import sparse
from scipy.optimize import curve_fit, least_squares

import workbench as wb
from benchmarks.curves import curves
from benchmarks.harness import DATA, Comparison, peak_bytes, seconds

PEAKS = "a*exp(-k*x) + b*exp(-((x - c)/s)**2) + d*exp(-((x - e)/w)**2)"
TRUTH = {"a": 99, "k": 0.011, "b": 101, "c": 112, "s": 23, "d": 74, "e": 148, "w": 20}
START = {"a": 95, "k": 0.009, "b": 90, "c": 113, "s": 20, "d": 74, "e": 140, "w": 20}
FIRST_FIT = f"""
import time, numpy as np, workbench as wb
x = np.linspace(1, 250, 250)
wb.fit("a*exp(-k*x)", x, np.exp(-x / 50), start={{"k": 0.01}})
y = 99*np.exp(-x/90) + 101*np.exp(-((x - 112)/23)**2) + 74*np.exp(-((x - 148)/20)**2) + np.sin(x*x)
start = time.perf_counter()
wb.fit({PEAKS!r}, x, y, start={START!r}).stderr
print(time.perf_counter() - start)
"""


def peaks(x, a, k, b, c, s, d, e, w):
    return (
        a * np.exp(-k * x) + b * np.exp(-(((x - c) / s) ** 2)) + d * np.exp(-(((x - e) / w) ** 2))
    )


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


def curve_fits(count: int, label: str, text, function, truth, start, target) -> list[Comparison]:
    """Values and standard errors from a start, through arrays and through a DataFrame."""
    x = np.linspace(1, 250, count)
    y = function(x, **truth) + 2.5 * np.random.default_rng(0).normal(size=count)
    model, table = wb.formula(text), pd.DataFrame({"x": x, "y": y})
    repeats = 300 if count < 1000 else 7

    def theirs(x, y):
        best, covariance = curve_fit(function, x, y, list(start.values()))
        return best, np.sqrt(np.diag(covariance))

    rss = np.sum((y - function(x, *theirs(x, y)[0])) ** 2)
    assert wb.fit(model, x, y, start=start).rss <= rss * (1 + 1e-12)
    ways = {
        "arrays": (lambda: wb.fit(model, x, y, start=start).stderr, lambda: theirs(x, y)),
        "DataFrame": (
            lambda: wb.fit(model, table, "y", start=start).stderr,
            lambda: theirs(table["x"].to_numpy(), table["y"].to_numpy()),
        ),
    }
    return [
        Comparison(
            f"Fit with errors, {label}, {count:,} points, {way}",
            seconds(ours, repeats),
            "curve_fit",
            seconds(peer, repeats),
            target,
            peak_bytes=peak_bytes(ours),
        )
        for way, (ours, peer) in ways.items()
    ]


def beside_lmfit() -> Comparison:
    import lmfit

    x = np.linspace(1, 250, 250)
    y = peaks(x, **TRUTH) + 2.5 * np.random.default_rng(0).normal(size=250)
    model, theirs = wb.formula(PEAKS), lmfit.Model(peaks)
    ours = seconds(lambda: wb.fit(model, x, y, start=START).stderr, 300)
    peer = seconds(lambda: theirs.fit(y, x=x, **START), 30)
    return Comparison("Fit with errors, 8 parameters, 250 points", ours, "lmfit", peer, 2)


def global_fit(count: int = 500, points: int = 200) -> Comparison:
    """The peer has the analytic sparse Jacobian, and amplitudes that are right for its start."""
    rng, t, start = np.random.default_rng(0), np.linspace(0, 10, points), np.array([0.2, 1.5, 8.0])
    y = np.exp(-np.outer(t, [0.3, 1.2, 5])) @ rng.uniform(0.2, 1, (3, count))
    y += 0.01 * rng.normal(size=y.shape)
    model = wb.formula("a1*exp(-k1*t) + a2*exp(-k2*t) + a3*exp(-k3*t)")
    own = 3 + np.arange(3 * count).reshape(count, 1, 3)
    columns = np.concatenate(np.broadcast_arrays(np.zeros((points, 1), int) + np.arange(3), own), 2)

    def residuals(p):
        return (p[3:].reshape(-1, 3) @ np.exp(-np.outer(p[:3], t)) - y.T).ravel()

    def jacobian(p):
        basis = np.exp(-np.outer(t, p[:3]))
        slopes = -p[3:].reshape(-1, 1, 3) * (t[:, None] * basis)
        entries = np.concatenate(np.broadcast_arrays(slopes, basis), axis=2).ravel()
        return sparse.csr_array((entries, columns.ravel(), np.arange(0, len(entries) + 1, 6)))

    def theirs():
        amplitudes = np.linalg.lstsq(np.exp(-np.outer(t, start)), y)[0]
        return least_squares(residuals, np.r_[start, amplitudes.T.ravel()], jacobian, x_scale="jac")

    def ours():
        fit = wb.fit(model, t, y, start=dict(zip(model.nonlinear, start, strict=True)))
        return fit.rss, fit.stderr

    assert ours()[0] <= 2 * theirs().cost * (1 + 1e-12)
    return Comparison(
        f"Global fit, {count} curves of {points} points",
        seconds(ours, 20),
        "least_squares, sparse Jacobian",
        seconds(theirs, 3),
        20,
        "ours includes standard errors",
        peak_bytes(ours),
    )


def mackey_glass() -> Comparison:
    from anfis_toolbox import ANFISRegressor

    series, t = np.loadtxt(DATA / "mgdata.dat")[:, 1], np.arange(118, 1118)
    z, y = series[t[:, None] - [18, 12, 6, 0]], series[t + 6]
    model = wb.sugeno(4, sets=2, membership="bell")

    def ours():
        return wb.fit(model, z[:500], y[:500])

    def theirs():
        return ANFISRegressor(n_mfs=2, mf_type="bell", random_state=0).fit(z[:500], y[:500])

    errors = [
        np.sqrt(np.mean((train().predict(z[500:]).ravel() - y[500:]) ** 2)) / y[500:].std()
        for train in (ours, theirs)
    ]
    return Comparison(
        "Mackey–Glass, 16 rules",
        seconds(ours, 10),
        "anfis-toolbox",
        seconds(theirs, 2, warm_up=False),
        30,
        "test error {:.4f} against {:.4f}".format(*errors),
        peak_bytes(ours),
    )


def first_fit() -> Comparison:
    """In a new process that has loaded the solver: parse, derive, compile and fit."""
    command = [sys.executable, "-c", FIRST_FIT]
    time = float(subprocess.run(command, capture_output=True, check=True).stdout)
    return Comparison("First fit of a new formula, from a start", time, "a limit of 1 s", 1.0, 1)


def success_without_a_start(count: int = 240) -> tuple[float, float, float]:
    """The shares of problems that we and `curve_fit` solve, and of 95% intervals that cover."""
    ours, theirs, covered = [], [], []
    for curve in curves(count, seed=1):
        model, x, y = curve.model, curve.x, curve.y
        reference, fit = wb.fit(model, x, y, start=curve.truth), wb.fit(model, x, y)
        ours.append(fit.rss <= reference.rss * (1 + 1e-6))
        table = reference.to_frame()
        covered += [table.lower[k] <= v <= table.upper[k] for k, v in curve.truth.items()]
        symbols = [model.symbol(name) for name in model.inputs + model.parameters]
        function = sp.lambdify(symbols, model.expressions[0], "scipy")
        with warnings.catch_warnings(action="ignore"):
            try:
                best = curve_fit(function, x, y, np.ones(len(model.parameters)))[0]
                theirs.append(np.sum((y - function(x, *best)) ** 2) <= reference.rss * (1 + 1e-4))
            except RuntimeError:
                theirs.append(False)
    return float(np.mean(ours)), float(np.mean(theirs)), float(np.mean(covered))


def run() -> list[Comparison]:
    simple = "a*exp(-k*x) + c", decay, {"a": 99, "k": 0.02, "c": 9}, {"a": 50, "k": 0.04, "c": 5}
    rows = []
    for count in (250, 100_000):
        rows += curve_fits(count, "8 parameters", PEAKS, peaks, TRUTH, START, 2)
        rows += curve_fits(count, "3 parameters", *simple, 2)
    rows += [beside_lmfit(), global_fit(), first_fit()]
    return rows + ([mackey_glass()] if DATA.is_dir() else [])


if __name__ == "__main__":
    for row in run():
        print(f"{row.work}: {row.ours * 1e3:.3g} ms, {row.ratio:.1f}x {row.peer_name} {row.note}")
    print(
        "With no start, {:.1%} reach the minimum; curve_fit from its default start, {:.1%}. "
        "95% intervals cover {:.1%}.".format(*success_without_a_start())
    )

"""Online training against extended Kalman filters and recursive least squares."""

import numba
import numpy as np
import pandas as pd
from scipy.linalg import blas

import workbench as wb
from benchmarks.harness import Comparison, peak_bytes, seconds

INPUTS = 3


def stream(count):
    rng = np.random.default_rng(0)
    z = rng.uniform(-2, 2, (count, INPUTS))
    return z, np.sin(z[:, 0] * z[:, 1]) + z[:, 2] ** 2 / 4 + 0.1 * rng.normal(size=count)


def network(x, z, exp=np.exp, join=np.concatenate):
    """A logistic perceptron's output and gradient, written by hand as each peer needs it."""
    units = len(x) // (INPUTS + 2)
    hidden, output = x[:-units].reshape(units, INPUTS + 1), x[-units:]
    extended = join((z, np.ones(1)))
    s = 1 / (1 + exp(-hidden @ extended))
    return output @ s, join((((output * s * (1 - s))[:, None] * extended).ravel(), s))


def filterpy_ekf(x, z, y):
    from filterpy.kalman import ExtendedKalmanFilter

    ekf = ExtendedKalmanFilter(len(x), 1)
    ekf.x = x.copy()
    for sample, target in zip(z, y, strict=True):
        value, gradient = network(ekf.x, sample)
        ekf.update(target, lambda _, c=gradient: c[None], lambda _, v=value: np.array([v]))


def blas_ekf(x, z, y):
    x, P = x.copy(), np.eye(len(x), order="F")
    for sample, target in zip(z, y, strict=True):
        value, c = network(x, sample)
        g = blas.dsymv(1.0, P, c)
        variance = 1 + c @ g
        x += g * ((target - value) / variance)
        blas.dsyr(-1 / variance, g, a=P, overwrite_a=True)


@numba.njit(fastmath=True)
def numba_ekf(x, z, y):
    n, units = len(x), len(x) // (INPUTS + 2)
    x, P, c, g = x.copy(), np.eye(n), np.empty(n), np.empty(n)
    for t in range(len(y)):
        error = y[t]
        for k in range(units):
            first, last = k * (INPUTS + 1), n - units + k
            u = x[first + INPUTS]
            for j in range(INPUTS):
                u += x[first + j] * z[t, j]
            c[last] = s = 1 / (1 + np.exp(-u))
            error -= x[last] * s
            c[first + INPUTS] = slope = x[last] * s * (1 - s)
            for j in range(INPUTS):
                c[first + j] = slope * z[t, j]
        variance = 1.0
        for i in range(n):
            total = 0.0
            for j in range(n):
                total += P[i, j] * c[j]
            g[i] = total
            variance += total * c[i]
        for i in range(n):
            gain = g[i] / variance
            x[i] += gain * error
            for j in range(n):
                P[i, j] -= gain * g[j]
    return x


def jax_ekf():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def step(state, sample):
        x, P = state
        value, c = network(x, sample[0], jnp.exp, jnp.concatenate)
        g = P @ c
        gain = g / (1 + c @ g)
        return (x + gain * (sample[1] - value), P - jnp.outer(gain, g)), None

    scan = jax.jit(lambda x, z, y: jax.lax.scan(step, (x, jnp.eye(len(x))), (z, y))[0][0])
    return lambda x, z, y: scan(x, z, y).block_until_ready()


def warmed_up(model, method, z, y):
    """A trainer past its start-up."""
    options = {} if method == "auto" else {"prior": model.prior(z), "noise": 0.1}
    trainer = wb.Trainer(model, method, **options)
    trainer.update(z[:20_000], y[:20_000])
    return trainer


def per_sample(work, count, *fixed):
    """Seconds a sample, on samples that no trainer has seen in its start-up."""
    z, y = (part[-count:] for part in STREAM)
    return seconds(lambda: work(*fixed, z, y), repeats=7) / count


STREAM = stream(120_000)


def steady_state():
    rows, scan = [], jax_ekf()
    for size, count in (25, 100_000), (100, 20_000), (500, 1000):
        model = wb.mlp(INPUTS, size // (INPUTS + 2), bias=False)
        x = np.random.default_rng(0).normal(size=size)
        dense = min(per_sample(numba_ekf, count, x), per_sample(blas_ekf, 300, x))
        peers = [
            ("EKF under JAX scan", per_sample(scan, count, x), 2),
            ("dense EKF in Numba or BLAS", dense, 2 if size == 500 else 1),
            ("filterpy EKF", per_sample(filterpy_ekf, 500 if size < 500 else 10, x), 30),
        ]
        ours = {}
        for method in "diffuse", "auto":
            trainer = warmed_up(model, method, *STREAM)
            ours[method] = per_sample(trainer.update, count)
            memory = peak_bytes(lambda t=trainer: t.update(STREAM[0][:1000], STREAM[1][:1000]))
            work = f"online sample, {method}, {size} parameters"
            rows += [Comparison(work, ours[method], *peer, peak_bytes=memory) for peer in peers]
        rows.append(Comparison(work, ours["auto"], "our diffuse", ours["diffuse"], 0.8))
    return rows


def one_at_a_time(update, z, y):
    for sample, target in zip(z, y, strict=True):
        update(sample, target)


def single_calls():
    model, x = wb.mlp(INPUTS, 5, bias=False), np.random.default_rng(0).normal(size=25)
    peer = per_sample(filterpy_ekf, 2000, x)
    rows = []
    for method in "diffuse", "auto":
        update = warmed_up(model, method, *STREAM).update
        ours = per_sample(one_at_a_time, 2000, update)
        rows.append(Comparison(f"one sample a call, {method}", ours, "filterpy EKF", peer, 3))
    return rows


def linear():
    import padasip

    rows = []
    for size in 20, 100:
        names, rng = [f"x{j}" for j in range(size)], np.random.default_rng(0)
        model = wb.formula(" + ".join(f"a{name}*{name}" for name in names), names)
        z = rng.normal(size=(20_000, size))
        y = z.sum(axis=1) + rng.normal(size=len(z))
        rls = padasip.filters.FilterRLS(size, mu=1.0)
        peer = seconds(lambda rls=rls, z=z, y=y: rls.run(y[:1000], z[:1000])) / 1000
        for kind, data in ("array", z), ("DataFrame", pd.DataFrame(z, columns=names)):
            ours = seconds(lambda m=model, d=data, y=y: wb.Trainer(m).update(d, y)) / len(z)
            rows.append(
                Comparison(f"linear sample, {size} features, {kind}", ours, "padasip RLS", peer, 20)
            )
    return rows


def scaling():
    """Ten times the samples may take eleven times as long."""
    z, y = stream(1_000_000)
    short, long = (
        seconds(lambda n=n: wb.Trainer(wb.mlp(INPUTS, 5)).update(z[:n], y[:n]), 3)
        for n in (100_000, 1_000_000)
    )
    return [Comparison("online, 10⁶ samples", long, "11 × our 10⁵ samples", 11 * short, 1)]


def run() -> list[Comparison]:
    return steady_state() + single_calls() + linear() + scaling()

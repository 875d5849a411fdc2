"""The simulator against padasip's LMS, and the layer recursion against SymPy substitution."""

import numpy as np
import padasip
import sympy as sp

import workbench as wb
from benchmarks.harness import Comparison, peak_bytes, seconds

STEPS, PEER_STEPS = 10**6, 50_000
LAYERS = LAGS = 1000


def _simulation(width: int, rule: str) -> Comparison:
    step = 0.02 / width
    net = wb.Scene.linear_array(width, r=0.5).network(step, rule=rule)
    inputs = np.random.default_rng(0).normal(size=(PEER_STEPS, width))
    desired = inputs.sum(axis=1)

    def ours() -> object:
        return net.simulate([0, 1, 2], steps=STEPS, replicas=1, burn_in=0, workers=1)

    peer = seconds(lambda: padasip.filters.FilterLMS(width, mu=step).run(desired, inputs), 3)
    return Comparison(
        f"simulate a million steps, {width} inputs, rule {rule!r}",
        seconds(ours, 3),
        "padasip FilterLMS",
        peer * STEPS / PEER_STEPS,
        target=20,
        note="one core; ours is complex and draws its input, the peer's is real and given, "
        f"and its time is scaled up from {PEER_STEPS} steps",
        peak_bytes=peak_bytes(ours),
    )


def _recursion() -> Comparison:
    # Gains near 1 and r near 1 keep a thousand layers within the range of float64.
    step, r, width = 1e-9, 0.9999, 4
    rng = np.random.default_rng(0)
    hidden = (1 + 1e-3 * rng.normal(size=(LAYERS - 1, width))) / width
    scene = wb.Scene.linear_array(width, interferers=[(30, 6)], r=r)

    def ours() -> np.ndarray:
        net = scene.network(step, weights=[None, *hidden])
        return net.correlation(range(LAGS), "derived")

    s, table = wb.jitter_symbols, ours()
    constants = {s.mu: step, s.r: r, s.a1: 1, s.M: 1, s.N: width, s.s: width}
    K = sp.Symbol("K")
    coefficients = wb.layer_coefficients("derived", hidden=True)
    formula = sum(A * K**i for i, A in enumerate(coefficients, start=1)).subs(constants)
    sample = [(int(a), int(n)) for a, n in rng.integers((1, 0), (LAYERS, LAGS), size=(100, 2))]

    def substitute() -> list[complex]:
        sp.core.cache.clear_cache()
        values = []
        for layer, lag in sample:
            gain = hidden[layer - 1].sum()
            point = {s.n: lag, s.G: gain, s.g: gain, K: table[layer - 1, lag].real}
            values.append(complex(formula.subs(point)))
        return values

    np.testing.assert_allclose(substitute(), [table[place] for place in sample], rtol=1e-10)
    return Comparison(
        f"layer recursion, {LAYERS} different layers × {LAGS} lags",
        seconds(ours, 3),
        "SymPy subs",
        seconds(substitute, 2) * LAYERS * LAGS / len(sample),
        target=1000,
        note=f"ours includes building the network; the peer is scaled up from {len(sample)} points",
        peak_bytes=peak_bytes(ours),
    )


def run() -> list[Comparison]:
    cases = [(4, "lms"), (4, "quadratic"), (16, "quadratic"), (64, "quadratic")]
    return [*(_simulation(width, rule) for width, rule in cases), _recursion()]

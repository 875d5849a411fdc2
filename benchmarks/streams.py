"""The default trainer's accuracy after one pass, on streams that defeat a plain recursion."""

import itertools
import json

import numpy as np

import workbench as wb
from benchmarks.harness import DATA, Comparison, seconds
from workbench.papers.skorokhod.example2 import narendra_plant

LAGS, NETWORK = wb.Lags(y=[1, 2], u=[1]), wb.mlp(3, 10)
PLANT = wb.formula("p*q*(p + gain)/(1 + p^2 + q^2) + u", inputs="p q u")


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def record(seed, count=2000, noise=0.2):
    """Regressors, and targets with uniform noise."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(-2, 2, count + 2)
    z, y = LAGS.regressors(u, narendra_plant(u))
    return z, y + rng.uniform(-noise, noise, count)


HELD_OUT = record(999, 1000, noise=0)


def error(model, z, y, against=HELD_OUT, **options):
    trainer = wb.Trainer(model, **options)
    trainer.update(z, y)
    return rms(trainer.predict(against[0]) - against[1])


def against_the_kalman_filter():
    print("| Units | Default | Best EKF of 16 priors | Ratio | Aim |\n" + "|---" * 5 + "|")
    records = [record(seed) for seed in range(40)]
    for units, aim in (5, 0.5), (10, 0.5), (20, 0.65):
        model = wb.mlp(3, units)
        ours = np.quantile([error(model, *data, seed=s) for s, data in enumerate(records)], 0.9)
        means = np.random.default_rng(0).uniform(-1, 1, (len(records), 4 * units))
        filters = [
            [
                error(model, *data, method="ekf", prior=wb.Prior(mean, variance), epsilon=epsilon)
                for data, mean in zip(records, means, strict=True)
            ]
            for variance, epsilon in itertools.product([0.1, 1, 10, 100], [1, 0.1, 0.01, 1e-4])
        ]
        best = np.quantile(filters, 0.9, axis=1).min()
        print(f"| {units} | {ours:.3f} | {best:.3f} | {ours / best:.2f} | {aim} |")


def identical_first(seed, noise):
    z, y = record(seed)
    jitter = np.random.default_rng(seed).uniform(-noise, noise, 500)
    return error(NETWORK, np.r_[[z[5]] * 500, z], np.r_[y[5] + jitter, y], seed=seed)


def with_outliers(seed, count):
    z, y = record(seed)
    y[np.random.default_rng(seed).choice(len(y), count)] = 1000
    return error(NETWORK, z, y, seed=seed)


def tracking(seed, spells, window):
    """The error over `window`, with forgetting, through spells of (length, input size, gain)."""
    rng, y, u = np.random.default_rng(seed), np.zeros(2), np.zeros(2)
    for length, size, gain in spells:
        u = np.r_[u, rng.uniform(-size, size, length)]
        run = LAGS.simulate(PLANT, u[-length - 2 :], y[-2:], params={"gain": gain})
        y = np.r_[y, run[2:]]
    z, y = LAGS.regressors(u, y)
    noise = rng.uniform(-0.2, 0.2, len(y))
    errors = wb.Trainer(NETWORK, forgetting=0.99, seed=seed).update(z, y + noise)
    return rms((errors - noise)[window])


def plant_cases():
    idle = [(2000, 2, 2.5), (20_000, 0, 2.5), (3000, 2, 2.5)]
    jump = [(2000, 2, 2.5), (400, 2, 1)]
    return {
        "500 identical samples first": lambda s: identical_first(s, 0),
        "the same with noisy y": lambda s: identical_first(s, 0.2),
        "no noise": lambda s: error(NETWORK, *record(s, noise=0), seed=s),
        "one y of 1000": lambda s: with_outliers(s, 1),
        "5% of y at 1000": lambda s: with_outliers(s, 100),
        "λ = 0.99, first 200 after 20,000 idle": lambda s: tracking(s, idle, slice(22_000, 22_200)),
        "λ = 0.99, last 2000 after them": lambda s: tracking(s, idle, slice(-2000, None)),
        "λ = 0.99, 200 to 400 after a jump": lambda s: tracking(s, jump, slice(-200, None)),
        "radial basis network, 10 units": lambda s: error(wb.rbf(3, 10), *record(s), seed=s),
    }


def curve_cases():
    problem = json.loads((DATA / "nist-nls.json").read_text())["Gauss3"]
    y, x = np.loadtxt(DATA / problem["file"], skiprows=60).T
    models = {"formula": wb.formula(problem["formula"]), "Sugeno": wb.sugeno(1, 6, order=0)}
    fine = np.linspace(1, 250, 50_000)
    truth = dict(zip(problem["parameters"], problem["certified"], strict=True))
    curve = models["formula"].predict(fine, truth)

    def measured(model, shuffle, seed):
        order = np.random.default_rng(seed).permutation(250) if shuffle else np.arange(250)
        return error(model, x[order], y[order], (x, y), seed=seed)

    def sweep(model, seed):
        noise = np.random.default_rng(seed).normal(0, 2.5, len(fine))
        return error(model, fine, curve + noise, (fine, curve), seed=seed)

    cases = {}
    for name, model in models.items():
        cases[f"Gauss3, {name}, sorted"] = lambda s, m=model: measured(m, False, s)
        cases[f"Gauss3, {name}, shuffled"] = lambda s, m=model: measured(m, True, s)
        cases[f"sweep of 50,000, {name}"] = lambda s, m=model: sweep(m, s)
    return cases


def run() -> list[Comparison]:
    against_the_kalman_filter()
    print("\n| Stream | Median RMSE | Worst of 8 |\n|---|---|---|")
    for name, case in (plant_cases() | (curve_cases() if DATA.is_dir() else {})).items():
        errors = [case(seed) for seed in range(8)]
        print(f"| {name} | {np.median(errors):.3g} | {max(errors):.3g} |", flush=True)
    data = record(0)
    small, large = (
        seconds(lambda p=units: wb.Trainer(wb.mlp(3, p)).update(*data), repeats)
        for units, repeats in ((20, 5), (100, 1))
    )
    return [
        Comparison("first 2000 samples, 101 parameters", small, "a limit", 0.4, 1),
        Comparison("first 2000 samples, 501 parameters", large, "our 101", small),
    ]

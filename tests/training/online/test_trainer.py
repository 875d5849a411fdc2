"""Feeding, failing, interrupting, saving and showing a trainer."""

import copy
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 5, 300)
Y = 2 * np.exp(-0.7 * X) + 1 + 0.05 * RNG.normal(size=300)
DECAY = wb.formula("a*exp(-k*x) + c")
PRIOR = {"k": (1.0, 0.5)}
KINDS = {
    "auto": lambda: wb.Trainer(DECAY),
    "network": lambda: wb.Trainer(wb.mlp(1, 2), forgetting=0.99),
    "linear": lambda: wb.Trainer(wb.formula("a*x + b")),
    "diffuse": lambda: wb.Trainer(
        DECAY, "diffuse", prior=PRIOR, forgetting="Max(1 - 0.05/i, 0.99)"
    ),
    "two-stage": lambda: wb.Trainer(DECAY, "two-stage", prior=PRIOR),
    "hybrid": lambda: wb.Trainer(DECAY, "hybrid", prior=PRIOR, epsilon=0.01),
    "digits": lambda: wb.Trainer(DECAY, "diffuse", prior=PRIOR, digits=25),
}


@pytest.fixture(params=KINDS)
def new(request):
    return KINDS[request.param]


def test_one_sample_at_a_time_equals_all_at_once(new):
    whole, single = new(), new()
    errors = [single.update(x, y)[0] for x, y in zip(X[:100], Y, strict=False)]
    assert errors == whole.update(X[:100], Y[:100]).tolist()
    assert single.params == whole.params


def test_errors_are_those_before_each_update(new):
    trainer = new()
    for x, y in zip(X[:12], Y, strict=False):
        expected = y - trainer.predict(x)[0]
        assert trainer.update(x, y)[0] == pytest.approx(expected, abs=1e-9)


def test_epochs_may_be_split_over_calls():
    together, apart = KINDS["diffuse"](), KINDS["diffuse"]()
    together.update(X, Y, epochs=8)
    apart.update(X[:100], Y[:100])
    apart.update(X[100:], Y[100:])
    for _ in range(7):
        apart.update(X, Y, epochs=1)
    assert (apart.params, apart.epoch) == (together.params, 9)


def test_float32_series_and_columns_give_the_float64_result():
    x, y = X.astype(np.float32), Y.astype(np.float32)
    results = []
    for data in (
        (x.astype(float), y.astype(float)),
        (pd.Series(x), pd.Series(y)),
        (x[:, None], y[:, None]),
    ):
        trainer = KINDS["diffuse"]()
        trainer.update(*data)
        results.append(trainer.params)
    assert results[0] == results[1] == results[2]


def test_a_family_remembers_the_columns_of_its_first_table(tmp_path):
    table = pd.DataFrame({"speed": X, "load": Y})
    trainer = wb.Trainer(wb.mlp(2, 2))
    trainer.update(table, X * Y)
    trainer.save(tmp_path / "state.npz")
    reloaded = wb.Trainer.load(tmp_path / "state.npz")
    assert reloaded.predict(table[["load", "speed"]]).tolist() == trainer.predict(table).tolist()
    with pytest.raises(wb.DataError, match="no column 'load'"):
        trainer.update(table.rename(columns={"load": "mass"}), Y)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2], [1, np.nan], {}, "y has NaN in row 1"),
        (np.inf, 1.0, {}, "x has an infinite value in row 0"),
        ([1, 2], [1], {}, "2 rows, but y has 1"),
        ([], [], {}, "no rows"),
        ([1, 2], [1, 2j], {}, "complex"),
        ([1, 2], [1, 2], {"weights": [1, -1]}, "negative in row 1"),
        ([1, 2], [1, 2], {"weights": [1, 1, 1]}, "weights has shape"),
        ([1, 2], [1, 2], {"epochs": 0}, "epochs"),
        (pd.Series([1, 2]), pd.Series([1, 2], index=[1, 0]), {}, "different orders"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(x, y, options, message):
    trainer = KINDS["diffuse"]()
    trainer.update(X, Y)
    before = pickle.dumps(trainer)
    with pytest.raises(wb.InputError, match=message):
        trainer.update(x, y, **options)
    assert pickle.dumps(trainer) == before


def test_divergence_names_the_sample_and_changes_nothing():
    trainer = KINDS["diffuse"]()
    trainer.update(X, Y)
    before = pickle.dumps(trainer)
    with pytest.raises(wb.DivergenceError, match=r"row 2 \(sample 303.*narrower prior"):
        trainer.update([1, 2, -5000], [2, 1, 1], epochs=2)
    assert pickle.dumps(trainer) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kalman"}, "must be one of"),
        ({"method": "diffuse"}, r"prior=\{'k'"),
        ({"method": "ekf", "prior": PRIOR}, "needs epsilon"),
        ({"prior": {"a": (1, 1), **PRIOR}}, "a is linear"),
        ({"prior": {"q": (1, 1)}}, "not a parameter"),
        ({"prior": wb.Prior([1, 2], 1)}, "2 entries"),
        ({"forgetting": 1.5}, "at most 1"),
        ({"forgetting": "1 - 1/n"}, "only on the epoch"),
        ({"noise": 0}, "positive"),
        ({"digits": 30}, "paper's methods"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(wb.InputError, match=message):
        wb.Trainer(DECAY, **options)


def test_a_covariance_must_be_positive_definite():
    with pytest.raises(wb.InputError, match="positive definite"):
        wb.Prior([0, 0], [[1, 2], [2, 1]])


def test_ctrl_c_leaves_the_state_of_the_samples_counted():
    model, z = wb.mlp(1, 60), np.tile(X, 3000)
    trainer, twin = (wb.Trainer(model, "ekf", prior=model.prior(X), epsilon=1) for _ in range(2))
    twin.update(z[:1], Y[:1])

    def interrupt_once_under_way():
        while trainer.samples < 100_000:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Thread(target=interrupt_once_under_way, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        trainer.update(z, np.tile(Y, 3000), epochs=50)
    twin.update(z[1 : trainer.samples], np.resize(Y, trainer.samples)[1:])
    assert twin.params == trainer.params


def test_memory_does_not_grow_with_the_stream():
    trainer, held = wb.Trainer(DECAY), []
    x, y = np.tile(X, 300), np.tile(Y, 300)
    trainer.update(x, y)
    tracemalloc.start()
    for _ in range(20):
        trainer.update(x, y)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < 100_000


def test_copies_continue_alike(new, tmp_path):
    trainer = new()
    trainer.update(X[:40], Y[:40])
    trainer.save(tmp_path / "state")
    copies = [wb.Trainer.load(tmp_path / "state"), pickle.loads(pickle.dumps(trainer))]
    copies += [copy.copy(trainer), copy.deepcopy(trainer)]
    errors = trainer.update(X[40:120], Y[40:120]).tolist()
    for other in copies:
        assert other.update(X[40:120], Y[40:120]).tolist() == errors


def test_a_new_process_resumes_bit_for_bit(tmp_path):
    trainer = KINDS["auto"]()
    trainer.update(X[:50], Y[:50])
    trainer.save(tmp_path / "state.npz")
    script = f"""
import json, workbench as wb
trainer = wb.Trainer.load("state.npz")
trainer.update({X[50:].tolist()}, {Y[50:].tolist()})
print(json.dumps(trainer.params))
"""
    resumed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    trainer.update(X[50:], Y[50:])
    assert json.loads(resumed) == trainer.params


@pytest.mark.parametrize("kind", ["auto", "network", "linear", "diffuse", "two-stage", "digits"])
def test_format_1_files_still_open(kind):
    """Each was saved after the first 100 samples."""
    saved, fresh = (
        wb.Trainer.load(Path(__file__).with_name("format1") / f"{kind}.npz"),
        KINDS[kind](),
    )
    saved.update(X[100:], Y[100:])
    fresh.update(X, Y)
    assert saved.samples == 300
    np.testing.assert_allclose(*(t.predict(X).astype(float) for t in (saved, fresh)), atol=0.02)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    trainer, path = KINDS["diffuse"](), tmp_path_factory.mktemp("saved") / "state.npz"
    trainer.update(X, Y)
    trainer.save(path)
    return trainer, path


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_harmless(saved, place, flip, truncate):
    trainer, path = saved
    data = bytearray(path.read_bytes())
    data[place % len(data)] ^= flip
    path.with_name("damaged").write_bytes(data[: place % len(data)] if truncate else data)
    try:
        loaded = wb.Trainer.load(path.with_name("damaged"))
    except wb.StateError:
        return
    assert pickle.dumps(loaded.params) == pickle.dumps(trainer.params)


@pytest.mark.parametrize(
    ("old", "new_text", "message"),
    [
        ('"format": 1', '"format": 2', "newer release"),
        ('"kind": "trainer"', '"kind": "fit"', "Fit.load"),
        ("separable-workbench", "other", "another program"),
        ("a*exp(-k*x) + c", "__import__('os').getcwd()", "cannot contain"),
        ("a*exp(-k*x) + c", "a*exp(-k*x - q) + c", "damaged"),
    ],
)
def test_a_foreign_or_newer_file_is_refused(saved, tmp_path, old, new_text, message):
    arrays = dict(np.load(saved[1]))
    header = arrays["header"].tobytes().replace(old.encode(), new_text.encode())
    np.savez(tmp_path / "changed.npz", **{**arrays, "header": np.frombuffer(header, np.uint8)})
    with pytest.raises(wb.StateError, match=message):
        wb.Trainer.load(tmp_path / "changed.npz")


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    trainer, path = saved
    before, files = path.read_bytes(), set(path.parent.iterdir())

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        trainer.save(path)
    assert (path.read_bytes(), set(path.parent.iterdir())) == (before, files)


def test_the_history_summarises_every_error(new):
    trainer = new()
    errors = trainer.update(X, Y).astype(float)
    history = trainer.history
    assert history.samples.tolist() == list(range(2, 301, 2))
    np.testing.assert_allclose(history.rmse, np.sqrt(np.mean(errors.reshape(-1, 2) ** 2, axis=1)))
    assert {name: values[-1] for name, values in history.params.items()} == pytest.approx(
        trainer.params
    )
    assert trainer.plot().axes[0].get_ylabel() == "RMS error"


def test_a_sugeno_trainer_prints_its_rules_and_plots_its_sets():
    trainer = wb.Trainer(wb.sugeno(1, 3, order=0))
    trainer.update(pd.DataFrame({"dose": X}), Y)
    assert repr(trainer).count("if dose is gaussian") == 3
    assert len(trainer.rules.plot().axes[0].lines) == 6


@pytest.mark.parametrize("text", ["a*Heaviside(x - c)", "a if x > c else 0"])
def test_a_parameter_without_a_slope_is_never_silently_left_at_its_start(text):
    model = wb.formula(text)
    with pytest.raises(wb.InputError, match="derivative in c is zero everywhere"):
        wb.Trainer(model, "diffuse", prior={"c": (1, 1)})
    held = wb.Trainer(model, "diffuse", prior={"c": (3, 0)})
    held.update(X, 2 * (X > 3))
    assert held.params == {"c": 3, "a": 2}

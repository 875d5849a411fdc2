"""The `workbench` command."""

import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from workbench.cli import main
from workbench.papers.audit import Computed, Entry, Outcome
from workbench.papers.skorokhod import catalogue, example2
from workbench.papers.zimina import catalogue as jitter_catalogue
from workbench.papers.zimina import experiment

COMMAND = [sys.executable, "-m", "workbench"]


def claim(name, holds):
    return Entry(name, "(1)", Computed(name, lambda seed: Outcome.of(holds, "the evidence")))


def test_the_version_is_printed_without_loading_the_mathematics():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--version"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("workbench 0.")
    assert not any(name in run.stderr for name in ("sympy", "numpy", "numba", "matplotlib"))


def test_json_is_all_that_verify_prints():
    run = subprocess.run([*COMMAND, "verify", "jitter", "--json"], capture_output=True, check=True)
    rows = json.loads(run.stdout)
    assert [row["id"] for row in rows] == [entry.id for entry in jitter_catalogue.entries()]
    assert all(list(row) == ["id", "equation", "printed", "corrected"] for row in rows)


@pytest.mark.parametrize(("holds", "status"), [(True, 0), (False, 1)])
def test_verify_checks_both_papers_and_fails_on_a_surprise(monkeypatch, capsys, holds, status):
    monkeypatch.setattr(catalogue, "entries", lambda: [claim("first", holds)])
    monkeypatch.setattr(jitter_catalogue, "entries", lambda: [claim("second", True)])
    assert main(["verify", "--json"]) == status
    assert [row["id"] for row in json.loads(capsys.readouterr().out)] == ["first", "second"]
    assert main(["verify", "separable"]) == status
    text = capsys.readouterr().out
    assert ("the evidence" in text, "second" in text) == (not holds, False)


@pytest.mark.parametrize(
    ("name", "words", "figures"),
    [("example-1", "6.8", 4), ("example-2", "(0.57)", 1), ("jitter", "first-order", 2)],
)
def test_reproduce_prints_and_says_where_its_figures_are(
    monkeypatch, capsys, tmp_path, name, words, figures
):
    monkeypatch.setattr(example2, "reproduce", partial(example2.reproduce, runs=3))
    monkeypatch.setattr(experiment, "reproduce", partial(experiment.reproduce, 20_000, 2))
    mine = tmp_path / f"{name}-1.png"
    mine.write_text("mine")
    assert main(["reproduce", name, "--out", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    made = set(tmp_path.iterdir()) - {mine}
    assert words in text
    assert len(made) == figures
    assert all(str(path) in text and path.read_bytes()[1:4] == b"PNG" for path in made)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("verify other", "invalid choice"),
        ("reproduce example-1 --seed x", "whole number"),
        ("reproduce example-2 --workers 0", "at least one"),
        ("report", "DIR"),
        ("report file", "is a file"),
        ("reproduce jitter --out file/below", "Cannot write"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, cause):
    (tmp_path / "file").touch()
    run = subprocess.run(
        [*COMMAND, *arguments.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert cause in run.stderr


def test_ctrl_c_ends_the_command_without_a_traceback(tmp_path):
    with subprocess.Popen([*COMMAND, "report", tmp_path], stderr=subprocess.PIPE, text=True) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert run.stderr.read().strip() == "workbench: interrupted."
    assert run.returncode == 130

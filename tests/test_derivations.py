"""The committed derivations are what their scripts generate, and they compile."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[1] / "derivations"
TOPICS = sorted(script.stem for script in FOLDER.glob("[!_]*.py"))


@pytest.mark.parametrize("topic", TOPICS)
def test_the_committed_tex_is_what_the_script_generates(topic, tmp_path):
    runpy.run_path(str(FOLDER / f"{topic}.py"))["main"](tmp_path)

    name = f"{topic}.tex"
    assert [path.name for path in tmp_path.iterdir()] == [name]
    generated, committed = (
        (folder / name).read_text(encoding="utf-8").splitlines()
        for folder in (tmp_path, FOLDER / "tex")
    )
    assert generated == committed, f"run python derivations/{topic}.py and review the change"


@pytest.mark.parametrize("topic", TOPICS)
def test_the_committed_tex_compiles(topic, compiles):
    assert compiles(FOLDER / "tex" / f"{topic}.tex").strip()


def test_every_committed_tex_has_its_script():
    assert sorted(path.stem for path in FOLDER.glob("tex/*.tex")) == TOPICS

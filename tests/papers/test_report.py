"""`workbench report`, from the command to the compiled pages."""

import shutil
from dataclasses import replace

import pytest

from workbench.cli import main
from workbench.papers import report as module
from workbench.papers.audit import Computed, Entry, Outcome, run_audit
from workbench.papers.report import NAME, Report
from workbench.typeset import Heading, plain_text


@pytest.fixture(scope="module")
def results():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "RUNS", 10)
        patch.setattr(module, "STEPS", 50_000)
        yield Report.compute()


@pytest.fixture
def command(results, monkeypatch, tmp_path, capsys):
    def run(results=results):
        monkeypatch.setattr(Report, "compute", lambda seed: results)
        return main(["report", str(tmp_path)]), capsys.readouterr().out

    return run


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(Report, "_sections", lambda self: {"Only": [Heading("One")]})


def test_without_tex_it_writes_a_source_that_compiles(command, tmp_path, compiles):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        status, printed = command()
    assert status == 0
    assert "No PDF, as pdflatex was not found" in printed
    assert "14 were refuted" in printed
    assert {path.name for path in tmp_path.iterdir()} == {f"{NAME}.tex", f"{NAME}-figures"}
    assert len([*tmp_path.glob("*/*.pdf")]) == 9
    text = compiles(tmp_path / f"{NAME}.tex")
    for words in ("Perceptron", "over 10 runs", "Errata to Skorokhod", "11. Errata to Zimina"):
        assert words in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.usefixtures("brief")
def test_with_tex_it_writes_the_pdf_too_and_leaves_other_files(command, tmp_path):
    (tmp_path / "report.tex").write_text("mine")
    status, printed = command()
    assert status == 0
    assert f"{NAME}.pdf" in printed
    assert (tmp_path / f"{NAME}.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / f"{NAME}.tex").is_file()
    assert (tmp_path / "report.tex").read_text() == "mine"


@pytest.mark.usefixtures("brief")
def test_an_unexpected_verdict_is_a_headline_and_a_failure(command, results):
    wrong = Entry("sign", "(1)", Computed("sign", lambda seed: Outcome.of(False)))
    status, printed = command(replace(results, jitter_audit=run_audit([wrong])))
    assert status == 1
    assert "Not as expected: sign" in printed
    assert "Not as expected" not in plain_text(results.headlines())

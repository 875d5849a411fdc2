import matplotlib.pyplot as plt
import pytest
import sympy as sp

import workbench as wb
from workbench.typeset import Figure, Typeset, new_figure, reports

x = sp.Symbol("x")


class Plotted(Typeset):
    def plot(self):
        figure, ax = new_figure()
        ax.set_xlabel("drawn")
        return figure

    def blocks(self):
        return [Figure(self.plot, "Caption")]


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_pdf_is_the_only_file_written(tmp_path, compiles):
    (tmp_path / "paper.tex").write_text("mine")
    before = plt.get_fignums()

    path = wb.report(tmp_path / "paper.pdf", Plotted(), x**2, title="Title")

    assert path.read_bytes().startswith(b"%PDF")
    assert listing(tmp_path) == ["paper.pdf", "paper.tex"]
    assert (tmp_path / "paper.tex").read_text() == "mine"
    assert plt.get_fignums() == before


def test_without_tex_the_source_is_left_and_nothing_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "taken.tex").write_text("mine")

    for name in ["free", "free", "taken"]:
        with pytest.raises(wb.TypesetError, match="apt install texlive"):
            wb.report(tmp_path / f"{name}.pdf", x)

    assert listing(tmp_path) == ["free.tex", "taken-2.tex", "taken.tex"]
    assert (tmp_path / "taken.tex").read_text() == "mine"


def test_a_failed_compilation_keeps_the_old_pdf_and_names_the_cause(tmp_path, compiles):
    (tmp_path / "old.pdf").write_text("old")

    with pytest.raises(wb.TypesetError, match="Undefined control sequence"):
        wb.report(tmp_path / "old.pdf", sp.Symbol(wb.TexName("x", r"\undefined")))

    assert (tmp_path / "old.pdf").read_text() == "old"


def test_shell_escape_is_off(tmp_path, compiles):
    source = tmp_path / "ask.tex"
    source.write_text(r"\typeout{escape=\the\pdfshellescape}\stop")

    assert "escape=0" in reports.pdflatex(source)[1]


def test_figures_replace_only_figures_of_ours(tmp_path):
    folder = tmp_path / "a-figures"
    folder.mkdir()
    for name in ["figure-1.pdf", "figure-1.png"]:
        (folder / name).write_text("mine")

    for _ in range(2):
        wb.report(tmp_path / "a.tex", Plotted())
        saved = wb.save_figures(Plotted(), folder)

    assert listing(folder) == ["figure-1.pdf", "figure-1.png", "figure-2.pdf", "figure-2.png"]
    assert {path.read_text() for path in folder.glob("figure-1.*")} == {"mine"}
    assert plt.imread(saved[0]).ndim == 3


def test_any_file_name_works_with_a_users_figure(tmp_path, compiles):
    figure = Plotted().plot()

    assert "drawn" in compiles(wb.report(tmp_path / "отчёт 100% #1.tex", figure))
    assert plt.fignum_exists(figure.number)
    plt.close(figure)


def test_a_fragment_finds_its_figures_from_another_folder(tmp_path, compiles):
    path = wb.report(tmp_path / "parts" / "part.tex", Plotted(), fragment=True)
    preamble = "\n".join(line[2:] for line in path.read_text().splitlines()[1:3])

    text = compiles(
        rf"\documentclass{{article}}{preamble}\begin{{document}}\input{{{path}}}\end{{document}}"
    )

    assert "drawn" in text


@pytest.mark.parametrize(
    ("name", "items", "options", "cause"),
    [
        ("a.docx", [x], {}, ".tex or a .pdf"),
        ("a.pdf", [x], {"fragment": True}, "fragment"),
        ("a.tex", [x], {"width": 12}, "points"),
        ("a.tex", [Plotted(), object()], {}, "Cannot typeset"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, name, items, options, cause):
    with pytest.raises(wb.InputError, match=cause):
        wb.report(tmp_path / name, *items, **options)

    assert listing(tmp_path) == []

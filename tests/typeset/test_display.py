import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import nbformat
import pytest
import sympy as sp
from nbclient import NotebookClient

import workbench as wb
from workbench.typeset import Equation, Heading, Paragraph, Table, Typeset, new_figure, plot_label

TEXT = r"<script>alert(1)</script> $x$ \(y\) \begin{align}z\end{align}"


class Named(Typeset):
    def blocks(self):
        name = sp.Symbol(TEXT)
        return [
            Heading(TEXT),
            Paragraph((TEXT, name)),
            Table([TEXT], [[name]], TEXT),
            Equation(name, 1, tag=TEXT),
        ]


def test_text_is_neither_html_nor_mathematics_in_a_notebook():
    page = ElementTree.fromstring(Named()._repr_html_())

    assert page.find(".//script") is None
    for place in ["h3", "table/thead/tr/th", "p/em"]:
        runs = list(page.find(place).itertext())
        assert "".join(runs) == TEXT
        assert not any(re.search(r"\$.*\$|\\[(\[b]", run) for run in runs)


def test_the_latex_of_a_notebook_compiles(compiles):
    assert "<script>" in compiles(Named()._repr_latex_())


def test_plain_text():
    x = sp.Symbol("x")
    blocks = [Heading("Fit"), Equation(x, 1 / 3, "≈", tag="2", where=[Equation("n", sp.eye(2))])]

    assert wb.plain_text(blocks) == "Fit\n===\n  x ≈ 0.333333  (2)\n  where n = [[1, 0], [0, 1]]"


def test_a_figure_shows_once_however_a_cell_makes_it():
    cells = ["plot()", "figure = plot()", "display(plot()); None", "plot(); plt.show()"]
    setup = (
        "%matplotlib inline\nimport matplotlib.pyplot as plt\n"
        "from workbench.typeset import new_figure\nplot = lambda: new_figure()[0]"
    )
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [setup, *cells])))

    NotebookClient(notebook, timeout=120).execute()

    images = [sum("image/png" in o.get("data", {}) for o in c.outputs) for c in notebook.cells]
    assert images == [0, 1, 1, 1, 1]


def test_the_callers_axes_are_used():
    figure, axes = plt.subplots(2)

    assert new_figure(axes[0]) == (figure, axes[0])
    assert list(new_figure(list(axes), rows=2)[1]) == list(axes)
    with pytest.raises(wb.InputError, match="2 Matplotlib Axes"):
        new_figure(axes[0], rows=2)
    plt.close(figure)


def test_a_name_is_drawn_as_typed():
    figure, ax = new_figure()
    ax.plot([0, 1], label=plot_label(r"_cost $\undefined$"))

    legend = ax.legend()
    figure.canvas.draw()

    assert len(legend.get_texts()) == 1
    plt.close(figure)

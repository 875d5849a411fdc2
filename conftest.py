"""Fixtures for every test that typesets something."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

OVERHANG = 5.0  # points by which a line may pass the margin
ARTICLE = r"""\documentclass{article}
%s
\begin{document}
%s
\end{document}
"""


@pytest.fixture
def compiles(tmp_path_factory):
    """Assert that LaTeX compiles with no error, missing character or line over the margin.

    Takes the Path of a .tex file, which is compiled in a copy of its folder, or LaTeX as a string.
    What has no preamble goes into a plain article. Returns the text of the PDF.
    """
    from workbench.typeset.document import packages
    from workbench.typeset.reports import pdflatex

    for program, package in [("pdflatex", "texlive-latex-base"), ("pdftotext", "poppler-utils")]:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed (Debian: {package})")

    def check(source):
        folder = tmp_path_factory.mktemp("tex")
        if isinstance(source, Path):
            for figures in source.parent.glob("*-figures"):
                shutil.copytree(figures, folder / figures.name)
            source = source.read_text(encoding="utf-8")
        if not source.startswith(r"\documentclass"):
            source = ARTICLE % ("\n".join(packages(source)), source)
        main = folder / "main.tex"
        main.write_text(source, encoding="utf-8")
        for _ in range(1 + ("{longtable}" in source)):
            status, messages = pdflatex(main)
            assert status == 0, f"{main} does not compile:\n{messages[-1500:]}"
        log = main.with_suffix(".log").read_text(errors="replace")
        overfull = re.finditer(r"Overfull \\[hv]box \(([\d.]+)pt too .*", log)
        faults = [line[0] for line in overfull if float(line[1]) > OVERHANG]
        faults += re.findall(r"Missing character.*", log)
        assert not faults, f"in {main}:\n" + "\n".join(faults)
        command = ["pdftotext", "-layout", main.with_suffix(".pdf"), "-"]
        return subprocess.run(command, capture_output=True, check=True).stdout.decode()

    return check

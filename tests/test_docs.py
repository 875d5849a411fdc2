"""Every Python example in the README and the manual runs, a page at a time."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    text = page.read_text(encoding="utf-8")
    try:
        for example in EXAMPLE.finditer(text):
            # Blank lines in front make a traceback point into the page.
            code = "\n" * text.count("\n", 0, example.start(1)) + example[1]
            exec(compile(code, str(page), "exec"), vars(module))
    finally:
        plt.close("all")

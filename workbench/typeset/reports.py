"""Documents and figures on disk."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from workbench.errors import InputError, TypesetError
from workbench.typeset.blocks import Block, Figure, Heading
from workbench.typeset.characters import escape
from workbench.typeset.document import ARTICLE_WIDTH, PAGE_WIDTH, body, checked_width, packages
from workbench.typeset.gather import gather
from workbench.typeset.plots import drawn

_MAKER = "separable-workbench"  # in each figure's metadata, to tell our files from the user's
_INSTALL = (
    "Install TeX Live, MacTeX or MiKTeX; on Debian or Ubuntu: apt install texlive-latex-base "
    "cm-super, with texlive-lang-cyrillic and texlive-lang-greek for text in those alphabets."
)


def _free_paths(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """Numbered names for figures, passing over files that something else made."""
    for number in count(1):
        path = folder / f"{stem}-{number}{suffix}"
        if not path.exists() or _is_ours(path):
            yield path


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MAKER.encode() in path.read_bytes()


def _plain_stem(stem: str) -> str:
    """A file name that TeX can read, and that differs for different stems."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-")
    return plain if plain == stem else f"{plain}-{zlib.crc32(os.fsencode(stem)):08x}".lstrip("-")


class _Document:
    """A document held in memory, so that a failure while it is made leaves the disk as it was."""

    def __init__(
        self, path: Path, blocks: Sequence[Block], title: str | None, fragment: bool, room: float
    ) -> None:
        self._path, self._fragment, self._room = path, fragment, room
        self._folder = path.with_name(f"{_plain_stem(path.stem)}-figures")
        self._free = _free_paths(self._folder, "figure", ".pdf")
        self._figures: dict[Path, bytes] = {}
        if fragment:
            tex = body([Heading(title), *blocks] if title else blocks, room, self._image)
            lines = ["% The preamble needs:", *(f"% {line}" for line in packages(tex)), tex]
        else:
            tex = body(blocks, room, self._image)
            if title:
                tex = f"\\begin{{center}}\\LARGE {escape(title)}\\end{{center}}\n\n{tex}"
            lines = [
                r"\documentclass{article}",
                *packages(tex),
                r"\usepackage[a4paper,margin=2.5cm]{geometry}",
                r"\setlength{\parindent}{0pt}",
                r"\setlength{\parskip}{0.5em}",
                r"\begin{document}",
                tex if tex.strip() else r"\null",
                "\\end{document}\n",
            ]
        self._source = "\n".join(lines).encode()

    def _image(self, block: Figure) -> str:
        buffer, path = BytesIO(), next(self._free)
        with drawn(block) as figure:
            figure.savefig(buffer, format="pdf", metadata={"Creator": _MAKER, "CreationDate": None})
            share = min(1.0, 72 * figure.get_figwidth() / self._room)
        self._figures[path] = buffer.getvalue()
        size = rf"width={share:.2f}\linewidth,height=0.8\textheight,keepaspectratio"
        include = rf"\includegraphics[{size}]{{{self._folder.name}/{path.name}}}"
        # A fragment may be read from another folder than its own.
        return r"\graphicspath{{\CurrentFilePath/}}" * self._fragment + include

    def write(self, path: Path) -> None:
        """Write the source there, and the figures beside it."""
        folder = path.with_name(self._folder.name)
        for figure, content in self._figures.items():
            folder.mkdir(exist_ok=True)
            (folder / figure.name).write_bytes(content)
        path.write_bytes(self._source)

    def compile(self) -> None:
        """Run pdflatex in a scratch folder, and keep only the PDF."""
        if shutil.which("pdflatex") is None:
            raise self._failure(f"pdflatex was not found. {_INSTALL}")
        with TemporaryDirectory() as scratch:
            source = Path(scratch, "report.tex")
            self.write(source)
            # A long table learns the widths of its columns in a first run.
            for _ in range(1 + (b"{longtable}" in self._source)):
                status, log = pdflatex(source)
                if status:
                    cause = " ".join(re.findall(r"^! .*", log, re.MULTILINE)[:1]) or log[-300:]
                    lacking = re.search("not found|not loadable|Encoding file", cause)
                    raise self._failure(f"pdflatex failed: {cause} {_INSTALL if lacking else ''}")
            shutil.copyfile(source.with_suffix(".pdf"), self._path)

    def _failure(self, reason: str) -> TypesetError:
        path, numbers = self._path.with_suffix(".tex"), count(2)
        while path.exists() and not (path.is_file() and path.read_bytes() == self._source):
            path = self._path.with_name(f"{self._path.stem}-{next(numbers)}.tex")
        self.write(path)
        return TypesetError(f"{reason.strip()} The LaTeX source is in {path}.")


def pdflatex(source: Path) -> tuple[int, str]:
    """Compile a file where it lies, with shell escape off: the exit status and the messages."""
    run = subprocess.run(
        ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", source.name],
        cwd=source.parent,
        env=os.environ | {"max_print_line": "1000"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return run.returncode, (run.stdout + run.stderr).decode(errors="replace")


def report(
    path: str | os.PathLike[str],
    *items: Any,
    title: str | None = None,
    fragment: bool = False,
    width: float | None = None,
) -> Path:
    r"""Write a document of workbench objects, text, mathematics, tables and figures.

    A `.tex` name gives the source, with its figures in the folder `<name>-figures` beside it;
    `fragment=True` leaves out the preamble, for `\input`. A `.pdf` name gives the PDF alone; if
    it cannot be compiled, the source is left instead and a `TypesetError` says why. `width` is
    the line width in points that formulas and tables must fit. Returns the path.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("The file name comes first: report('appendix.tex', model, fit).")
    path = Path(path).expanduser()
    kind = path.suffix.lower()
    if kind not in (".tex", ".pdf") or path.is_dir():
        raise InputError(f"A report is a .tex or a .pdf file, and {str(path)!r} is neither.")
    if fragment and kind == ".pdf":
        raise InputError("A fragment cannot be compiled alone. Give it a name that ends in .tex.")
    if width is None:
        width = ARTICLE_WIDTH if fragment else PAGE_WIDTH
    blocks = [block for item in items for block in gather(item)]
    heading = None if title is None else str(title)
    document = _Document(path, blocks, heading, fragment, checked_width(width))
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == ".pdf":
        document.compile()
    else:
        document.write(path)
    return path


def save_figures(obj: Any, folder: str | os.PathLike[str], stem: str = "figure") -> list[Path]:
    """Save an object's figures as `<stem>-1.png`, `<stem>-2.png`, ... and return the paths.

    Files of these names that the workbench did not make are passed over, not replaced.
    """
    figures = [block for block in gather(obj) if isinstance(block, Figure)]
    paths = []
    for block, path in zip(figures, _free_paths(Path(folder), stem, ".png"), strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        with drawn(block) as figure:
            figure.savefig(path, dpi=150, metadata={"Software": _MAKER})
        paths.append(path)
    return paths

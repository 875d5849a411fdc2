"""Joining pieces of LaTeX mathematics: brackets, indices, products and matrices."""

import re
from collections.abc import Iterable, Sequence

TALL = re.compile(r"\\(frac|sum|prod|int|begin)")
_WORD = re.compile(r"\\(mathit|text)")
_MATRIX_COLUMNS = 10  # the most that amsmath's bmatrix takes


def bracket(tex: str) -> str:
    """Round brackets, which grow only around something tall."""
    return rf"\left({tex}\right)" if TALL.search(tex) else f"({tex})"


def matrix_tex(cells: Sequence[Sequence[str]]) -> str:
    """A matrix of entries that are LaTeX already."""
    tall = any(TALL.search(cell) for row in cells for cell in row)
    body = (r" \\[3pt] " if tall else r" \\ ").join(
        " & ".join(f"{{{cell}}}" if cell[:1] in "[*" else cell for cell in row) for row in cells
    )
    if cells and len(cells[0]) > _MATRIX_COLUMNS:
        return rf"\left[\begin{{array}}{{{'c' * len(cells[0])}}} {body} \end{{array}}\right]"
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"


def outermost(tex: str) -> str:
    """The LaTeX with everything inside braces left out."""
    tex, count = re.sub(r"\\[{}_]", "", tex), 1
    while count:
        tex, count = re.subn(r"\{[^{}]*\}", "", tex)
    return tex


def subscript(tex: str, index: str) -> str:
    """Add an index to a symbol, after any that it has."""
    if re.fullmatch(r"\\?[A-Za-z]+", outermost(tex)):
        return f"{tex}_{{{index}}}"
    if indexed := re.fullmatch(r"(\\?[A-Za-z]+)_\{([^{}]*)\}", tex):
        return f"{indexed[1]}_{{{indexed[2]},{index}}}"
    return f"{bracket(tex)}_{{{index}}}"


def juxtapose(factors: Iterable[str]) -> str:
    """A product, with a dot before digits and a space around words."""
    product = previous = ""
    for factor in factors:
        if not product:
            gap = ""
        elif re.match(r"[0-9]|\\frac\{[0-9]", factor):
            gap = r" \cdot "
        elif _WORD.match(factor) or _WORD.match(previous) or re.match(r"[0-9]+[. ]", previous):
            gap = r" \, "
        else:
            gap = " "
        product, previous = product + gap + factor, factor
    return product


def without_brackets(tex: str) -> str:
    """The LaTeX with everything inside braces, brackets and matrices left out."""
    tex, count = re.sub(r"\\begin.*\\end", "", outermost(tex)), 1
    while count:
        tex, count = re.subn(r"\([^()]*\)|\\left\\?\|.*?\\right\\?\|", "", tex)
    return tex

"""The names of symbols as mathematics. A name that fits no known pattern is printed as text."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Any

from workbench.typeset.characters import ACCENTS, GREEK, text_in_mathematics


class TexName(str):
    r"""A name that carries its own LaTeX, written out unchecked: never make one of a user's text.

    `sp.Symbol(TexName("C_a", r"\tilde{C}^{\alpha}"))` differs from `sp.Symbol("C_a")`, or SymPy's
    cache would hand out one for the other.
    """

    tex: str

    def __new__(cls, plain: str, tex: str) -> TexName:
        name = super().__new__(cls, plain)
        name.tex = tex
        return name

    def __getnewargs__(self) -> Any:
        return str(self), self.tex

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TexName) and self.__getnewargs__() == other.__getnewargs__()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.__getnewargs__())


_LETTERS = {tex[1:]: tex for tex in GREEK.values() if len(tex) > 1} | {
    "lamda": r"\lambda",
    "eps": r"\varepsilon",
    "ell": r"\ell",
    "hbar": r"\hbar",
    "infty": r"\infty",
}
_MARKS = "|".join(ACCENTS.values())
_LETTER = rf"(?:{'|'.join(_LETTERS)}|[A-Za-z{''.join(GREEK)}])"
_MARKED = re.compile(rf"({_LETTER})_?({_MARKS})(?=[_0-9]|$)(.*)", re.DOTALL)
_PLAIN = re.compile(r"([^\W\d_]+)([0-9]*)((?:_[^\W_]+)*)('*)")

# The harmless LaTeX that SymPy users put in names: \hat{x}_{t-1}^{\alpha}.
_COMMAND = (
    rf"\\(?:{'|'.join(name for name, tex in _LETTERS.items() if name == tex[1:])})(?![A-Za-z])"
)
_STYLED = (
    rf"\\(?:{_MARKS}|vec|widehat|widetilde|overline|math(?:rm|bf|cal|bb|sf|it)|boldsymbol)"
    rf"\{{(?:[A-Za-z0-9]+|{_COMMAND})\}}"
)
_TOKEN = rf"(?:[A-Za-z0-9]|{_COMMAND}|{_STYLED}|\\text\{{[A-Za-z0-9 ]+\}})"
_SCRIPT = rf"(?:[A-Za-z0-9]|{_COMMAND}|\{{(?:{_TOKEN}|[-+*,()|/ ])+\}})"
_LATEX = re.compile(rf"(?:{_TOKEN} ?)+(?:_{_SCRIPT}(?:\^{_SCRIPT})?|\^{_SCRIPT}(?:_{_SCRIPT})?)?")


def _word(word: str, mathjax: bool, *, upright: bool) -> str:
    if word in _LETTERS:
        return _LETTERS[word]
    if not word.isascii():
        if len(word) <= 3 and all(c in GREEK or c.isascii() for c in word):
            return " ".join(GREEK.get(c, c) for c in word)
        return text_in_mathematics(word, mathjax=mathjax, font="textrm" if upright else "textit")
    if len(word) == 1 or word.isdigit() or (upright and re.fullmatch(r"[ijkl]+|.\d+|\d+.", word)):
        return word
    return rf"\{'mathrm' if upright else 'mathit'}{{{word}}}"


@lru_cache(maxsize=4096, typed=True)
def name_tex(name: str, mathjax: bool = False) -> str:
    r"""The LaTeX of a symbol's name.

    >>> print(*map(name_tex, ["tau2", "k_on", "a1_2", "x_hat", "50%"]))
    \tau_{2} k_{\mathrm{on}} a_{1,2} \hat{x} \text{50\%}
    """
    if isinstance(name, TexName):
        return name.tex
    spelled = re.sub("[₀-₉]+", lambda m: "_" + unicodedata.normalize("NFKC", m[0]), name)
    mark = None
    if name not in _LETTERS and (marked := _MARKED.fullmatch(spelled)):
        spelled, mark = marked[1] + marked[3], marked[2]
    if plain := _PLAIN.fullmatch(spelled):
        base = _word(plain[1], mathjax, upright=False)
        indices = filter(None, (plain[2] + plain[3]).split("_"))
        below = ",".join(_word(index, mathjax, upright=True) for index in indices)
        base = rf"\{mark}{{{base}}}" if mark else base
        return base + (f"_{{{below}}}" if below else "") + plain[4]
    if re.search(r"[\\{]", name) and _LATEX.fullmatch(name):
        return name
    return text_in_mathematics(name, mathjax=mathjax)

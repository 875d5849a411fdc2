"""How wide LaTeX will be, in points of 10 pt Computer Modern, without running TeX.

The estimates lean to the wide side. They depend on no font file, so lines break alike everywhere.
"""

from __future__ import annotations

import re
from functools import lru_cache

from workbench.typeset.characters import GREEK, OPERATORS, RELATIONS

_TOKEN = re.compile(
    r"\\(?:begin|end|fontencoding)\{[^}]*\}|\\\\(?:\[\w+\])?|\\[A-Za-z]+|\\.|.", re.S
)
_SCRIPT = 0.82  # 7 pt type is wider than 10 pt type scaled down


def _widths(*groups: tuple[str, float]) -> dict[str, float]:
    return {token: width for tokens, width in groups for token in tokens.split()}


_BOTH = _widths(
    ("0 1 2 3 4 5 6 7 8 9 / * ?", 5.0),
    ("( ) [ ]", 3.9),
    (r". ' ! | \; \ ", 2.8),
    (r"\, ", 1.7),
    (r"\quad", 10.0),
    (r"\qquad", 20.0),
    (r"\ldots \dots \cdots", 13.4),
    (r"\sum \prod \int", 17.8),
    (r"\{ \} \| \_ \$ \textbackslash \textasciitilde \textasciicircum \textendash", 6.0),
    (r"\allowbreak \selectfont \displaystyle \limits \nolimits \!", 0.0),
)
_TEXT = _BOTH | _widths(
    ("i l j , : ;", 3.0),
    ("f r s t I -", 3.9),
    ("a c e g o z J", 4.9),
    ("b d h k n p q u v x y S", 5.6),
    ("m w M", 8.6),
    ("W ж м ф ш щ ы ю", 9.0),
    ("Ж Ш Щ Ю Ы Ф М", 12.0),
)
_MATHEMATICS = _BOTH | _widths(
    ("i l t", 3.6),
    (r", ; a b c e o r s j z I \epsilon \varepsilon \iota \ell", 5.0),
    ("d f g h k n p q u v x y", 5.9),
    (r"m w \omega \psi \varphi", 8.5),
    ("M W", 10.9),
    ("H K N X", 9.3),
)
_RELATIONS = {*RELATIONS.values(), ":", r"\leq", r"\geq", r"\neq", r"\rightarrow"}
_OPERATORS = set(OPERATORS.values())
_LETTERS = set(GREEK.values())
_TEXT_FONTS = re.compile(r"\\(text(rm|it|tt|bf|su\w+)?|math(rm|it|sf)|operatorname)")
_DECORATIONS = re.compile(r"\\(math\w+|(wide)?(hat|tilde)|bar|d?dot|vec|overline|bold\w+)")


class _Reader:
    def __init__(self, tex: str) -> None:
        self._tokens = _TOKEN.findall(tex)[::-1]

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else "}"

    def _next(self) -> str:
        return self._tokens.pop() if self._tokens else "}"

    def whole(self, text: bool) -> float:
        total = 0.0
        while self._tokens:
            total += self._sequence(0, text)
            self._next()
        return total

    def _sequence(self, level: int, text: bool) -> float:
        total, after_operand = 0.0, False
        while (token := self._peek()) not in ("}", "&") and not token.startswith((r"\\", r"\end{")):
            if token in ("^", "_"):
                scripts = [0.0]
                while self._peek() in ("^", "_"):
                    self._next()
                    scripts.append(self._argument(level + 1, text))
                total += max(scripts) * (_SCRIPT if level < 2 else 1) + 0.5
            elif not text and (token in _RELATIONS or token in _OPERATORS):
                space = 5.6 if token in _RELATIONS else 4.5 * after_operand
                glyph = 2.8 if token == r"\cdot" else 10 if token == r"\to" else 7.8
                total += glyph + space * (level == 0)
                after_operand = not self._next()
            else:
                total += self._atom(level, text)
                after_operand = after_operand or token != " "
        return total

    def _argument(self, level: int, text: bool) -> float:
        while self._peek() == " ":
            self._next()
        return self._atom(level, text)

    def _atom(self, level: int, text: bool) -> float:
        token = self._next()
        if token == "{":
            inner = self._sequence(level, text)
            self._next()
            return inner
        if token in (" ", "~", "\n", "\\ "):
            return 3.4 * (text or token != " ")
        if token in (r"\frac", r"\binom"):
            return max(self._argument(level, text), self._argument(level, text)) + 5
        if token == r"\sqrt":
            return self._argument(level, text) + 10
        if token in (r"\left", r"\right"):
            return self._argument(level, text) + 3.5
        if token == r"\ensuremath":
            return self._argument(level, False)
        if token.startswith(r"\begin{"):
            return self._grid(token, level)
        if token.startswith(r"\fontencoding"):
            return 0
        if _TEXT_FONTS.fullmatch(token):
            return self._argument(level, True) * 1.04 + 2 * (token == r"\operatorname")
        if _DECORATIONS.fullmatch(token):
            return self._argument(level, text) * 1.1
        known = (_TEXT if text else _MATHEMATICS).get(token)
        if known is not None:
            return known
        if len(token) == 1 or token in _LETTERS:
            return 6.2 if token.islower() else 8.2
        # An operator's name, such as \tanh, is about as wide as its letters.
        return 10.0 if text else min(5.0 * len(token) - 2, 28.0)

    def _grid(self, opening: str, level: int) -> float:
        if "array" in opening:
            self._argument(level, True)
        columns: dict[int, float] = {}
        column = 0
        while True:
            columns[column] = max(columns.get(column, 0), self._sequence(level, False))
            separator = self._next()
            if separator == "}" or separator.startswith(r"\end{"):
                return sum(columns.values()) + 10 * len(columns) + (16 if "array" in opening else 7)
            column = column + 1 if separator == "&" else 0


@lru_cache(maxsize=8192)
def width(tex: str, *, text: bool = False) -> float:
    """The width of a displayed formula, or of a line of text."""
    return _Reader(tex).whole(text)

"""Any text as LaTeX that prints it and can do nothing else."""

from __future__ import annotations

import re
import unicodedata
from itertools import groupby


def _table(pairs: str) -> dict[str, str]:
    return {pair[0]: pair[1:] for pair in pairs.split()}


GREEK = _table(
    r"""α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ϑ\vartheta
    ι\iota κ\kappa ϰ\varkappa λ\lambda μ\mu µ\mu ν\nu ξ\xi οo π\pi ϖ\varpi ρ\rho ϱ\varrho σ\sigma
    ς\varsigma τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda
    Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX"""
)
RELATIONS = _table(
    r"""== << >> ≤\le ≥\ge ⩽\le ⩾\ge ≠\ne ≈\approx ≃\simeq ≅\cong ≡\equiv ∼\sim ∝\propto ≪\ll ≫\gg
    ≲\lesssim ≳\gtrsim →\to ←\leftarrow ↔\leftrightarrow ⇒\Rightarrow ⇐\Leftarrow ↦\mapsto
    ⇔\Leftrightarrow ↑\uparrow ↓\downarrow ∈\in ∉\notin ⊂\subset ⊆\subseteq ⊃\supset ⊇\supseteq
    ≻\succ ≺\prec ⪰\succeq ⪯\preceq ≽\succeq ≼\preceq ⊥\perp ≔:= ∣\mid"""
)
OPERATORS = _table(
    r"""++ −- ±\pm ∓\mp ×\times ÷\div ·\cdot ⋅\cdot ∘\circ ∗\ast ⊗\otimes ⊕\oplus ⊙\odot ∩\cap
    ∪\cup ∧\wedge ∨\vee ∖\setminus"""
)
SYMBOLS = _table(
    r"""∞\infty ∂\partial ∇\nabla ∑\sum ∏\prod ∫\int √\surd ‖\| ∥\| ⟨\langle ⟩\rangle ⌊\lfloor
    ⌋\rfloor ⌈\lceil ⌉\rceil ∀\forall ∃\exists ∅\emptyset ¬\neg ⊤\top ⋯\cdots ⋮\vdots ′{}' ″{}''
    ℓ\ell ℏ\hbar ℝ\mathbb{R} ℂ\mathbb{C} ℕ\mathbb{N} ℤ\mathbb{Z} ℚ\mathbb{Q} 𝔼\mathbb{E}
    ∆\Delta ✓\checkmark ✗\times □\square"""
)
ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot", "\u0308": "ddot"}
_MATHEMATICS = {
    character: tex
    for character, tex in (GREEK | RELATIONS | OPERATORS | SYMBOLS).items()
    if not character.isascii()
}
_TEXT = _table(
    r"""%\% _\_ #\# &\& $\$ {\{ }\} \\textbackslash{} ^\textasciicircum{} ~\textasciitilde{}
    <\textless{} >\textgreater{} |\textbar{} "\texttt{"} `\textasciigrave{} [{[} ]{]} –\textendash{}
    —\textemdash{} ‘\textquoteleft{} ’\textquoteright{} “\textquotedblleft{} ”\textquotedblright{}
    …\ldots{} •\textbullet{} †\dag{} €\texteuro{} №\textnumero{} ‰\textperthousand{} ‑- ‐-
    ™\texttrademark{} „\quotedblbase{} °\textdegree{}"""
) | {"\u00a0": "~", "\u2009": r"\,", "\u202f": r"\,", "\u200b": "", "\ufe0f": ""}
# What LaTeX's T1, T2A and LGR font encodings hold.
_LATIN = re.compile("[ -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț]")
_CYRILLIC = re.compile("[ЁЂЄ-ЋЎ-яёђє-ћўџЃѓЌќҐґҒғҚқҢңҮүҰұҺһӘәӨө]")
_GREEK_LETTER = re.compile("[ΆΈ-ΊΌΎ-ΡΣ-ώ]")
LONGEST_WORD = 24


def _kind(character: str) -> str:
    if _CYRILLIC.match(character):
        return "T2A"
    if _GREEK_LETTER.match(character):
        return "LGR"
    form = unicodedata.decomposition(character).partition(" ")[0]
    return {"<super>": "^", "<sub>": "_"}.get(form, "") if character not in "™ªº" else ""


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATHEMATICS:
        return rf"\ensuremath{{{_MATHEMATICS[character]}}}"
    if _LATIN.match(character):
        return character
    simpler = unicodedata.normalize("NFKC", character)
    return _word(simpler) if simpler != character else f"{{[}}U+{ord(character):04X}{{]}}"


def _run(kind: str, run: str) -> str:
    if kind in ("^", "_"):
        command = "textsuperscript" if kind == "^" else "textsubscript"
        return rf"\{command}{{{_word(unicodedata.normalize('NFKC', run))}}}"
    # One or two Greek letters are symbols, which need no Greek font; more are a word.
    if kind == "T2A" or (kind == "LGR" and (len(run) > 2 or not set(run) <= set(GREEK))):
        return rf"{{\fontencoding{{{kind}}}\selectfont {run}}}"
    return "".join(map(_character, run))


def _accented(letter: str, accent: str) -> str:
    return rf"\ensuremath{{\{ACCENTS[accent]}{{{GREEK.get(letter, letter)}}}}}"


def _word(word: str) -> str:
    pieces = re.split(f"([A-Za-z{''.join(GREEK)}][{''.join(ACCENTS)}])", word)
    pieces[::2] = (
        "".join(_run(kind, "".join(run)) for kind, run in groupby(piece, _kind))
        for piece in pieces[::2]
    )
    pieces[1::2] = (_accented(*pair) for pair in map(tuple, pieces[1::2]))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(pieces))  # no ligatures: -- stays --


def escape(text: str) -> str:
    r"""Text for pdfLaTeX. A character that its fonts lack shows as its code, [U+4E2D].

    >>> print(escape("5% of ε"))
    5\% of \ensuremath{\varepsilon}
    """
    words = []
    for word in re.split(r"[ \t\n\r\f\v]+", unicodedata.normalize("NFC", text)):
        tex = _word(word)
        if len(word) + 7 * tex.count("U+") > LONGEST_WORD:
            tex = r"\allowbreak{}".join(map(_word, re.findall(".[\u0300-\u036f]*", word)))
        words.append(tex)
    return " ".join(words)


_SPECIAL_IN_MATHEMATICS = _table(
    r"%\% _\_ #\# &\& $\$ {\{ }\} \\backslash{} ^\hat{\;} ~{\sim} <{<} >{>} `{}'"
)


def text_in_mathematics(text: str, *, mathjax: bool, font: str = "text") -> str:
    """Text inside a formula. MathJax knows every character but none of LaTeX's text commands."""
    if not mathjax:
        return rf"\{font}{{{escape(text)}}}"
    pieces = re.split(f"([{re.escape(''.join(_SPECIAL_IN_MATHEMATICS))}])", text)
    return "".join(
        _SPECIAL_IN_MATHEMATICS.get(piece) or rf"\{font}{{{piece}}}" for piece in pieces if piece
    )

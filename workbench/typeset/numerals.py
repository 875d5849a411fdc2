"""Numbers rounded for reading, as atoms that can stand in formulas."""

from __future__ import annotations

from decimal import MAX_PREC, Context, Decimal
from numbers import Integral
from typing import Any

import sympy as sp
from mpmath.libmp import to_str

_EXACT = Context(prec=MAX_PREC)
_PLAIN_EXPONENTS = range(-4, 6)
_FLOAT_DIGITS = 15
_MOST_ZEROS = 7  # before the digits of an error


class Numeral(sp.AtomicExpr):
    """A number whose digits are settled, trailing zeros included. For display only."""

    is_commutative = True
    text: str
    tex: str

    def __new__(cls, text: str, tex: str) -> Any:
        numeral = super().__new__(cls)
        numeral.text, numeral.tex = text, tex
        return numeral

    def __getnewargs__(self) -> tuple[str, str]:
        return self.text, self.tex

    def _hashable_content(self) -> tuple[str, str]:
        return self.text, self.tex

    def _latex(self, printer: Any) -> str:
        return self.tex

    def _sympystr(self, printer: Any) -> str:
        return self.text


def _decimal(value: Any) -> Decimal:
    if isinstance(value, sp.Basic) and not isinstance(value, sp.Float):
        value = value.evalf(50) if value.is_finite else float(value)
    if hasattr(value, "_mpf_") and not isinstance(value, sp.Basic):
        # mpmath's str stops at the working precision, which may be less than the number's.
        value = to_str(value._mpf_, max(17, value._mpf_[3] // 3))
    try:
        return Decimal(str(value))
    except ArithmeticError:
        return Decimal(float(value))


def _parts(value: Any) -> tuple[Any, Any]:
    """The real and the imaginary part."""
    if isinstance(value, sp.Basic) and value.is_finite:
        return sp.re(value), sp.im(value)
    return getattr(value, "real", value), getattr(value, "imag", 0)


def _scaled(text: str, tex: str, exponent: int) -> sp.Expr:
    if not exponent:
        return Numeral(text, tex)
    return Numeral(f"{text}e{exponent}", rf"{tex} \times 10^{{{exponent}}}")


def _exponent(value: Decimal, last_place: int) -> int:
    """The power of ten to take out, so that no zero stands for a digit that is not known."""
    plain = value.adjusted() in _PLAIN_EXPONENTS and last_place <= 0
    return 0 if plain else value.adjusted()


def _digits(value: Decimal, exponent: int) -> str:
    return format((value or value.copy_abs()).scaleb(-exponent, _EXACT), "f")


def _signed(value: Decimal, last_place: int) -> sp.Expr:
    if value.is_nan():
        return sp.nan
    if value.is_infinite():
        return sp.oo if value > 0 else -sp.oo
    exponent = _exponent(value, last_place) if value else 0
    digits = _digits(value.copy_abs(), exponent)
    return (-1 if value < 0 else 1) * _scaled(digits, digits, exponent)


def number(value: Any, digits: int = 4) -> sp.Expr:
    """A real or complex number to at most so many significant digits.

    >>> number(0.00000123456), number(2.5), number(1234.56, 2)
    (1.235e-6, 2.5, 1200)
    """
    real, imaginary = _parts(value)
    if imaginary:
        return (number(real, digits) if real else 0) + number(imaginary, digits) * sp.I
    return _signed(Context(prec=digits).normalize(_decimal(real)), 0)


def _to_error(value: Any, error: Any) -> tuple[Decimal, Decimal, int] | None:
    """The value and its error rounded to the error's second digit, and that digit's place."""
    centre, spread = _decimal(_parts(value)[0]), _decimal(error).copy_abs()
    if not (centre.is_finite() and spread.is_finite() and spread):
        return None
    place = Context(prec=2).plus(spread).adjusted() - 1
    unit = Decimal(1).scaleb(place)
    return _EXACT.quantize(centre, unit), _EXACT.quantize(spread, unit), place


def rounded(value: Any, error: Any) -> sp.Expr:
    """A value to the second digit of its error; to six digits if the error is 0 or not finite.

    >>> rounded(2.00031, 0.012)
    2.000
    """
    real, imaginary = _parts(value)
    if imaginary:
        return rounded(real, error) + rounded(imaginary, error) * sp.I
    parts = None if error is None else _to_error(value, error)
    if parts is None or not parts[0]:
        # A term that vanished from a formula would misstate it.
        return number(value, 6 if parts is None else 1)
    if isinstance(value, float) and parts[0].adjusted() - parts[2] >= _FLOAT_DIGITS:
        return number(value, _FLOAT_DIGITS)
    return _signed(parts[0], parts[2])


def measured(value: Any, error: Any) -> sp.Expr:
    """Value ± error, with two digits of the error and the value to the same place.

    >>> measured(2.00314, 0.01234), measured(-1.2345e-9, 2.1e-11)
    (2.003 ± 0.012, (-1.234 ± 0.021)e-9)
    """
    from workbench.typeset.printer import Printer

    if error is None:
        return number(value, 6)
    parts = _to_error(value, error)
    if parts is None or _parts(value)[1] or abs(parts[0]) > parts[1].scaleb(_MOST_ZEROS):
        pair = rounded(value, error), number(error, 2)
        return Numeral(" ± ".join(map(str, pair)), r" \pm ".join(map(Printer().doprint, pair)))
    centre, spread, place = parts
    exponent = _exponent(max(centre.copy_abs(), spread), place)
    form = "({} {} {})" if exponent else "{} {} {}"
    first, second = _digits(centre, exponent), _digits(spread, exponent)
    return _scaled(form.format(first, "±", second), form.format(first, r"\pm", second), exponent)


def as_mathematics(value: Any) -> Any:
    """A Python, NumPy or mpmath number as SymPy; inexact ones keep six digits."""
    if isinstance(value, sp.Basic | sp.MatrixBase):
        return value
    if isinstance(value, Integral):
        return sp.Integer(int(value))
    if hasattr(value, "denominator"):
        return sp.Rational(int(value.numerator), int(value.denominator))
    return number(value, 6)

"""Formula text to SymPy and back. Nothing in the text is ever run."""

import ast
import difflib
import operator
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from workbench.errors import ModelError
from workbench.symbolic.vocabulary import COSTLY_IN_A_NUMBER, FUNCTIONS

MAX_LENGTH = 20_000
MAX_DEPTH = 32
MAX_EXPONENT = 1000
MAX_ORDER = 200
_MAX_BITS = 4096

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?:[jJ](?!\w))?)
    |(?P<name>(?P<module>(?:(?:np|numpy|math|sp|sympy|scipy|special)\.)*)(?P<word>{_NAME}))
    |`(?P<quoted>(?:[^`]|``)+)`
    |(?P<operator>\*\*|[<>=!]=|[-+*/^%(),<>&|~])""",
    re.VERBOSE,
)
_LEFT_SIDE = re.compile(rf"\s*({_NAME}|`[^`]+`)\s*(?:\([\w\s,;]*\)\s*)?=(?!=)")
_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("−–", "-"), **dict.fromkeys("×·⋅∗", "*"), "÷": "/", "≤": "<=", "≥": ">="}
)
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_KEYWORDS = {"if", "else", "and", "or", "not"}
_CONSTANTS = {"pi": sp.pi, "π": sp.pi, "True": sp.true, "False": sp.false}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Mod: sp.Mod,
    ast.BitAnd: sp.And,
    ast.BitOr: sp.Or,
    ast.And: sp.And,
    ast.Or: sp.Or,
    ast.Not: sp.Not,
    ast.Invert: sp.Not,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: sp.Lt,
    ast.LtE: sp.Le,
    ast.Gt: sp.Gt,
    ast.GtE: sp.Ge,
    ast.Eq: sp.Eq,
    ast.NotEq: sp.Ne,
}


def symbol(name: str) -> sp.Symbol:
    """The symbol that `name` stands for in every parsed formula."""
    return sp.Symbol(name, real=True)


def parse_formula(formula: str | sp.Expr) -> sp.Expr:
    """Read text, or vet a SymPy expression: symbols become real, and decimals exact.

    >>> parse_formula("lambda*x^2 + 0.1")
    lambda*x**2 + 1/10
    """
    return parse_equation(formula_text(formula))[1]


def parse_equation(text: str) -> tuple[str | None, sp.Expr]:
    """The name left of an optional "=", and the expression right of it."""
    if len(text) > MAX_LENGTH:
        raise ModelError(f"The formula has {len(text)} characters; the limit is {MAX_LENGTH}.")
    left = _LEFT_SIDE.match(text)
    expression = _Reader(text[left.end() :] if left else text).read()
    return (left[1].strip("`") if left else None), expression


def formula_text(formula: object) -> str:
    """Text that `parse_formula` reads back as `formula`."""
    if isinstance(formula, str):
        return formula
    if isinstance(formula, sp.Equality) and formula.lhs.is_Symbol:
        return f"{formula_text(formula.lhs)} = {formula_text(formula.rhs)}"
    if isinstance(formula, sp.Expr) and not formula.is_Matrix:
        return str(_Writer({"order": "none"}).doprint(formula))
    raise ModelError(
        f"A formula is text such as 'a*exp(-k*x)' or a SymPy expression, not a "
        f"{type(formula).__name__}."
    )


class _Writer(StrPrinter):
    def _print_Symbol(self, node: sp.Symbol) -> str:
        plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", node.name)
        reserved = node.name in {*_KEYWORDS, *_CONSTANTS, "e"}
        return str(node.name) if plain and not reserved else f"`{node.name.replace('`', '``')}`"

    _print_Dummy = _print_Symbol

    def _print_Indexed(self, node: sp.Indexed) -> str:
        return self._print_Symbol(sp.Symbol(str(node)))

    def _print_Float(self, node: sp.Float) -> str:
        return repr(float(node)) if node._prec <= 53 else str(node)

    def _print_ImaginaryUnit(self, node: sp.Expr) -> str:
        return "1j"

    def _print_Exp1(self, node: sp.Expr) -> str:
        return "exp(1)"

    def _print_NumberSymbol(self, node: sp.Expr) -> str:
        return str(node.evalf(100))

    _print_EulerGamma = _print_GoldenRatio = _print_Catalan = _print_NumberSymbol

    def _print_Infinity(self, node: sp.Expr) -> str:
        raise ModelError(f"The formula contains {node}, which is not a finite number.")

    _print_NegativeInfinity = _print_ComplexInfinity = _print_NaN = _print_Infinity


class _Reader:
    """Python's grammar reads the shape; every name and number is swapped for a placeholder."""

    def __init__(self, text: str) -> None:
        plain = str.maketrans(_SUPERSCRIPTS, "-0123456789")
        pieces = re.split(r"(`(?:[^`]|``)+`)", text.strip())
        pieces[::2] = [
            re.sub(f"[{_SUPERSCRIPTS}]+", lambda m: f"^({m[0].translate(plain)})", piece).translate(
                _TYPOGRAPHY
            )
            for piece in pieces[::2]
        ]
        self.text = "".join(pieces)
        self.tokens: list[re.Match[str]] = []

    def read(self) -> sp.Expr:
        source = self._tokenise()
        try:
            expression = self._build(ast.parse(" ".join(source), mode="eval").body, 0)
        except SyntaxError as error:
            index = " ".join(source)[: max((error.offset or 1) - 1, 0)].count(" ")
            place = self.tokens[min(index, len(self.tokens) - 1) if error.offset else -1].start()
            raise self._error(place, "The formula is incomplete or misspelt here.") from None
        except (RecursionError, MemoryError):
            raise ModelError("The formula is nested too deeply to read.") from None
        except ModelError:
            raise
        except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise ModelError(f"Cannot make sense of {self.text[:200]!r}: {error}") from None
        if not isinstance(expression, sp.Expr):
            raise ModelError(f"{self.text[:200]!r} is a list or a condition, not a value.")
        if expression.has(sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise ModelError(f"{self.text[:200]!r} divides by zero, or is otherwise not finite.")
        return self._with_euler_number(expression)

    def _with_euler_number(self, expression: sp.Expr) -> sp.Expr:
        """An `e` that is only ever raised to a variable power is Euler's number."""
        uses = [i for i, token in enumerate(self.tokens) if token["name"] == "e"]
        follows = [token[0] for i in uses for token in self.tokens[i + 1 : i + 2]]
        if not uses or len(follows) < len(uses) or set(follows) - {"^", "**"}:
            return expression
        powers = [p for p in expression.atoms(sp.Pow) if p.base == symbol("e")]
        if not powers or any(power.exp.is_number for power in powers):
            return expression
        return expression.xreplace({symbol("e"): sp.E})

    def _tokenise(self) -> list[str]:
        source: list[str] = []
        place = depth = 0
        while place < len(self.text):
            token = _TOKEN.match(self.text, place)
            if token is None:
                hint = " Group with round brackets." if self.text[place] in "[]{}" else ""
                raise self._error(place, f"A formula cannot contain {self.text[place]!r}.{hint}")
            place = token.end()
            if token["space"]:
                continue
            depth += (token[0] == "(") - (token[0] == ")")
            if depth > MAX_DEPTH:
                raise self._error(place, f"Brackets may nest {MAX_DEPTH} deep.")
            verbatim = token["operator"] or token[0] in _KEYWORDS
            if source and (source[-1] == ")" or source[-1][0] == "_"):
                called = token[0] == "(" and self.tokens[-1]["name"]
                if not called and (token[0] == "(" or not verbatim):
                    fix = f"{self.tokens[-1][0]}*{token[0]}"
                    raise self._error(token.start(), f"An operator is missing; write {fix}.")
            source.append(token[0].replace("^", "**") if verbatim else f"_{len(source)}")
            self.tokens.append(token)
        if not source:
            raise ModelError("The formula is empty.")
        return source

    def _error(self, place: int, problem: str) -> ModelError:
        start = max(place - 40, 0)
        excerpt = re.sub(r"\s", " ", self.text[start : place + 40])
        return ModelError(f"{problem}\n    {excerpt}\n    {' ' * (place - start)}^")

    def _build(self, node: ast.expr, depth: int) -> Any:
        if depth > 4 * MAX_DEPTH:
            raise RecursionError
        built = self._node(node, lambda child: self._build(child, depth + 1))
        if isinstance(built, sp.Expr):
            _refuse_huge_numbers(built)
        return built

    def _node(self, node: ast.expr, build: Callable[[ast.expr], Any]) -> Any:
        match node:
            case ast.Name(id=placeholder):
                return self._leaf(self.tokens[int(placeholder[1:])])
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                terms = []  # a loop, since a long sum is a deep tree
                while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                    term = _value(build(node.right))
                    terms.append(-term if isinstance(node.op, ast.Sub) else term)
                    node = node.left
                return sp.Add(_value(build(node)), *terms)
            case ast.BinOp(left, ast.Mult(), right):
                return _value(build(left)) * _value(build(right))
            case ast.BinOp(left, ast.Div(), right):
                return _value(build(left)) / _value(build(right))
            case ast.BinOp(left, ast.Pow(), right):
                return _power(build(left), build(right))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](build(left), build(right))
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)](build(operand))
            case ast.BoolOp(connective, values):
                return _OPERATORS[type(connective)](*map(build, values))
            case ast.Compare(left, relations, others):
                pairs = zip(relations, pairwise(map(build, [left, *others])), strict=True)
                return sp.And(*(_OPERATORS[type(op)](*sides) for op, sides in pairs))
            case ast.IfExp(test, body, otherwise):
                return sp.Piecewise((build(body), build(test)), (build(otherwise), True))
            case ast.Tuple(items):
                return tuple(map(build, items))
            case ast.Call(ast.Name(id=placeholder), arguments, []):
                return self._call(self.tokens[int(placeholder[1:])], [*map(build, arguments)])
        raise ModelError(f"{self.text[:200]!r} has a construct that a formula does not allow.")

    def _leaf(self, token: re.Match[str]) -> sp.Basic:
        if token["quoted"]:
            return symbol(token["quoted"].replace("``", "`"))
        if token["number"]:
            digits = token[0].rstrip("jJ")
            exponent = digits.lower().partition("e")[2]
            if len(digits) > 400 or abs(int(exponent or 0)) > 400:
                raise self._error(token.start(), "This number is too large or too long.")
            return sp.Rational(digits) * (1 if digits == token[0] else sp.I)
        if token["word"] in _CONSTANTS:
            return _CONSTANTS[token["word"]]
        if token["module"] and token["word"] not in ("e", "E"):
            raise self._error(token.start(), f"{token[0]} is not a known constant.")
        return sp.E if token["module"] else symbol(token["word"])

    def _call(self, token: re.Match[str], arguments: list[Any]) -> sp.Basic:
        name = token["word"]
        function = _power if name in ("pow", "power") else FUNCTIONS.get(name)
        if function is None:
            near = difflib.get_close_matches(name.lower(), FUNCTIONS, 1, 0.7)
            hint = f"Did you mean {near[0]}?" if near else f"For a product, write {name}*(...)."
            raise self._error(token.start(), f"{name} is not a known function. {hint}")
        if name == "sinc" and token["module"] not in ("", "sp.", "sympy."):
            arguments = [sp.pi * argument for argument in arguments]
        numbers = [a for a in arguments if isinstance(a, sp.Expr) and a.is_number]
        if function in COSTLY_IN_A_NUMBER and any(abs(a) > MAX_ORDER for a in numbers):
            raise self._error(token.start(), f"{name} takes numbers up to {MAX_ORDER}.")
        for argument in arguments:
            _refuse_hidden_powers(argument)
        try:
            return function(*arguments)
        except TypeError:
            problem = f"{name} cannot take these {len(arguments)} argument(s)."
            raise self._error(token.start(), problem) from None


def _value(operand: Any) -> sp.Expr:
    """A condition counts as 1 or 0 in arithmetic, as in NumPy."""
    if isinstance(operand, sp.Expr):
        return operand
    if isinstance(operand, tuple):
        raise ModelError("A comma separates arguments; write decimals with a point, as in 1.5.")
    return sp.Piecewise((1, operand), (0, True))


def _power(base: Any, exponent: Any) -> sp.Expr:
    base, exponent = _value(base), _value(exponent)
    constant = exponent.as_coeff_Add()[0]
    if abs(constant) > MAX_EXPONENT:
        raise ModelError(f"A numeric exponent may be at most {MAX_EXPONENT} in size.")
    _refuse_hidden_powers(exponent)
    return base**exponent


def _refuse_hidden_powers(argument: Any) -> None:
    """SymPy turns exp(n*log(9)) into the integer 9**n, however large n is."""
    if isinstance(argument, sp.Expr):
        for term in sp.Add.make_args(argument):
            factor, rest = term.as_coeff_Mul()
            if abs(factor) > MAX_EXPONENT and isinstance(rest, sp.log) and rest.is_number:
                raise ModelError(f"A numeric exponent may be at most {MAX_EXPONENT} in size.")


def _refuse_huge_numbers(expression: sp.Expr) -> None:
    factors = sp.Mul.make_args(expression)
    rationals = [f for f in factors if f.is_Rational]
    bits = reduce(max, (max(abs(r.p), r.q).bit_length() for r in rationals), 0)
    constant = expression.is_number and not expression.is_Atom
    if bits > _MAX_BITS or (constant and abs(expression.evalf(5)) > 2**_MAX_BITS):
        raise ModelError("A constant in the formula is too large to compute with.")
    if any(f.is_Pow and f.exp.is_Rational and abs(f.exp) > MAX_EXPONENT for f in factors):
        raise ModelError(f"A numeric exponent may be at most {MAX_EXPONENT} in size.")

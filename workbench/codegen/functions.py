"""Lambdify scalar expressions for float64 (NumPy, which Numba compiles) or for mpmath."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.printer import Printer

from workbench.codegen import library
from workbench.codegen.derive import finite_forms
from workbench.codegen.jit import verbatim
from workbench.errors import ModelError

Assignments = Sequence[tuple[sp.Expr, sp.Expr]]


def scalar_function(
    arguments: Sequence[sp.Symbol],
    expression: sp.Expr,
    variables: Sequence[sp.Symbol] = (),
    *,
    precise: bool = False,
    packed_from: int | None = None,
) -> Callable[..., Any]:
    """f(*arguments) -> (value, its derivative in each of `variables`).

    Python and compiled code can both call it. With `precise`, it works on mpmath numbers.
    The arguments from `packed_from` on are passed as an array and the index of the first.

    >>> u = sp.Symbol("u", real=True)
    >>> [float(v) for v in scalar_function([u], 1 / (1 + sp.exp(-u)), [u])(-800.0)]
    [0.0, 0.0]
    """
    safe = sp.symbols(f"v:{len(arguments)}", real=True)
    renamed = dict(zip(arguments, safe, strict=True))
    forms = [form.xreplace(renamed) for form in finite_forms(expression, variables)]
    if packed_from is None:
        return generate(safe, returns=forms, precise=precise)
    array, first = sp.IndexedBase("packed"), sp.Symbol("first", integer=True)
    loads = [(name, array[first + i]) for i, name in enumerate(safe[packed_from:])]
    given = [*safe[:packed_from], array.label, first]
    return generate(given, loads=loads, returns=forms, precise=precise)


def generate(
    arguments: Sequence[sp.Symbol],
    *,
    loads: Assignments = (),
    stores: Assignments = (),
    returns: Sequence[sp.Expr] = (),
    precise: bool = False,
) -> Callable[..., Any]:
    """A function that reads `loads`, writes `stores` and gives back `returns`.

    All symbols must be the caller's own: their names go into source code.
    """
    shared, reduced = sp.cse(
        [form for _, form in stores] + list(returns), sp.numbered_symbols("shared"), order="none"
    )
    targets = [target for target, _ in stores]
    body = [*loads, *shared, *zip(targets, reduced, strict=False)]
    printer = _MpmathPrinter() if precise else _Float64Printer()
    function = sp.lambdify(
        arguments,
        sp.Tuple(*reduced[len(stores) :]),
        modules=[printer.namespace],
        printer=printer,
        cse=lambda result: (body, result),
        use_imps=False,
        docstring_limit=0,
    )
    function.__globals__.update(printer.namespace)
    return function if precise else verbatim(function)  # type: ignore[no-any-return]


class _Float64Printer(Printer):
    """Fully bracketed source. Unlike SymPy's printers, it refuses a node that it does not know."""

    lookup = staticmethod(library.float64_function)

    def __init__(self) -> None:
        super().__init__()
        self.namespace: dict[str, Any] = {}

    def doprint(self, node: Any) -> str:
        return str(self._print(node))

    def emptyPrinter(self, node: sp.Basic) -> str:
        raise ModelError(f"The workbench cannot generate code for {node}.")

    def _call(self, name: str, *arguments: sp.Basic | str) -> str:
        self.namespace[name] = self.lookup(name)
        return f"{name}({', '.join(map(self._print, arguments))})"

    def _quotient(self, numerator: str, denominator: str) -> str:
        return f"({numerator} / {denominator})"

    def _print_str(self, text: str) -> str:
        return text

    def _print_Symbol(self, node: sp.Symbol) -> str:
        return str(node.name)

    def _print_Indexed(self, node: sp.Indexed) -> str:
        return str(node)

    def _print_Tuple(self, node: sp.Tuple) -> str:
        return "(" + "".join(f"{self._print(item)}, " for item in node) + ")"

    def _print_BooleanAtom(self, node: sp.Basic) -> str:
        return str(bool(node))

    def _print_Number(self, node: sp.Expr) -> str:
        if abs(float(node)) == float("inf"):
            raise ModelError(f"The constant {sp.Float(node, 3)} does not fit in double precision.")
        return f"({float(node)!r})"

    _print_NumberSymbol = _print_Number

    def _print_ImaginaryUnit(self, node: sp.Expr) -> str:
        return "1j"

    def _print_Add(self, node: sp.Add) -> str:
        return "(" + " + ".join(map(self._print, node.args)) + ")"

    def _print_Mul(self, node: sp.Mul) -> str:
        below = [1 / f for f in node.args if f.is_Pow and f.exp.is_Number and f.exp < 0]
        above = [f for f in node.args if not (f.is_Pow and f.exp.is_Number and f.exp < 0)]
        product = "(" + " * ".join(map(self._print, above or [sp.S.One])) + ")"
        for factor in below:  # one at a time, since their product may overflow
            product = self._quotient(product, self._print(factor))
        return product

    def _print_Pow(self, node: sp.Pow) -> str:
        base, exponent = node.args
        if exponent.is_Number and exponent < 0:
            return self._quotient(self._print(sp.S.One), self._print(1 / node))
        if exponent.is_Integer:
            return f"({self._print(base)} ** {exponent})"
        return self._print_Power(node)

    def _print_Power(self, node: sp.Expr) -> str:
        base, exponent = node.args
        return (
            self._call("sqrt", base) if exponent == sp.S.Half else self._call("power", *node.args)
        )

    def _print_Function(self, node: sp.Function) -> str:
        name, arguments = type(node).__name__, [self._print(a) for a in node.args]
        match name, arguments:
            case "Frozen", [value]:
                return str(value)
            case "IfZero" | "IfPositive", [test, then, otherwise]:
                return f"({then} if {test} {'==' if name == 'IfZero' else '>'} 0 else {otherwise})"
            case "compare", [relation, left, right]:
                return f"({left} {relation} {right})"
            case "And" | "Or", _:
                return "(" + f" {name.lower()} ".join(arguments) + ")"
            case "Not", [condition]:
                return f"(not {condition})"
            case "ITE", [test, then, otherwise]:
                return f"({then} if {test} else {otherwise})"
            case "piecewise", _:
                pairs = zip(arguments[::2], arguments[1::2], strict=True)
                branches = "".join(f"{value} if {test} else " for value, test in pairs)
                return f"({branches}{self._call('undefined')})"
            case "largest" | "smallest", [first, *others]:
                for other in others:
                    first = self._call(name, first, other)
                return str(first)
        return self._call(name, *arguments)

    _print_Application = _print_Function


class _MpmathPrinter(_Float64Printer):
    lookup = staticmethod(library.mpmath_function)

    def _quotient(self, numerator: str, denominator: str) -> str:
        return self._call("divide", numerator, denominator)

    def _print_Number(self, node: sp.Expr) -> str:
        exact = sp.Rational(node)
        whole = self._call("mpf", str(exact.p))
        return whole if exact.q == 1 else f"({whole} / {exact.q})"

    def _print_NumberSymbol(self, node: sp.Expr) -> str:
        return self._call(type(node).__name__)

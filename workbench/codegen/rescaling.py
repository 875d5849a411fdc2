"""Rewrite an expression so that no intermediate overflows where the result does not.

Each part is split as exp(scale) * mantissa. Scales add before any exponential is taken, and a sum
factors out its largest scale M. That identity holds for every M, so M is constant in derivatives.
"""

from collections.abc import Callable

import sympy as sp

from workbench.codegen import nodes
from workbench.codegen.nodes import Exp, Frozen, IfPositive, Magnitude, Power, Scaled

Split = tuple[sp.Expr, sp.Expr]
call = sp.Function

# For each function of wild growth: its scale, and what is left of it without that scale.
GROWTH: dict[type, Callable[..., Split]] = {
    sp.erfc: lambda u: (-IfPositive(u, u**2, 0), IfPositive(u, call("erfcx")(u), call("erfc")(u))),
    sp.erfi: lambda u: (u**2, 2 / sp.sqrt(sp.pi) * call("dawsn")(u)),
    sp.besseli: lambda order, u: (Magnitude(u), call("ive")(order, u)),
    sp.besselk: lambda order, u: (-u, call("kve")(order, u)),
    sp.cosh: lambda u: (Magnitude(u), (1 + Exp(-2 * Magnitude(u))) / 2),
    sp.sinh: lambda u: (Magnitude(u), -call("sign")(u) * call("expm1")(-2 * Magnitude(u)) / 2),
    sp.gamma: lambda u: (
        IfPositive(u, call("loggamma")(u), 0),
        IfPositive(u, 1, call("gamma")(u)),
    ),
}

_SYNONYMS: dict[type, Callable[..., sp.Expr]] = {
    sp.sech: lambda u: 1 / sp.cosh(u),
    sp.csch: lambda u: 1 / sp.sinh(u),
    sp.coth: lambda u: 1 / sp.tanh(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.acot: lambda u: sp.atan(1 / u),
    sp.factorial: lambda u: sp.gamma(u + 1),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
}
_STEPS = (sp.Heaviside, sp.sign, sp.floor, sp.ceiling)
_RENAMED = {
    sp.re: nodes.RealPart,
    sp.im: nodes.ImaginaryPart,
    sp.conjugate: nodes.Conjugate,
    sp.sinc: nodes.Sinc,
}


def is_complex(expression: sp.Basic) -> bool:
    """Whether `expression` can have an imaginary part when its symbols are real."""
    if isinstance(expression, sp.re | sp.im | sp.Abs | sp.arg):
        return False
    if expression is sp.I or type(expression).__name__ == "wofz":
        return True
    return any(map(is_complex, expression.args))


def with_synonyms_replaced(expression: sp.Expr) -> sp.Expr:
    """The same expression in fewer kinds of function."""

    for function, definition in _SYNONYMS.items():
        if expression.has(function):
            expression = expression.replace(function, definition)
    if expression.has(sp.erf, sp.erfc):
        expression = expression.replace(lambda part: part.is_Add, _gaussian_tail)
    return expression


def _gaussian_tail(total: sp.Add) -> sp.Expr:
    """1 ± erf(u) and 2 - erfc(u) cancel to nothing in a tail that an exponential brings back."""
    constant, rest = total.as_coeff_Add()
    factor, function = rest.as_coeff_Mul()
    if isinstance(function, sp.erf) and abs(factor) == abs(constant):
        return constant * sp.erfc(-factor / constant * function.args[0], evaluate=False)
    if isinstance(function, sp.erfc) and constant == -2 * factor:
        return -factor * sp.erfc(-function.args[0], evaluate=False)
    return total


def _grows(expression: sp.Expr, powers_too: bool = False) -> bool:
    """Whether the expression has a scale; a variable power counts inside a sum."""
    if expression.is_Atom or expression.is_number or is_complex(expression):
        return False
    if isinstance(expression, (sp.exp, *GROWTH)):
        return True
    if expression.is_Pow:
        variable = not expression.exp.is_number
        if variable and (powers_too or expression.base.is_number):
            return True
        return _grows(expression.base, powers_too)
    if expression.is_Add or expression.is_Mul:
        return any(_grows(part, powers_too or expression.is_Add) for part in expression.args)
    return False


def _divides(factor: sp.Expr) -> bool:
    """Whether `factor` is a negative, fractional or variable power of something with a scale."""
    return bool(factor.is_Pow and not (factor.exp.is_Integer and factor.exp > 0)) and _grows(
        factor.base
    )


class Rescaler:
    """Rewrites expressions, and records exact forms for the pieces that shifted sums share."""

    def __init__(self) -> None:
        self.exact_forms: dict[sp.Expr, sp.Expr] = {}

    def rewrite(self, expression: sp.Basic) -> sp.Basic:
        """An equal expression, safe to differentiate and to evaluate."""
        if expression.is_Atom:
            return expression
        scale, mantissa = self._split(expression, eager=False)
        return mantissa if scale == 0 else Exp(scale) * mantissa

    def _split(self, part: sp.Basic, eager: bool) -> Split:
        """(scale, mantissa). Only where `eager` does a sum, a power or a function give a scale."""
        if part.is_Atom or getattr(part, "is_number", False):
            return sp.S.Zero, part
        real = not is_complex(part)
        if part.is_Mul:
            eager = eager or any(map(_divides, part.args)) or sum(map(_grows, part.args)) > 1
            scales, mantissas = zip(*(self._split(f, eager) for f in part.args), strict=True)
            return sp.Add(*scales), sp.Mul(*mantissas)
        if part.is_Pow:
            return self._split_power(part, eager and real)
        if isinstance(part, sp.exp) and real:
            return self.rewrite(part.args[0]), sp.S.One
        if part.is_Add and eager and _grows(part):
            return self._split_sum(part)
        if isinstance(part, sp.log) and _grows(part.args[0]):
            scale, mantissa = self._split(part.args[0], eager=True)
            # The shifts inside `scale` are frozen, and the mantissa carries their derivative.
            return sp.S.Zero, scale + sp.log(mantissa)
        arguments = [self.rewrite(argument) for argument in part.args]
        if type(part) in GROWTH and eager and real:
            shift = Frozen(GROWTH[type(part)](*arguments)[0])
            return shift, Scaled(part.func(*arguments, evaluate=False), shift)
        return sp.S.Zero, _rebuild(part, arguments)

    def _split_power(self, power: sp.Pow, eager: bool) -> Split:
        exponent = self.rewrite(power.exp)
        if is_complex(power):
            return sp.S.Zero, sp.Pow(self.rewrite(power.base), exponent)
        if power.base.is_number and power.base.is_positive:
            return exponent * sp.log(power.base), sp.S.One
        scale, base = self._split(power.base, eager or _divides(power))
        if exponent.is_Integer or base == 1:
            return exponent * scale, base**exponent
        if exponent.is_number or not eager:
            return exponent * scale, Power(base, exponent)
        signed = any(not isinstance(f, Magnitude) and k % 2 != 0 for f, k in nodes.powers_of(base))
        sign = Frozen(IfPositive(-base, Power(-1, exponent), 1)) if signed else sp.S.One
        return exponent * (scale + nodes.LogMagnitude(base)), sign

    def _split_sum(self, total: sp.Add) -> Split:
        terms = [self._split(term, eager=True) for term in total.args]
        scales = list(dict.fromkeys(scale for scale, _ in terms))
        if len(scales) == 1:
            return scales[0], sp.Add(*(mantissa for _, mantissa in terms))
        # Held whole, the largest scale minus the shift is exactly 0, however large it is.
        held = [Frozen(scale) for scale in scales]
        shift = Frozen(call("largest")(*held))
        shares = [Exp(scale - shift) for scale in scales]
        if len(scales) == 2:  # one exponential serves both terms
            gap = held[0] - held[1]
            small = Exp(-Magnitude(gap))
            forms = [IfPositive(gap, 1, small), IfPositive(gap, small, 1)]
            self.exact_forms[sp.log(sp.Add(*shares))] = call("log1p")(small)
        else:
            forms = [Exp(scale - shift, evaluate=False) for scale in held]
        self.exact_forms.update(zip(shares, forms, strict=True))
        return shift, sp.Add(*(Exp(scale - shift) * mantissa for scale, mantissa in terms))


def _rebuild(part: sp.Basic, arguments: list[sp.Basic]) -> sp.Basic:
    """`part` on new arguments, as a node whose derivative stays real."""
    if isinstance(part, _STEPS):
        return Frozen(part.func(*arguments, evaluate=False))
    if type(part) in _RENAMED:
        return _RENAMED[type(part)](*arguments)
    if isinstance(part, sp.arg):
        return nodes.ImaginaryPart(sp.log(arguments[0] + Frozen(call("complex")(0, 0))))
    if isinstance(part, sp.Abs):
        (inner,) = arguments
        if is_complex(part.args[0]):
            return Power(nodes.RealPart(inner) ** 2 + nodes.ImaginaryPart(inner) ** 2, sp.S.Half)
        return sp.Mul(
            *((abs(f) if f.is_number else Magnitude(f)) ** k for f, k in nodes.powers_of(inner))
        )
    if isinstance(part, sp.Function | sp.Max | sp.Min):
        return part.func(*arguments, evaluate=False)
    return part.func(*arguments)


def derivative(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """SymPy's derivative for real symbols, as a reader expects it: a step has slope 0."""

    def plain(part: sp.Basic) -> sp.Basic:
        if not part.has(sp.Abs, sp.re, sp.im, sp.conjugate, *_STEPS):
            return part
        return _rebuild(part, [plain(argument) for argument in part.args])

    expression = (
        expression.replace(sp.Mod, _SYNONYMS[sp.Mod]) if expression.has(sp.Mod) else expression
    )
    terms = [term for term in sp.Add.make_args(expression) if term.has(variable)]
    slope = plain(sp.Add(*terms)).diff(variable)
    if not slope.has(Frozen, Magnitude, nodes.RealPart):
        return slope
    originals = {
        Frozen: lambda u: u,
        Magnitude: sp.Abs,
        Power: sp.Pow,
        nodes.IfZero: lambda test, at_zero, elsewhere: elsewhere,
        **{node: lambda u, f=f: f(u, evaluate=False) for f, node in _RENAMED.items()},
    }
    return slope.replace(
        lambda part: type(part) in originals, lambda part: originals[type(part)](*part.args)
    )

"""SymPy nodes that keep their shape through differentiation, for code that stays finite.

SymPy's own `exp`, `Pow` and `Abs` merge, split and turn complex as they are differentiated.
These do not; each takes its derivative from SymPy's rule for the function it stands for.
"""

import sympy as sp

from workbench.errors import ModelError

_U, _Q = sp.Dummy("u", real=True), sp.Dummy("q", real=True)


class IfZero(sp.Function):
    """IfZero(test, a, b) is a where test == 0, else b."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        test, first, second = self.args
        return self.func(test, first.diff(variable), second.diff(variable))


class IfPositive(IfZero):
    """IfPositive(test, a, b) is a where test > 0, else b."""


class Frozen(sp.Function):
    """A value held constant in differentiation: a step, or a shift that cancels."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


class Exp(sp.Function):
    """exp, never merged with its neighbours."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(_U).diff(_U).xreplace({sp.exp(_U): self})


class RealPart(sp.Function):
    """re, with respect to real variables."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        slope = self.args[0].diff(variable)
        return slope if slope == 0 else self.func(slope)


class ImaginaryPart(RealPart):
    """im, with respect to real variables."""


class Conjugate(RealPart):
    """The complex conjugate, with respect to real variables."""


class Magnitude(sp.Function):
    """Abs of a value known to be real, which SymPy cannot tell of a quotient such as x/s."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        slope = sp.Abs(_U).diff(_U)
        return Frozen(slope.func(self.args[0], evaluate=False))


class Sinc(sp.Function):
    """sin(u)/u, with its limits at zero."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return IfZero(_U, 0, (sp.sin(_U) / _U).diff(_U)).xreplace({_U: self.args[0]})


def powers_of(product: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The (base, numeric exponent) pairs whose product is `product`."""
    factors = sp.Mul.make_args(product)
    return [f.args if f.is_Pow and f.exp.is_Number else (f, sp.S.One) for f in factors]


class Power(sp.Function):
    """base**exponent for a fractional or variable exponent, differentiable where base is 0."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        base, exponent = self.args
        rule = _U**_Q
        terms = [rule.diff(_Q).xreplace({rule: self, _U: base}) * exponent.diff(variable)]
        # Factor by factor, so that (x/k)**n has a derivative in k at x = 0.
        for factor, degree in powers_of(base):
            slope = factor.diff(variable)
            if slope == 0:
                continue
            order = degree * exponent
            inside = rule.diff(_U).xreplace({rule: self, _U: factor, _Q: order})
            at_zero = order * Power(0, order - 1) * Power(base / factor**degree, exponent)
            chain = IfZero(factor, at_zero, inside) * slope
            terms.append(chain if slope.is_number else IfZero(slope, 0, chain))
        return sp.Add(*terms)


class LogMagnitude(sp.Function):
    """log|u|, cut off so far out that exp(q*log|u|) is exactly 0 at u = 0 and q > 0."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        rule = IfZero(_U, 0, sp.log(_U).diff(_U))
        return sp.Add(
            *(
                degree * rule.xreplace({_U: factor}) * factor.diff(variable)
                for factor, degree in powers_of(self.args[0])
            )
        )


class Scaled(sp.Function):
    """Scaled(f(u), shift) is f(u)*exp(-shift), for an f that overflows or underflows."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        call, shift = self.args
        *order, argument = call.args
        if any(value.has(variable) for value in order):
            raise ModelError(f"SymPy has no derivative of {call.func} with respect to its order.")
        rule = call.func(*order, _U).diff(_U)
        # The rule is linear in functions of the same growth, each of which takes the same shift.
        same_growth = (call.func, sp.sinh, sp.cosh)
        swaps = {
            part: Scaled(part.func(*part.args[:-1], argument, evaluate=False), shift)
            for part in rule.atoms(*same_growth)
        }
        swaps |= {e: Exp(e.args[0].xreplace({_U: argument}) - shift) for e in rule.atoms(sp.exp)}
        return rule.xreplace({**swaps, _U: argument}) * argument.diff(variable)

"""Values and SymPy's derivatives of scalar expressions, in the form that code is printed from."""

from collections.abc import Sequence
from functools import cache

import sympy as sp

from workbench.codegen import nodes
from workbench.codegen.nodes import Exp, Frozen, IfZero, Magnitude, Power
from workbench.codegen.rescaling import GROWTH, Rescaler, call, with_synonyms_replaced
from workbench.errors import ModelError

# Far beyond the logarithm of any number, yet finite when multiplied by an exponent.
_LOG_LIMIT = sp.Integer(10) ** 100


def finite_forms(expression: sp.Expr, variables: Sequence[sp.Symbol] = ()) -> list[sp.Expr]:
    """The value, then its derivative in each variable, each finite wherever it truly is."""
    rescaler = Rescaler()
    value = rescaler.rewrite(with_synonyms_replaced(expression))
    terms = [(term, term.free_symbols) for term in sp.Add.make_args(value)]
    slopes = [sp.Add(*(t.diff(v) for t, free in terms if v in free)) for v in variables]
    for variable, slope in zip(variables, slopes, strict=True):
        if slope.has(sp.Derivative, sp.meijerg):
            raise ModelError(
                f"SymPy has no usable derivative of {expression} with respect to {variable}. "
                f"Replace {variable} by a number."
            )
    parameters = frozenset(variables)

    @cache
    def lower(part: sp.Basic) -> sp.Basic:
        if part.is_Atom:
            return part
        if part in rescaler.exact_forms:
            return lower(rescaler.exact_forms[part])
        if isinstance(part, nodes.Scaled):
            return lower(GROWTH[type(part.args[0])](*part.args[0].args)[1])
        if near_zero := _without_cancellation(part):
            return near_zero[0] * call(near_zero[1])(lower(near_zero[2]))
        arguments = [lower(argument) for argument in part.args]
        if isinstance(part, nodes.LogMagnitude):
            bounded = call("largest")(call("log")(Magnitude(*arguments)), -_LOG_LIMIT)
            return call("smallest")(bounded, _LOG_LIMIT)
        if isinstance(part, nodes.Sinc):
            return IfZero(*arguments, 1, call("sin")(*arguments) / arguments[0])
        if part.is_Mul:
            product = sp.Mul(*arguments)
            for factor in _dominant_zeros(part, parameters):
                product = IfZero(lower(factor), 0, product)
            return product
        return _inert(part, arguments)

    return [lower(form) for form in (value, *slopes)]


def _without_cancellation(part: sp.Basic) -> tuple[sp.Expr, str, sp.Expr] | None:
    """(c, f, u) if `part` is c·f(u), for f = expm1 or log1p, which keep their digits near 0."""
    if part.has(sp.I):
        return None
    if isinstance(part, sp.log) and part.args[0].is_Add:
        constant, rest = part.args[0].as_coeff_Add()
        return (sp.S.One, "log1p", rest) if constant == 1 else None
    if part.is_Add:
        constant, rest = part.as_coeff_Add()
        factor, function = rest.as_coeff_Mul()
        if isinstance(function, Exp) and constant == -factor:
            return factor, "expm1", function.args[0]
    return None


def _inert(part: sp.Basic, arguments: list[sp.Basic]) -> sp.Basic:
    """Swap SymPy's functions for bare calls, which nothing simplifies back to an unsafe form."""
    if isinstance(part, sp.Piecewise):
        return call("piecewise")(*(item for branch in arguments for item in branch.args))
    if isinstance(part, sp.functions.elementary.piecewise.ExprCondPair):
        return sp.Tuple(*arguments)
    if isinstance(part, sp.Rel):
        return call("compare")(sp.Symbol(part.rel_op), *arguments)
    if isinstance(part, sp.Max | sp.Min):
        return call("largest" if isinstance(part, sp.Max) else "smallest")(*arguments)
    if isinstance(part, sp.Function | sp.logic.boolalg.BooleanFunction):
        own = type(part).__module__ == nodes.__name__
        return (part.func if own else call(type(part).__name__))(*arguments)
    return part.func(*arguments)


def _dominant_zeros(product: sp.Mul, parameters: frozenset[sp.Symbol]) -> list[sp.Expr]:
    """The factors whose zero makes the product 0 even if another factor is infinite."""
    factors = nodes.powers_of(product)
    risky = [f for f, degree in factors if degree < 0 or f.has(sp.Function, sp.Pow)]
    logarithms = [
        term
        for factor, degree in factors
        if degree > 0
        for summand in sp.Add.make_args(factor)
        for term, _ in nodes.powers_of(summand)
        if isinstance(term, sp.log)
    ]
    under_a_logarithm = {base for log in logarithms for base, _ in nodes.powers_of(log.args[0])}

    def dominates(factor: sp.Expr) -> bool:
        inner = factor.args[0] if isinstance(factor, Frozen) else factor
        if isinstance(inner, sp.Heaviside | sp.sign | sp.Piecewise | sp.Max | sp.Min):
            return True
        if isinstance(inner, Exp):
            return _can_be_infinite(inner.args[0], parameters)
        base = inner.args[0] if isinstance(inner, Power) else inner
        return any(f in under_a_logarithm for f, _ in nodes.powers_of(base) if not f.is_number)

    return [
        factor
        for factor, degree in factors
        if degree > 0 and any(other != factor for other in risky) and dominates(factor)
    ]


def _can_be_infinite(exponent: sp.Expr, parameters: frozenset[sp.Symbol]) -> bool:
    """As in exp(-exp(x)), or in exp(-k/x) at x = 0."""
    poles = [p.base for p in exponent.atoms(sp.Pow) if p.exp.is_negative]
    poles += [log.args[0] for log in exponent.atoms(sp.log)]
    return exponent.has(Exp, Power) or any(pole.free_symbols - parameters for pole in poles)

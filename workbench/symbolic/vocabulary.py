"""The functions that a formula may call, under their SymPy, NumPy and SciPy names."""

from collections.abc import Callable
from functools import partial

import sympy as sp
from sympy.printing.latex import LatexPrinter


class wofz(sp.Function):
    """The Faddeeva function w(z), whose real part is the Voigt profile."""

    nargs = 1

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        z = sp.Dummy()
        gaussian, tail = sp.exp(-(z**2)), sp.erfc(-sp.I * z)  # w(z) is their product
        slope = gaussian.diff(z) / gaussian * wofz(z) + gaussian * tail.diff(z)
        return slope.subs(z, self.args[0])

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\mathrm{{w}}{power}\left({printer.doprint(self.args[0])}\right)"


def _voigt_profile(x: sp.Expr, sigma: sp.Expr, gamma: sp.Expr) -> sp.Expr:
    width = sp.Abs(sigma) * sp.sqrt(2)
    return sp.re(wofz((x + sp.I * gamma) / width), evaluate=False) / (width * sp.sqrt(sp.pi))


_SYMPY_NAMES = """
    exp log sqrt cbrt sin cos tan cot sec csc asin acos atan acot atan2 sinc
    sinh cosh tanh coth sech csch asinh acosh atanh Abs sign floor ceiling Max Min Heaviside
    Piecewise Eq Ne And Or Not Mod erf erfc erfi erfinv erfcinv gamma loggamma digamma polygamma
    beta factorial lowergamma uppergamma besselj bessely besseli besselk airyai airybi airyaiprime
    airybiprime Ei expint Si Ci fresnels fresnelc LambertW elliptic_k elliptic_e legendre
    chebyshevt hermite laguerre conjugate
"""
_ALIASES = """
    ln=log arcsin=asin arccos=acos arctan=atan arctan2=atan2 arcsinh=asinh arccosh=acosh
    arctanh=atanh abs=Abs fabs=Abs absolute=Abs ceil=ceiling max=Max min=Min maximum=Max
    minimum=Min heaviside=Heaviside mod=Mod gammaln=loggamma lgamma=loggamma psi=digamma
    jv=besselj yv=bessely iv=besseli kv=besselk expi=Ei lambertw=LambertW ellipk=elliptic_k
    ellipe=elliptic_e conj=conjugate
"""

FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in _SYMPY_NAMES.split()},
    **{pair.split("=")[0]: getattr(sp, pair.split("=")[1]) for pair in _ALIASES.split()},
    **{
        f"{letter}{order}": partial(getattr(sp, f"bessel{letter}"), order)
        for letter in "jyik"
        for order in (0, 1)
    },
    # Evaluated, these three expand their argument into real and imaginary parts, often at length.
    **dict.fromkeys(("re", "real"), partial(sp.re, evaluate=False)),
    **dict.fromkeys(("im", "imag"), partial(sp.im, evaluate=False)),
    **dict.fromkeys(("arg", "angle"), partial(sp.arg, evaluate=False)),
    **dict.fromkeys(("expit", "logistic", "sigmoid"), lambda x: 1 / (1 + sp.exp(-x))),
    "logit": lambda x: sp.log(x / (1 - x)),
    "softplus": lambda x: sp.log(1 + sp.exp(x)),
    "logaddexp": lambda x, y: sp.log(sp.exp(x) + sp.exp(y)),
    "relu": lambda x: sp.Max(0, x),
    "clip": lambda x, low, high: sp.Min(sp.Max(x, low), high),
    "where": lambda condition, x, y: sp.Piecewise((x, condition), (y, True)),
    "log10": lambda x: sp.log(x, 10),
    "log2": lambda x: sp.log(x, 2),
    "log1p": lambda x: sp.log(1 + x),
    "expm1": lambda x: sp.exp(x) - 1,
    "square": lambda x: x**2,
    "hypot": lambda x, y: sp.sqrt(x**2 + y**2),
    "xlogy": lambda x, y: x * sp.log(y),
    "erfcx": lambda x: sp.exp(x**2) * sp.erfc(x),
    "dawsn": lambda x: sp.sqrt(sp.pi) / 2 * sp.exp(-(x**2)) * sp.erfi(x),
    "ndtr": lambda x: sp.erfc(-x / sp.sqrt(2)) / 2,
    "ndtri": lambda x: -sp.sqrt(2) * sp.erfcinv(2 * x),
    "i0e": lambda x: sp.besseli(0, x) * sp.exp(-sp.Abs(x)),
    "i1e": lambda x: sp.besseli(1, x) * sp.exp(-sp.Abs(x)),
    "exp1": partial(sp.expint, 1),
    "gammainc": lambda a, x: sp.lowergamma(a, x) / sp.gamma(a),
    "gammaincc": lambda a, x: sp.uppergamma(a, x) / sp.gamma(a),
    "wofz": wofz,
    "voigt_profile": _voigt_profile,
}

# SymPy evaluates or expands these at a cost that grows with a numeric argument.
COSTLY_IN_A_NUMBER = {
    FUNCTIONS[name]
    for name in """
        gamma loggamma digamma polygamma beta factorial lowergamma uppergamma gammainc gammaincc
        expint legendre chebyshevt hermite laguerre
    """.split()  # noqa: SIM905
}

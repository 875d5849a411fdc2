"""Generated values and derivatives against mpmath, whose exponents never overflow."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.codegen.functions import scalar_function
from workbench.symbolic.parser import parse_formula, symbol


def reference(text, point, digits=60):
    """The formula as written, and its central differences, at high precision."""
    names = list(point)
    faddeeva = {"wofz": lambda z: mp.exp(-z * z) * mp.erfc(-1j * z)}
    plain = sp.lambdify([*map(symbol, names)], parse_formula(text), [faddeeva, "mpmath"])
    with mp.workdps(digits):
        at = [mp.mpf(point[name]) for name in names]
        orders = np.eye(len(at), dtype=int)[1:].tolist()
        return [float(mp.re(v)) for v in (plain(*at), *(mp.diff(plain, at, k) for k in orders))]


def generated(text, point, precise=False):
    symbols = [*map(symbol, point)]
    function = scalar_function(symbols, parse_formula(text), symbols[1:], precise=precise)
    with np.errstate(all="ignore"):
        return [float(v) for v in function(*map(mp.mpf if precise else np.float64, point.values()))]


EMG = "exp(k^2*s^2/2 - k*(x - m))*erfc((k*s - (x - m)/s)/sqrt(2))"
EXTREMES = [
    *[
        (text, {"x": x, "k": 1.0, "c": 0.25})
        for x in (-800.0, -40.0, 0.3, 40.0, 800.0)
        for text in (
            "1/(1 + exp(-k*(x - c)))",
            "log(1 + exp(k*(x - c)))",
            "1/(exp((x - c)/k) + 1)",
            "1/(1 + 10^((c - x)*k))",
            "(1 + exp(c - x))^(-1/k)",
            "exp(-exp(k*(c - x)))",
            "sech(k*(x - c))^2",
            "log(cosh(k*(x - c)))",
            "log(exp(k*x) + exp(c*x) + exp(-x))",
            "(x + c)^3/(exp(x/k) - 1)",
            "exp(-k*x^2)/(exp(-k*x^2) + exp(-c*(x - 1)^2))",
        )
    ],
    (EMG, {"x": -30.0, "k": 50.0, "s": 1.0, "m": 0.0}),
    (EMG, {"x": 0.5, "k": 500.0, "s": 0.1, "m": 0.0}),
    (EMG, {"x": 30.0, "k": 2.0, "s": 0.1, "m": 0.0}),
    ("exp(-k*x)*(1 + erf(x - k))", {"x": -25.0, "k": 20.0}),
    ("erfcx(k*x)", {"x": 100.0, "k": 1.0}),
    ("exp(-k*x)*besseli(0, k*x)", {"x": 900.0, "k": 1.0}),
    ("exp(k*x)*besselk(1, k*x)", {"x": 900.0, "k": 1.0}),
    ("k^x*exp(-k)/gamma(x + 1)", {"x": 300.0, "k": 290.0}),
    ("Heaviside(x - c)*exp(-k*(x - c))", {"x": -900.0, "k": 1.0, "c": 0.0}),
]


@pytest.mark.parametrize(("text", "point"), EXTREMES)
def test_extreme_arguments_give_the_true_finite_values(text, point):
    # Exponents near 1000 carry 1e-13 of rounding, and a derivative may cancel a few digits more.
    expected = reference(text, point)
    floor = 1e-15 * abs(expected[0]) * abs(point["x"]) ** 2 + 1e-300
    np.testing.assert_allclose(generated(text, point), expected, rtol=1e-7, atol=floor)


LIMITS = [
    ("x^b", {"x": 0.0, "b": 2.0}, [0, 0]),
    ("(x - c)^b", {"x": 0.0, "c": 0.0, "b": 1.0}, [0, -1, 0]),
    ("(x/k)^b", {"x": 0.0, "k": 2.0, "b": 0.5}, [0, 0, 0]),
    ("x^h/(k^h + x^h)", {"x": 0.0, "k": 2.0, "h": 0.7}, [0, 0, 0]),
    ("1/(1 + (k/x)^h)", {"x": 0.0, "k": 2.0, "h": 0.7}, [0, 0, 0]),
    ("1/(1 + Abs((x - c)/s)^(2*p))", {"x": 1.0, "c": 1.0, "s": 2.0, "p": 2.0}, [1, 0, 0, 0]),
    ("sqrt(Max(x - c, 0))", {"x": 0.0, "c": 1.0}, [0, 0]),
    ("sqrt(1 - exp(-k*x))", {"x": 0.0, "k": 1.0}, [0, 0]),
    ("exp(-(x/k)^b)", {"x": 0.0, "k": 1.0, "b": 0.5}, [1, 0, 0]),
    ("exp(-k/x)", {"x": 0.0, "k": 1.0}, [0, 0]),
    ("exp(-(log(x) - m)^2/s^2)/x", {"x": 0.0, "m": 1.0, "s": 1.0}, [0, 0, 0]),
    ("x*log(k*x)", {"x": 0.0, "k": 2.0}, [0, 0]),
    ("sinc(x - c)", {"x": 1.0, "c": 1.0}, [1, 0]),
    ("Piecewise((sin(k*x)/x, Ne(x, 0)), (k, True))", {"x": 0.0, "k": 2.0}, [2, 1]),
]


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize(("text", "point", "limits"), LIMITS)
def test_singular_points_give_their_limits(text, point, limits, precise):
    assert generated(text, point, precise) == pytest.approx(limits, abs=1e-300)


SPECIAL = """erf(u) erfc(u) erfi(u) erfinv(u) gamma(u) loggamma(u) digamma(u) polygamma(2,u)
    beta(u,x) j0(u) y1(u) i1(u) k0(u) besselj(2.5,u) airyai(u) airybi(u) Ei(u) exp1(u) Si(u) Ci(u)
    fresnels(u) fresnelc(u) LambertW(u) LambertW(-u/2) elliptic_k(u) elliptic_e(u) dawsn(u)
    gammainc(3.5,u) gammaincc(0.7,u) voigt_profile(x,u,0.3) Abs(1/(1+1j*u)) arg(1+1j*u)
    atan2(u,x) asinh(u) Min(u,x,2) Mod(7*u,x) ndtr(u)""".split()  # noqa: SIM905


def test_special_functions_run_in_compiled_code_and_in_mpmath():
    texts = [text.replace("(u", "((k*x)").replace("u)", "(k*x))") for text in SPECIAL]
    texts = [
        str(text).replace("-u", "-k*x").replace("*u", "*k*x").replace(",u", ",k*x")
        for text in texts
    ]
    expected = [reference(text, {"x": 0.8, "k": 0.7}, 30) for text in texts]
    model = wb.formula(texts, inputs="x")

    for digits in (None, 25):
        value, jacobian = model.linearize([0.8], {"k": 0.7}, digits=digits)
        found = np.column_stack([value[0], jacobian[0]]).astype(float)
        np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_a_missing_derivative_is_named():
    with pytest.raises(wb.ModelError, match="with respect to nu"):
        wb.formula("besselj(nu, x)", "x").linearize([1.0], {"nu": 1})


def combined(parts):
    unary = ["exp(-({})^2)", "log(1 + exp({}))", "1/(1 + exp({}))", "tanh({})", "sin({})"]
    unary += ["sqrt(1 + ({})^2)", "erfc({})", "1/cosh({})", "(2 + atan({}))^b", "Abs({} + 7.3)"]
    binary = ["({}) + ({})", "({})*({})", "({}) - ({})", "({})/(2 + exp({}))"]
    return st.builds(str.format, st.sampled_from(unary), parts) | st.builds(
        str.format, st.sampled_from(binary), parts, parts
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.recursive(st.sampled_from(["x", "a", "b", "a*x", "x - b", "0.5"]), combined, max_leaves=6),
    st.tuples(*[st.integers(-20, 20).map(lambda n: n / 9)] * 3),
)
def test_random_formulas_agree_with_numerical_differentiation(text, values):
    point = dict(zip("xab", values, strict=True))
    np.testing.assert_allclose(
        generated(text, point), reference(text, point), rtol=1e-9, atol=1e-12
    )


@pytest.mark.parametrize("text", ["a*expm1(x)", "a*log1p(x)", "a*(1 - exp(-x))"])
def test_small_arguments_keep_their_digits(text):
    assert wb.formula(text).predict([1e-20], {"a": 1}) == pytest.approx([1e-20], rel=1e-14, abs=0)


def test_a_remainder_has_a_symbolic_jacobian():
    model = wb.formula("a*(x % k)")
    at = {model.symbol(name): value for name, value in {"a": 2, "k": 3, "x": 7}.items()}
    assert list(model.jacobian.subs(at)) == [-4, 1]

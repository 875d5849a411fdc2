import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.symbolic.parser import formula_text, parse_formula, symbol

a, x = symbol("a"), symbol("x")


@pytest.mark.parametrize(
    "name", ["beta", "gamma", "lambda", "S", "N", "E", "I", "e", "in", "τ", "µ", "скорость"]
)
def test_any_name_is_an_ordinary_symbol(name):
    assert parse_formula(f"{name}*x") == symbol(name) * x


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a*x^2", a * x**2),
        ("-x^2", -(x**2)),
        ("a·x²", a * x**2),
        ("np.exp(−x)", sp.exp(-x)),
        ("y = a*x", a * x),
        ("f(x) = a*x", a * x),
        ("a*e^(-x)", a * sp.exp(-x)),
        ("0.1*x + 1e-3", x / 10 + sp.Rational(1, 1000)),
        ("np.sinc(x)", sp.sinc(sp.pi * x)),
        ("2j*np.pi", 2 * sp.I * sp.pi),
        ("a if 0 < x <= 1 else 0", sp.Piecewise((a, (x > 0) & (x <= 1)), (0, True))),
        ("a*(x > 0)", a * sp.Piecewise((1, x > 0), (0, True))),
        ("`flow (m³/s)`*a", symbol("flow (m³/s)") * a),
    ],
)
def test_the_obvious_reading(text, meaning):
    assert parse_formula(text) == meaning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", r"write 2\*x"),
        ("a(x + 1)", r"write a\*\(\.\.\.\)"),
        ("(a + 1)(x + 1)", "operator is missing"),
        ("epx(x)", "not a known function"),
        ("a*x +", "incomplete"),
        ("a*(x", "incomplete"),
        ("1,5*x", "not a value"),
        ("x/0", "divides by zero"),
        ("exp(x, 2)", "cannot take"),
        ("", "empty"),
        ('__import__("os").system("true")', "cannot contain"),
        ("x.real", "cannot contain"),
        ("9**9**9", "exponent"),
        ("((9**999)**999)**999", "too large"),
        ("exp(exp(exp(exp(9))))", "too large"),
        ("exp(999999999*log(9))", "exponent"),
        ("factorial(10^9)", "up to"),
        ("1e999999999", "too large"),
        ("(" * 5000 + "x" + ")" * 5000, "nest"),
        ("-" * 9000 + "x", "too deeply"),
        ("x+" * 20000 + "x", "the limit is"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause(text, message):
    with pytest.raises(wb.ModelError, match=message):
        parse_formula(text)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.sampled_from([*"ax29.+-*/^(),<&~`= ", "exp(", "Max(", " if ", " else ", "1j", "True"]),
        max_size=12,
    )
)
def test_any_text_is_read_or_refused_and_what_is_read_writes_back(pieces):
    try:
        expression = parse_formula("".join(pieces))
    except wb.ModelError:
        return
    assert sp.simplify(parse_formula(formula_text(expression)) - expression) == 0

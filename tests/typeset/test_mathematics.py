import pickle
import random
import re

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy.parsing.sympy_parser import implicit_multiplication, standard_transformations

import workbench as wb
from workbench.typeset import Equation, TexName, in_order, measured, number, rounded, with_values

a, b, c, k, s, x, y, eps = sp.symbols("a b c k s x y varepsilon")
i, n = sp.symbols("i n", integer=True)
A, B, P = (sp.MatrixSymbol(name, n, n) for name in "ABP")
C = sp.MatrixSymbol(TexName("C", r"\tilde{C}^{\alpha}"), n, n)
I = sp.Identity(n)
w = sp.IndexedBase("w")


@pytest.mark.parametrize(
    ("expression", "tex"),
    [
        (c + b * x + a * x**2, "a x^{2} + b x + c"),
        (b - a, "b - a"),
        (-(a + b) * x, "-x (a + b)"),
        (1 / (1 + sp.exp(-k * (x - c))), r"\frac{1}{1 + e^{-k (x - c)}}"),
        (sum(sp.symbols("a10 a2 a1")), "a_{1} + a_{2} + a_{10}"),
        (sp.Add(-y, x, 1, evaluate=False), "-y + x + 1"),
        (sp.Mul(x, a, evaluate=False), "x a"),
        (in_order(c, -a * x, 1), "c - a x + 1"),
        (in_order(B, -A).T, r"(B - A)^{\mathsf{T}}"),
        (a * sp.UnevaluatedExpr(x + 1), "a (x + 1)"),
        (sp.UnevaluatedExpr(x + 1) ** 2, "(x + 1)^{2}"),
        (a * sp.Mod(x, 2), r"a (x \bmod 2)"),
        (2 * 3**x, r"2 \cdot 3^{x}"),
        (1.5e-9 * x, r"1.5 \times 10^{-9} \, x"),
        (sp.tanh(x) ** 2, r"\tanh^{2}{\left(x \right)}"),
        (sp.Sum(w[i], (i, 1, n)) ** 2, r"\left(\sum_{i=1}^{n} w_{i}\right)^{2}"),
        (A.adjoint() * B.T, r"A^{\mathsf{H}} B^{\mathsf{T}}"),
        (C.T, r"(\tilde{C}^{\alpha})^{\mathsf{T}}"),
        (sp.Inverse(eps * I + P), r"(P + \varepsilon I)^{-1}"),
        (B + (I - P * A) / eps, r"\frac{1}{\varepsilon} (I - P A) + B"),
        (sp.Eq(y, a * x), "y = a x"),
        (np.array([[1, 2], [3, 4]]), r"\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}"),
    ],
)
def test_a_formula_reads_as_it_would_be_written(expression, tex):
    assert wb.latex(expression) == tex


@pytest.mark.parametrize(
    ("name", "tex"),
    [
        ("beta", r"\beta"),
        ("lambda", r"\lambda"),
        ("λ_max", r"\lambda_{\mathrm{max}}"),
        ("a1_2", "a_{1,2}"),
        ("k_on", r"k_{\mathrm{on}}"),
        ("tau2", r"\tau_{2}"),
        ("x_0", "x_{0}"),
        ("τ₁", r"\tau_{1}"),
        ("alarm", r"\mathit{alarm}"),
        ("thetahat_t", r"\hat{\theta}_{t}"),
        (r"\tilde{C}_{t-1}^{\alpha}", r"\tilde{C}_{t-1}^{\alpha}"),
        ("a^b", r"\text{a\textasciicircum{}b}"),
        (r"\input{x}", r"\text{\textbackslash{}input\{x\}}"),
    ],
)
def test_names(name, tex):
    assert wb.latex(sp.Symbol(name)) == tex
    assert wb.latex(sp.MatrixSymbol(name, 2, 2)) == tex


def test_a_trusted_name_is_never_mistaken_for_a_users():
    trusted = sp.Symbol(TexName("q", r"\check{q}"))

    assert wb.latex(sp.Symbol("q") + 1) == "q + 1"
    assert wb.latex(pickle.loads(pickle.dumps(trusted)) + 1) == r"\check{q} + 1"


def test_order_sorts_terms_and_factors_by_the_given_symbols():
    assert "y = c + x a" in wb.latex(Equation(y, a * x + c, order=[c, x, a]))


def test_a_condition_with_a_value_keeps_its_variable_on_the_left():
    assert "x < -1.5" in wb.latex(with_values(sp.Piecewise((x, x < c), (0, True)), {c: -1.5}))


def test_values_take_the_places_and_signs_of_their_symbols():
    values = {a: rounded(-2.0031, 0.012), k: rounded(0.5, 0.1), c: -3e-7}

    tex = wb.latex(with_values(a * sp.exp(-k * x) + c, values))

    assert tex == r"-2.003 \, e^{-0.50 \, x} - 3 \times 10^{-7}"


@pytest.mark.parametrize(
    ("value", "error", "tex"),
    [
        (2.0, 0.012, r"2.000 \pm 0.012"),
        (1.23456, 0.0996, r"1.23 \pm 0.10"),
        (-0.0001, 0.5, r"0.00 \pm 0.50"),
        (12345.0, 678.0, r"(1.234 \pm 0.068) \times 10^{4}"),
        (np.float32(1e-12), 2e-14, r"(1.000 \pm 0.020) \times 10^{-12}"),
        (2.0, 3e-17, r"2 \pm 3 \times 10^{-17}"),
        (2.5, np.inf, r"2.5 \pm \infty"),
        (2.5, 0.0, r"2.5 \pm 0"),
        (1 - 2j, 0.1, r"1.00 - 2.00 \, i \pm 0.1"),
    ],
)
def test_a_value_is_rounded_to_its_error(value, error, tex):
    assert wb.latex(measured(value, error)) == tex


def test_a_precise_number_keeps_its_digits_outside_its_working_precision():
    with mpmath.workdps(50):
        third = mpmath.mpf(1) / 3

    assert str(number(third, 40)) == "0." + "3" * 40


def read(tex):
    """Our LaTeX read back by the ordinary rules of precedence."""
    tex = re.sub(r"\\(left|right|quad|,)|\{\}|&|\\\\", " ", tex)
    tex = re.sub(r"u_\{(\d+)\}", r" u\1 ", tex).replace("e^", " E^").replace(r"\exp", " exp")
    count = 1
    while count:
        tex, count = re.subn(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", tex)
        tex, roots = re.subn(r"\\sqrt\{([^{}]*)\}", r" sqrt(\1)", tex)
        tex, powers = re.subn(r"\^\{([^{}]*)\}", r"**(\1)", tex)
        count += roots + powers
    tex = re.sub(r"\\(cdot|times)", "*", " ".join(tex.split()))
    names = {name: sp.Symbol(name) for name in re.findall(r"u\d+", tex)}
    rules = (*standard_transformations, implicit_multiplication)
    return sp.parse_expr(tex, names, transformations=rules, evaluate=False)


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice([a, b, c, x, -x, sp.Integer(2), sp.Rational(-2, 3)])
    parts = [random_formula(rng, rng.choice([0, depth - 1, depth - 1])) for _ in range(3)]
    first, second, third = parts
    return rng.choice(
        [
            first - second + third,
            first * second * third,
            first / (second + 7) - third,
            (first + 5) ** rng.choice([2, -2, sp.S.Half, -b]) * second,
            sp.exp(-first / 9) * (second - 1) + first,
        ]
    )


@pytest.mark.parametrize("seed", range(25))
def test_a_broken_formula_with_its_definitions_has_the_same_value(seed):
    formula = random_formula(random.Random(seed), 4)
    point = {a: 0.31, b: 0.73, c: 1.19, x: 0.57}

    tex = wb.latex(sp.Eq(y, formula, evaluate=False), width=200)

    tex = re.sub(r"\\(begin|end)\{aligned\}|& \\text\{where\}", "", tex)
    _, *parts = re.split(r"(y|u_\{\d+\}) &?=", tex)
    definitions = dict(zip(map(read, parts[::2]), map(read, parts[1::2]), strict=True))

    def value(expression):
        known = {
            name: point.get(name) or value(definitions[name]) for name in expression.free_symbols
        }
        return expression.xreplace(known)

    assert complex(value(y)) == pytest.approx(complex(formula.xreplace(point)), rel=1e-9)


def test_a_repeated_part_is_named_once():
    bump = sp.exp(-((x - c) ** 2) / (2 * s**2))

    tex = wb.latex(sp.Matrix([a * bump]).jacobian([a, c, s]), width=200)

    assert tex.count(r"\exp") == 1
    assert "where" in tex


def test_a_new_name_is_not_one_that_the_document_uses():
    long = sp.sqrt(sum(sp.symbols("a:40")))

    tex = wb.latex([("The input is ", sp.Symbol("u1")), long])

    assert r"\sqrt{q_{1}}" in tex


def test_a_named_part_of_a_sum_shows_its_index():
    long = sum(w[i] ** power * x for power in range(1, 25))

    tex = wb.latex(sp.Sum(sp.sqrt(long), (i, 1, n)))

    assert tex.count("u_{1}(i)") == 2


def test_what_cannot_be_typeset_is_named():
    with pytest.raises(wb.InputError, match="Cannot typeset this object"):
        wb.latex([x, object()])
    with pytest.raises(wb.InputError, match="not a relation"):
        wb.latex(Equation(x, y, relation=r"\input{x}"))

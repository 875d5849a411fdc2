import json
from decimal import Decimal

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import sympy as sp

import workbench as wb


@pytest.mark.parametrize(
    ("text", "linear", "nonlinear"),
    [
        ("a*exp(-k*x) + c", "a c", "k"),
        ("b*a*x", "a", "b"),
        ("a*(b + c*x)", "b c", "a"),
        ("low + (high - low)/(1 + (x/k)^h)", "high low", "h k"),
        ("exp(-k*x)", "", "k"),
        ("b10*x + b2 + sin(x)", "b2 b10", ""),
        ("Piecewise((a, x < c), (b*x, True))", "a b", "c"),
        ("a*Heaviside(x - a)", "", "a"),
    ],
)
def test_the_largest_jointly_linear_set_is_found(text, linear, nonlinear):
    model = wb.formula(text, "x")
    assert (model.linear, model.nonlinear) == (tuple(linear.split()), tuple(nonlinear.split()))
    alpha = sp.Matrix(len(model.linear), 1, [model.symbol(name) for name in model.linear])
    assert sp.simplify((model.phi * alpha + model.offset)[0] - model.expressions[0]) == 0


def test_the_split_agrees_with_nists_problems(shared):
    for problem in json.loads((shared / "data/nist-nls.json").read_text()).values():
        model = wb.formula(problem["formula"], problem["inputs"])
        assert list(model.linear) in [problem["linear"], *problem["other_largest_linear_sets"]]


def test_linear_overrides_and_a_wrong_choice_is_explained():
    assert wb.formula("a*b*x", "x", linear=["b"]).nonlinear == ("a",)
    with pytest.raises(wb.ModelError, match="not in both at once"):
        wb.formula("a*b*x", "x", linear=["a", "b"])
    with pytest.raises(wb.ModelError, match=r"appears in exp\(-k\*x\)"):
        wb.formula("a*exp(-k*x)", "x", linear=["k"])


def test_a_sympy_formula_keeps_the_users_symbols():
    a, k, t = sp.symbols("a k t")
    expression = a * sp.exp(-k * t) + 0.1 * sp.Abs(t)
    jacobian = wb.formula(expression, inputs=t).jacobian
    assert jacobian == sp.Matrix([expression]).jacobian([k, a])


def test_a_misspelt_input_is_not_taken_for_a_parameter():
    with pytest.raises(wb.ModelError, match="not in the formula"):
        wb.formula("a*x + b", inputs="t")
    with pytest.raises(wb.ModelError, match="not in the formula"):
        wb.formula("a*x1 + b*x_2", inputs=["x1", "x2"])


def test_a_constant_derivative_is_broadcast():
    value, jacobian = wb.formula("a*x + b").linearize([1, 2, 3], {"a": 2, "b": 1})
    assert value.tolist() == [3, 5, 7]
    assert jacobian.tolist() == [[1, 1], [2, 1], [3, 1]]


def test_several_outputs_share_parameters():
    model = wb.formula(["a*sin(w*t)", "a*u + b"], inputs="t u")
    value, jacobian = model.linearize([[0.5, 2.0]], {"w": 3, "a": 4, "b": 5})
    np.testing.assert_allclose(value, [[4 * np.sin(1.5), 13]])
    np.testing.assert_allclose(jacobian, [[[2 * np.cos(1.5), np.sin(1.5), 0], [0, 2, 1]]])


def test_a_complex_formula_predicts_complex_values():
    x = np.linspace(0, 1, 5)
    value, jacobian = wb.formula("a*exp(1j*w*x)").linearize(x, {"a": 2 - 1j, "w": 3})
    np.testing.assert_allclose(value, (2 - 1j) * np.exp(3j * x))
    np.testing.assert_allclose(jacobian, np.c_[1j * x * value, np.exp(3j * x)])


def test_digits_reads_decimals_and_constants_exactly():
    (value,) = wb.formula("a*x/3 + pi").predict(["0.1"], {"a": Decimal("0.7")}, digits=50)
    with mp.workdps(60):
        assert abs(value - mp.mpf(7) / 300 - mp.pi) < 1e-48


def test_a_model_is_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        wb.formula("a*x").linear = ()


PLANE, PARAMS = wb.formula("a*u + b*v", inputs=["u", "v"]), {"a": 1, "b": 10}


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [3, 4]],
        np.array([[1, 2], [3, 4]], np.float32, order="F"),
        pd.DataFrame({"note": ["p", "q"], "v": [2, 4], "u": pd.array([1, 3], "Int64")}),
        {"v": [2, 4], "u": ["1", "3.0"]},
        [{"v": 2, "u": 1}, {"u": 3, "v": 4}],
        np.array([(2, 1), (4, 3)], dtype=[("v", int), ("u", int)]),
    ],
)
def test_any_container_gives_the_same_prediction(data):
    assert PLANE.predict(data, PARAMS).tolist() == [21, 43]


def test_one_row_of_a_table_is_matched_by_name():
    assert PLANE.predict(pd.Series({"v": 2, "u": 1}), PARAMS).tolist() == [21]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2], [3, np.nan]], "NaN in row 1, column 'v'"),
        ([[1, 2], [np.inf, 4]], "infinite value in row 1, column 'u'"),
        ([[1, "1,5"], [3, 4]], "'1,5'.* in row 0, column 'v'"),
        ([[1, 2], [None, 4]], "None.* in row 1, column 'u'"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "masked value in row 1, column 'u'"),
        (pd.DataFrame({"u": pd.array([1, None]), "v": [1, 2]}), "row 1, column 'u'"),
        ([[1, 2], [3, 4j]], "complex value.* row 1"),
        (np.empty((0, 2)), "no rows"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((2, 5)), "Transpose"),
        (pd.DataFrame({"u": [1], "w": [2]}), "no column 'v'"),
        (pd.DataFrame({"u": pd.to_datetime(["2020-01-01"]), "v": [2]}), "dates"),
    ],
)
def test_bad_data_is_located(data, message):
    with pytest.raises(wb.DataError, match=message):
        PLANE.predict(data, PARAMS)

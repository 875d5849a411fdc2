import pickle

import numpy as np
import pytest
import sympy as sp

import workbench as wb

FAMILIES = [
    wb.mlp(2, 2, outputs=2, skip=True),
    wb.mlp(2, 3, bias=False),
    wb.mlp(1, 2, activation="x/(1 + Abs(x))", bias=False, skip=True),
    wb.rbf(2, 2, outputs=2),
    wb.rbf(1, 3, basis="inverse-multiquadric"),
    wb.sugeno(2, [2, 1]),
    wb.sugeno(1, 3, order=0, membership="bell"),
    wb.sugeno(2, rules=2, membership="sigmoid"),
    wb.sugeno(1, 3, membership="triangular"),
    wb.sugeno(1, 2, membership="1/(1 + a*(x - m)^2)"),
]


def sample(model, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.uniform(-1, 2, (30, len(model.inputs)))
    beta = model.prior(z).mean * rng.uniform(1, 1.1, len(model.nonlinear))
    return z, np.r_[beta, rng.normal(size=len(model.linear))]


@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_the_loop_over_units_agrees_with_sympy_on_the_whole_model(model):
    z, x = sample(model)
    inputs = [model.symbol(name) for name in model.inputs]
    symbols = inputs + [model.symbol(name) for name in model.parameters]
    alpha = sp.Matrix(symbols[-len(model.linear) :])
    whole = sp.lambdify(symbols, [model.phi * alpha + model.offset, model.jacobian], cse=True)
    value, jacobian = map(np.array, zip(*(whole(*row, *x) for row in z), strict=True))

    found = model.evaluate(z, x, "parameters")
    precise = model.linearize(z[:2], x, digits=30)

    np.testing.assert_allclose(found[0], value[..., 0], rtol=1e-11, atol=1e-13)
    np.testing.assert_allclose(found[1], jacobian, rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose(precise[1].astype(float).ravel(), jacobian[:2].ravel(), atol=1e-11)


@pytest.mark.parametrize("model", [FAMILIES[i] for i in (0, 3, 5)], ids=repr)
def test_derivatives_in_the_inputs_agree_with_differences(model):
    z, x = sample(model)
    steps = 1e-6 * np.eye(len(model.inputs))
    ahead, behind = ([model.evaluate(z + sign * h, x)[0] for h in steps] for sign in (1, -1))
    differences = np.stack(ahead, axis=-1) - np.stack(behind, axis=-1)
    np.testing.assert_allclose(model.evaluate(z, x, "inputs")[1], differences / 2e-6, atol=1e-7)


@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_parameters_for_scaled_inputs_convert_to_the_users_units(model):
    z, x = sample(model)
    z = z * [1e3, 1e-2][: z.shape[1]] + [1e4, 3][: z.shape[1]]
    scaling = model.scaling(z.min(axis=0), z.max(axis=0))
    predict = model.linearize
    expected = predict(scaling(z), x)[0]
    np.testing.assert_allclose(predict(z, model.user_params(x, scaling))[0], expected, atol=1e-9)


@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_a_model_pickles(model):
    assert pickle.loads(pickle.dumps(model)).parameters == model.parameters


def test_a_perceptron_is_the_papers():
    model = wb.mlp(inputs=2, units=2, outputs=2, bias=False)
    z, x = sample(model)
    hidden = 1 / (1 + np.exp(-np.c_[z, np.ones(len(z))] @ x[:6].reshape(2, 3).T))
    value, jacobian = model.linearize(z, x)
    np.testing.assert_allclose(value, hidden @ x[6:].reshape(2, 2).T)
    np.testing.assert_allclose(jacobian[0, :, 6:], np.kron(np.eye(2), hidden[:1]))


def test_gaussian_sets_start_evenly_spaced_and_crossing_at_one_half():
    centres, widths = wb.sugeno(1, 6, order=0).prior(np.arange(1, 251)).mean.reshape(6, 2).T
    np.testing.assert_allclose(centres, np.linspace(1, 250, 6))
    np.testing.assert_allclose(np.exp(-(24.9**2) / (2 * widths**2)), 0.5)


@pytest.mark.parametrize("membership", ["gaussian", "triangular"])
def test_far_from_every_set_the_nearest_rule_answers(membership):
    model = wb.sugeno(1, 2, order=0, membership=membership)
    value, jacobian = model.linearize([-40, 40, 1e6], [0, 0.5, 1, 0.5, 3, 7])
    np.testing.assert_allclose(value, [3, 7, 7])
    assert np.isfinite(jacobian).all()


def test_a_bell_has_a_jacobian_at_its_centre_and_far_away():
    model, x = wb.sugeno(1, 2, order=0, membership="bell"), [0, 1, 2, 1, 1, 2, 3, 7]
    value, jacobian = model.linearize([0, 1e-9, 1e100], x)
    np.testing.assert_allclose(value, [(3 + 7 / 2) / 1.5] * 2 + [5], rtol=1e-8)
    np.testing.assert_allclose(jacobian[0], jacobian[1], atol=1e-7)


def test_a_saturated_unit_has_a_jacobian():
    value, jacobian = wb.mlp(2, 1, bias=False).linearize([[-800, 0], [800, 0]], [1, 0, 0, 5])
    assert value.tolist() == [0, 5]
    assert jacobian.tolist() == [[0, 0, 0, 0], [0, 0, 0, 1]]


def test_a_thousand_units_run_the_code_of_five():
    assert wb.mlp(3, 1000).kernel()[0] == wb.mlp(3, 5).kernel()[0]


def test_rules_print_and_plot():
    model = wb.sugeno(["speed"], 2)
    rules = model.rule_base([0, 1, 2, 1, -3, 4, 5, 6], before=[0, 2, 1, 2])
    assert str(rules).splitlines()[0] == "1. if speed is gaussian(c=0, s=1) then y = 5 - 3*speed"
    assert len(rules.plot().axes[0].lines) == 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: wb.mlp(0, 3), "inputs must be a whole number"),
        (lambda: wb.mlp(2, 2.5), "units must be a whole number"),
        (lambda: wb.mlp(2, 2, activation="logistc"), "unknown"),
        (lambda: wb.mlp(2, 2, activation="a*u"), "one variable"),
        (lambda: wb.sugeno(2, 2, rules=3), "not both"),
        (lambda: wb.sugeno(2, 2, order=2), "0 or 1"),
        (lambda: wb.sugeno(40, 3), "the limit is"),
    ],
)
def test_bad_descriptions_are_refused(build, message):
    with pytest.raises(wb.InputError, match=message):
        build()

"""What is typeset is what runs: the displayed formulas are evaluated against the generated code."""

import numpy as np
import pytest
import sympy as sp

import workbench as wb
from workbench.models.notation import InTurn, Partial
from workbench.typeset import Equation
from workbench.typeset.order import OrderedSum

TWENTY_TERMS = " + ".join(f"a{k}*exp(-((x - c{k})/s{k})^2)" for k in range(1, 21))
HOSTILE = r"\input{x} 50% <script>"


class Reader:
    """Evaluates a family's displayed equations as a reader would, knowing only the notation."""

    def __init__(self, model, z, x):
        self.model, self.known = model, {}
        self.equations = [b for b in model.blocks() if isinstance(b, Equation)]
        self.values = dict(zip(model.parameters, x, strict=True))
        self.values |= {f"z{j}": value for j, value in enumerate(z, 1)}

    def candidates(self, wanted):
        for equation in self.equations:
            free = {s for s in equation.left.free_symbols if s.is_integer}
            parts = zip(*(sp.preorder_traversal(x) for x in (equation.left, wanted)), strict=False)
            indices = {mine: theirs for mine, theirs in parts if mine in free}
            if equation.left.xreplace(indices) == wanted:
                yield equation.right.xreplace(indices)

    def __call__(self, term):
        if term not in self.known:
            self.known[term] = self.evaluate(term)
        return self.known[term]

    def evaluate(self, term):
        if isinstance(term, sp.Sum | sp.Product):
            index, first, last = term.limits[0]
            parts = [self(term.function.subs(index, at)) for at in range(first, last + 1)]
            return sp.Add(*parts) if isinstance(term, sp.Sum) else sp.Mul(*parts)
        if isinstance(term, sp.core.function.AppliedUndef):
            (rule,) = (e for e in self.equations if e.left.func == term.func)
            return self(rule.right.subs(rule.left.args[0], self(term.args[0])))
        if isinstance(term, sp.Indexed):
            indices = [self(index) for index in term.indices]
            name = f"{term.base}{'_'.join(map(str, indices))}"
            if str(term.base) == "kappa":  # every combination, the last input fastest
                rule, column = (int(index) - 1 for index in indices)
                return sp.Integer(np.unravel_index(rule, self.model.set_counts)[column] + 1)
            if name in self.values:
                return sp.Float(self.values[name])
            return self(next(self.candidates(term.base[*indices])))
        if isinstance(term, Partial | sp.Symbol):
            return self(next(self.candidates(term)))
        combine = {OrderedSum: sp.Add, InTurn: sp.Mul}.get(type(term), term.func)
        return combine(*map(self, term.args)) if term.args else term


def indexed(name, *indices):
    return sp.IndexedBase(sp.Symbol(name, real=True), real=True)[indices]


def parameter(name):
    return indexed(name[0], *map(int, name[1:].split("_")))


def sample(model):
    rng = np.random.default_rng(0)
    z, x = rng.uniform(0.3, 1, len(model.inputs)), rng.uniform(0.8, 1.5, len(model.parameters))
    value, jacobian = model.linearize(z[None], x)
    return Reader(model, z, x), value.ravel(), jacobian.reshape(len(model.outputs), -1)


@pytest.mark.parametrize(
    "model",
    [
        wb.mlp(2, 3, bias=False),
        wb.mlp(1, 2, outputs=2, activation="u*tanh(u)", skip=True),
        wb.rbf(2, 2, outputs=2),
        wb.rbf(1, 1, basis="thin-plate"),
    ],
    ids=repr,
)
def test_a_networks_displayed_formulas_give_what_its_code_gives(model):
    read, values, jacobian = sample(model)
    for row, value in enumerate(values):
        y = indexed("y", row + 1) if len(values) > 1 else sp.Symbol("y", real=True)
        slopes = [float(read(Partial(y, parameter(name)))) for name in model.nonlinear]
        assert float(read(y)) == pytest.approx(value, rel=1e-12)
        assert slopes == pytest.approx(jacobian[row, : len(slopes)], rel=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        wb.sugeno(1, sets=3, order=0),
        wb.sugeno(2, rules=3, membership="sigmoid"),
        wb.sugeno(2, sets=[2, 3], membership="bell"),
        wb.sugeno(2, sets=2, membership="triangular"),
    ],
    ids=repr,
)
def test_a_sugeno_systems_displayed_formulas_give_what_its_code_gives(model):
    read, (value,), (jacobian,) = sample(model)
    y, theta = sp.symbols("y theta", real=True)
    pull = next(read.candidates(Partial(y, theta)))
    (member,) = (x.args[0].args[0] for x in pull.atoms(Partial))
    assert float(read(y)) == pytest.approx(value, rel=1e-12)
    for name, slope in zip(model.nonlinear, jacobian, strict=False):
        own = parameter(name)
        shown = pull.xreplace({theta: own, **dict(zip(member.indices, own.indices, strict=True))})
        assert float(read(shown)) == pytest.approx(slope, rel=1e-10, abs=1e-14)


def test_a_formula_shows_its_split_and_each_derivative():
    tex = wb.latex(wb.formula("a*exp(-k*t) + c"))
    assert "y = a e^{-k t} + c" in tex
    assert r"\frac{\partial y}{\partial k} = -a t e^{-k t}" in tex
    assert r"\Phi &= \begin{bmatrix} e^{-k t} & 1 \end{bmatrix}" in tex


def test_a_formulas_displayed_derivatives_are_its_jacobian():
    model = wb.formula(["u = a*exp(-((x - c)/s)^2)", "v = b/(1 - c*x) + x^p"])
    shown = {
        tuple(map(str, block.left.args)): block.right
        for block in model.blocks()
        if isinstance(block, Equation) and isinstance(block.left, Partial)
    }
    for i, output in enumerate(model.outputs):
        for j, name in enumerate(model.nonlinear):
            assert sp.simplify(shown.get((output, name), 0) - model.jacobian[i, j]) == 0
    assert len(shown) == 4


def test_decimals_stay_decimal_and_the_papers_letters_keep_apart_from_the_users():
    tex = wb.latex(wb.formula("alpha*x + 0.003*sin(k*x) + 1.602e-19*x^2"))
    assert "0.003" in tex
    assert r"1.602 \times 10^{-19}" in tex
    assert r"\boldsymbol{\alpha}" in tex
    assert "f = a x + b y" in wb.latex(wb.formula("a*x + b*y", inputs="x y"))


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (wb.mlp(5, 10), wb.mlp(5, 200)),
        (wb.rbf(5, 10), wb.rbf(5, 1000)),
        (wb.sugeno(3, sets=4), wb.sugeno(3, sets=10)),
    ],
)
def test_a_familys_display_does_not_grow_with_it(small, large):
    assert len(wb.latex(large)) < 1.1 * len(wb.latex(small))
    assert "expressions" not in vars(large)


def test_models_of_every_kind_fit_the_page(compiles):
    formulas = [
        TWENTY_TERMS,
        [f"a{k}*exp(-k{k % 3}*x) + c" for k in range(12)],
        "exp(-k*x)",
        "a*x + b",
        "2*x",
        "a*exp(1j*w*x)",
        "a*Max(0.25, x - c) + b*Heaviside(x - d) + Abs(x - e)^p + erfc(0.01*k*x)",
    ]
    models = [*map(wb.formula, formulas), wb.mlp(30, 200, 12, skip=True), wb.rbf(2, 1)]
    models += [
        wb.sugeno(3, 10, membership="bell"),
        wb.sugeno(2, membership="1/(1 + (a*(z - k))^2)"),
    ]
    text = compiles(wb.latex(models))
    assert "20 linear parameters and 40 nonlinear ones" in " ".join(text.split())
    assert "no linear parameters" in text
    assert "1000 rules" in text


def test_names_stay_text(compiles):
    name = sp.Symbol(HOSTILE)
    models = [wb.formula(name * sp.exp(-sp.Symbol("скорость") * sp.Symbol("x")))]
    models += [wb.mlp([HOSTILE, "b"], 2, outputs=["$", "#"]), wb.sugeno([HOSTILE], 2)]
    rules = models[-1].rule_base(np.arange(1.0, 9))
    for shown in (*models, rules):
        assert "<script>" not in shown._repr_html_()
        assert r"\input{x} 50%" in compiles(wb.latex(shown))


def test_a_trainer_of_every_method_states_its_settings_and_compiles(compiles):
    x = np.linspace(0, 5, 60)
    y = 2 * np.exp(-x) + 1 + np.random.default_rng(0).normal(0, 0.02, 60)
    model, fuzzy, prior = wb.formula("a*exp(-k*x) + c"), wb.sugeno(1, 3), {"k": (1.2, 5)}
    trainers = {
        "0.05": wb.Trainer(model, "diffuse", prior=prior, forgetting="Max(1 - 0.05/i, 0.99)"),
        "noise level": wb.Trainer(model, "two-stage", prior=prior, noise=0.02),
        "Extreme": wb.Trainer(model, "elm", prior=prior),
        "0.0125": wb.Trainer(model, "hybrid", prior=prior, epsilon=0.0125),
        "0.0375": wb.Trainer(model, "ekf", prior=prior, epsilon=0.0375),
        "The rules": wb.Trainer(fuzzy, "two-stage", prior=fuzzy.prior(x)),
        "default method": wb.Trainer(model),
        "least squares": wb.Trainer(wb.formula("a*x + b")),
    }
    for words, trainer in trainers.items():
        trainer.update(x, y)
        assert words in wb.latex(trainer)
    assert compiles(wb.latex([*trainers.values()])).count("standard errors") == 7

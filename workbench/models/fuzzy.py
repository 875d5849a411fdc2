"""Sugeno fuzzy systems, eqs. (5) and (6)."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from workbench.codegen.kernel import Array, Derivative, Kernel
from workbench.errors import ModelError
from workbench.models import family
from workbench.models.family import Family, Scaling
from workbench.models.membership import Z
from workbench.models.membership import membership as read_membership
from workbench.models.numbers import whole_number
from workbench.models.samples import Columns
from workbench.models.sugeno_code import sugeno_code
from workbench.symbolic.parser import formula_text, symbol

if TYPE_CHECKING:
    from workbench.models.rule_base import RuleBase


def sugeno(
    inputs: int | Sequence[str],
    sets: int | Sequence[int] | None = None,
    order: int = 1,
    membership: str | sp.Expr = "gaussian",
    *,
    rules: int | None = None,
) -> "Sugeno":
    """A Sugeno system: y = Σ_k q_k g_k, with shares q_k of the firing strengths Π_j μ_kj(z_j).

    `sets` (a count, or one for each input) makes a grid: a rule for every combination of sets.
    `rules` instead gives each rule sets of its own. g_k is b_k at `order` 0, and a_kᵀz + b_k at 1.
    `membership` is gaussian, bell, sigmoid, triangular, a formula in z and its own parameters, or
    a shape in one variable, which is placed at (z − c)/s. Set k of input j has c{j}_{k}, s{j}_{k}.

    >>> sugeno(inputs=1, sets=2, order=0).parameters
    ('c1_1', 's1_1', 'c1_2', 's1_2', 'b1', 'b2')
    """
    return Sugeno(inputs, sets, order, formula_text(membership), rules)


class Sugeno(Family):
    """A Sugeno fuzzy system with one output. Build one with `sugeno`."""

    def __init__(self, inputs: Any, sets: Any, order: int, membership: str, rules: Any) -> None:
        columns = family.columns(inputs, "inputs", "x", "z")
        n = len(columns.names)
        if sets is not None and rules is not None:
            raise ModelError("Give sets= for a grid of shared sets, or rules=, but not both.")
        if order not in (0, 1):
            raise ModelError(f"order must be 0 or 1, not {order!r}.")
        self.order, self.membership = int(order), read_membership(membership)
        self.is_grid = rules is None
        if rules is None:
            listed = sets if hasattr(sets, "__len__") else [2 if sets is None else sets] * n
            sets = self.set_counts = [whole_number(count, "sets") for count in listed]
            if len(sets) != n:
                raise ModelError(f"sets has {len(sets)} counts, but there are {n} inputs.")
        else:
            rules = whole_number(rules, "rules")
            self.set_counts = [rules] * n
        p = self.rule_count = rules or math.prod(self.set_counts)
        family.check_size(
            sum(self.set_counts) * len(self.membership.parameters) + p * (1 + n * self.order)
        )
        # Row k: which set of each input rule k tests.
        self.rule_sets = (
            np.indices(self.set_counts).reshape(n, -1).T
            if self.is_grid
            else np.arange(p).repeat(n).reshape(p, n)
        )
        self.set_inputs = np.arange(n).repeat(self.set_counts)
        self.first_set = np.cumsum([0, *self.set_counts[:-1]])
        nonlinear = [
            f"{name}{'_' * name[-1].isdigit()}{j + 1}_{k + 1}"
            for j, count in enumerate(self.set_counts)
            for k in range(count)
            for name in self.membership.parameters
        ]
        # A set's parameter may itself be called a, as a bell's often is.
        slope = "g" if "a" in self.membership.parameters else "a"
        linear = [f"{slope}{k + 1}_{j + 1}" for k in range(p) for j in range(n * self.order)]
        linear += [f"b{k + 1}" for k in range(p)]
        if set(linear) & set(nonlinear):
            raise ModelError("A membership formula cannot have parameters named both a and g.")
        arguments = {"inputs": family.described(columns), "sets": sets, "order": self.order}
        arguments |= {"membership": membership, "rules": rules}
        super().__init__(arguments, columns, Columns.numbered("y", 1), nonlinear, linear)

    def split(self, x: Array) -> tuple[Array, Array, Array]:
        """Parameters (..., l + r) as (sets, their parameters), (rules, slopes) and (rules,)."""
        l, p, lead = len(self.nonlinear), self.rule_count, x.shape[:-1]
        sets = x[..., :l].reshape(*lead, len(self.set_inputs), -1)
        return sets, x[..., l:-p].reshape(*lead, p, len(self.inputs) * self.order), x[..., -p:]

    @cached_property
    def expressions(self) -> tuple[sp.Expr, ...]:
        z = np.array([symbol(name) for name in self.inputs])
        sets, slopes, constants = self.split(np.array([symbol(name) for name in self.parameters]))
        generic = [Z, *map(symbol, self.membership.parameters)]
        memberships = np.array([
            self.membership.expression.xreplace(dict(zip(generic, [z[j], *own], strict=True)))
            for j, own in zip(self.set_inputs, sets, strict=True)
        ])  # fmt: skip
        strengths = memberships[self.first_set + self.rule_sets].prod(axis=1)
        consequents = constants + slopes @ z if self.order else constants
        return (sp.Add(*(strengths * consequents)) / sp.Add(*strengths),)

    @property
    def constant_output(self) -> Array:
        return np.repeat([0.0, 1.0], [len(self.linear) - self.rule_count, self.rule_count])

    def kernel(self, derivative: Derivative = "parameters", precise: bool = False) -> Kernel:
        sets = len(self.set_inputs)
        sizes = [self.rule_count, sets]
        layout = np.r_[sizes, self.set_inputs, (self.first_set + self.rule_sets).ravel()]
        work = np.zeros(
            2 * (sets + self.rule_count) + len(self.nonlinear), object if precise else float
        )
        code = sugeno_code(self.membership, len(self.inputs), self.order, derivative, precise)
        return code, layout.astype(np.int64), work

    def _motion(self) -> tuple[Array, Array]:
        if self.membership.motion is None:
            raise ModelError(
                f"The sets {self.membership.expression} cannot be laid out over the data, as no "
                "parameters simply shift and stretch them. Write them in (z - c)/s, or give prior=."
            )
        return self.membership.motion

    def _moved(self, x: Array, scaling: Scaling, shifted: bool) -> Array:
        (shift, power), (sets, slopes, constants) = self._motion(), self.split(x)
        centre, spread = (
            scaling.centre[self.set_inputs, None],
            scaling.spread[self.set_inputs, None],
        )
        sets = sets * spread**power + shifted * shift * centre
        if self.order:
            slopes = slopes / scaling.spread
            constants = constants - slopes @ scaling.centre
        flat = [part.reshape(*x.shape[:-1], -1) for part in (sets, slopes, constants) if part.size]
        return np.concatenate(flat, axis=-1)

    def to_user(self, x: Array, scaling: Scaling) -> Array:
        return self._moved(x, scaling, shifted=True)

    def change_to_user(self, change: Array, scaling: Scaling) -> Array:
        return self._moved(change, scaling, shifted=False)

    def layout(self, scaled: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        shift, power = self._motion()
        n, p = len(self.inputs), self.rule_count
        if self.is_grid or n == 1:  # evenly spaced, with neighbours crossing at ½
            counts = np.array(self.set_counts)
            centres = np.concatenate([np.linspace(-1, 1, c) * (c > 1) for c in counts])
            half = 1 / np.maximum(counts - 1, 1)[self.set_inputs]
        else:
            centres = family.spread_out(scaled, p, rng).T.ravel()
            half = np.full(n * p, min(1.0, np.sqrt(n) / p ** (1 / n)))
        size = half[:, None] ** power
        mean = self.membership.standard * size
        deviation = np.where(shift != 0, size, np.maximum(np.abs(mean), 0.1 * size) / 3)
        if self.membership.name == "sigmoid":  # those on the left fall, so that each has a region
            mean[centres < 0] *= -1
            centres = centres - np.sign(centres) * half * 0.5
        return (mean + shift * centres[:, None]).ravel(), deviation.ravel()

    def rule_base(self, params: Any, before: Any = None, names: Sequence[str] = ()) -> "RuleBase":
        """The rules at `params`, to print or plot; `before` is an earlier β to compare with."""
        from workbench.models.rule_base import RuleBase

        return RuleBase(self, self.vector(params), before, tuple(names) or self.inputs)

    def __repr__(self) -> str:
        given = {key: value for key, value in self.spec.items() if value is not None}
        del given["kind"]
        return f"sugeno({', '.join(f'{key}={value!r}' for key, value in given.items())})"

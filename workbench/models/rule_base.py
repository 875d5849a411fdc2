"""A Sugeno system's rules in words, and its sets as a plot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.notation import with_decimals
from workbench.symbolic.parser import symbol
from workbench.typeset import in_order, number
from workbench.typeset.blocks import Block, Figure, Inline, Table, Typeset
from workbench.typeset.plots import new_figure, plot_label

if TYPE_CHECKING:
    import matplotlib.figure

    from workbench.models.fuzzy import Sugeno


@dataclass(frozen=True, repr=False, eq=False)
class RuleBase(Typeset):
    """The rules of a trained Sugeno system. Print it, or `plot` its sets before and after."""

    model: Sugeno
    x: Array
    before: Array | None
    inputs: tuple[str, ...]

    def _rules(self) -> list[tuple[str, str]]:
        model = self.model
        sets, slopes, constants = model.split(self.x)
        kind = model.membership.name if model.membership.name.isalpha() else "set"
        labels = [
            ", ".join(f"{n}={v:.4g}" for n, v in zip(model.membership.parameters, own, strict=True))
            for own in sets
        ]
        rules = []
        for chosen, slope, constant in zip(
            model.first_set + model.rule_sets, slopes, constants, strict=True
        ):
            tests = [
                f"{z} is {kind}({labels[s]})" for z, s in zip(self.inputs, chosen, strict=True)
            ]
            terms = [
                f" {'-' if a < 0 else '+'} {abs(a):.4g}*{z}"
                for a, z in zip(slope, self.inputs, strict=False)
            ]
            rules.append((" and ".join(tests), f"y = {constant:.4g}{''.join(terms)}"))
        return rules

    def __repr__(self) -> str:
        return "\n".join(
            f"{k}. if {tests} then {output}" for k, (tests, output) in enumerate(self._rules(), 1)
        )

    def blocks(self) -> list[Block]:
        model, z = self.model, [*map(symbol, self.inputs)]
        sets, slopes, constants = model.split(self.x)
        names = [
            symbol(f"mu{j + 1}_{k + 1}") for j, n in enumerate(model.set_counts) for k in range(n)
        ]
        places = zip(names, model.set_inputs, sets, strict=True)
        rules: list[list[Inline]] = []
        for k, chosen in enumerate(model.first_set + model.rule_sets):
            tests = [x for j, s in enumerate(chosen) for x in (" and ", z[j], " is ", names[s])]
            terms = (number(a) * z[j] for j, a in enumerate(slopes[k]))
            rules.append([k + 1, tuple(tests[1:]), in_order(number(constants[k]), *terms)])
        return [
            Table(
                ["set", "input", *map(symbol, model.membership.parameters)],
                [[name, z[j], *map(number, values)] for name, j, values in places],
                ("The sets, each of the form ", with_decimals(model.membership.expression), "."),
            ),
            Table(["rule", "if", ("then ", symbol("y"), " is")], rules, "The rules."),
            Figure(self.plot, "The fuzzy sets."),
        ]

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """Each input's sets after training, and dashed as they were before it."""
        model = self.model
        figure, axes = new_figure(
            ax, rows=len(self.inputs), size=(6.4, 0.9 + 1.7 * len(self.inputs))
        )
        stages = {"after": ("-", model.split(self.x)[0])}
        if self.before is not None:
            stages["before"] = ("--", np.reshape(self.before, stages["after"][1].shape))
        for j, panel in enumerate(np.ravel(axes)):
            own = model.set_inputs == j
            z = self._axis(np.vstack([sets[own] for _, sets in stages.values()]))
            for stage, (style, sets) in stages.items():
                for k, values in enumerate(sets[own]):
                    panel.plot(
                        z,
                        model.membership(z, values)[:, 0],
                        style,
                        color=f"C{k}",
                        alpha=1 if stage == "after" else 0.45,
                        label=None if k or j else stage,
                    )
            panel.set(xlabel=plot_label(self.inputs[j]), ylabel="membership")
        if self.before is not None:
            np.ravel(axes)[0].legend(
                loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False
            )
        return figure

    def _axis(self, sets: Array) -> Array:
        """Values of an input that span the places of these sets, and a little more."""
        motion = self.model.membership.motion
        places = sets if motion is None else sets[:, motion[0] != 0]
        low, high = places.min(), places.max()
        margin = (high - low) / 10 or 3 * np.abs(sets[:, 1:]).max(initial=1e-300)
        return np.linspace(low - margin, high + margin, 400)

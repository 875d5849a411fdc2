"""What a formula's shape says about its nonlinear parameters: terms, like terms and roles."""

from dataclasses import dataclass
from functools import cache, cached_property

import sympy as sp

from workbench.models.model import Model
from workbench.models.separability import Separability

WAVES = (sp.sin, sp.cos)
_CORNERS = (sp.Abs, sp.Max, sp.Min, sp.Heaviside, sp.sign, sp.floor, sp.ceiling, sp.Mod, sp.Rel)


@dataclass(frozen=True)
class Term:
    """The parameters that shape one part of a formula, and its amplitudes, as indices of x."""

    shape: tuple[int, ...]
    amplitudes: tuple[int, ...]


def wave_and_envelope(part: sp.Basic) -> tuple[sp.Expr, sp.Expr] | None:
    """(angle, exponent) of sin(angle), cos(angle) or exp(exponent + i·angle)."""
    if isinstance(part, WAVES):
        return part.args[0], sp.S.Zero
    if isinstance(part, sp.exp) and part.args[0].has(sp.I):
        exponent, angle = sp.expand_mul(part.args[0]).as_independent(sp.I, as_Add=True)
        return sp.expand_mul(angle / sp.I), exponent
    return None


class Structure:
    """The terms and roles of one model. Get it from `structure_of`, which remembers it."""

    def __init__(self, model: Model) -> None:
        self.model, self.whole = model, sp.Tuple(*model.expressions)
        self.place = {name: i for i, name in enumerate(model.parameters)}
        self.inputs = {s for s in self.whole.free_symbols if s.name in model.inputs}

    def _nonlinear_in(self, part: sp.Basic) -> set[int]:
        return {self.place[s.name] for s in part.free_symbols if s.name in self.model.nonlinear}

    @cached_property
    def terms(self) -> list[Term]:
        """Every nonlinear parameter is in at least one; those of no amplitude come first."""
        model = self.model
        products = Separability(model.expressions, model.parameters).products
        shapes = {
            self.place[a]: {self.place[b] for b in model.nonlinear if frozenset((a, b)) in products}
            for a in model.linear
        }
        alone = set(range(len(model.nonlinear))).difference(*shapes.values())
        widest = [s for s in shapes.values() if s and not any(s < t for t in shapes.values())]
        terms = [Term(tuple(sorted(alone)), ())] if alone else []
        for shape in dict.fromkeys(tuple(sorted(s)) for s in widest):
            own = (a for a, s in shapes.items() if s and s <= set(shape))
            terms.append(Term(shape, tuple(own)))
        return terms

    @cached_property
    def parts(self) -> list[list[int]]:
        """Sets of parameters to guess again together: terms, or the pieces of a lone term."""
        shapes = [term.shape for term in self.terms]
        if len(shapes) == 1:
            sums = [part for part in sp.preorder_traversal(self.whole) if part.is_Add]
            pieces = [tuple(sorted(self._nonlinear_in(p))) for total in sums for p in total.args]
            pieces = [*((j,) for j in shapes[0]), *pieces]
            shapes = [piece for piece in pieces if 0 < len(piece) < len(shapes[0])]
        return [list(shape) for shape in dict.fromkeys(shapes)]

    @cached_property
    def like_terms(self) -> list[list[tuple[int, ...]]]:
        """Groups of terms of one form, each term as its own parameters in matching order."""
        groups: dict[tuple[str, ...], list[tuple[int, ...]]] = {}
        for term in self.terms:
            shared = {j for other in self.terms if other != term for j in other.shape}
            own = sorted(set(term.shape) - shared, key=self._leading_first)
            if own:
                groups.setdefault(tuple(self.settings[j] for j in own), []).append(tuple(own))
        return [group for group in groups.values() if len(group) > 1]

    def _leading_first(self, j: int) -> tuple[bool, bool, bool, str]:
        return (
            j not in self.frequencies,
            j in self.phases,
            j not in self.locations,
            self.settings[j],
        )

    @cached_property
    def settings(self) -> list[str]:
        """For each nonlinear parameter, its surroundings with every name left out."""
        found: list[set[str]] = [set() for _ in self.model.nonlinear]

        def visit(part: sp.Basic, path: str) -> None:
            if part.is_Symbol and part.name in self.model.nonlinear:
                found[self.place[part.name]].add(path)
            power = part.exp if part.is_Pow and part.exp.is_Number else ""
            for i, argument in enumerate(part.args):
                plain = part.is_Add or part.is_Mul
                step = "+" * part.is_Add if plain else f"/{type(part).__name__}{power}.{i}"
                visit(argument, path + step if path or not plain else "")

        for expression in self.whole:
            visit(expression, "")
        return [" ".join(sorted(paths)) for paths in found]

    @cached_property
    def _angles(self) -> list[sp.Expr]:
        waves = map(wave_and_envelope, sp.preorder_traversal(self.whole))
        return [wave[0] for wave in waves if wave]

    @cached_property
    def phases(self) -> dict[int, float]:
        """Parameters added to an angle, and the change in each that makes half a turn."""
        return {
            self.place[rest.name]: float(sp.pi / abs(factor))
            for angle in self._angles
            for term in sp.Add.make_args(sp.expand_mul(angle))
            for factor, rest in [term.as_independent(*term.free_symbols, as_Add=False)]
            if rest.is_Symbol and self._nonlinear_in(rest) and factor.is_real
        }

    @cached_property
    def frequencies(self) -> dict[int, int]:
        """Parameters that scale an angle: 1 for a frequency, -1 for a period."""
        return {
            self.place[base.name]: 1 if power > 0 else -1
            for angle in self._angles
            for term in sp.Add.make_args(sp.expand_mul(angle))
            if term.free_symbols & self.inputs
            for base, power in term.as_powers_dict().items()
            if base.is_Symbol and self._nonlinear_in(base) and sp.S(power).is_Number
        }

    @cached_property
    def has_intricate_wave(self) -> bool:
        """Whether an angle needs more than one frequency, as in a chirp or a plane wave."""
        return any(len(self._nonlinear_in(a) - self.phases.keys()) > 1 for a in self._angles)

    @cached_property
    def locations(self) -> set[int]:
        """Parameters that are added to something that varies with the inputs."""
        return {
            j
            for total in self.whole.atoms(sp.Add)
            if total.free_symbols & self.inputs
            for term in total.args
            if term.as_coeff_Mul()[1].is_Symbol
            for j in self._nonlinear_in(term)
        }

    @cached_property
    def cornered(self) -> list[int]:
        """Parameters that move a corner or a step across the samples."""
        parts = [p for p in self.whole.atoms(*_CORNERS) if p.free_symbols & self.inputs]
        return sorted(set().union(*map(self._nonlinear_in, parts)))


@cache
def structure_of(model: Model) -> Structure:
    """The structure of `model`, worked out once."""
    return Structure(model)

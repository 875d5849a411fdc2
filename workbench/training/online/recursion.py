"""The paper's recursions: how each starts, how samples reach the sweep, and what can be read."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath as mp
import numba
import numpy as np

from workbench.codegen.jit import compiled
from workbench.codegen.kernel import Array
from workbench.errors import DivergenceError
from workbench.models.model import Model
from workbench.models.numbers import to_mpmath
from workbench.models.priors import Prior
from workbench.training.online import least_squares, roots
from workbench.training.online import state as at
from workbench.training.online.factor import (
    FIRST,
    MASK,
    PIVOTS,
    RANK,
    SETTLED,
    basis_of,
    new_factor,
    padded,
    vector,
)
from workbench.training.online.options import Options
from workbench.training.online.state import Memory, State, new_state
from workbench.training.online.sweep import EVENT, FINISHED, online_sweep


class Recursion:
    """One of the named methods, on checked arrays."""

    def __init__(
        self, model: Model, options: Options, prior: Prior | None, state: State | None = None
    ) -> None:
        self.model, self.options, self.prior = model, options, prior
        self.precise = options.digits is not None
        self.number: Callable[[Any], Any] = to_mpmath if self.precise else _to_float
        self.l, self.size = len(model.nonlinear), len(model.parameters)
        self.is_compiled = not (self.precise or numba.config.DISABLE_JIT)
        self.kernel = model.kernel("parameters", self.precise)
        self._sweep = online_sweep if self.precise else compiled(online_sweep)
        self.memory = Memory(self.first_state(), self.precise)
        self.state = self.memory.state
        if state is not None:
            self.memory.load(state)

    def first_state(self) -> State:
        """x₀ = (β̄, 0), S₀ = P̄, V₀ = 0, and W₀ = 0 or εI."""
        l, r, method = self.l, self.size - self.l, self.options.method
        prior = self.prior or Prior([], [])
        mean, covariance = prior.arrays(self.precise)
        epsilon = self.number(self.options.epsilon or 0)
        if method == "hybrid" and l:
            fixed = epsilon * np.eye(l) if epsilon else covariance
            form, factors = at.GRADIENT, [self._factor(l, 0, r), fixed.ravel()]
        elif method == "elm" or not len(prior.free):
            form, factors = at.LINEAR, [self._factor(l, 0, r)]
        elif method == "two-stage":
            form, factors = at.SEPARATE, [self._factor(l, 0, r), self._factor(0, l, 0)]
        else:
            form, factors = at.JOINT, [self._factor(0, l, r)]
        if form in (at.JOINT, at.SEPARATE):
            held = np.diag(covariance) == 0
            vector(factors[-1], MASK)[:l] = 1 - held
            roots.set_information(factors[-1], *roots.factorise(covariance + np.diag(held * 1)))
        if method == "ekf":
            factors[0][RANK] = r
            basis_of(factors[0])[0][:] = np.eye(r, padded(r)).ravel()
            vector(factors[0], PIVOTS)[l * (form == at.JOINT) :][:r] = epsilon
        x = np.r_[mean, np.zeros(r)]
        state = new_state(form, x, len(self.model.inputs), self._given_precisions(), factors)
        numbers = state.numbers.astype(x.dtype)
        numbers[at.TOLERANCE] = self._tolerance(form)
        if form != at.LINEAR and not self.precise:
            numbers[at.NEXT_EVENT] = 4 * self.size + 32
        return state._replace(numbers=numbers)

    def _given_precisions(self) -> Array:
        levels = self.options.noise or ["1"] * self.outputs
        return np.array([self.number(level) ** -2 for level in levels])

    @property
    def outputs(self) -> int:
        return len(self.model.outputs)

    def _factor(self, first: int, plain: int, diffuse: int) -> Array:
        factor = new_factor(first, plain, diffuse)
        return factor * mp.mpf(1) if self.precise else factor

    def _tolerance(self, form: int) -> Any:
        if form == at.LINEAR:  # rounding error alone; the rank is decided when α is read
            return mp.eps**0.75 if self.precise else 32 * np.finfo(float).eps
        if self.options.rank_tolerance is not None:
            return self.number(self.options.rank_tolerance)
        return mp.eps**0.6 if self.precise else 1e-9

    def run(
        self, z: Array, y: Array, weights: Array, errors: Array, start: int, stop: int, factor: Any
    ) -> None:
        """Absorb rows start to stop with forgetting `factor`, and write their `errors`."""
        failed = -1
        while start < stop:
            start, why = self._sweep(
                self.kernel, self.state, z, y, weights, errors, start, stop, factor
            )
            if why == EVENT:
                self.on_event()
            elif why != FINISHED:
                self.on_failure(start, z[start], y[start], again=start == failed)
                failed = start

    def on_event(self) -> None:
        """Move to the faster form where that is safe; try again after twice the samples."""
        for factor in self._factors:
            roots.settle_if_safe(factor)
        done = all(factor[SETTLED] for factor in self._factors)
        self.state.numbers[at.NEXT_EVENT] *= np.inf if done else 2

    def on_failure(self, row: int, z: Array, y: Array, again: bool) -> None:
        """The sweep met a value that is not finite."""
        values = np.c_[self.state.outputs[at.VALUE], self.state.jacobian].astype(float)
        where = ", ".join(
            f"{n}={float(v):.4g}"
            for n, v in zip(self.model.parameters[:8], self.state.x, strict=False)
        )
        cause = (
            "The update overflowed"
            if np.isfinite(values).all()
            else "The model or its Jacobian is not finite"
        )
        remedy = (
            "Check that the row lies in the model's domain, and rescale very large values."
            if self.is_linear
            else "Check that the row lies in the model's domain; then try a narrower prior, "
            "forgetting nearer 1, shuffled samples, or method='auto'."
        )
        raise self._divergence(row, cause, remedy, f", where {where}")

    def _divergence(self, row: int, cause: str, remedy: str, where: str = "") -> DivergenceError:
        return DivergenceError(
            f"{cause} at row {row} (sample {int(self.state.numbers[at.SAMPLES]) + 1} of the "
            f"training){where}. The trainer is as it was before this call. {remedy}"
        )

    @property
    def is_linear(self) -> bool:
        return bool(self.state.numbers[at.FORM] == at.LINEAR)

    @property
    def _factors(self) -> list[Array]:
        separate = self.state.numbers[at.FORM] == at.SEPARATE
        return [self.state.beta_factor, self.state.factor] if separate else [self.state.factor]

    def _least_squares(self) -> least_squares.LeastSquares:
        return least_squares.solve(self.state.factor, self._norms, self._forgets)

    @property
    def _norms(self) -> Array:
        return self.state.extra[len(self.state.x) :]

    @property
    def _forgets(self) -> bool:
        return bool(self.state.numbers[at.AGE] > 0)

    def estimate(self) -> Array:
        """x = (β, α), in the coordinates that the sweep works in."""
        x = self.state.x[: self.size].copy()
        if self.is_linear and self.size > self.l:
            x[self.l :] = least_squares.estimate(self.state.factor, self._norms, self._forgets)
        return x * mp.mpf(1) if self.precise else x

    def scaled(self, inputs: Array) -> Array:
        """Inputs in those coordinates."""
        return inputs

    def params(self) -> dict[str, Any]:
        """The estimate by name, in the user's units."""
        return dict(zip(self.model.parameters, self.estimate().tolist(), strict=True))

    def in_user_units(self, x: Array, scaling: Array) -> Array:
        """An earlier estimate, made under that scaling of the inputs, in the user's units."""
        return x

    def to_user(self, covariance: Array) -> Array:
        """A covariance of the estimate, in the user's units."""
        return covariance

    def initial_beta(self) -> Array:
        """β before training, in the user's units."""
        return np.zeros(0) if self.prior is None else self.prior.mean

    def rank(self) -> int:
        """The rank of W."""
        return self._least_squares().rank if self.is_linear else int(self.state.factor[RANK])

    def _blank(self, rows: int, columns: int) -> Array:
        return np.full((rows, columns), self.number(0))

    def inverse_root(self) -> tuple[Array, Array]:
        """(D, G) with M⁺ = GᵀDG. The separate forms hold M as two diagonal blocks."""
        if self.is_linear:
            parts = [(self.l, *self._least_squares()[2:4])]
        else:
            parts = [(int(f[FIRST]), *roots.covariance_root(f)) for f in self._factors]
        rows = []
        for first, _, root in parts:
            rows.append(self._blank(len(root), self.size))
            rows[-1][:, first : first + root.shape[1]] += root
        return np.concatenate([variances for _, variances, _ in parts]), np.vstack(rows)

    def inverse_information(self) -> Array:
        """M⁺, or what stands for it in the gain."""
        inverse = self._blank(self.size, self.size) + roots.gram(*Recursion.inverse_root(self))
        if self.state.numbers[at.FORM] == at.GRADIENT:
            inverse[: self.l, : self.l] = self.state.beta_factor.reshape(self.l, self.l)
        return inverse

    def fitted_parameters(self, rank: int) -> float:
        """The degrees of freedom that the estimate has taken from the residuals."""
        return rank

    def blind_directions(self) -> Array:
        """Rows that span the changes of x of which the samples so far say nothing."""
        if self.is_linear:
            unseen = self._least_squares().null
        else:
            unseen = roots.complement(self.state.factor)
        untracked = self.l * int(self.state.numbers[at.FORM] == at.GRADIENT)
        padding = np.zeros((len(unseen), self.l))
        return np.vstack([np.eye(untracked, self.size), np.hstack([padding, unseen])])

    def blocks(self) -> tuple[Array, Array, Array]:
        """(S, V, W) of Lemma 3. V is zero for the methods that ignore it."""
        l, r, factor = self.l, self.size - self.l, self.state.factor
        S, V, W = self._blank(l, l), self._blank(l, r), self._blank(r, r)
        if self.is_linear:
            return S, V, W + roots.gram(*roots.triangle_and_side(factor)[:2])
        pivots, root = roots.information_root(factor)
        if self.state.numbers[at.FORM] != at.JOINT:
            return self.inverse_information()[:l, :l], V, W + roots.gram(pivots, root)
        variances, spread = roots.covariance_root(factor)
        S += roots.gram(variances[:l], spread[:l, :l])
        V -= spread[:l, :l].T @ root[:l, l:]
        return S, V, W + roots.gram(pivots[l:], root[l:, l:])

    def gain(self) -> Array:
        """K = M⁺Cᵀ for the latest sample, with its weights."""
        weighted = self.state.jacobian[:, : self.size].T * self.state.outputs[at.WEIGHT]
        if self.is_linear:
            weighted[: self.l] = 0
        return np.asarray(self.inverse_information() @ weighted)


def _to_float(value: Any) -> float:
    return float(Fraction(value) if isinstance(value, str) else value)

"""The default method's state, and how it reads in the user's units."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from workbench.codegen.kernel import Array
from workbench.models.family import Family, Scaling
from workbench.training.online import roots
from workbench.training.online import state as at
from workbench.training.online.factor import MASK, vector
from workbench.training.online.guards import GATE
from workbench.training.online.recursion import Recursion
from workbench.training.online.refit import Samples
from workbench.training.online.restart import DEPENDENT, TRUSTED_SHARE, stored_prior
from workbench.training.online.state import State, new_state


class Buffered(Recursion):
    """A guarded recursion that keeps a buffer. A family without a prior sees scaled inputs."""

    def first_state(self) -> State:
        model, n, first = self.model, len(self.model.inputs), self.options.forgetting_at(1)
        factor = self._factor(0, self.l, self.size - self.l)
        roots.set_settled(factor, np.ones(self.size), np.eye(self.size))
        vector(factor, MASK)[:] = 0  # nothing moves before the first refit
        state = new_state(at.JOINT, self._first_x(), n, self._given_precisions(), [factor])
        length = max(2048 if isinstance(model, Family) else 8192, 8 * self.size)
        if first < 1 and self.options.forgetting_at(2) == first:
            length = min(length, max(int(5 / (1 - first)), 4 * self.size))
            state.numbers[at.SLIDING] = 1
        gate = GATE**2 if self._is_robust else np.inf
        state.numbers[[at.GUARDED, at.NEXT_EVENT, at.NEXT_ALARM, at.LEVEL]] = gate, 1, 1, 1
        state.outputs[[at.RECENT, at.ALARM]] = 1
        extra = np.zeros(len(state.x) + 2 * self.size)
        return state._replace(buffer=np.zeros((length, state.buffer.shape[1])), extra=extra)

    @property
    def _family(self) -> Family | None:
        """The model, if it is trained on scaled inputs."""
        return self.model if isinstance(self.model, Family) and self.prior is None else None

    @property
    def _is_robust(self) -> bool:
        return self.options.robust is not False

    @property
    def _is_lossless(self) -> bool:
        """Nothing is lost by a refit while the buffer holds every sample."""
        return bool(self.state.numbers[at.KEPT] <= len(self.state.buffer))

    def _first_x(self) -> Array:
        beta = np.ones(self.l) if self.prior is None else self.prior.mean
        if self._family:
            beta = self._family.layout(np.zeros((1, len(self.model.inputs))), self._rng(0))[0]
        return np.pad(beta, (0, self.size - self.l))

    def _rng(self, time: float) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, int(time)])

    def _residuals(self, samples: Samples) -> Array:
        scaled = replace(samples, inputs=self.scaled(samples.inputs))
        return scaled.residuals(self.model, self.estimate())

    def _samples(self, *trial: Array) -> Samples:
        numbers, n, m = self.state.numbers, len(self.model.inputs), self.outputs
        rows = self.state.buffer[: int(numbers[at.KEPT])]
        rows = rows[np.argsort(rows[:, -2], kind="stable")]
        shares = np.exp(rows[:, -1] - numbers[at.AGE])
        if trial:
            rows = np.vstack([rows, np.r_[*trial, np.ones(m), 0, 0]])
            shares = np.r_[shares, 1e-12 if shares.size else 1]
        weights = rows[:, n + m : -2] * shares[:, None]
        used = weights.any(axis=1)
        return Samples(rows[used, :n], rows[used, n : n + m], weights[used], shares[used])

    @property
    def _free(self) -> Array:
        """Which parameters the prior does not hold fixed."""
        free = np.ones(self.size, bool)
        if self.prior is not None:
            free[: self.l] = np.diag(self.prior.covariance) > 0
        return free

    @property
    def _resting(self) -> Array:
        """Which free parameters the latest refit could not determine."""
        return np.asarray(self._free & (vector(self.state.factor, MASK)[: self.size] == 0))

    @staticmethod
    def _scaling(stored: Array) -> Scaling:
        return Scaling(stored[0].copy(), 1 / stored[1])

    def scaled(self, inputs: Array) -> Array:
        centre, inverse = self.state.scaling[:2]
        return np.asarray((inputs - centre) * inverse) if self._family else inputs

    def params(self) -> dict[str, Any]:
        if self._family is None:
            return super().params()
        return self._family.user_params(self.estimate(), self._scaling(self.state.scaling))

    def in_user_units(self, x: Array, scaling: Array) -> Array:
        return self._family.to_user(x, self._scaling(scaling)) if self._family else x

    def to_user(self, covariance: Array) -> Array:
        if self._family is None:
            return covariance
        return self._family.user_covariance(covariance, self._scaling(self.state.scaling))

    def initial_beta(self) -> Array:
        if self._family is None:
            return self._first_x()[: self.l]
        x = self._first_x()
        if self.state.numbers[at.FITTED]:
            x[: self.l] = stored_prior(self.state)[0, : self.l]
        return self.in_user_units(x, self.state.scaling)[: self.l]

    def fitted_parameters(self, rank: int) -> float:
        return float(self.state.numbers[at.FITTED])

    def inverse_root(self) -> tuple[Array, Array]:
        """For a family, without the damping that only keeps its steps short."""
        numbers = self.state.numbers
        if not (self._family and numbers[at.FITTED]):
            return super().inverse_root()
        pivots, root = roots.information_root(self.state.factor)
        deviation = stored_prior(self.state)[1]
        damping = np.exp(numbers[at.REFIT_AGE] - numbers[at.AGE]) / TRUSTED_SHARE**2
        sizes, directions = np.linalg.eigh(roots.gram(pivots, root * deviation))
        return 1 / np.maximum(sizes - damping, 1), directions.T * deviation

    def blind_directions(self) -> Array:
        """The changes of a formula's parameters that leave the buffer's predictions as they are."""
        inputs, unknown = self._samples().inputs, np.eye(self.size)
        if self._family or (self.prior is not None and isinstance(self.model, Family)):
            return unknown[:0]
        unknown = unknown[0 if self.prior is None else self.l :]
        jacobian = self.model.evaluate(inputs, self.estimate(), "parameters")[1]
        rows = np.nan_to_num(jacobian.reshape(-1, self.size), posinf=0, neginf=0) @ unknown.T
        sizes = np.abs(rows).max(axis=0, initial=0)
        sizes[sizes == 0] = 1
        weak = scipy.linalg.null_space(np.linalg.qr(rows / sizes, mode="r"), DEPENDENT).T
        blind = np.where(np.abs(weak) < 1e-6, 0, weak) / sizes @ unknown
        return np.vstack([blind, np.eye(self.size)[self._resting]])

"""The simulation error as a least-squares problem for the batch solver's descent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.training.batch.descent import (
    Bounds,
    Penalty,
    Solution,
    descend,
    factor_of,
    factor_of_gram,
)
from workbench.training.dynamics.loop import Loop


@dataclass(frozen=True)
class SimulationError:
    """Σ (roots·(y − run))² over all `records` from row `first` on, stacked as in `roots`."""

    loop: Loop
    records: list[Array]
    first: int
    roots: Array
    horizon: int
    bounds: Bounds | None

    def residuals(self, x: Array) -> Array:
        """Measured minus simulated outputs, weighted: (rows, m)."""
        return self._misfit(self._runs(x))

    def rss(self, x: Array) -> float:
        """Infinite for a run that is not finite."""
        return _squared(self.residuals(x))

    def minimise(
        self, start: Array, penalty: Penalty | None, max_steps: int, tolerance: float
    ) -> Solution:
        """Levenberg–Marquardt from `start`. A step that makes the run diverge is refused."""
        lowest, is_family = np.inf, isinstance(self.loop.model, Family)

        def source(x: Array) -> Array | None:
            nonlocal lowest
            runs = self._runs(x)
            residuals = self._misfit(runs)
            cost = _squared(residuals) + (penalty(x) if penalty else 0)
            if not cost < 1.001 * lowest + 1e-300:  # no need for the costly sensitivities
                return None
            factor = self._factor(self._rows(x, runs, residuals), is_family and bool(penalty))
            if factor is not None and np.isfinite(factor).all():
                lowest = min(lowest, cost)
            return factor

        ridge = penalty.root if is_family and penalty and penalty.root.ndim == 1 else None
        return descend(
            source,
            start,
            penalty=penalty,
            bounds=self.bounds,
            metric=ridge,
            max_steps=max_steps,
            tolerance=tolerance,
        )

    def _runs(self, x: Array) -> list[Array]:
        return [self.loop.run(x, signals, self.first, self.horizon) for signals in self.records]

    def _misfit(self, runs: list[Array]) -> Array:
        m, pairs = self.roots.shape[1], zip(self.records, runs, strict=True)
        errors = np.vstack([(signals[:, :m] - run)[self.first :] for signals, run in pairs])
        return np.asarray(errors * self.roots)

    def _rows(self, x: Array, runs: list[Array], residuals: Array) -> Iterator[Array]:
        """Blocks of the weighted [Jacobian, residual]."""
        done = 0
        for signals, run in zip(self.records, runs, strict=True):
            for slopes in self.loop.sensitivities(x, signals, run, self.first, self.horizon):
                own, done = slice(done, done + len(slopes)), done + len(slopes)
                block = np.empty((*slopes.shape[:2], len(x) + 1))
                np.multiply(slopes, self.roots[own, :, None], out=block[..., :-1])
                block[..., -1] = residuals[own]
                yield block.reshape(-1, len(x) + 1)

    @staticmethod
    def _factor(blocks: Iterator[Array], well_conditioned: bool) -> Array | None:
        if well_conditioned:
            return factor_of_gram(np.asarray(sum(block.T @ block for block in blocks)))
        factor = None
        for block in blocks:
            factor = factor_of(block[:, :-1], block[:, -1], factor)
        return factor


def _squared(residuals: Array) -> float:
    total = float(np.vdot(residuals, residuals))
    return total if total < np.inf else np.inf

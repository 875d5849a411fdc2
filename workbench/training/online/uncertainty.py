"""Standard errors and bands from a recursion's information and residuals."""

from dataclasses import dataclass

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family
from workbench.models.model import Model
from workbench.training.online import state as at
from workbench.training.online.recursion import Recursion


@dataclass(frozen=True)
class Uncertainty:
    """In the sweep's coordinates. The rows of `blind` are changes of x that no sample has seen."""

    variances: Array
    root: Array
    blind: Array
    noise_variances: Array
    freedom: float

    @property
    def covariance(self) -> Array:
        return np.asarray((self.root.T * self.variances) @ self.root)

    @property
    def undetermined(self) -> Array:
        return self._unseen(np.eye(self.root.shape[1]))

    def _unseen(self, gradients: Array) -> Array:
        along, at_most = gradients @ self.blind.T, np.abs(gradients) @ np.abs(self.blind.T)
        return np.asarray((np.abs(along) > 1e-6 * at_most).any(axis=-1) | (self.freedom <= 0))

    def half_width(self, jacobian: Array, level: float, prediction: bool) -> Array:
        """Half the width of the band around outputs with this Jacobian (N, m, l + r)."""
        from scipy.special import stdtrit

        variance = (
            jacobian @ self.root.T
        ) ** 2 @ self.variances + prediction * self.noise_variances
        quantile = stdtrit(max(self.freedom, 1e-2), (1 + level) / 2)
        return np.where(self._unseen(jacobian), np.inf, quantile * np.sqrt(variance))


def of(recursion: Recursion, distinct: float) -> Uncertainty:
    """`distinct` is the share of the absorbed samples that were not repeats from earlier epochs."""
    numbers, outputs = recursion.state.numbers.astype(float), recursion.state.outputs.astype(float)
    variances, root = (part.astype(float) for part in recursion.inverse_root())
    count, m = numbers[at.WEIGHT_SUM], outputs.shape[1]
    # Under forgetting or repeats, the weights claim more or less information than there is.
    inflation = numbers[at.WEIGHT_SQUARES] / count if count else 1.0
    inflation *= max(1.0, count / inflation / (distinct * numbers[at.SAMPLES] or 1))
    counts, fitted = outputs[at.COUNT] / inflation, recursion.fitted_parameters(len(variances))
    shared = _outputs_share_parameters(recursion.model)
    owners = np.ones((m, recursion.size)) if shared else _owners(recursion.model)
    takers = counts if shared else owners.sum(axis=1) * (counts > 0)
    freedoms = counts - fitted * takers / (takers.sum() or 1)
    known = (freedoms > 1e-9) | (recursion.options.noise is not None)
    ratios, freedom = np.ones(m), np.inf
    if recursion.options.noise is None:
        ratios[known] = outputs[at.RSS, known] / (freedoms[known] * inflation)
        freedom = (np.sum if shared else np.min)(freedoms[known]) if known.any() else 0.0
    votes = owners * (known * np.maximum(counts, 1))[:, None]
    unjudged = ~votes.any(axis=0)
    by_parameter = ratios @ votes / (votes.sum(axis=0) + unjudged)
    blind = np.vstack([recursion.blind_directions(), np.eye(recursion.size)[unjudged]])
    noise = np.where(known, ratios / outputs[at.PRECISION], np.nan)
    return Uncertainty(variances, root * np.sqrt(by_parameter * inflation), blind, noise, freedom)


def _owners(model: Model) -> Array:
    """Whether each output (row) depends on each parameter (column)."""
    names = [{s.name for s in f.free_symbols} for f in model.expressions]
    return np.array([[name in own for name in model.parameters] for own in names])


def _outputs_share_parameters(model: Model) -> bool:
    return (
        len(model.outputs) == 1 or isinstance(model, Family) or _owners(model).sum(axis=0).max() > 1
    )

"""What a refinement takes over from its start: coordinates, bounds, weights and the prior."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models.family import Family, Scaling
from workbench.models.fuzzy import Sugeno
from workbench.models.networks import RadialBasisNetwork
from workbench.models.samples import Columns
from workbench.training.batch.descent import Bounds, Penalty
from workbench.training.batch.record import Record as FitRecord
from workbench.training.batch.ridge import family_prior
from workbench.training.batch.task import Data
from workbench.training.dynamics.loop import Loop
from workbench.training.dynamics.wiring import Record, System


@dataclass(frozen=True)
class Start:
    """`x`, `bounds` and `prior` are for inputs under `scaling`, and the user's outputs.

    The prior is for residuals of unit variance. Each output's residuals are divided by its size.
    """

    data: Data
    loop: Loop
    x: Array
    sizes: Array
    scaling: Scaling | None = None
    prior: Penalty | None = None
    bounds: Bounds | None = None
    user_bounds: Bounds | None = None
    loss: str | None = None
    layout: Array | None = None  # a family's units spread over the data, with a constant output

    @property
    def roots(self) -> Array:
        """The factor on each residual."""
        weights = self.data.weights
        return (np.ones_like(self.data.outputs) if weights is None else weights**0.5) / self.sizes

    def noise_variance(self, residuals: Array) -> float:
        """Their mean square, kept above rounding so that a ridge never vanishes."""
        floor = 1e-12 if self.scaling is not None else 1e-300
        return float(np.maximum(np.mean(residuals**2), floor))


def start_from(system: System, records: list[Record], first: int, seed: int) -> Start:
    """A fit passes on its bounds, prior and loss, and its sigma if the data are the same."""
    model, earlier = system.model, system.record
    loop, x = system.loop(records[0])
    data = _data(system, records, first, loop.taps)
    start = Start(data, loop, x, np.ones(len(model.outputs)))
    if earlier is not None:
        level = np.sqrt(np.mean(earlier.noise**2))
        penalty = earlier.penalty if 0 < level < np.inf else None
        prior = penalty and Penalty(penalty.centre, penalty.root / level)
        bounds = earlier.bounds
        start = replace(start, prior=prior, bounds=bounds, user_bounds=bounds, loss=earlier.loss)
    movable = not isinstance(model, Sugeno) or model.membership.motion is not None
    if isinstance(model, Family) and movable and (earlier is None or earlier.scaling is not None):
        return _scaled(start, model, earlier, seed)
    return start


def _data(system: System, records: list[Record], first: int, taps: Array) -> Data:
    inputs = np.vstack([record.regressors(first, taps) for record in records])
    outputs = np.vstack([record.outputs.values[first:] for record in records])
    columns, head, earlier = system.columns[0], records[0], system.record
    if head.labelled and not columns.binding:
        columns = Columns(columns.what, tuple(head.names()), binding=True)
    same = earlier is not None and np.array_equal(earlier.data.outputs, outputs)
    weights = earlier.data.weights if same and earlier is not None else None
    return Data(system.model, columns, head.outputs.names, inputs, outputs, weights, False)


def _scaled(start: Start, model: Family, earlier: FitRecord | None, seed: int) -> Start:
    """A family works on inputs and outputs of about ±1, under a ridge."""
    data, old = start.data, start.loop.scaling
    scaling = None if earlier is None else earlier.scaling
    scaling = scaling or model.scaling(data.inputs.min(axis=0), data.inputs.max(axis=0))
    if isinstance(model, RadialBasisNetwork):  # its distance fixes the ratios of the spreads
        common = np.full_like(old.spread, scaling.spread.max())
        scaling = Scaling(scaling.centre, old.spread if (old.spread != 1).any() else common)
    change = Scaling(-scaling.centre / scaling.spread, old.spread / scaling.spread)
    x, bounds = model.to_user(start.x, change), start.bounds
    if bounds is not None:  # a fit with bounds has only stretched its inputs
        stretch = model.to_user(np.ones_like(x), change)
        bounds = bounds[0] * stretch, bounds[1] * stretch
    low, high = data.outputs.min(axis=0), data.outputs.max(axis=0)
    sizes = np.where(high > low, (high - low) / 2, 1.0)
    l, each = len(model.nonlinear), len(model.linear) // len(sizes)
    ridge = family_prior(model, scaling(data.inputs), np.random.default_rng(seed))
    constant = model.constant_output * ((low + high) / 2).repeat(each)
    root = ridge.root / np.r_[np.ones(l), sizes.repeat(each)]
    prior = start.prior or Penalty(np.r_[x[:l], constant], root)
    start = replace(start, layout=np.r_[ridge.centre[:l], constant])
    if data.weights is not None:
        sizes = sizes * np.sqrt(data.weights.mean(axis=0))
    loop = replace(start.loop, scaling=scaling)
    return replace(start, loop=loop, x=x, sizes=sizes, scaling=scaling, prior=prior, bounds=bounds)

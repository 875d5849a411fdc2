"""What can be read from a trainer: estimates, errors, the paper's matrices, plots and LaTeX."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import InputError
from workbench.models.fuzzy import Sugeno
from workbench.models.model import Model
from workbench.models.samples import Columns
from workbench.training.online import uncertainty
from workbench.training.online.options import Options
from workbench.training.online.recursion import Recursion
from workbench.training.online.state import SAMPLES
from workbench.typeset.blocks import Block, Typeset

if TYPE_CHECKING:
    import matplotlib.figure

    from workbench.models.rule_base import RuleBase
    from workbench.training.online.history import History


class TrainerView(Typeset):
    """The read-only half of `Trainer`."""

    model: Model
    epoch: int
    _options: Options
    _recursion: Recursion
    _columns: tuple[Columns, Columns]
    _repeats: int

    def _precision(self) -> AbstractContextManager[Any]:
        raise NotImplementedError

    @property
    def method(self) -> str:
        """The name of the method."""
        return self._options.method

    @property
    def samples(self) -> int:
        """How many samples have been absorbed, counting each epoch's."""
        return int(self._recursion.state.numbers[SAMPLES])

    @property
    def params(self) -> dict[str, Any]:
        """The estimates by name, in the units of the data; `model.predict` takes them."""
        with self._precision():
            return self._recursion.params()

    @property
    def beta(self) -> Array:
        """The nonlinear parameters, in the order of `model.nonlinear`."""
        return np.array(list(self.params.values())[: len(self.model.nonlinear)])

    @property
    def alpha(self) -> Array:
        """The linear parameters, in the order of `model.linear`."""
        values = list(self.params.values())
        return np.array(values[len(self.model.nonlinear) : len(self.model.parameters)])

    def predict(self, z: Any) -> Array:
        """The model's outputs at the present estimate, (N,) or (N, m)."""
        return self._squeezed(self._linearize(z, slopes=False)[0])

    def _linearize(self, z: Any, slopes: bool) -> tuple[Array, Array]:
        recursion = self._recursion
        with self._precision():
            inputs = recursion.scaled(self._columns[0].read(z, precise=recursion.precise))
            derivative: Any = "parameters" if slopes else "nothing"
            return self.model.evaluate(inputs, recursion.estimate(), derivative)

    def _squeezed(self, values: Array) -> Array:
        return values[:, 0] if len(self.model.outputs) == 1 else values

    def _block(self, which: int) -> Array:
        with self._precision():
            return self._recursion.blocks()[which]

    @property
    def S(self) -> Array:
        """M_ββ⁻¹, eq. (18). Under "auto", a family's S, V, W and gain are for scaled inputs."""
        return self._block(0)

    @property
    def V(self) -> Array:
        """−M_ββ⁻¹M_βα, eq. (19); zero for the methods that ignore it."""
        return self._block(1)

    @property
    def W(self) -> Array:
        """The information about α, eq. (20)."""
        return self._block(2)

    @property
    def gain(self) -> Array:
        """K of the latest sample, eqs. (37) and (38): rows (β, α), a column for each output."""
        with self._precision():
            return self._recursion.gain()

    @property
    def rank(self) -> int:
        """The rank of W. Below the number of linear parameters, α is the one of least norm."""
        with self._precision():
            return self._recursion.rank()

    def _uncertainty(self) -> uncertainty.Uncertainty:
        with self._precision():
            distinct = 1 - self._repeats / max(self.samples, 1)
            return uncertainty.of(self._recursion, distinct)

    @property
    def noise(self) -> Any:
        """The noise's standard deviation, as given or else estimated; one for each output."""
        levels = np.sqrt(self._uncertainty().noise_variances)
        return float(levels[0]) if len(levels) == 1 else levels

    @property
    def covariance(self) -> Array:
        """The covariance of (β, α). The variance of an undetermined parameter is infinite."""
        found = self._uncertainty()
        covariance = self._recursion.to_user(found.covariance)
        unknown = np.flatnonzero(found.undetermined)
        covariance[unknown, unknown] = np.inf
        return covariance

    @property
    def stderr(self) -> dict[str, float]:
        """Standard errors by name."""
        errors = np.sqrt(np.diag(self.covariance).clip(0)).tolist()
        return dict(zip(self.model.parameters, errors, strict=True))

    def band(self, z: Any, level: float = 0.95, *, prediction: bool = False) -> tuple[Array, Array]:
        """(lower, upper) limits for the curve at `z`; with `prediction`, for a new observation."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        value, jacobian = (part.astype(float) for part in self._linearize(z, slopes=True))
        half = self._uncertainty().half_width(jacobian, level, prediction)
        return self._squeezed(value - half), self._squeezed(value + half)

    @property
    def history(self) -> History:
        """The error and the parameters at up to 256 evenly spaced times."""
        from workbench.training.online.history import history_of

        return history_of(self._recursion)

    def plot(self, ax: Any = None) -> matplotlib.figure.Figure:
        """The error before each update, and the parameters, against the number of samples."""
        return self.history.plot(ax)

    @property
    def rules(self) -> RuleBase:
        """A Sugeno model's rules. Print them, or plot the sets before and after with `.plot()`."""
        if not isinstance(self.model, Sugeno):
            raise AttributeError("Only a trainer of a Sugeno model has rules.")
        before = self._recursion.initial_beta()
        return self.model.rule_base(self.params, before, self._columns[0].names)

    def blocks(self) -> list[Block]:
        from workbench.training.online.display import trainer_blocks

        return trainer_blocks(self, self._options)

    def __repr__(self) -> str:
        lines = [f"Trainer of {self.model!r}, method {self.method!r}, after {self.samples} samples"]
        if isinstance(self.model, Sugeno):
            lines.append(repr(self.rules))
        elif len(self.model.parameters) <= 20:
            lines += [f"  {name} = {float(value):.6g}" for name, value in self.params.items()]
        return "\n".join(lines)

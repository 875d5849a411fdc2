"""The hybrid rule of Jang's ANFIS (1993): the baseline of the paper's Example 1."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from workbench.codegen.kernel import Array
from workbench.models import Model


def anfis_epochs(model: Model, z: Array, y: Array, beta: Array, step: float) -> Iterator[Array]:
    """The estimate (β, α) of each epoch, without end, for a model of one output.

    An epoch fits α by least squares to all samples. Then β moves down the gradient of the squared
    error by the distance `step`, which `adapted` revises.
    """
    l, errors = len(beta), []
    while True:
        offset, jacobian = model.linearize(z, np.r_[beta, np.zeros(len(model.linear))])
        x = np.r_[beta, np.linalg.lstsq(jacobian[:, l:], y - offset)[0]]
        yield x
        prediction, jacobian = model.linearize(z, x)
        residuals = y - prediction
        errors.append(float(residuals @ residuals))
        revised = adapted(step, errors)
        if revised != step:  # the changes that led to one revision do not count towards the next
            step, errors = revised, errors[-1:]
        descent = residuals @ jacobian[:, :l]
        beta = beta + step * descent / (np.linalg.norm(descent) or 1)


def adapted(step: float, errors: Sequence[float]) -> float:
    """A tenth longer after four falls of the error, a tenth shorter after it rose and fell twice.

    >>> adapted(1, [5, 4, 3, 2, 1]), adapted(1, [1, 2, 1, 2, 1]), adapted(1, [3, 2, 1])
    (1.1, 0.9, 1)
    """
    falls = tuple(after < before for before, after in pairwise(errors[-5:]))
    factors: dict[tuple[bool, ...], float] = {(True,) * 4: 1.1, (False, True) * 2: 0.9}
    return step * factors.get(falls, 1)

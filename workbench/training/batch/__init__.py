"""Batch fits by variable projection."""

from workbench.training.batch.fitting import fit
from workbench.training.batch.result import Fit

__all__ = ["Fit", "fit"]

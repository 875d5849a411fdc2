"""Dynamic systems: lagged regressors, free runs, and refinement on the simulation error."""

from workbench.training.dynamics.lags import Lags

__all__ = ["Lags"]

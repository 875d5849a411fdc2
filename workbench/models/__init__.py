"""What Φ is: formulas, families of units, and priors."""

from workbench.models.formulas import formula
from workbench.models.fuzzy import sugeno
from workbench.models.model import Model
from workbench.models.networks import mlp, rbf
from workbench.models.priors import Prior

__all__ = ["Model", "Prior", "formula", "mlp", "rbf", "sugeno"]

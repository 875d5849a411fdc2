"""Weight jitter in a network of LMS neurons: its formulas, its theory and its simulation."""

from workbench.jitter import symbols as jitter_symbols
from workbench.jitter.activation import volterra_coefficients
from workbench.jitter.closed_forms import jitter_closed_form
from workbench.jitter.coefficients import layer_coefficients, neuron_terms
from workbench.jitter.network import LMSNetwork
from workbench.jitter.perturbation import derive_jitter
from workbench.jitter.recursion import LayerRecursion
from workbench.jitter.rules import UpdateRule, update_rule
from workbench.jitter.scene import Scene

__all__ = [
    "LMSNetwork",
    "LayerRecursion",
    "Scene",
    "UpdateRule",
    "derive_jitter",
    "jitter_closed_form",
    "jitter_symbols",
    "layer_coefficients",
    "neuron_terms",
    "update_rule",
    "volterra_coefficients",
]

"""SymPy building blocks: inert matrix operations, named definitions and sequences."""

from workbench.symbolic.definitions import define, sequence
from workbench.symbolic.nodes import column_space, inv, null_space, pinv, rank, scalar
from workbench.symbolic.series import product, stack, summation

__all__ = [
    "column_space",
    "define",
    "inv",
    "null_space",
    "pinv",
    "product",
    "rank",
    "scalar",
    "sequence",
    "stack",
    "summation",
]

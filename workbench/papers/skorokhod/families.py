"""The paper's three kinds of separable model, with the Jacobians that the workbench derives."""

from workbench.models import mlp, rbf, sugeno
from workbench.typeset import Block, Heading


def family_blocks() -> list[Block]:
    """One model of each kind. The sizes are examples: they appear only as limits of the sums."""
    models = {
        "Perceptron, equations (2) and (3)": mlp(inputs=3, units=200, outputs=2, bias=False),
        "Radial basis network, equation (4)": rbf(inputs=3, units=40, outputs=2),
        "Sugeno system, equations (5) and (6)": sugeno(inputs=3, rules=20),
        "Sugeno system on a grid of shared sets": sugeno(inputs=4, sets=2, membership="bell"),
    }
    return [block for title, model in models.items() for block in (Heading(title), *model.blocks())]

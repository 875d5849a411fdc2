"""A figure that a notebook does not show twice. Importing this loads Matplotlib."""

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


class ShownOnce(Figure):
    """Leaves pyplot once displayed, since a notebook shows every open figure as a cell ends."""

    def _repr_mimebundle_(self, **_: object) -> None:
        if "inline" in plt.get_backend():
            plt.close(self)

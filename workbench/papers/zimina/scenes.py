"""Two small scenes with rational numbers, on which the paper's claims are tried."""

from typing import Any

import sympy as sp

from workbench.jitter import LMSNetwork


def _scene(signal: Any, interferer: Any, powers: tuple[Any, Any], width: int) -> dict[str, Any]:
    S, V = (sp.Matrix([turn**q for q in range(width)]).expand() for turn in (signal, interferer))
    covariance = powers[0] * S * S.H + powers[1] * V * V.H + sp.eye(width)
    return {"covariance": covariance.expand(), "steering": S}


SCENES = {
    "I": _scene(sp.S.One, sp.I, (1, 4), width=3),
    "II": _scene(sp.I, (3 + 4 * sp.I) / 5, (sp.S.Half, 2), width=5),
}
_SLOPES = {"I": 1, "II": sp.Rational(1, 4)}


def network(scene: str, step: Any, r: Any, **options: Any) -> LMSNetwork:
    """A network in scene "I" (three elements, a1 = 1) or "II" (five elements, a1 = 1/4)."""
    return LMSNetwork(**SCENES[scene], step=step, r=r, a1=_SLOPES[scene], **options)

"""The layer recursion (8) in symbols: nested, as a series in the step, and without jitter."""

from dataclasses import dataclass

import sympy as sp
from sympy.polys.ring_series import rs_mul

from workbench.jitter.coefficients import layer_coefficients
from workbench.jitter.formulas import prose
from workbench.jitter.inputs import whole_number
from workbench.jitter.symbols import A, K, alpha, mu
from workbench.typeset.blocks import Block, Equation, Paragraph, Typeset

# A[alpha, i] without its power of the step.
C = sp.IndexedBase("C")
_POWERS = range(1, 5)


def recursion_equation() -> Equation:
    """One step of eq. (8)."""
    i = sp.Symbol("i", integer=True)
    return Equation(K[alpha], sp.Sum(A[alpha, i] * K[alpha - 1] ** i, (i, 1, len(_POWERS))))


@dataclass(frozen=True, repr=False)
class LayerRecursion(Typeset):
    """K[layers] from K[0] = 1 and K[alpha] = sum of A[alpha, i] K[alpha - 1]^i: eq. (8).

    >>> LayerRecursion(3).degree, LayerRecursion(3).frozen
    (16, A[1, 1]*A[2, 1]*A[3, 1])
    """

    layers: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", whole_number(self.layers, "layers", least=1))

    def __repr__(self) -> str:
        return (
            f"K[a] = sum of A[a, i] K[a - 1]**i over i = 1..4, for a = 1..{self.layers}; K[0] = 1"
        )

    def nested(self, start: int = 0) -> sp.Expr:
        """The last layer's correlation as nested polynomials in that of layer `start`."""
        value = K[start] if whole_number(start, "start", least=0) else sp.S.One
        for layer in range(start + 1, self.layers + 1):
            value = sp.Add(*(A[layer, i] * value**i for i in _POWERS))
        return value

    @property
    def degree(self) -> int:
        """The degree in K[1]: composing polynomials multiplies their degrees."""
        one_layer = sp.degree(LayerRecursion(2).nested(start=1), K[1])
        return int(one_layer ** (self.layers - 1))

    @property
    def frozen(self) -> sp.Expr:
        """Eq. (13): what is left at zero step."""
        return self.series(0)

    def series(self, order: int) -> sp.Expr:
        """The terms up to mu**order, with A[alpha, i] = mu**2 C[alpha, i] for i > 1.

        >>> LayerRecursion(1).series(2)
        mu**2*(C[1, 2] + C[1, 3] + C[1, 4]) + A[1, 1]
        """
        order = whole_number(order, "order", least=0)
        in_step = [int(sp.degree(x, mu)) for x in layer_coefficients("derived")]
        kept = [(i, power) for i, power in zip(_POWERS, in_step, strict=True) if power <= order]
        names = [(C if p else A)[a, i] for a in range(1, self.layers + 1) for i, p in kept]
        ring, step, *letters = sp.ring([mu, *names], sp.ZZ)
        coefficients, value = iter(letters), ring.one
        for _ in range(self.layers):
            previous, raised, value = value, ring.one, ring.zero
            for _, power in kept:
                raised = rs_mul(raised, previous, step, order + 1)
                value += rs_mul(next(coefficients) * step**power, raised, step, order + 1)
        terms = (mu**k * value.coeff_wrt(step, k).as_expr() for k in range(value.degree(step) + 1))
        return sp.Add(*terms)

    def blocks(self) -> list[Block]:
        """The recursion, its degree, and its first two terms in the step."""
        last, i = K[self.layers], sp.Symbol("i", integer=True)
        blocks: list[Block] = [
            recursion_equation(),
            Paragraph(("The recursion starts from ", sp.Eq(K[0], 1), ".")),
        ]
        if self.layers > 4:  # the written-out series grows as the square of the depth
            product = sp.Product(A[alpha, 1], (alpha, 1, self.layers))
            return [*blocks, Paragraph("At zero step it leaves"), Equation(last, product)]
        text = prose(
            "{} has degree {} in {}. With {} for {}, it is, to second order in the step,",
            *(last, str(self.degree), K[1], sp.Eq(A[alpha, i], mu**2 * C[alpha, i]), i > 1),
        )
        return [*blocks, Paragraph(text), Equation(last, self.series(2))]

"""The loop over a network's units. SymPy differentiates one link and one unit; this chains them."""

from functools import cache
from typing import Any

import sympy as sp

from workbench.codegen.functions import scalar_function
from workbench.codegen.kernel import Array, Derivative, entry_point

Z, A, U, B = sp.symbols("z a u b", real=True)


@cache
def network_code(
    link: sp.Expr, unit: sp.Expr, shape: tuple[int, ...], derivative: Derivative, precise: bool
) -> Any:
    """Code for any number of units unit(u, b), where u sums link(z, a) over the inputs.

    `shape` is (inputs, outputs, bias, skip); as constants, they let the short loops unroll.
    `layout` is the number of units, then the network's arrangement of β.
    """
    n, m, bias, skip = shape
    by_parameters, by_inputs = derivative == "parameters", derivative == "inputs"
    link_of = scalar_function([Z, A], link, [Z if by_inputs else A], precise=precise)
    unit_of = scalar_function([U, B], unit, [U, B], precise=precise)

    def rows(
        count: int,
        z: Array,
        x: Array,
        value: Array,
        jacobian: Array,
        row_step: int,
        column_step: int,
        layout: Array,
        work: Array,
    ) -> None:
        p, first_a, a_step, first_b, b_step = layout[0], layout[1], layout[2], layout[3], layout[4]
        l, width = p * (n + 1), bias + p + n * skip
        for t in range(count):
            for i in range(m):
                row, own = (t * m + i) * row_step, l + i * width
                total = x[own] * bias
                if by_parameters:
                    for j in range(l, l + m * width * (m > 1)):
                        jacobian[row + j * column_step] = 0
                    jacobian[row + own * column_step] = bias
                if by_inputs:
                    for j in range(n):
                        jacobian[row + j * column_step] = 0
                for j in range(n * skip):
                    total += x[own + bias + p + j] * z[t * n + j]
                    if by_parameters:
                        jacobian[row + (own + bias + p + j) * column_step] = z[t * n + j]
                    if by_inputs:
                        jacobian[row + j * column_step] = x[own + bias + p + j]
                value[t * m + i] = total
            for k in range(p):
                a, b = first_a + k * a_step, first_b + k * b_step
                u = 0.0
                for j in range(n):
                    u += link_of(z[t * n + j], x[a + j])[0]
                output, by_u, by_b = unit_of(u, x[b])
                if u == 0 and not abs(by_u) < 1e300:  # a cusp at a centre, where every link is flat
                    by_u = by_b = 0.0
                for i in range(m):
                    row, w = (t * m + i) * row_step, l + i * width + bias + k
                    value[t * m + i] += x[w] * output
                    chain = x[w] * by_u
                    if by_parameters:
                        jacobian[row + w * column_step] = output
                        jacobian[row + b * column_step] = x[w] * by_b
                        for j in range(n):
                            slope = link_of(z[t * n + j], x[a + j])[1]
                            jacobian[row + (a + j) * column_step] = chain * slope
                    if by_inputs:
                        for j in range(n):
                            slope = link_of(z[t * n + j], x[a + j])[1]
                            jacobian[row + j * column_step] += chain * slope

    return rows if precise else entry_point(rows)

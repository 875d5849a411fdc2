"""The two kinds of number that a derivation runs on: Gaussian rationals and complex128."""

from typing import Any

import numpy as np
import scipy.linalg
import sympy as sp
from numpy.typing import NDArray
from sympy.polys.matrices import DomainMatrix

Array = NDArray[Any]


class Floats:
    """complex128, for scenes whose numbers are not short fractions."""

    dtype: type = complex

    def number(self, value: Any) -> Any:
        return complex(value)

    def array(self, values: Any) -> Array:
        flat = [self.number(x) for x in np.ravel(values)]
        return np.array(flat, dtype=self.dtype).reshape(np.shape(values))

    def zeros(self, *shape: int) -> Array:
        return np.full(shape, self.number(0), dtype=self.dtype)

    def symbolic(self, value: Any) -> sp.Expr:
        keep_imaginary = abs(value.imag) > 1e-10 * abs(value)
        return sp.Float(value.real) + (sp.I * value.imag if keep_imaginary else 0)

    def floats(self, values: Array) -> Array:
        return values

    def conj(self, values: Any) -> Any:
        return np.conj(values)

    def negligible(self, values: Array, scale: float) -> bool:
        return bool(np.abs(values).max(initial=0) <= 1e-12 * scale)

    def solve(self, matrix: Array, right: Array) -> Array:
        return np.linalg.solve(matrix, right)

    def lyapunov(self, J: Array, right: Array) -> Array:
        """C with J C + C J^T = right."""
        return np.asarray(scipy.linalg.solve_sylvester(J, J.T, right)) if J.size else J


class GaussianRationals(Floats):
    """Exact a + b i with rational a and b."""

    dtype = object

    def number(self, value: Any) -> Any:
        return sp.QQ_I.from_sympy(sp.expand_complex(value))

    def symbolic(self, value: Any) -> sp.Expr:
        return sp.QQ_I.to_sympy(sp.QQ_I.convert(value))

    def floats(self, values: Array) -> Array:
        flat = [complex(float(x.x), float(x.y)) for x in values.flat]
        return np.array(flat, dtype=complex).reshape(values.shape)

    def conj(self, values: Any) -> Any:
        return np.frompyfunc(lambda x: x.new(x.x, -x.y), 1, 1)(values)

    def negligible(self, values: Array, scale: float) -> bool:
        return not any(np.ravel(values))

    def solve(self, matrix: Array, right: Array) -> Array:
        if not matrix.size:
            return right
        rows = np.column_stack([matrix, right]).tolist()
        system = DomainMatrix(rows, (len(rows), len(rows[0])), sp.QQ_I).to_sparse()
        reduced, pivots = system.rref(method="GJ")
        if pivots != tuple(range(len(rows))):
            raise np.linalg.LinAlgError("singular matrix")
        return np.array(reduced.to_list(), dtype=object)[:, len(rows) :].reshape(right.shape)

    def lyapunov(self, J: Array, right: Array) -> Array:
        identity = self.array(np.eye(len(J), dtype=int))
        operator = np.kron(J, identity) + np.kron(identity, J)
        return self.solve(operator, right.ravel()).reshape(J.shape)

"""Eight neighbouring entries as one value: a NumPy slice in Python, a vector register compiled.

Numba's own vectoriser spends longer setting up a loop over a short row than running it.
"""

import operator
from collections.abc import Iterable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from workbench.codegen.kernel import Array

LANES = 8


def load(array: Array, start: int) -> Any:
    """Entries start, ..., start + 7 of a flat array, which support indexing, +, -, * and /."""
    return array[start : start + LANES].copy()


def store(array: Array, start: int, lanes: Any) -> None:
    """The inverse of `load`."""
    array[start : start + LANES] = lanes


def total(lanes: Any) -> Any:
    """The sum of the eight entries."""
    return lanes.sum()


def pair_sums(first: Any, second: Any) -> Any:
    """The sums of neighbouring entries: four from `first`, then four from `second`."""
    return np.concatenate([first[::2] + first[1::2], second[::2] + second[1::2]])


def totals_before(lanes: Any) -> Any:
    """For each entry, the sum of those before it."""
    return np.concatenate([0 * lanes[:1], lanes[:-1].cumsum()])


_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(numba.types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: Iterable[int], second: Any = None) -> Any:
    """Entries by index; those from 8 on are of `second`, or else zero."""
    indices = ir.Constant(ir.VectorType(_INDEX, LANES), list(order))
    return builder.shuffle_vector(vector, _VECTOR(None) if second is None else second, indices)


def _lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, values), align=8)


def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _pointer(context, builder, signature, values), align=8)
    return context.get_dummy_value()


def _lower_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (vector,) = values
    for distance in (4, 2, 1):
        vector = builder.fadd(
            vector, _shuffled(builder, vector, [i ^ distance for i in range(LANES)])
        )
    return builder.extract_element(vector, _INDEX(0))


def _lower_entry(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _lower_pair_sums(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first, second = values
    return builder.fadd(
        *(_shuffled(builder, first, range(i, 2 * LANES, 2), second) for i in (0, 1))
    )


def _lower_totals_before(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def delayed(vector: Any, distance: int) -> Any:
        return _shuffled(builder, vector, [LANES] * distance + [*range(LANES - distance)])

    vector = delayed(values[0], 1)
    for distance in (1, 2, 4):
        vector = builder.fadd(vector, delayed(vector, distance))
    return vector


def _teach(function: Any, result: Any, lowering: Any, *arguments: Any) -> None:
    """Make Numba replace calls of `function` on these types by `lowering`."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, given: Any, keywords: Any) -> Any:
            fits = len(given) == len(arguments) and all(map(isinstance, given, arguments))
            return result(*given) if fits else None

    infer_global(function)(Typing)
    lower_builtin(function, *arguments)(lowering)


def _arithmetic(instruction: str) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if kind == _lanes
            else _shuffled(
                builder, builder.insert_element(_VECTOR(None), value, _INDEX(0)), [0] * LANES
            )
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    return lower


_place = (numba.types.Array, numba.types.Integer)
_teach(load, _lanes, _lower_load, *_place)
_teach(store, numba.void, _lower_store, *_place, _Lanes)
_teach(total, numba.float64, _lower_total, _Lanes)
_teach(operator.getitem, numba.float64, _lower_entry, _Lanes, numba.types.Integer)
_teach(pair_sums, _lanes, _lower_pair_sums, _Lanes, _Lanes)
_teach(totals_before, _lanes, _lower_totals_before, _Lanes)
for _name in ("add", "sub", "mul", "truediv"):
    for _left in (_Lanes, numba.types.Float):
        _teach(getattr(operator, _name), _lanes, _arithmetic(f"f{_name[-3:]}"), _left, _Lanes)

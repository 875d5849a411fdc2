"""The one calling convention between models and the loops that train them.

A model's code is `rows(count, z, x, value, jacobian, row_step, column_step, layout, work)`, on flat
arrays. It reads `count` samples from z and the parameters x. For output i of sample t it writes
row = t*outputs + i: `value[row]`, and `jacobian[row*row_step + j*column_step]` for every column j.

Loops receive that code as an address, so they compile once for all models.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from workbench.errors import ModelError

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = Callable[..., None]
# (address or Python function, the model's sizes, its constants and scratch space)
Kernel: TypeAlias = tuple[Any, Array, Array]
# What the Jacobian is taken with respect to.
Derivative: TypeAlias = Literal["nothing", "parameters", "inputs"]

_REALS, _SIZE = numba.types.CPointer(numba.float64), numba.int64
_ARGUMENTS = (_SIZE, *[_REALS] * 4, _SIZE, _SIZE, numba.types.CPointer(_SIZE), _REALS)
_alive: list[Any] = []


def entry_point(rows: Rows) -> Any:
    """The address of `rows` compiled, or `rows` itself when the compiler is off."""
    if numba.config.DISABLE_JIT:
        return rows
    try:
        _alive.append(numba.cfunc(numba.void(*_ARGUMENTS), error_model="numpy")(rows))
    except numba.TypingError as error:
        raise ModelError(
            "The formula does not compile. Special functions other than wofz, comparisons, Max "
            "and Min all need real arguments."
        ) from error
    return _alive[-1].address


def evaluate(
    kernel: Kernel,
    count: int,
    z: Array,
    x: Array,
    value: Array,
    jacobian: Array,
    row_step: int,
    column_step: int,
) -> None:
    """Run a model's code on contiguous arrays, from Python source or from compiled code."""
    rows, layout, work = kernel
    flat = [array.reshape(-1) for array in (z, x, value, jacobian)]
    rows(count, *flat, row_step, column_step, layout, work)


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(typing_context: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, numba.types.Array)
            else context.cast(builder, value, kind, _SIZE)
            for kind, value in zip(
                arguments, numba.core.cgutils.unpack_tuple(builder, values[1]), strict=True
            )
        ]
        prototype = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), passed)
        return context.get_dummy_value()

    return numba.void(address, arguments), generate


@overload(evaluate, jit_options={"_nrt": False, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _evaluate_compiled(*types: Any) -> Any:
    def call(*types: Any) -> None:
        kernel, count, z, x, value, jacobian, row_step, column_step = types
        address, layout, work = kernel
        _call_address(address, (count, z, x, value, jacobian, row_step, column_step, layout, work))

    return call

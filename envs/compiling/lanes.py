"""Short vectors that stay in the processor's registers.

LLVM vectorises a simple loop well, but keeps its sums in memory. A matrix product is several times
faster when they are not. Each lane is computed on its own, so the width changes no result.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.core.extending import models, register_model
from numpy.typing import NDArray

from .jit import primitive
from .stack import CACHE_LINE

Floats = NDArray[np.float32]
Lanes = Any
"""`LANES` numbers. Uncompiled, it is an array."""

FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in FEATURES else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def aligned(values: NDArray[Any]) -> Floats:
    """A flat float32 copy that begins on a cache line, so that no load straddles two."""
    room = np.empty(values.size + CACHE_LINE, np.float32)
    first = -room.ctypes.data % CACHE_LINE // room.itemsize
    room[first : first + values.size] = values.ravel()
    return room[first : first + values.size]


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.layout) == (types.float32, "C")


def vector_at(context: Any, builder: Any, kind: Any, array: Any, first: Any, vector: Any) -> Any:
    """For code generators: a pointer to the `vector` that begins at `array[first]`."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (first, builder.add(first, first.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems, 0)
    return builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())


def _load(typing_context: Any, array: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(vector_at(context, builder, array, args[0], args[1], _VECTOR), align=4)

    return (_LANES(array, types.int64), generate) if _is_floats(array) else None


@primitive(_load)
def load(array: Floats, first: int) -> Lanes:
    """`array[first : first + LANES]`"""
    return np.array(array[first : first + LANES])


def _store(typing_context: Any, array: Any, first: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(
            args[2], vector_at(context, builder, array, args[0], args[1], _VECTOR), align=4
        )
        return context.get_dummy_value()

    return (types.none(array, types.int64, _LANES), generate) if _is_floats(array) else None


@primitive(_store)
def store(array: Floats, first: int, lanes: Lanes) -> None:
    array[first : first + LANES] = lanes


def _add_times(typing_context: Any, total: Any, lanes: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(_VECTOR(None), args[2], ir.IntType(32)(0))
        factors = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fma.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [args[1], factors, args[0]])

    return _LANES(_LANES, _LANES, types.float32), generate


@primitive(_add_times)
def add_times(total: Lanes, lanes: Lanes, factor: float | np.float32) -> Lanes:
    """`total + lanes * factor`, rounded once, even where the processor cannot do that quickly."""
    return total + lanes * np.float32(factor)


def _plus(typing_context: Any, one: Any, other: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda context, builder, _, args: builder.fadd(*args)


@primitive(_plus)
def plus(one: Lanes, other: Lanes) -> Lanes:
    return one + other


def _relu(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = _VECTOR(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), args[0], zeros)

    return _LANES(_LANES), generate


@primitive(_relu)
def relu(lanes: Lanes) -> Lanes:
    return np.maximum(lanes, 0)


def _nonzero(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_LANES), generate


@primitive(_nonzero)
def nonzero(lanes: Lanes) -> int:
    """The bit set of the lanes that are not 0."""
    return sum(1 << int(lane) for lane in np.flatnonzero(lanes))

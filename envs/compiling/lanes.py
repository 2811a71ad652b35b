"""Short vectors that stay in the processor's registers.

LLVM vectorises a simple loop well, but keeps its sums in memory. A matrix product is several times
faster when they are not. Each lane is computed on its own, so the width changes no result.
"""

from collections.abc import Callable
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

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PAIR = ir.VectorType(ir.IntType(32), 2)
_SWAP = _PAIR([1, 0])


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


def _place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], args[1].type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems, 0)
    return builder.bitcast(builder.gep(array.data, [args[1]]), _VECTOR.as_pointer())


def _load(typing_context: Any, array: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(context, builder, signature, args), align=4)

    return (_LANES(array, types.int64), generate) if _is_floats(array) else None


@primitive(_load)
def load(array: Floats, first: int) -> Lanes:
    """`array[first : first + LANES]`"""
    return np.array(array[first : first + LANES])


def _store(typing_context: Any, array: Any, first: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _place(context, builder, signature, args), align=4)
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
def add_times(total: Lanes, lanes: Lanes, factor: float) -> Lanes:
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


def _on_halves(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = (builder.bitcast(arg, _PAIR) for arg in args)
        return builder.bitcast(emit(builder, *pairs), ir.IntType(64))

    return lambda typing_context, one, other: (types.int64(types.int64, types.int64), generate)


def _halves(number: int) -> NDArray[np.int32]:
    return np.array([number], np.int64).view(np.int32)


@primitive(_on_halves(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b)))
def larger_halves(one: int, other: int) -> int:
    """Each number is two int32s side by side, and the result has the larger of each."""
    return int(np.maximum(_halves(one), _halves(other)).view(np.int64)[0])


@primitive(_on_halves(lambda builder, a, b: builder.sub(a, builder.shuffle_vector(b, b, _SWAP))))
def less_swapped_halves(one: int, other: int) -> int:
    """Each half of `one`, less the opposite half of `other`."""
    return int((_halves(one) - _halves(other)[::-1]).view(np.int64)[0])


def _prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_second_cache, as_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [place, to_read, into_second_cache, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@primitive(_prefetch)
def prefetch(array: NDArray[Any], at: int) -> None:
    """Have the processor fetch `array[at]` while other work goes on. It may be out of bounds."""

"""Memory for compiled code, which cannot allocate."""

from typing import Any, TypeVar, cast

import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive
from .records import Record
from .uncompiled import plain, row_of

R = TypeVar("R", bound=Record)
CACHE_LINE = 64


def _stack_copy(typing_context: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = cgutils.alloca_once(builder, context.get_data_type(row))
        place.align = 8
        size = context.get_constant(types.int64, row.size)
        cgutils.raw_memcpy(builder, place, args[0], size, 1)
        return place

    return row(row), generate


def _overwrite(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = context.get_constant(types.int64, source.size)
        cgutils.raw_memmove(builder, args[0], args[1], size, 1)
        return context.get_dummy_value()

    return (types.none(target, source), generate) if target == source else None


@primitive(_stack_copy)
def copy_of(row: R) -> R:
    """A scratch copy of a row. It lives on the stack, so never return it."""
    return cast(R, plain(row_of(row).copy()[()]))


@primitive(_overwrite)
def overwrite(target: R, source: R) -> None:
    """Copy one row onto another."""
    row_of(target)[...] = row_of(source)


def _array_at(context: Any, builder: Any, kind: Any, data: Any, length: int) -> Any:
    item_size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=[context.get_constant(types.intp, length)],
        strides=[context.get_constant(types.intp, item_size)],
        itemsize=item_size,
        meminfo=None,
    )
    return array._getvalue()


def _words(typing_context: Any, row: Any) -> Any:
    kind = types.Array(types.int64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _array_at(context, builder, kind, args[0], row.size // 8)

    return kind(row), generate


@primitive(_words)
def words_of(row: Record) -> NDArray[np.int64]:
    """A row's memory, as 64-bit words."""
    return row_of(row).reshape(1).view(np.int64)


def _stack_array(length: Any, element: Any, is_cleared: bool) -> Any:
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(element.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        item_size = context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, size=length.literal_value)
        if is_cleared:
            size = context.get_constant(types.int64, length.literal_value * item_size)
            cgutils.memset(builder, data, size, 0)
        else:
            data.align = CACHE_LINE
        return _array_at(context, builder, kind, data, length.literal_value)

    return kind(length, element), generate


@primitive(lambda _, length, element: _stack_array(length, element, True), wants_constants=True)
def scratch(length: int, element: Any) -> NDArray[Any]:
    """`scratch(LENGTH, np.int64)`: zeros of a constant length, on the stack like `copy_of`."""
    return cast(NDArray[Any], plain(np.zeros(length, element)))


@primitive(lambda _, length, element: _stack_array(length, element, False), wants_constants=True)
def uncleared(length: int, element: Any) -> NDArray[Any]:
    """`scratch` that begins on a cache line, and holds anything until it is written to."""
    return cast(NDArray[Any], plain(np.full(length, 99, element)))


def _forbid_inlining(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.none(), generate


@primitive(_forbid_inlining)
def never_inline() -> None:
    """For a `large_rule` with megabytes of scratch, which its callers should not all reserve."""


def _memset(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        made = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, made.data, builder.mul(made.nitems, made.itemsize), 0)
        return context.get_dummy_value()

    return (types.none(array), generate) if array.layout == "C" else None


@primitive(_memset)
def clear(array: NDArray[Any]) -> None:
    """Fill a contiguous array with zeros."""
    np.asarray(array)[...] = 0


def _memcpy(typing_context: Any, source: Any, out: Any, offset: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        of, to = (context.make_array(k)(context, builder, a) for k, a in zip((source, out), args))
        if context.enable_boundscheck:
            last = builder.sub(builder.add(args[2], args[3]), args[3].type(1))
            cgutils.do_boundscheck(context, builder, last, to.nitems, 0)
        cgutils.raw_memcpy(builder, builder.gep(to.data, [args[2]]), of.data, args[3], 1)
        return context.get_dummy_value()

    is_bytes = all((each.dtype, each.layout) == (types.int8, "C") for each in (source, out))
    return (types.none(source, out, types.int64, types.int64), generate) if is_bytes else None


@primitive(_memcpy)
def copy_bytes(source: Any, out: NDArray[np.int8], offset: int, size: int) -> None:
    """`out[offset : offset + size] = source[:size]`"""
    for index in range(size):
        out[offset + index] = source[index]

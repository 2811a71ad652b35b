"""Sets of small numbers (cards, squares, actions) as the bits of an int64."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive, rule

_ALL = (1 << 64) - 1
_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


@rule
def bit(member: int) -> int:
    """The set that holds `member` alone."""
    return 1 << member


@rule
def has(bits: int, member: int) -> bool:
    """Whether `member` is in the set."""
    return (bits >> member) & 1 != 0


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def generate_code(typing_context: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, _, args: emit(builder, args[0])

    return generate_code


@primitive(_instruction(lambda builder, bits: builder.ctpop(bits)))
def count(bits: int) -> int:
    """How many members the set has."""
    return (int(bits) & _ALL).bit_count()


@primitive(_instruction(lambda builder, bits: builder.cttz(bits, cgutils.false_bit)))
def lowest(bits: int) -> int:
    """The lowest member, or 64 for the empty set."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


@primitive(_instruction(lambda builder, bits: builder.ctlz(bits, cgutils.false_bit)))
def _leading_zeros(bits: int) -> int:
    return 64 - (int(bits) & _ALL).bit_length()


@rule
def highest(bits: int) -> int:
    """The highest member, or -1 for the empty set."""
    return 63 - _leading_zeros(bits)


@rule
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    # A fixed number of rounds serves most sets, and the processor cannot mispredict it.
    for skipped in range(7):
        bits &= bits - (skipped < index)
    for _ in range(7, index):
        bits &= bits - 1
    return lowest(bits)


def _unaligned_store(typing_context: Any, out: Any, offset: Any, octet: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(out)(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), args[2].type.as_pointer())
        builder.store(args[2], place, align=1)
        return context.get_dummy_value()

    is_bytes = out.layout == "C" and out.dtype in (types.int8, types.boolean)
    return (types.none(out, types.int64, types.int64), generate) if is_bytes else None


@primitive(_unaligned_store)
def _store_eight(out: NDArray[Any], offset: int, octet: int) -> None:
    for index in range(8):
        out[offset + index] = octet >> 8 * index & 1


@rule
def spread(bits: int, out: NDArray[Any], offset: int, size: int) -> None:
    """Write the lowest `size` bits as the bytes of `out` from `offset` on."""
    for member in range(size - 1 if size >= 8 else 0, size):
        out[offset + member] = has(bits, member)  # the last one, for bounds checks to see
    if size >= 8:
        for first in range(0, size - 8, 8):
            _store_eight(out, offset + first, _AS_BYTES[bits >> first & 0xFF])
        _store_eight(out, offset + size - 8, _AS_BYTES[bits >> size - 8 & 0xFF])


def members(bits: int) -> list[int]:
    """The members in rising order, for Python callers."""
    return list(_members(int(bits)))


@functools.lru_cache(maxsize=1 << 14)
def _members(bits: int) -> tuple[int, ...]:
    found, bits = [], bits & _ALL
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return tuple(found)

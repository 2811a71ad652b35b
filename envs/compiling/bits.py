"""Sets of small numbers (cards, squares, actions) as the bits of an int64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from .jit import rule

_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


@rule
def bit(member: int) -> int:
    """The set that holds `member` alone."""
    return 1 << member


@rule
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 != 0


@intrinsic  # type: ignore[untyped-decorator]
def _population(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


count: Callable[[int], int] = _population


@rule
def lowest(bits: int) -> int:
    return int(trailing_zeros(bits))


@rule
def highest(bits: int) -> int:
    """The highest member, or -1 for the empty set."""
    return 63 - int(leading_zeros(bits))


@rule
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    # A fixed number of rounds serves most sets, and the processor cannot mispredict it.
    for skipped in range(7):
        bits &= bits - (skipped < index)
    for _ in range(7, index):
        bits &= bits - 1
    return lowest(bits)


@intrinsic  # type: ignore[untyped-decorator]
def _store_eight(typing_context: Any, out: Any, offset: Any, octet: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(out)(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), args[2].type.as_pointer())
        builder.store(args[2], place, align=1)
        return context.get_dummy_value()

    is_bytes = out.layout == "C" and out.dtype in (types.int8, types.boolean)
    return (types.none(out, types.int64, types.int64), generate) if is_bytes else None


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
    return [member for member in range(int(bits).bit_length()) if int(bits) >> member & 1]

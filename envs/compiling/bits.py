"""Sets of small numbers (cards, squares, actions) as the bits of an int64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from .jit import rule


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
    for _ in range(index):
        bits &= bits - 1
    return lowest(bits)


@rule
def spread(bits: int, out: NDArray[np.int8], offset: int) -> None:
    """Set `out[offset + member]` to 1 for every member."""
    while bits:
        out[offset + lowest(bits)] = 1
        bits &= bits - 1


def members(bits: int) -> list[int]:
    """The members in rising order, for Python callers."""
    return [member for member in range(int(bits).bit_length()) if int(bits) >> member & 1]

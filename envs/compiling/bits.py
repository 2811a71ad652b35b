"""Sets of small numbers (cards, squares, actions) as the bits of an int64."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive, rule
from .lanes import FEATURES, vector_at
from .target import on_gpu

_ALL = (1 << 64) - 1
_HAS_QUICK_PDEP = "+bmi2" in FEATURES and "+vaes" in FEATURES  # AMD's was slow before Zen 3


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


def _pdep(typing_context: Any, source: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
        return builder.call(function, args) if _HAS_QUICK_PDEP else args[0]

    return types.int64(types.int64, types.int64), generate


@primitive(_pdep)
def _deposit(source: int, mask: int) -> int:
    """The members of `mask` whose ranks are in `source`."""
    return sum(1 << each for rank, each in enumerate(members(mask)) if int(source) >> rank & 1)


@rule
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    if _HAS_QUICK_PDEP and not on_gpu():
        return lowest(_deposit(bit(index), bits))
    # A fixed number of rounds serves most sets, and the processor cannot mispredict it.
    for skipped in range(7):
        bits &= bits - (skipped < index)
    for _ in range(7, index):
        bits &= bits - 1
    return lowest(bits)


def _bits_to_bytes(typing_context: Any, out: Any, offset: Any, bits: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = range(size.literal_value)
        vector = ir.VectorType(ir.IntType(8), len(places))
        if "+avx512bw" in FEATURES:  # which has an instruction for it
            low = builder.trunc(args[2], ir.IntType(len(places)))
            is_set = builder.bitcast(low, ir.VectorType(ir.IntType(1), len(places)))
        else:
            octets = builder.bitcast(args[2], ir.VectorType(ir.IntType(8), 8))
            choice = ir.VectorType(ir.IntType(32), len(places))([place // 8 for place in places])
            own = builder.shuffle_vector(octets, octets, choice)
            own = builder.and_(own, vector([1 << place % 8 for place in places]))
            is_set = builder.icmp_unsigned("!=", own, vector(None))
        flags = builder.zext(is_set, vector)
        builder.store(flags, vector_at(context, builder, out, args[0], args[1], vector), align=1)
        return context.get_dummy_value()

    is_bytes = out.layout == "C" and out.dtype in (types.int8, types.boolean)
    if is_bytes and isinstance(size, types.IntegerLiteral):
        return types.none(out, types.int64, types.int64, size), generate
    return None


@primitive(_bits_to_bytes, wants_constants=True)
def _spread_at_once(out: NDArray[Any], offset: int, bits: int, size: int) -> None:
    for member in range(size):
        out[offset + member] = bits >> member & 1


@rule
def spread(bits: int, out: NDArray[Any], offset: int, size: int) -> None:
    """Write the lowest `size` bits as the bytes of `out` from `offset` on."""
    # Two writes that may overlap cover any size up to twice their own.
    if size >= 32:
        _spread_at_once(out, offset, bits, 32)
        _spread_at_once(out, offset + size - 32, bits >> size - 32, 32)
    elif size >= 16:
        _spread_at_once(out, offset, bits, 16)
        _spread_at_once(out, offset + size - 16, bits >> size - 16, 16)
    else:
        for member in range(size):
            out[offset + member] = has(bits, member)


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

"""Pairs of int32s, each held in one int64, and short runs of them in the processor's registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive
from .lanes import FEATURES, LANES, vector_at

Pairs = NDArray[np.int64]
# Other processors would reorder a register through memory, which is slower than one at a time.
RUN = LANES // 2 if "+avx2" in FEATURES else 1
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_RUN, _HALVES = ir.VectorType(_INT64, RUN), ir.VectorType(_INT32, 2 * RUN)
_PICKS = ir.VectorType(ir.IntType(8), RUN)


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_signed(">", one, other), one, other)


def _halves(number: int) -> NDArray[np.int32]:
    return np.array([number], np.int64).view(np.int32)


def _larger_halves(typing_context: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = (builder.bitcast(arg, ir.VectorType(_INT32, 2)) for arg in args)
        return builder.bitcast(_larger(builder, *pairs), _INT64)

    return types.int64(types.int64, types.int64), generate


@primitive(_larger_halves)
def larger_halves(one: int, other: int) -> int:
    """The larger of their first halves, beside the larger of their second."""
    return int(np.maximum(_halves(one), _halves(other)).view(np.int64)[0])


def _raise_to_picked(
    typing_context: Any, best: Any, first: Any, source: Any, start: Any, picks: Any, total: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        here = vector_at(context, builder, best, args[0], args[1], _RUN)
        run = builder.load(vector_at(context, builder, source, args[2], args[3], _RUN), align=8)
        places = builder.load(
            vector_at(context, builder, picks, args[4], _INT64(0), _PICKS), align=1
        )
        places, picked = builder.sext(places, _RUN), _RUN(None)
        for lane in map(_INT32, range(RUN)):  # LLVM knows this for one instruction
            pair = builder.extract_element(run, builder.extract_element(places, lane))
            picked = builder.insert_element(picked, pair, lane)
        picked, before = builder.bitcast(picked, _HALVES), builder.load(here, align=8)

        swap = _HALVES([half ^ 1 for half in range(2 * RUN)])
        totals = builder.insert_element(_HALVES(None), args[5], _INT32(0))
        totals = builder.shuffle_vector(totals, totals, _HALVES(None))
        rest = builder.sub(totals, builder.shuffle_vector(picked, picked, swap))
        picked = builder.select(builder.icmp_signed("!=", args[5], _INT32(0)), rest, picked)

        # A store of only some lanes would stall the next load.
        unpicked = builder.bitcast(builder.ashr(places, _RUN([63] * RUN)), _HALVES)
        raised = _larger(builder, builder.bitcast(before, _HALVES), builder.or_(picked, unpicked))
        builder.store(builder.bitcast(raised, _RUN), here, align=8)
        return context.get_dummy_value()

    return types.none(best, types.int64, source, types.int64, picks, types.int32), generate


@primitive(_raise_to_picked)
def raise_to_picked(
    best: Pairs, first: int, source: Pairs, start: int, picks: NDArray[np.int8], total: int
) -> None:
    """Raise each half of `best[first + i]` to that of `source[start + picks[i]]`, for `RUN` pairs.

    A pick is less than `RUN`, and a pick of -1 finds -1. Unless `total` is 0, a half counts as
    `total` less the other half. Both arrays must hold a whole run from there on.
    """
    for lane, pick in enumerate(picks[:RUN].tolist()):
        halves = _halves(source[start + max(pick, 0)])
        pair = (np.int32(total) - halves[::-1] if total else halves).view(np.int64)[0]
        best[first + lane] = larger_halves(best[first + lane], -1 if pick < 0 else pair)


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

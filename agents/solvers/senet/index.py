"""A perfect index of Senet positions, taken when the sticks are about to be thrown.

Positions are in layers by the number of pieces on the board. Within a layer they are in blocks, one
for each set of occupied squares. A block has a slot for each way to share those pieces between the
thrower and the other side, doubled where a turn can be missed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import count, has, lowest, rule
from folkzoo.envs.contract import FINISHED
from folkzoo.envs.senet.rules import SQUARES, WATER, State

PLACES = 29  # no piece rests in the water
_MAX_ON_BOARD = 14
# [square, k]: the ways to put k pieces on the places before a square.
_BINOMIALS = np.array(
    [
        [math.comb(max(square - 1 - (square > WATER), 0), k) for k in range(_MAX_ON_BOARD + 1)]
        for square in range(SQUARES + 1)
    ]
)


class Values(NamedTuple):
    """The thrower's expected result, from -1 to 1, in every position with up to `pieces` a side."""

    pieces: int
    miss_states: int
    layer_starts: NDArray[np.int64]
    block_sizes: NDArray[np.int64]
    slots: NDArray[np.int64]
    """By pattern: a leading 1, then a bit for each piece, set if it is the thrower's."""
    results: NDArray[np.float32]


def patterns(on_board: int, pieces: int) -> NDArray[np.int64]:
    """The ways to share out the pieces, in the order of their slots."""
    shares = range(max(1, on_board - pieces), min(pieces, on_board - 1) + 1)
    return np.array([bits for bits in range(1 << on_board) if bits.bit_count() in shares], np.int64)


def empty_index(pieces: int, netting: bool) -> Values:
    """The index alone. `layer_starts[-1]` is the length that `results` needs."""
    miss_states, layers = 1 + netting, range(2 * pieces + 1)
    slots, block_sizes = np.zeros(2 << 2 * pieces, np.int64), np.zeros(len(layers), np.int64)
    for on_board in layers:
        shared = patterns(on_board, pieces)
        slots[shared | 1 << on_board] = np.arange(len(shared)) * miss_states
        block_sizes[on_board] = len(shared) * miss_states
    starts = np.cumsum([0, *(math.comb(PLACES, n) * block_sizes[n] for n in layers)])
    nothing = np.zeros(0, np.float32)
    nothing.flags.writeable = False  # as a table's are, so that one compiled kernel serves both
    return Values(pieces, miss_states, starts, block_sizes, slots, nothing)


@rule
def index_of(values: Values, state: State) -> int:
    own = state.pieces[state.turn]
    occupied = state.pieces[0] | state.pieces[1]
    block = pattern = on_board = 0
    while occupied:
        square = lowest(occupied)
        occupied &= occupied - 1
        pattern |= has(own, square) << on_board
        on_board += 1
        block += _BINOMIALS[np.uint64(square), np.uint64(on_board)]
    start = values.layer_starts[on_board] + block * values.block_sizes[on_board]
    return int(start + values.slots[pattern | 1 << on_board] + state.other_misses_turn)


@rule
def covers(values: Values, state: State) -> bool:
    return max(count(state.pieces[0]), count(state.pieces[1])) <= values.pieces


@rule
def exact_result(values: Values, state: State, seat: int) -> float:
    """The seat's expected result with best play, after a move."""
    if state.player == FINISHED:
        return float(state.score[seat])
    result = float(values.results[index_of(values, state)])
    return result if state.turn == seat else -result

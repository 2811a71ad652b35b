"""One sweep of value iteration over a layer.

A hit or a pass stays in its block, so each block is iterated on its own until it settles. A forward
move raises the sum of the occupied squares, so blocks are taken by falling sum. That leaves only
backward moves and the water to need further sweeps. Blocks with the same sum never depend on each
other: threads share them, and the result does not depend on how many threads there are.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import Rows, bit, copy_of, kernel, lowest, rule
from folkzoo.envs.senet.rules import (
    RACING,
    STICK_WEIGHTS,
    WATER,
    State,
    apply_action,
    apply_chance,
    legal_actions,
)
from folkzoo.envs.system.cores import over_slices

from .index import PLACES, Values, exact_result, index_of, patterns

_THROWS = len(STICK_WEIGHTS)
_CHANCES = STICK_WEIGHTS / STICK_WEIGHTS.sum()
_MAX_ROUNDS_IN_BLOCK = 200


class _Moves(NamedTuple):
    """A block's moves, by slot and throw."""

    best_outside: NDArray[np.float64]
    inside_counts: NDArray[np.int64]
    inside: NDArray[np.int64]
    """Slots reached within the block; `~slot` if the other side throws there."""


def blocks_by_level(on_board: int) -> list[NDArray[np.int32]]:
    """Each block's occupied squares, grouped by their sum, the highest first."""
    size = math.comb(PLACES, on_board)
    occupied, sums = np.empty(size, np.int32), np.empty(size, np.int16)
    _list_blocks(on_board, occupied, sums)
    order = np.argsort(-sums, kind="stable")
    return np.split(occupied[order], np.flatnonzero(np.diff(sums[order])) + 1)


def sweep(
    values: Values, template: Rows, levels: list[NDArray[np.int32]], settled: float, threads: int
) -> Iterator[float]:
    """Update every position once, yielding the largest change in each level."""
    shared = patterns(int(levels[0][0]).bit_count(), values.pieces)
    shape = len(shared) * values.miss_states, _THROWS

    for level in levels:

        def work(begin: int, end: int, level: NDArray[np.int32] = level) -> float:
            inside = np.empty((*shape, values.pieces), np.int64)
            moves = _Moves(np.empty(shape), np.empty(shape, np.int64), inside)
            drafts = np.empty(shape[0])
            return _update_blocks(
                values, template, level[begin:end], shared, settled, moves, drafts
            )

        yield max(over_slices(work, len(level), min(threads, len(level) // 64)))


@kernel
def _list_blocks(on_board: int, occupied: NDArray[np.int32], sums: NDArray[np.int16]) -> None:
    places = bit(on_board) - 1
    for block in range(len(occupied)):
        before_water = places & (bit(WATER - 1) - 1)
        squares = before_water << 1 | (places ^ before_water) << 2
        occupied[block], sums[block] = squares, 0
        while squares:
            sums[block] += lowest(squares)
            squares &= squares - 1
        # The next larger number with as many bits.
        carried = places + bit(lowest(places))
        places = carried | (places ^ carried) >> (lowest(places) + 2)


@kernel
def _update_blocks(
    values: Values,
    template: Rows,
    blocks: NDArray[np.int32],
    shared: NDArray[np.int64],
    settled: float,
    moves: _Moves,
    drafts: NDArray[np.float64],
) -> float:
    state = copy_of(template[0])
    state.stage, state.turn, state.max_steps = RACING, 0, 0
    largest_change = 0.0
    for occupied in blocks:
        _arrange(state, occupied, shared[0], 0)
        first = index_of(values, state)
        for slot in range(len(drafts)):
            pattern, misses = divmod(slot, values.miss_states)
            _arrange(state, occupied, shared[pattern], misses)
            _list_moves(values, state, first, slot, moves)
            drafts[slot] = values.results[first + slot]
        for _ in range(_MAX_ROUNDS_IN_BLOCK):
            if _improve(drafts, moves) <= settled:
                break
        for slot in range(len(drafts)):
            largest_change = max(largest_change, abs(drafts[slot] - values.results[first + slot]))
            values.results[first + slot] = drafts[slot]
    return largest_change


@rule
def _arrange(state: State, occupied: int, pattern: int, misses: int) -> None:
    state.pieces[0], state.pieces[1], state.other_misses_turn = 0, 0, misses != 0
    while occupied:
        state.pieces[1 - (pattern & 1)] |= bit(lowest(occupied))
        occupied &= occupied - 1
        pattern >>= 1


@rule
def _list_moves(values: Values, state: State, first: int, slot: int, moves: _Moves) -> None:
    occupied = state.pieces[0] | state.pieces[1]
    for outcome in range(_THROWS):
        apply_chance(state, outcome)
        best, inside, legal = -1.0, 0, legal_actions(state)
        while legal:
            after = copy_of(state)
            apply_action(after, lowest(legal))
            legal &= legal - 1
            if after.pieces[0] | after.pieces[1] == occupied:
                reached = index_of(values, after) - first
                moves.inside[slot, outcome, inside] = ~reached if after.turn else reached
                inside += 1
            else:
                best = max(best, exact_result(values, after, 0))
        moves.best_outside[slot, outcome], moves.inside_counts[slot, outcome] = best, inside


@rule
def _improve(drafts: NDArray[np.float64], moves: _Moves) -> float:
    change = 0.0
    for slot in range(len(drafts)):
        expected = 0.0
        for outcome in range(_THROWS):
            best = moves.best_outside[slot, outcome]
            for move in range(moves.inside_counts[slot, outcome]):
                reached = moves.inside[slot, outcome, move]
                best = max(best, drafts[reached] if reached >= 0 else -drafts[~reached])
            expected += _CHANCES[outcome] * best
        change = max(change, abs(expected - drafts[slot]))
        drafts[slot] = expected
    return change

"""Narrowing the bounds of all positions on one set of occupied squares.

Bounds are on the chance of the side that waits, since after most moves that is the mover. Moves to
other squares are looked up once. Hits stay on these squares, so they are gone over twice;
more rounds save no sweeps.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import (
    Flag,
    Int16,
    Int32,
    Int64,
    Record,
    Rows,
    bit,
    copy_of,
    dtype_of,
    has,
    large_rule,
    lowest,
    rule,
)
from folkzoo.envs.compiling.lanes import aligned
from folkzoo.envs.compiling.pairs import RUN, larger_halves, prefetch, raise_to_picked
from folkzoo.envs.compiling.stack import CACHE_LINE
from folkzoo.envs.senet.rules import (
    REJUVENATION,
    STICK_WEIGHTS,
    State,
    apply_action,
    legal_actions,
)

from .bounds import CERTAIN, NO_MOVE, WON, for_the_other_side, from_stored, over_throws, width
from .index import (
    MUST_LEAVE,
    Index,
    block_offset,
    next_in_rank,
    offset_of,
    pinned,
    sheet_of,
)
from .moves import (
    THROWS,
    WIN,
    Moves,
    arrange,
    ask_the_rules,
    case_of,
    first_case,
    first_shares,
    make_room,
    no_moves,
    occupied_after,
)

_MOST_BLOCKS = 4  # on the same squares: either side throws, with or without a turn owed
_ROUNDS = 2
Ints = NDArray[np.int64]


class Work(NamedTuple):
    """What is known while a group is solved."""

    layout: Index
    chances: NDArray[np.uint16]
    """The table, which has the finished groups."""
    bounds: Ints
    """With `RUN` to spare at the end."""
    places: Ints
    """By sheet: where it begins in `bounds`, or -1 if it is only in the table."""
    sheets: Ints
    """Those of the group."""


class _Listed(Record):
    """A move of the block in hand."""

    first: Int32
    links: Int32
    row: Int32
    sheet: Int16
    keeps_sticks: Flag
    offset: Int64  # of the block that it reaches, in that block's sheet


class Scratch(NamedTuple):
    """One thread's. Up to four blocks on the same squares are in hand at once."""

    moves: Moves
    sheets: Ints
    starts: Ints
    listed: Rows
    """By block: its hits, and its *steps*, which are the moves to other squares."""
    hit_counts: Ints
    without_hits: Ints
    """The mover's best bounds: by block, throw and slot."""
    with_hits: Ints
    """The same, for one block."""
    unpacked: Ints


def new_scratch(pieces: int) -> Scratch:
    slots = _in_runs(math.comb(pieces, pieces // 2))
    return Scratch(
        moves=no_moves(pieces),
        sheets=np.empty(_MOST_BLOCKS, np.int64),
        starts=np.empty(_MOST_BLOCKS, np.int64),
        listed=np.empty((_MOST_BLOCKS, THROWS * pieces), dtype_of(_Listed)),
        hit_counts=np.empty(_MOST_BLOCKS, np.int64),
        without_hits=aligned(np.zeros(2 * _MOST_BLOCKS * THROWS * slots)).view(np.int64),
        with_hits=aligned(np.zeros(2 * THROWS * slots)).view(np.int64),
        unpacked=np.zeros(slots + RUN, np.int64),
    )


@rule
def _in_runs(slots: int) -> int:
    """The length of a throw's row."""
    return (slots + RUN - 1) & -RUN


@rule
def update(work: Work, scratch: Scratch, state: State, occupied: int, enough: int) -> int:
    """Returns the most that a pair of bounds narrowed. If all are within `enough`, none does."""
    blocks = widest = 0
    must_leave = has(occupied, REJUVENATION) and not work.layout.waits_on_26
    for sheet in work.sheets:
        pins = pinned(work.layout, sheet)
        if occupied & pins == pins and (sheet & MUST_LEAVE != 0) == must_leave:
            start = work.places[sheet] + block_offset(work.layout, sheet, occupied)
            scratch.sheets[blocks], scratch.starts[blocks] = sheet, start
            for at in range(np.uint64(start), np.uint64(start + work.layout.slots[sheet])):
                widest = max(widest, width(work.bounds[at]))
            _fetch_block_before(work.bounds, start, work.layout.slots[sheet])
            blocks += 1
    if widest <= enough:
        return 0

    make_room(scratch.moves, scratch.listed.size * len(scratch.unpacked))
    hits = total = 0
    for block in range(blocks):
        _take_steps(work, scratch, block, _list_moves(work, scratch, state, block, occupied))
        hits += scratch.hit_counts[block]
    for turn in range(_ROUNDS if hits else 1):
        narrowed = 0
        for block in range(blocks):
            narrowed = max(narrowed, _back_up(work, scratch, state, block, occupied, turn == 0))
        total += narrowed
    return total


@rule
def _list_moves(work: Work, scratch: Scratch, state: State, block: int, occupied: int) -> int:
    """Lists the hits from the front and the steps from the back. Returns where those begin."""
    index, sheet, listed = work.layout, scratch.sheets[block], scratch.listed[block]
    hits, first_step, slots = 0, len(listed), _in_runs(index.slots[sheet])
    origins = bit(REJUVENATION) if sheet & MUST_LEAVE else occupied
    cases = first_case(index, sheet, occupied)
    while origins:
        origin = lowest(origins)
        origins &= origins - 1
        for throw in range(1, THROWS + 1):
            move = scratch.moves.known[np.uint64(cases + case_of(state, occupied, origin, throw))]
            if move.first == 0:
                ask_the_rules(scratch.moves, move, index, state, sheet, occupied, origin, throw)
            # No branch here could be predicted, so even a move that nobody can make is written.
            is_hit, is_possible = move.step == 0, move.links > 0
            offset = block_offset(index, move.sheet, occupied_after(move, occupied, origin))
            entry = listed[np.uint64(hits if is_hit else first_step - 1)]
            entry.first, entry.links, entry.sheet = move.first, move.links, move.sheet
            entry.keeps_sticks, entry.row, entry.offset = (
                move.keeps_sticks,
                (throw - 1) * slots,
                offset,
            )
            hits += is_possible & is_hit
            first_step -= is_possible & (not is_hit)
    scratch.hit_counts[block] = hits
    return first_step


@rule
def _take_steps(work: Work, scratch: Scratch, block: int, first_step: int) -> None:
    index, best, moves = work.layout, scratch.without_hits, scratch.moves
    first_row = block * len(scratch.with_hits)
    for at in range(np.uint64(THROWS * _in_runs(index.slots[scratch.sheets[block]]))):
        best[np.uint64(first_row) + at] = NO_MOVE
    for number in range(np.uint64(first_step), np.uint64(scratch.listed.shape[1])):
        step = scratch.listed[block, number]
        place, slots = work.places[step.sheet], index.slots[step.sheet]
        if place >= 0:
            _take_better(best, first_row, moves, step, work.bounds, place + step.offset)
            _fetch_block_before(work.bounds, place + step.offset, slots)
            continue
        if step.sheet == WIN:
            scratch.unpacked[0] = WON
        else:
            stored = index.starts[step.sheet] + step.offset
            for slot in range(np.uint64(slots)):
                scratch.unpacked[slot] = from_stored(work.chances[np.uint64(stored) + slot])
            _fetch_block_before(work.chances, stored, slots)
        _take_better(best, first_row, moves, step, scratch.unpacked, 0)


@rule
def _take_better(
    best: Ints, first_row: int, moves: Moves, move: _Listed, bounds: Ints, start: int
) -> None:
    here, total = first_row + move.row, CERTAIN * move.keeps_sticks
    # Unsigned indices spare the test for a negative one, in the loops that take most of the time.
    for link in range(np.uint64(move.first), np.uint64(move.first + move.links)):
        there = start + moves.targets[link]
        raise_to_picked(best, here + moves.origins[link], bounds, there, moves.picks[link], total)


@rule
def _fetch_block_before(array: NDArray[Any], start: int, slots: int) -> None:
    """The next block in a sweep will most likely read that, where this one reads from `start`."""
    at = start - slots
    while at < start:
        prefetch(array, at)
        at += CACHE_LINE // array.itemsize


@rule
def _back_up(
    work: Work, scratch: Scratch, state: State, block: int, occupied: int, is_first: bool
) -> int:
    """One round of Bellman's equation. Returns the most that a pair of bounds narrowed."""
    slots, best = work.layout.slots[scratch.sheets[block]], scratch.with_hits
    first_row, row, any_bits = np.uint64(block * len(best)), _in_runs(slots), 0
    for at in range(np.uint64(THROWS * row)):
        best[at] = scratch.without_hits[first_row + at]
    for number in range(np.uint64(scratch.hit_counts[block])):
        hit = scratch.listed[block, number]
        start = work.places[hit.sheet] + hit.offset
        _take_better(best, 0, scratch.moves, hit, work.bounds, start)
    for slot in range(np.uint64(slots * is_first)):
        for throw in range(THROWS):
            any_bits |= best[np.uint64(throw * row) + slot]
    if any_bits == NO_MOVE:
        _retreat_or_pass(work, scratch, state, block, occupied)

    first, narrowed = np.uint64(scratch.starts[block]), 0
    for slot in range(np.uint64(slots)):
        weighted = 0
        for throw in range(THROWS):
            weighted += STICK_WEIGHTS[throw] * best[np.uint64(throw * row) + slot]
        bounds = for_the_other_side(over_throws(weighted))
        narrowed = max(narrowed, width(work.bounds[first + slot]) - width(bounds))
        work.bounds[first + slot] = bounds
    return narrowed


@large_rule
def _retreat_or_pass(work: Work, scratch: Scratch, state: State, block: int, occupied: int) -> None:
    """Few slots have no forward move, so the rules are asked about each."""
    index, sheet = work.layout, scratch.sheets[block]
    slots, shares = index.slots[sheet], first_shares(index, sheet)
    for slot in range(slots):
        for throw in range(1, THROWS + 1):
            at = (throw - 1) * _in_runs(slots) + slot
            if scratch.with_hits[at] == NO_MOVE:
                arrange(state, index, sheet, occupied, shares, throw)
                best = scratch.with_hits[at] = best_move(work, state)
                scratch.without_hits[block * len(scratch.with_hits) + at] = best
        shares = next_in_rank(shares)


@rule
def best_move(work: Work, state: State) -> int:
    """The mover's bounds, where no move ends the game or leaves the group."""
    best, legal = NO_MOVE, legal_actions(state)
    while legal:
        after = copy_of(state)
        apply_action(after, lowest(legal))
        legal &= legal - 1
        sheet = sheet_of(work.layout, after)
        reached = work.bounds[work.places[sheet] + offset_of(work.layout, sheet, after)]
        best = larger_halves(
            best, for_the_other_side(reached) if after.turn == state.turn else reached
        )
    return best

"""Where each position stands in a table. It is taken when the sticks are about to be thrown.

A *block* is a set of occupied squares, and its *slots* are the ways to share those pieces between
the thrower and the side that waits. A *sheet* holds the blocks that agree in each side's number of
pieces, the occupied exits, whether the thrower must leave 26, and whether a missed turn is owed.

The last two each *pin* a piece: the thrower's on 26, or the waiting side's on 16. A pinned piece
has one square and one owner, so blocks and slots are numbered without it.

Pieces leave an exit only for good. So the sheets with the same exits and numbers of pieces are a
*group* that play never returns to, and each group can be solved before those that lead to it.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import bit, count, has, lowest, members, rule
from folkzoo.envs.senet import Senet
from folkzoo.envs.senet.rules import EXITS, NETTING, REJUVENATION, WATER, State

OWED, MUST_LEAVE = 1, 2  # the lowest bits of a sheet's number
SHEETS = 8 * 8 * 8 * 4
TRACK = bit(WATER) - 2
_FIRST_EXIT = lowest(EXITS)
_HALF = 13  # of the track's squares


class Index(NamedTuple):
    pieces: int
    waits_on_26: bool
    pins_16: bool
    """Play owes a turn only to a piece on 16, but a user's start position can owe one anywhere.
    Such a one is searched. Extra throws could make that search endless, so then all are stored."""
    starts: NDArray[np.int64]
    """By sheet. Those with `MUST_LEAVE` are one throw from stored ones, and are left out."""
    slots: NDArray[np.int64]
    """By sheet: how many each block has."""
    ranks: NDArray[np.int32]
    """[members below, upper half]: what that half adds to a set's rank. The last row: the lower."""


@dataclass(frozen=True)
class Group:
    counts: tuple[int, int]
    exits: int
    sheets: dict[int, int]
    """Each sheet's number of positions, the stored ones first."""
    begin: int
    end: int

    @property
    def on_track(self) -> int:
        return sum(self.counts) - self.exits.bit_count()

    @property
    def size(self) -> int:
        """While it is solved, and so with the sheets that are not stored."""
        return sum(self.sheets.values())

    def leads_to(self, other: "Group") -> bool:
        """Whether one move can: a piece takes an exit, or bears off from one or from 26."""
        fewer = sorted(one - another for one, another in zip(self.counts, other.counts))
        taken, freed = other.exits & ~self.exits, self.exits & ~other.exits
        if fewer == [0, 0]:
            return taken.bit_count() == 1 and not freed
        return fewer == [0, 1] and not taken and freed.bit_count() <= 1

    def __str__(self) -> str:
        exits = "".join(f", {square} taken" for square in members(self.exits))
        return "{} against {}".format(*self.counts) + exits


def layout_of(game: Senet) -> tuple[Index, list[Group]]:
    """The groups are in the table's order, in which no move leads to a later one."""
    pieces, switches = game.options.pieces, game.options.switches
    index = empty_index(pieces, switches.wait_on_rejuvenation, not switches.extra_throws)
    kinds = [0, OWED] if switches.netting else [0]
    kinds += [] if index.waits_on_26 else [kind | MUST_LEAVE for kind in kinds]
    pairs = itertools.combinations_with_replacement(range(pieces, 0, -1), 2)
    keys = [(counts, exits << _FIRST_EXIT) for counts in pairs for exits in range(8)]
    keys.sort(key=lambda key: (sum(key[0]) - key[1].bit_count(), key[1].bit_count()))
    groups, end = [], 0
    for counts, exits in keys:
        sheets, begin = {}, end
        for kind, (own, other) in itertools.product(kinds, dict.fromkeys([counts, counts[::-1]])):
            sheet = sheet_number(own, other, exits, kind)
            blocks, index.slots[sheet] = _shape(index, sheet, own, other, exits)
            if blocks:
                sheets[sheet] = blocks * int(index.slots[sheet])
            if blocks and not kind & MUST_LEAVE:
                index.starts[sheet], end = end, end + sheets[sheet]
        if sheets:
            groups.append(Group(counts, exits, sheets, begin, end))
    return index, groups


def empty_index(pieces: int = 0, waits_on_26: bool = False, pins_16: bool = False) -> Index:
    starts, slots = np.full(SHEETS, -1), np.zeros(SHEETS, np.int64)
    return Index(pieces, waits_on_26, pins_16, starts, slots, _ranks())


def _shape(index: Index, sheet: int, throwers: int, waiting: int, exits: int) -> tuple[int, int]:
    pins = pinned(index, sheet)
    free = throwers + waiting - pins.bit_count()
    squares = REJUVENATION - (not index.waits_on_26) - has(pins, NETTING)
    on_track = free - exits.bit_count()
    blocks = math.comb(squares, on_track) if on_track >= 0 else 0
    return blocks, math.comb(free, throwers - has(pins, REJUVENATION))


@functools.cache
def _ranks() -> NDArray[np.int32]:
    halves, most = np.arange(bit(_HALF)), 2 * 7
    ways = np.array([[math.comb(n, k) for k in range(2 * most)] for n in range(2 * _HALF)])
    ranks = np.zeros((_HALF + 2, len(halves)), np.int32)
    for place in range(_HALF):
        so_far = np.bitwise_count(halves & (bit(place + 1) - 1))
        is_member = halves >> place & 1
        ranks[:-1] += is_member * ways[_HALF + place, so_far + np.arange(_HALF + 1)[:, None]]
        ranks[-1] += is_member * ways[place, so_far]
    return ranks


@rule
def rank_of(index: Index, bits: int) -> int:
    """How many smaller numbers have as many bits."""
    lower, upper = bits & (bit(_HALF) - 1), bits >> _HALF
    first = index.ranks[_HALF + 1, np.uint64(lower)]
    return int(first + index.ranks[np.uint64(count(lower)), np.uint64(upper)])


@rule
def next_in_rank(bits: int) -> int:
    """The next larger number with as many bits. The empty set is followed by every member."""
    if bits == 0:
        return -1
    carried = bits + bit(lowest(bits))
    return carried | (bits ^ carried) >> (lowest(bits) + 2)


@rule
def sheet_number(throwers: int, waiting: int, exits: int, kind: int) -> int:
    return throwers << 8 | waiting << 5 | exits >> _FIRST_EXIT << 2 | kind


@rule
def throwers_in(sheet: int) -> int:
    return sheet >> 8


@rule
def sheet_of(index: Index, state: State) -> int:
    own, other = state.pieces[state.turn], state.pieces[1 - state.turn]
    kind = OWED * state.other_misses_turn
    kind |= MUST_LEAVE * (has(own, REJUVENATION) and not index.waits_on_26)
    return sheet_number(count(own), count(other), (own | other) & EXITS, kind)


@rule
def pinned(index: Index, sheet: int) -> int:
    on_16 = bit(NETTING) if sheet & OWED and index.pins_16 else 0
    return on_16 | (bit(REJUVENATION) if sheet & MUST_LEAVE else 0)


@rule
def block_offset(index: Index, sheet: int, occupied: int) -> int:
    """Where in its sheet a block begins."""
    pins = pinned(index, sheet)
    free = occupied & TRACK & ~pins
    if has(pins, NETTING):
        free = free & (bit(NETTING) - 1) | free >> NETTING << NETTING - 1
    return rank_of(index, free >> 1) * int(index.slots[np.uint64(sheet)])


@rule
def slot_of(index: Index, sheet: int, state: State) -> int:
    free = (state.pieces[0] | state.pieces[1]) & ~pinned(index, sheet)
    shares = place = 0
    while free:
        shares |= has(state.pieces[state.turn], lowest(free)) << place
        free &= free - 1
        place += 1
    return rank_of(index, shares)


@rule
def offset_of(index: Index, sheet: int, state: State) -> int:
    occupied = state.pieces[0] | state.pieces[1]
    return block_offset(index, sheet, occupied) + slot_of(index, sheet, state)


@rule
def is_stored(index: Index, sheet: int, state: State) -> bool:
    pins = pinned(index, sheet)
    return pins & state.pieces[1 - state.turn] == pins

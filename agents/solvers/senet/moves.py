"""Forward moves of whole blocks, found by asking the rules.

With a given throw, the piece on a given square takes every slot of its block to one other block.
Which slots may move, and where each lands, depends only on the piece's place in the order and on a
few squares ahead of it. So the rules are asked once for each such case, and the answer serves
thousands of blocks.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import (
    Flag,
    Int8,
    Int16,
    Int32,
    Record,
    Rows,
    bit,
    copy_of,
    count,
    dtype_of,
    has,
    large_rule,
    lowest,
    rule,
)
from folkzoo.envs.compiling.pairs import RUN
from folkzoo.envs.contract import FINISHED
from folkzoo.envs.senet.rules import (
    NETTING,
    OFF,
    REBIRTH,
    REJUVENATION,
    STICK_WEIGHTS,
    State,
    apply_action,
    forward_movers,
    legal_actions,
    rebirth_square,
)

from .index import MUST_LEAVE, OWED, Index, next_in_rank, pinned, sheet_of, slot_of, throwers_in

THROWS = len(STICK_WEIGHTS)
_KINDS_OF_SHEET = 8  # in a group: who throws, `OWED` and `MUST_LEAVE`
WIN = 0  # in place of a sheet; none has this number
_PLACES, _WINDOWS = 2 * 7, 2 << THROWS + 1
_CASES = OFF * _PLACES * _WINDOWS
# A move that ends elsewhere is the same all along the track.
_SPECIAL_TARGETS = bit(REBIRTH) | bit(NETTING) | -bit(REJUVENATION)
_LINKS = 1 << 22
_STAYS = np.iinfo(np.int16).max


class Move(Record):
    first: Int32  # of its links; 0 until the rules have been asked
    links: Int16
    sheet: Int16
    step: Int8  # from the square that empties to the one that fills; 0 for a hit
    keeps_sticks: Flag


class Moves(NamedTuple):
    """One thread's answers, for one group."""

    known: Rows
    origins: NDArray[np.uint16]
    """With `targets`, the links: where a run of slots begins here, and one in the other block."""
    targets: NDArray[np.uint16]
    picks: NDArray[np.int8]
    """[links, RUN]: which of the run there each slot of the run here reaches, or -1."""
    used: NDArray[np.int64]
    reached: NDArray[np.int16]
    """By slot, while a move is linked."""


def no_moves(pieces: int) -> Moves:
    """For so many pieces in all. Little of this memory is ever touched."""
    known = np.zeros((pieces + 1) * _KINDS_OF_SHEET * _CASES, dtype_of(Move))
    origins, targets = np.empty((2, _LINKS), np.uint16)
    reached = np.empty(math.comb(pieces, pieces // 2) + RUN, np.int16)
    picks = np.empty((_LINKS, RUN), np.int8)
    return Moves(known, origins, targets, picks, np.ones(1, np.int64), reached)


@rule
def make_room(moves: Moves, links: int) -> None:
    if moves.used[0] + links > len(moves.origins):
        for case in range(len(moves.known)):
            moves.known[case].first = 0
        moves.used[0] = 1


@rule
def first_case(index: Index, sheet: int, occupied: int) -> int:
    """With `case_of`, it says where in `known` a move is."""
    place_of_16 = count(occupied & (bit(NETTING) - 1)) * has(pinned(index, sheet), NETTING)
    has_fewer = 2 * throwers_in(sheet) < count(occupied)
    return (place_of_16 * _KINDS_OF_SHEET + 4 * has_fewer + (sheet & (OWED | MUST_LEAVE))) * _CASES


@rule
def case_of(state: State, occupied: int, origin: int, throw: int) -> int:
    if origin < REJUVENATION:
        square = origin * has(_SPECIAL_TARGETS | state.safe_squares, origin + throw)
        # What stands behind the target matters only to a hit.
        seen = bit(throw + has(occupied, origin + throw)) - 1
        window, placed = bit(throw + 1) | occupied >> origin + 1 & seen, origin
    else:
        square, placed = origin, rebirth_square(occupied)
        window = throw << 4 | placed
    return (square * _PLACES + count(occupied & (bit(placed) - 1))) * _WINDOWS + window


@rule
def first_shares(index: Index, sheet: int) -> int:
    """The first slot's pieces of the thrower, as places among those that are not pinned."""
    return bit(throwers_in(sheet) - has(pinned(index, sheet), REJUVENATION)) - 1


@rule
def arrange(state: State, index: Index, sheet: int, occupied: int, shares: int, throw: int) -> None:
    """Make `state` a position of this block, in which seat 0 has thrown."""
    pins = pinned(index, sheet)
    own, free = pins & bit(REJUVENATION), occupied & ~pins
    while shares:
        own |= (shares & 1) << lowest(free)
        free &= free - 1
        shares >>= 1
    state.pieces[0], state.pieces[1] = own, occupied ^ own
    state.turn, state.player, state.throw, state.other_misses_turn = 0, 0, throw, sheet & OWED != 0


@large_rule
def ask_the_rules(
    moves: Moves,
    move: Move,
    index: Index,
    state: State,
    sheet: int,
    occupied: int,
    origin: int,
    throw: int,
) -> None:
    """Fill in `move`. `state` has the game's options, and is scratch."""
    for slot in range(len(moves.reached)):
        moves.reached[slot] = _STAYS
    shares = first_shares(index, sheet)
    for slot in range(index.slots[sheet]):
        arrange(state, index, sheet, occupied, shares, throw)
        shares = next_in_rank(shares)
        if not has(legal_actions(state) << 1 & forward_movers(state), origin):
            continue
        after = copy_of(state)
        apply_action(after, origin - 1)
        reached = after.pieces[0] | after.pieces[1]
        move.step = 0 if reached == occupied else lowest(reached & ~occupied | bit(OFF)) - origin
        move.keeps_sticks = after.turn == 0 and after.player != FINISHED
        move.sheet = WIN if after.player == FINISHED else sheet_of(index, after)
        moves.reached[slot] = 0 if move.sheet == WIN else slot_of(index, move.sheet, after)
    move.first = moves.used[0]
    for first in range(0, index.slots[sheet], RUN):
        _link(moves, first)
    move.links = moves.used[0] - move.first


@rule
def _link(moves: Moves, first: int) -> None:
    """Cover what the run of slots from `first` reaches, with as few runs as will do."""
    while True:
        target, link = _STAYS, moves.used[0]
        for slot in range(first, first + RUN):
            target = min(target, moves.reached[slot])
        if target == _STAYS:
            return
        moves.origins[link], moves.targets[link] = first, target
        for lane in range(RUN):
            pick = moves.reached[first + lane] - target
            moves.picks[link, lane] = pick if pick < RUN else -1
            if pick < RUN:
                moves.reached[first + lane] = _STAYS
        moves.used[0] += 1


@rule
def occupied_after(move: Move, occupied: int, origin: int) -> int:
    return (occupied ^ bit(origin) ^ bit(origin + move.step)) & ~bit(OFF)

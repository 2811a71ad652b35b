"""Forward moves of whole blocks, found by asking the rules.

With a given throw, the piece on a given square takes every slot of its block to one other block.
Which slots may move, and where each lands, depends only on the piece's place in the order and on a
few squares ahead of it. So the rules are asked once for each such case, and the answer serves
thousands of blocks.
"""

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
BUNDLE = 4  # links are followed so many at a time, and some are repeated to fill the last bundle
WIN = 0  # in place of a sheet; none has this number
_PLACES, _WINDOWS = 2 * 7, 2 << THROWS + 1
_CASES = OFF * _PLACES * _WINDOWS
# A move that ends elsewhere is the same all along the track.
_SPECIAL_TARGETS = bit(REBIRTH) | bit(NETTING) | -bit(REJUVENATION)
_LINKS = 1 << 23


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
    """With `targets`, the links: a slot that may move, and the slot that it reaches."""
    targets: NDArray[np.uint16]
    used: NDArray[np.int64]


def no_moves(pieces: int) -> Moves:
    """For so many pieces in all. Little of this memory is ever touched."""
    known = np.zeros((pieces + 1) * _KINDS_OF_SHEET * _CASES, dtype_of(Move))
    origins, targets = np.empty((2, _LINKS), np.uint16)
    return Moves(known, origins, targets, np.ones(1, np.int64))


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
    move.first, move.links = moves.used[0], 0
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
        move.keeps_sticks = after.turn == 0
        move.sheet = WIN if after.player == FINISHED else sheet_of(index, after)
        link = move.first + move.links
        moves.origins[link] = slot
        moves.targets[link] = 0 if move.sheet == WIN else slot_of(index, move.sheet, after)
        move.links += 1
    while move.links % BUNDLE:
        link = move.first + move.links
        again = link - min(move.links, BUNDLE)
        moves.origins[link], moves.targets[link] = moves.origins[again], moves.targets[again]
        move.links += 1
    moves.used[0] += move.links


@rule
def occupied_after(move: Move, occupied: int, origin: int) -> int:
    return (occupied ^ bit(origin) ^ bit(origin + move.step)) & ~bit(OFF)

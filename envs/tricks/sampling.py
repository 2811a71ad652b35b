"""Uniform sampling of the hidden hands, by counting the deals that fit."""

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, bit, count, has, large_rule, lowest, overwrite, rule, scratch
from ..streams import Stream, draw_uniform
from .play import MAX_HANDS, TrickState, cards_held

# One entry for each way to leave 0..8 places free in three hands, or 0..4 in four.
_TABLE_SIZE = 9**3


@large_rule
def deal_unseen_cards(known: TrickState, stream: Stream, worlds: Rows) -> None:
    """Fill `worlds` with `known`, its hands completed in a way that no seat's `lacks` forbids.

    Every such completion is equally likely, and the time does not depend on how few there are.
    The free places in all hands are the digits of one number, `room`.
    """
    unseen = known.pack & ~known.gone & ~known.undealt
    for seat in range(known.seats):
        unseen &= ~known.hands[seat]
    places, strides = scratch(MAX_HANDS, np.int64), scratch(MAX_HANDS, np.int64)
    rooms = 1
    for seat in range(known.seats):
        places[seat] = cards_held(known, seat) - count(known.hands[seat]) if unseen else 0
        strides[seat] = rooms
        rooms *= places[seat] + 1
    if rooms > _TABLE_SIZE:
        raise ValueError("too many hidden cards to sample")
    ways = scratch(_TABLE_SIZE, np.float64)
    _count_completions(known, unseen, places, strides, ways[:rooms])
    if ways[rooms - 1] == 0:
        raise ValueError("no deal fits this view")

    free = scratch(MAX_HANDS, np.int64)
    for index in range(len(worlds)):
        world = worlds[index]
        overwrite(world, known)
        for seat in range(known.seats):
            free[seat] = places[seat]
        room, cards = rooms - 1, unseen
        while cards:
            card = lowest(cards)
            cards ^= bit(card)
            ticket = draw_uniform(stream) * ways[room]
            holder = 0
            for seat in range(known.seats):
                if free[seat] and not has(known.lacks[seat], card) and ticket >= 0:
                    holder = seat
                    ticket -= ways[room - strides[seat]]
            world.hands[holder] |= bit(card)
            free[holder] -= 1
            room -= strides[holder]


@rule
def _count_completions(
    known: TrickState,
    unseen: int,
    places: NDArray[np.int64],
    strides: NDArray[np.int64],
    ways: NDArray[np.float64],
) -> None:
    """`ways[room]`: how many ways the highest unseen cards can fill exactly that room."""
    from_top, free = scratch(33, np.int64), scratch(MAX_HANDS, np.int64)
    while unseen:
        from_top[count(unseen)] = lowest(unseen)
        unseen &= unseen - 1
    ways[0] = 1
    cards_left = 0
    for room in range(1, len(ways)):
        digit = 0
        while free[digit] == places[digit]:
            cards_left -= free[digit]
            free[digit] = 0
            digit += 1
        free[digit] += 1
        cards_left += 1
        for seat in range(known.seats):
            if free[seat] and not has(known.lacks[seat], from_top[cards_left]):
                ways[room] += ways[room - strides[seat]]

"""The hidden hands: sampling and listing them, who can hold each card, and a deal's history."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Rows, bit, count, has, large_rule, lowest, members, overwrite, rule, scratch
from ..streams import Stream, draw_uniform
from .cards import Pack
from .play import MAX_HANDS, TrickState, cards_held

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

# One entry for each way to leave 0..8 places free in three hands, or 0..4 in four.
_TABLE_SIZE = 9**3


@large_rule
def deal_unseen_cards(known: TrickState, stream: Stream, worlds: Rows) -> None:
    """Fill `worlds` with `known`, its hands completed in a way that no seat's `lacks` forbids.

    Every such completion is equally likely, and the time does not depend on how few there are.
    """
    places, strides = scratch(MAX_HANDS, np.int64), scratch(MAX_HANDS, np.int64)
    ways = scratch(_TABLE_SIZE, np.float64)
    unseen, all_room = _tabulate(known, places, strides, ways)
    if ways[all_room] == 0:
        raise ValueError("no deal fits this view")

    free = scratch(MAX_HANDS, np.int64)
    for index in range(len(worlds)):
        world = worlds[index]
        overwrite(world, known)
        for seat in range(known.seats):
            free[seat] = places[seat]
        room, cards = all_room, unseen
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


@large_rule
def list_unseen_cards(known: TrickState, first: int, worlds: Rows) -> int:
    """Fill `worlds` with the completions of `known` from number `first` on. Returns their count."""
    places, strides = scratch(MAX_HANDS, np.int64), scratch(MAX_HANDS, np.int64)
    ways, free = scratch(_TABLE_SIZE, np.float64), scratch(MAX_HANDS, np.int64)
    unseen, all_room = _tabulate(known, places, strides, ways)
    for index in range(len(worlds)):
        overwrite(worlds[index], known)
        for seat in range(known.seats):
            free[seat] = places[seat]
        room, cards, number = all_room, unseen, float(first + index)
        while cards:
            card = lowest(cards)
            cards ^= bit(card)
            for seat in range(known.seats):
                if free[seat] and not has(known.lacks[seat], card):
                    if number < ways[room - strides[seat]]:
                        worlds[index].hands[seat] |= bit(card)
                        free[seat] -= 1
                        room -= strides[seat]
                        break
                    number -= ways[room - strides[seat]]
    return int(ways[all_room])


@rule
def _tabulate(
    known: TrickState,
    places: NDArray[np.int64],
    strides: NDArray[np.int64],
    ways: NDArray[np.float64],
) -> tuple[int, int]:
    """Write each hand's free places and the table `ways`. Returns the unseen cards and their room.

    A *room* is one number whose digits, at these strides, are the free places in all hands.
    """
    unseen = known.pack & ~known.gone & ~known.undealt
    for seat in range(known.seats):
        unseen &= ~known.hands[seat]
    rooms = 1
    for seat in range(known.seats):
        places[seat] = cards_held(known, seat) - count(known.hands[seat]) if unseen else 0
        strides[seat] = rooms
        rooms *= places[seat] + 1
    if rooms > _TABLE_SIZE:
        raise ValueError("too many hidden cards to sample")
    _count_completions(known, unseen, places, strides, ways[:rooms])
    return unseen, rooms - 1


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


@rule
def write_dealing(state: TrickState, events: NDArray[np.int8]) -> int:
    """Write the seat that has or had each card, and return how many cards there are."""
    for seat in range(state.seats):
        cards = state.hands[seat] | state.played[seat]
        while cards:
            events[count(state.pack & (bit(lowest(cards)) - 1))] = seat
            cards &= cards - 1
    return count(state.pack)


@rule
def write_cards(state: TrickState, events: NDArray[np.int8]) -> int:
    """Write the played cards in their order, and return how many there are."""
    cards = state.gone
    while cards:
        events[state.order[lowest(cards)] - 1] = lowest(cards)
        cards &= cards - 1
    return state.cards_played


@contract.start_of_deal.register
def start_of_deal(state: TrickState, start: TrickState) -> None:
    start.deals_done = state.deals_done - (state.player < 0)
    if start.deals_done:
        start.dealer = (state.dealer + state.seats - 1) % state.seats


def unseen_cards(view: Any) -> int:
    return int(view.pack & ~view.gone & ~view.undealt & ~np.bitwise_or.reduce(view.hands))


def possible_holders_of(pack: Pack, view: Any, known: Any) -> dict[str, list[int]]:
    """`known` is the view, with any cards added to hands that the seat can place for certain."""
    free, room, lacks = _constraints(known)

    def can_hold(seat: int, card: int) -> bool:
        if not has(free, card):
            return has(known.hands[seat], card)
        less = [places - (other == seat) for other, places in enumerate(room)]
        has_room = room[seat] > 0 and not has(lacks[seat], card)
        return has_room and not _without_room(free ^ bit(card), less, lacks)

    return {
        pack.name(card): [seat for seat in range(len(room)) if can_hold(seat, card)]
        for card in members(unseen_cards(view))
    }


def cards_without_room(view: Any) -> int:
    """Some unseen cards that the hands cannot all take, or 0 if a deal fits the view."""
    return _without_room(*_constraints(view))


def _constraints(view: Any) -> tuple[int, list[int], list[int]]:
    """The unseen cards; and for each seat, its free places and the cards that it cannot have."""
    seats = range(view.seats)
    room = [int(cards_held(view, seat) - count(view.hands[seat])) for seat in seats]
    return unseen_cards(view), room, [int(view.lacks[seat]) for seat in seats]


def _without_room(unseen: int, room: list[int], lacks: list[int]) -> int:
    """By Hall's theorem, a deal fits unless some seats lack room for what only they can hold."""
    seats = range(len(room))
    for size in seats:
        for some in combinations(seats, size):
            cards = unseen
            for other in set(seats) - set(some):
                cards &= lacks[other] if room[other] else cards
            if cards.bit_count() > sum(room[seat] for seat in some):
                return cards
    return 0

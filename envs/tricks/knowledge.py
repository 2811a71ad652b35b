"""The hidden hands: sampling and listing them, who can hold each card, and a deal's history."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Rows, bit, count, has, large_rule, lowest, members, overwrite, rule, scratch
from ..compiling.stack import never_inline, uncleared
from ..contract import MAX_SEATS
from ..streams import Stream, draw_below, draw_uniform
from .cards import Pack
from .play import (
    MAX_CARDS,
    NOBODY,
    TrickState,
    cards_held,
    is_small,
    passed_by,
    stock_size,
    turns_dealers_card,
)

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

_HOLDERS = MAX_SEATS + 1  # the stock comes after the seats
# A table has one entry for each way to leave places free in the hidden hands.
_SMALL_TABLE = 14**3  # three hands of 13
_LARGE_TABLE = 8**5 * 11  # five hands of 7, and a stock of 10
_SHUFFLES = 200  # which cost far less than a large table, and early in a deal usually fit
_ONE_BEYOND_THE_PACK = MAX_CARDS + 1
_MOST_COUNTED = 2**62 - 1  # so that a sum of two fits

Ints = NDArray[np.int64]


@large_rule
def deal_unseen_cards(known: TrickState, stream: Stream, worlds: Rows) -> None:
    """Fill `worlds` with `known`, its hands completed in a way that no seat's `lacks` forbids.

    Every such completion is equally likely, and the time does not depend on how few there are.
    """
    places, strides = scratch(_HOLDERS, np.int64), scratch(_HOLDERS, np.int64)
    rooms = _count_places(known, places, strides)
    if is_small(known) or rooms <= _SMALL_TABLE:
        _draw(known, places, strides, uncleared(_SMALL_TABLE, np.float64)[:rooms], stream, worlds)
        return
    for index in range(len(worlds)):
        if not _shuffle_until_it_fits(known, places, stream, worlds[index]):
            _draw_by_large_table(known, places, strides, rooms, stream, worlds[index:])
            return


@large_rule
def list_unseen_cards(known: TrickState, copies: int, first: int, worlds: Rows) -> int:
    """List each completion of `known` so many times, and fill `worlds` from number `first` on.

    It returns the length of that list, but no more than 2^62 - 1.
    """
    places, strides = scratch(_HOLDERS, np.int64), scratch(_HOLDERS, np.int64)
    rooms = _count_places(known, places, strides)
    if not is_small(known) and rooms > _SMALL_TABLE:
        return _list_by_large_table(known, places, strides, rooms, copies, first, worlds)
    ways = uncleared(_SMALL_TABLE, np.int64)[:rooms]
    return _list(known, places, strides, ways, copies, first, worlds)


@large_rule
def _draw_by_large_table(
    known: TrickState, places: Ints, strides: Ints, rooms: int, stream: Stream, worlds: Rows
) -> None:
    never_inline()
    _draw(known, places, strides, uncleared(_LARGE_TABLE, np.float64)[:rooms], stream, worlds)


@large_rule
def _list_by_large_table(
    known: TrickState,
    places: Ints,
    strides: Ints,
    rooms: int,
    copies: int,
    first: int,
    worlds: Rows,
) -> int:
    never_inline()
    ways = uncleared(_LARGE_TABLE, np.int64)[:rooms]
    return _list(known, places, strides, ways, copies, first, worlds)


@rule
def hidden_cards(known: TrickState) -> int:
    """The cards that this view cannot place."""
    cards = known.pack & ~known.gone & ~known.undealt & ~known.stock
    for seat in range(known.seats):
        cards &= ~known.hands[seat]
    return cards if turns_dealers_card(known) else cards & ~known.turned


@rule
def _count_places(known: TrickState, places: Ints, strides: Ints) -> int:
    """Write the free places of each hand and of the stock. Returns how many rooms there are.

    A *room* is one number whose digits, at these strides, are the free places of all of them.
    """
    rooms = 1
    for holder in range(_holders(known) if hidden_cards(known) else 0):
        if holder < known.seats:
            places[holder] = cards_held(known, holder) - count(known.hands[holder])
        else:
            places[holder] = stock_size(known) - count(known.stock)
        strides[holder] = rooms
        rooms *= places[holder] + 1
    if rooms > (_SMALL_TABLE if is_small(known) else _LARGE_TABLE):
        raise ValueError("too many hidden cards to sample")
    return rooms


@rule
def _holders(known: TrickState) -> int:
    return known.seats + (stock_size(known) > 0)


@rule
def _is_stock(state: TrickState, holder: int) -> bool:
    return not is_small(state) and holder == state.seats


@rule
def _may_take(known: TrickState, holder: int, free: Ints, card: int) -> bool:
    return free[holder] > 0 and (_is_stock(known, holder) or not has(known.lacks[holder], card))


@rule
def _give(world: TrickState, holder: int, card: int, free: Ints) -> None:
    free[holder] -= 1
    if _is_stock(world, holder):
        world.stock |= bit(card)
    else:
        world.hands[holder] |= bit(card)


@rule
def _begin(world: TrickState, known: TrickState, free: Ints, places: Ints) -> None:
    overwrite(world, known)
    for holder in range(_holders(known)):
        free[holder] = places[holder]


@large_rule
def _draw(
    known: TrickState,
    places: Ints,
    strides: Ints,
    ways: NDArray[np.float64],
    stream: Stream,
    worlds: Rows,
) -> None:
    _count_completions(known, places, strides, ways, np.inf)
    if ways[len(ways) - 1] == 0:
        raise ValueError("no deal fits this view")
    free, hidden = scratch(_HOLDERS, np.int64), hidden_cards(known)
    for index in range(len(worlds)):
        _begin(worlds[index], known, free, places)
        room, cards = len(ways) - 1, hidden
        while cards:
            card = lowest(cards)
            cards ^= bit(card)
            ticket, drawn = draw_uniform(stream) * ways[room], 0
            for holder in range(_holders(known)):
                if _may_take(known, holder, free, card) and ticket >= 0:
                    drawn = holder
                    ticket -= ways[room - strides[holder]]
            _give(worlds[index], drawn, card, free)
            room -= strides[drawn]


@large_rule
def _list(
    known: TrickState,
    places: Ints,
    strides: Ints,
    ways: Ints,
    copies: int,
    first: int,
    worlds: Rows,
) -> int:
    _count_completions(known, places, strides, ways, _MOST_COUNTED)
    free, hidden = scratch(_HOLDERS, np.int64), hidden_cards(known)
    for index in range(len(worlds)):
        _begin(worlds[index], known, free, places)
        room, cards, number = len(ways) - 1, hidden, (first + index) // copies
        while cards:
            card = lowest(cards)
            cards ^= bit(card)
            for holder in range(_holders(known)):
                if _may_take(known, holder, free, card):
                    if number < ways[room - strides[holder]]:
                        _give(worlds[index], holder, card, free)
                        room -= strides[holder]
                        break
                    number -= ways[room - strides[holder]]
    total = int(ways[len(ways) - 1])
    return total * copies if total <= _MOST_COUNTED // copies else _MOST_COUNTED


@rule
def _count_completions(
    known: TrickState, places: Ints, strides: Ints, ways: NDArray[Any], most: float
) -> None:
    """`ways[room]`: how many ways the highest hidden cards can fill exactly that room.

    Six hands can lie in more ways than an integer holds. So sampling counts in floats, and listing
    in integers that stop at `most`.
    """
    from_top, free = scratch(_ONE_BEYOND_THE_PACK, np.int64), scratch(_HOLDERS, np.int64)
    hidden = hidden_cards(known)
    while hidden:
        from_top[count(hidden)] = lowest(hidden)
        hidden &= hidden - 1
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
        total = 0 * ways[0]
        for holder in range(_holders(known)):
            if _may_take(known, holder, free, from_top[cards_left]):
                total = min(total + ways[room - strides[holder]], most)
        ways[room] = total


@large_rule
def _shuffle_until_it_fits(
    known: TrickState, places: Ints, stream: Stream, world: TrickState
) -> bool:
    """Rejection sampling, which gives up after some tries. Returns whether `world` fits."""
    free, hidden = scratch(_HOLDERS, np.int64), hidden_cards(known)
    for _ in range(_SHUFFLES):
        _begin(world, known, free, places)
        cards = hidden
        while cards:
            ticket, holder = draw_below(stream, count(cards)), 0
            while ticket >= free[holder]:
                ticket, holder = ticket - free[holder], holder + 1
            if not _may_take(known, holder, free, lowest(cards)):
                break
            _give(world, holder, lowest(cards), free)
            cards &= cards - 1
        if not cards:
            return True
    return False


@rule
def write_dealing(state: TrickState, events: NDArray[np.int8]) -> int:
    """Write the place that each card was dealt to, and return how many cards there are."""
    for seat in range(state.seats):
        _write_place(state, state.hands[seat] | state.played[seat], seat, events)
    _write_place(state, state.stock, state.seats, events)
    _write_place(state, state.turned, state.seats + 1, events)
    for seat in range(state.seats):
        _write_place(state, passed_by(state, seat), seat, events)
    _write_place(state, state.kitty, state.seats, events)
    return count(state.pack)


@rule
def _write_place(state: TrickState, cards: int, place: int, events: NDArray[np.int8]) -> None:
    while cards:
        events[count(state.pack & (bit(lowest(cards)) - 1))] = place
        cards &= cards - 1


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


def possible_holders_of(pack: Pack, view: Any, known: Any) -> dict[str, list[int]]:
    """`known` is the view, with any cards added to hands that the seat can place for certain."""
    free, room, lacks = _constraints(known)
    holders = [*range(view.seats), NOBODY]

    def can_hold(seat: int, card: int) -> bool:
        if not has(free, card):
            return seat < view.seats and has(known.hands[seat], card)
        less = [places - (other == seat) for other, places in enumerate(room)]
        has_room = room[seat] > 0 and not has(lacks[seat], card)
        return has_room and not _without_room(free ^ bit(card), less, lacks)

    return {
        pack.name(card): [name for seat, name in enumerate(holders) if can_hold(seat, card)]
        for card in members(hidden_cards(view))
    }


def cards_without_room(view: Any) -> int:
    """Some unseen cards that the hands cannot all take, or 0 if a deal fits the view."""
    return _without_room(*_constraints(view))


def _constraints(view: Any) -> tuple[int, list[int], list[int]]:
    """The hidden cards; and for each seat and the stock, its free places and what it lacks."""
    seats = range(view.seats)
    room = [int(cards_held(view, seat) - count(view.hands[seat])) for seat in seats]
    lacks = [int(view.lacks[seat]) for seat in seats]
    return hidden_cards(view), [*room, stock_size(view) - count(view.stock)], [*lacks, 0]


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

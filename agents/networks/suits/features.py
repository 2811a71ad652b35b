"""What the `suits` network is shown of the mover's view. Every feature is a 0 or a 1.

A suit shows only its cards that are still in play, packed into slots from the lowest. So the
eight under the ace and the seven under the king are the same position, once the rest have gone.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import (
    Int64,
    Record,
    Rows,
    bit,
    copy_of,
    count,
    dtype_of,
    generic,
    has,
    highest,
    kernel,
    large_rule,
    lowest,
    rule,
    scratch,
)
from folkzoo.envs.compiling.stack import uncleared
from folkzoo.envs.compiling.target import own_rows
from folkzoo.envs.contract import GameState, seats_after
from folkzoo.envs.devices.arrays import device_of, zeros
from folkzoo.envs.devices.launch import launch
from folkzoo.envs.tricks.play import (
    MAX_HANDS,
    TrickState,
    cards_above,
    cards_below,
    cards_held,
    cards_that_beat,
    suit_of,
)

SUITS, SLOTS, CARDS, CALLS = 4, 8, 32, 8

# A suit's features: counts and facts, then planes with a slot for each card.
_MY_LENGTH, _UNSEEN_LENGTH, _IS_LED, _SUIT_FACTS, _MINE_FROM_TOP = 0, 9, 18, 19, 24
_MINE, _UNSEEN, _BEST, _BEATS, _SPECIAL, _TOPS, _BOTTOMS, _THEIR_TOP, _OTHER_SEATS = range(
    32, 104, SLOTS
)
# For each other seat. The last four are the cards that it passed over, in each manner of playing.
_LACKS, _HOLDS, _LED, _DUCKED, _OVERTOOK, _DISCARDED = range(6)
_SEAT_PLANES = 6
_ALL_SEAT_PLANES = MAX_HANDS * _SEAT_PLANES

_CARDS_IN_HAND, _CARDS_IN_TRICK, _HEADING, _DEALER = 0, 9, 14, 19
# How many of my cards could lose a trick that I lead, would in a long suit, and could win one.
_LOSERS, _LIKELY_LOSERS, _WINNERS, _TABLE_FACTS = 24, 33, 42, 56
TABLE_SIZE = 112
MAX_ACTIVE = 192
"""Of one suit or of the table."""
PARTS = SUITS + 1
ALL_ACTIVE = PARTS * MAX_ACTIVE


class Facts(Record):
    """What one game adds to the features that all trick games share."""

    special: Int64
    """The cards that count for something."""
    known: Annotated[list[int], np.int64, MAX_HANDS]
    """By seat, the cards that the mover knows it to have had."""
    table: Int64
    """Up to 56 bits."""
    suits: Annotated[list[int], np.int8, SUITS]
    """Up to 5 bits each."""
    stake: Int64
    """The unit of the values and of the cards' scores, in the game's whole units."""
    call_stake: Int64
    """The unit of the scores of the actions after the cards."""


@generic
def write_facts(view: GameState, facts: Facts) -> None:
    """Fill a row of zeros, from what the mover knows. A game needs this for a `suits` network."""


FACTS = np.zeros(1, dtype_of(Facts))
"""A kernel copies this, since it cannot make a row."""


@rule
def suit_size(seats: int) -> int:
    return _OTHER_SEATS + (seats - 1) * _SEAT_PLANES * SLOTS


def input_size(seats: int) -> int:
    """The suits, the table, each card's slot, and the two stakes as two digits each."""
    return SUITS * suit_size(seats) + TABLE_SIZE + CARDS + 4


def encode(view: View) -> NDArray[np.int8]:
    """[rows, input_size]: the network's inputs, for torch."""
    device = device_of(view.states)
    out = zeros((len(view), input_size(view.game.players)), np.int8, device)
    launch(_encode, view.states, zeros(1, FACTS.dtype, device), out)
    return out


@kernel
def _encode(views: Rows, facts: Rows, out: NDArray[np.int8]) -> None:
    active, counts = uncleared(ALL_ACTIVE, np.int16), scratch(PARTS, np.int64)
    slots = scratch(CARDS, np.int8)
    for row in own_rows(len(views)):
        size, own = suit_size(views[row].seats), copy_of(facts[0])
        list_features(views[row], own, slots, active, counts)
        for part in range(PARTS):
            for index in range(counts[part]):
                out[row, part * size + active[part * MAX_ACTIVE + index]] = 1
        rest = out[row, SUITS * size + TABLE_SIZE :]
        for card in range(CARDS):
            rest[card] = slots[card]
        rest[CARDS], rest[CARDS + 1] = divmod(own.stake, 128)
        rest[CARDS + 2], rest[CARDS + 3] = divmod(own.call_stake, 128)


@large_rule
def list_features(
    view: TrickState,
    facts: Facts,
    slots: NDArray[np.int8],
    active: NDArray[np.int16],
    counts: NDArray[np.int64],
) -> None:
    """List the features that are 1 in each suit, and then in the table.

    `slots[card]` becomes 8 × suit + slot. It reads only what the mover knows of a whole state.
    """
    write_facts(view, facts)
    me, hand = view.player, view.hands[view.player]
    unseen, best = view.pack & ~view.gone & ~hand, bit(view.best_card) if view.trick else 0
    tops = bottoms = their_tops = likely_losers = 0
    for suit in range(SUITS):
        first = suit * view.suit_length
        cards = (bit(view.suit_length) - 1) << first
        live, mine, theirs = (hand | unseen | best) & cards, hand & cards, unseen & cards
        counts[suit] = 0
        for card in range(first, first + view.suit_length):
            slots[card] = SLOTS * suit + min(count(live & (bit(card) - 1)), SLOTS - 1)
        _add(suit, _MY_LENGTH + count(mine), active, counts)
        _add(suit, _UNSEEN_LENGTH + count(theirs), active, counts)
        _add_bits(suit, _IS_LED, view.suit_led & cards != 0, active, counts)
        _add_bits(suit, _SUIT_FACTS, facts.suits[suit], active, counts)
        tops |= mine & ~(bit(highest(theirs) + 1) - 1)
        their_tops |= bit(highest(theirs)) if theirs else 0
        if 2 * count(tops & cards) < count(theirs):
            likely_losers += count(mine & ~tops)
        bottoms |= mine & (bit(lowest(theirs)) - 1 if theirs else -1)
        while mine:
            _add(suit, _MINE_FROM_TOP + count(live >> lowest(mine) + 1), active, counts)
            mine &= mine - 1
    _add_cards(_MINE, hand, slots, active, counts)
    _add_cards(_UNSEEN, unseen, slots, active, counts)
    _add_cards(_BEST, best, slots, active, counts)
    _add_cards(_BEATS, cards_that_beat(view) & (hand | unseen), slots, active, counts)
    _add_cards(_SPECIAL, facts.special & (hand | unseen | best), slots, active, counts)
    _add_cards(_TOPS, tops, slots, active, counts)
    _add_cards(_BOTTOMS, bottoms, slots, active, counts)
    _add_cards(_THEIR_TOP, their_tops, slots, active, counts)
    _add_other_seats(view, facts, unseen, slots, active, counts)

    counts[SUITS] = 0
    _add(SUITS, _LOSERS + count(hand & ~tops), active, counts)
    _add(SUITS, _LIKELY_LOSERS + likely_losers, active, counts)
    _add(SUITS, _WINNERS + count(hand & ~bottoms), active, counts)
    _add(SUITS, _CARDS_IN_HAND + cards_held(view, me), active, counts)
    _add(SUITS, _CARDS_IN_TRICK + count(view.trick), active, counts)
    if view.trick:
        _add(SUITS, _HEADING + seats_after(view, me, view.best_seat), active, counts)
    if view.tricks_done == 0:
        _add(SUITS, _DEALER + seats_after(view, me, view.dealer), active, counts)
    _add_bits(SUITS, _TABLE_FACTS, facts.table, active, counts)


@rule
def _add_other_seats(
    view: TrickState,
    facts: Facts,
    unseen: int,
    slots: NDArray[np.int8],
    active: NDArray[np.int16],
    counts: NDArray[np.int64],
) -> None:
    planes = scratch(_ALL_SEAT_PLANES, np.int64)
    _note_passed_over(view, planes)
    placed = 0
    for seat in range(view.seats):
        placed |= facts.known[seat]
    for seat in range(view.seats):
        if seat == view.player:
            continue
        own, known = planes[seat * _SEAT_PLANES :], facts.known[seat] & unseen
        is_whole_hand = count(known) == cards_held(view, seat)
        open_cards = 0 if is_whole_hand else unseen & ~view.lacks[seat] & ~placed
        own[_LACKS], own[_HOLDS] = unseen & ~open_cards & ~known, known
        first = _OTHER_SEATS + (seats_after(view, view.player, seat) - 1) * _SEAT_PLANES * SLOTS
        for plane in range(_SEAT_PLANES):
            cards = own[plane] & open_cards if plane >= _LED else own[plane]
            _add_cards(first + plane * SLOTS, cards, slots, active, counts)


@rule
def _note_passed_over(view: TrickState, planes: NDArray[np.int64]) -> None:
    """A seat that ducks with a seven under the king seldom holds the cards between the two."""
    cards, seats = scratch(CARDS, np.int8), scratch(CARDS, np.int8)
    for seat in range(view.seats):
        played = view.played[seat]
        while played:
            place = view.order[lowest(played)] - 1
            cards[place], seats[place] = lowest(played), seat
            played &= played - 1
    best, left_in_trick = 0, 0
    for place in range(view.cards_played):
        card, own = cards[place], planes[seats[place] * _SEAT_PLANES :]
        if left_in_trick == 0:
            own[_LED] |= cards_below(view, card)
            best, left_in_trick = card, view.seats
        elif not has(suit_of(view, best), card):
            own[_DISCARDED] |= cards_above(view, card)
        elif card < best:
            own[_DUCKED] |= cards_above(view, card) & cards_below(view, best)
        else:
            own[_OVERTOOK] |= cards_below(view, best)
            best = card
        left_in_trick -= 1


@rule
def _add(part: int, feature: int, active: NDArray[np.int16], counts: NDArray[np.int64]) -> None:
    active[part * MAX_ACTIVE + counts[part]] = feature
    counts[part] += 1


@rule
def _add_bits(
    part: int, first: int, bits: int, active: NDArray[np.int16], counts: NDArray[np.int64]
) -> None:
    rest = int(bits)
    while rest:
        _add(part, first + lowest(rest), active, counts)
        rest &= rest - 1


@rule
def _add_cards(
    plane: int,
    cards: int,
    slots: NDArray[np.int8],
    active: NDArray[np.int16],
    counts: NDArray[np.int64],
) -> None:
    while cards:
        slot = slots[lowest(cards)]
        _add(slot >> 3, plane + (slot & 7), active, counts)
        cards &= cards - 1

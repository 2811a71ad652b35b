"""The observation fields that trick games share. Seats count clockwise from the observer."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import bit, count, has, rule, spread
from ..compiling.stack import copy_bytes
from ..contract import next_seat, seats_after
from ..fields import Layout
from .exchange import places_to_pass, received_by
from .play import TrickState, cards_that_beat, has_kitty, passed_by, trumps_of

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


def trick_layout(cards: int, seats: int, tricks: int) -> Layout:
    """The leading fields, in the order in which `observe_tricks` writes them."""
    layout = Layout()
    layout.add("hand", cards, "the cards that I hold", is_private=True)
    layout.add("trick", cards, "the cards in the current trick")
    layout.add("beating", cards, "my cards that would head the current trick")
    layout.add("played", seats * cards, "by seat, the cards that it has played in this deal")
    layout.add("order", cards, "each played card's place in this deal, from 1", high=cards)
    layout.add("voids", seats * 4, "by seat, the suits that it has failed to follow")
    layout.add("suit_lengths", 4, "how many cards I hold in each suit", high=cards // 4)
    layout.add("tricks_won", seats, "by seat", high=tricks)
    layout.add("trick_number", tricks, "one-hot: the tricks completed so far")
    layout.add("dealer", seats, "one-hot")
    layout.add("leader", seats, "one-hot: who leads the current trick")
    layout.add("heading", seats, "one-hot: whose card heads the current trick")
    layout.add("to_move", seats, "one-hot; all zero at the end")
    return layout


def whole_layout(cards: int, seats: int, tricks: int, calls: int) -> Layout:
    """The observation of a game that registers none of its own."""
    layout = trick_layout(cards, seats, tricks)
    layout.add("trumps", cards, "the cards that are trumps")
    layout.add("turned", cards, "one-hot: the card that was turned up")
    layout.add("won", seats * cards, "by seat, the cards in the tricks that it has taken")
    layout.add("passed", cards, "the cards that I passed on or laid away", is_private=True)
    layout.add("received", cards, "those passed to me, or a kitty that I saw", is_private=True)
    layout.add("receiver", seats, "one-hot: whom I pass to in this deal; myself if nobody")
    layout.add("taker", seats, "one-hot: who took up the stock")
    layout.add("is_passing", 1, "whether cards are being passed on or laid away")
    if calls:
        layout.add("is_calling", 1, "whether the seats are making calls")
        layout.add("calls", seats * calls, "by seat, the calls that it has made in this deal")
        layout.add("last_calls", seats * calls, "by seat, one-hot: its latest call")
    return layout


@contract.observe.register
def observe(view: TrickState, seat: int, out: NDArray[np.int8]) -> None:
    # With constants for the commonest table, the compiler unrolls every loop.
    if view.suit_length == 13 and view.seats == 4:
        _observe(view, seat, out, 52, 4)
    else:
        _observe(view, seat, out, 4 * view.suit_length, view.seats)


@rule
def _observe(view: TrickState, seat: int, out: NDArray[np.int8], cards: int, seats: int) -> None:
    trumps = observe_tricks(view, seat, out, cards, seats, view.hand_size)
    turned, won = trumps + cards, trumps + 2 * cards
    passed, received = won + seats * cards, won + (seats + 1) * cards
    receiver = received + cards
    taker, is_passing = receiver + seats, receiver + 2 * seats
    if view.trumps | view.turned:
        spread(view.trumps, out, trumps, cards)
        spread(view.turned, out, turned, cards)
    for place in range(seats):
        spread(view.won[(seat + place) % seats], out, won + place * cards, cards)
    spread(view.passed[seat], out, passed, cards)
    spread(received_by(view, seat), out, received, cards)
    out[receiver + places_to_pass(view)] = 1
    if has_kitty(view):
        out[taker + seats_after(view, seat, view.taker)] = 1
    out[is_passing] = view.is_passing
    if view.kinds_of_call:
        _observe_calls(view, seat, out, is_passing + 1)


@rule
def _observe_calls(view: TrickState, seat: int, out: NDArray[np.int8], is_calling: int) -> None:
    out[is_calling] = view.is_calling
    kinds, have_called = view.kinds_of_call, 0
    for place in range(view.calls_made - 1, -1, -1):
        caller = view.callers[place]
        entry = is_calling + 1 + seats_after(view, seat, caller) * kinds + view.calls[place]
        out[entry] = 1
        out[entry + view.seats * kinds] |= not has(have_called, caller)
        have_called |= bit(caller)


@rule
def observe_tricks(
    view: TrickState, seat: int, out: NDArray[np.int8], cards: int, seats: int, tricks: int
) -> int:
    """Write the fields of `trick_layout`, and return where they end."""
    suit_length = cards // 4
    played, order = 3 * cards, (3 + seats) * cards
    voids = order + cards
    suit_lengths = voids + 4 * seats
    tricks_won = suit_lengths + 4
    trick_number = tricks_won + seats
    dealer = tricks  # this and the next are counted from `trick_number`
    leader, heading, to_move = dealer + seats, dealer + 2 * seats, dealer + 3 * seats

    # It gathers neighbouring flags into one bit set, since each write costs more than a shift.
    hand = view.hands[seat] & ~passed_by(view, seat)
    if cards <= 32:
        spread(hand | view.trick << cards, out, 0, 2 * cards)
    else:
        spread(hand, out, 0, cards)
        spread(view.trick, out, cards, cards)
    spread(hand & cards_that_beat(view), out, 2 * cards, cards)
    copy_bytes(view.order, out, order, cards)
    first_suit = (1 << suit_length) - 1
    by_suit = view.pack  # less the trumps, such as jacks, that do not follow their printed suits
    for suit in range(4):
        out[suit_lengths + suit] = count(hand >> suit * suit_length & first_suit)
        printed = first_suit << suit * suit_length & view.pack
        if printed & ~trumps_of(view):
            by_suit &= ~(printed & trumps_of(view))
    other = seat
    for place in range(seats):
        if place < view.seats:
            spread(view.played[other], out, played + place * cards, cards)
            out[tricks_won + place] = view.tricks_won[other]
            may_hold = by_suit & ~view.lacks[other]
            for suit in range(4):
                out[voids + 4 * place + suit] = may_hold >> suit * suit_length & first_suit == 0
            other = next_seat(view, other)
    one_hots = (
        bit(view.tricks_done) & bit(tricks) - 1
        | bit(dealer + seats_after(view, seat, view.dealer))
        | bit(leader + seats_after(view, seat, view.leader))
        | (view.trick != 0) << heading + seats_after(view, seat, view.best_seat)
        | (view.player >= 0) << to_move + seats_after(view, seat, max(view.player, 0))
    )
    spread(one_hots, out, trick_number, to_move + seats)
    return trick_number + to_move + seats

"""The observation fields that trick games share. Seats count clockwise from the observer."""

import numpy as np
from numpy.typing import NDArray

from ..compiling import bit, count, rule, spread
from ..compiling.stack import copy_bytes
from ..contract import next_seat, seats_after
from ..fields import Layout
from .play import TrickState, cards_that_beat

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


def trick_layout(cards: int, seats: int) -> Layout:
    """The leading fields, in the order in which `observe_tricks` writes them."""
    layout = Layout()
    layout.add("hand", cards, "the cards that I hold", is_private=True)
    layout.add("trick", cards, "the cards in the current trick")
    layout.add("beating", cards, "my cards that would head the current trick")
    layout.add("played", seats * cards, "by seat, the cards that it has played in this deal")
    layout.add("order", cards, "each played card's place in this deal, from 1", high=cards)
    layout.add("voids", seats * 4, "by seat, the suits that it has failed to follow")
    layout.add("suit_lengths", 4, "how many cards I hold in each suit", high=cards // 4)
    layout.add("tricks_won", seats, "by seat", high=cards // 4)
    layout.add("trick_number", cards // 4, "one-hot: the tricks completed so far")
    layout.add("dealer", seats, "one-hot")
    layout.add("leader", seats, "one-hot: who leads the current trick")
    layout.add("heading", seats, "one-hot: whose card heads the current trick")
    layout.add("to_move", seats, "one-hot; all zero at the end")
    return layout


@rule
def observe_tricks(
    view: TrickState, seat: int, out: NDArray[np.int8], cards: int, seats: int
) -> None:
    suit_length = cards // 4
    played, order = 3 * cards, (3 + seats) * cards
    voids = order + cards
    suit_lengths = voids + 4 * seats
    tricks_won = suit_lengths + 4
    trick_number = tricks_won + seats
    dealer = suit_length  # this and the next are counted from `trick_number`
    leader, heading, to_move = dealer + seats, dealer + 2 * seats, dealer + 3 * seats

    # It gathers neighbouring flags into one bit set, since each write costs more than a shift.
    hand = view.hands[seat]
    spread(hand | view.trick << cards, out, 0, 2 * cards)
    spread(hand & cards_that_beat(view), out, 2 * cards, cards)
    copy_bytes(view.order, out, order, cards)
    first_suit = (1 << suit_length) - 1
    for suit in range(4):
        out[suit_lengths + suit] = count(hand >> suit * suit_length & first_suit)
    other = seat
    for place in range(seats):
        if place < view.seats:
            spread(view.played[other], out, played + place * cards, cards)
            out[tricks_won + place] = view.tricks_won[other]
            may_hold = view.pack & ~view.lacks[other]
            for suit in range(4):
                out[voids + 4 * place + suit] = may_hold >> suit * suit_length & first_suit == 0
            other = next_seat(view, other)
    one_hots = (
        bit(view.tricks_done) & first_suit
        | bit(dealer + seats_after(view, seat, view.dealer))
        | bit(leader + seats_after(view, seat, view.leader))
        | (view.trick != 0) << heading + seats_after(view, seat, view.best_seat)
        | (view.player >= 0) << to_move + seats_after(view, seat, max(view.player, 0))
    )
    spread(one_hots, out, trick_number, to_move + seats)

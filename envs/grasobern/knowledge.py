"""What a seat knows in Grasobern: the deals that fit its view, and the history of each."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Rows, bit, copy_of, nth, rule
from ..streams import Stream, draw_member
from ..tricks.knowledge import deal_unseen_cards, list_unseen_cards, write_cards, write_dealing
from ..tricks.play import NO_CARD, conceal_hands
from .rules import (
    CUT,
    GIVE,
    HERRENMORD,
    KNOCK,
    PASS,
    PLAY,
    RETOURBETTEL,
    SCHLEICHMORD,
    SEATS,
    TRICKS,
    State,
    open_seat,
)

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    conceal_hands(state, seat, open_seat(state))
    if seat != state.caller and seat != state.holder:
        state.given_card = NO_CARD


@rule
def place_exchanged_cards(view: State) -> None:
    """Put the called and the given card into their hands, as far as the view knows them."""
    if view.called_card != NO_CARD:
        owner = view.holder if view.phase == GIVE else view.caller
        view.hands[owner] |= bit(view.called_card) & ~view.gone
    if view.given_card != NO_CARD:
        view.hands[view.holder] |= bit(view.given_card) & ~view.gone


@rule
def _hides_given_card(view: State) -> bool:
    """To the other two seats, any of the holder's eight cards may be the one he was given."""
    return view.called_card != NO_CARD and view.phase != GIVE and view.given_card == NO_CARD


@contract.sample_worlds.register
def sample_worlds(view: State, seat: int, stream: Stream, worlds: Rows) -> None:
    known = copy_of(view)
    place_exchanged_cards(known)
    deal_unseen_cards(known, stream, worlds)
    if _hides_given_card(view):
        for index in range(len(worlds)):
            cards = worlds[index].hands[view.holder] | view.played[view.holder]
            worlds[index].given_card = draw_member(stream, cards)


@contract.list_worlds.register
def list_worlds(view: State, seat: int, first: int, worlds: Rows) -> int:
    known = copy_of(view)
    place_exchanged_cards(known)
    if not _hides_given_card(view):
        return list_unseen_cards(known, 1, first, worlds)
    total = list_unseen_cards(known, TRICKS, first, worlds)
    for index in range(len(worlds)):
        cards = worlds[index].hands[view.holder] | view.played[view.holder]
        worlds[index].given_card = nth(cards, (first + index) % TRICKS)
    return total


@contract.retrace.register
def retrace(state: State, events: NDArray[np.int8]) -> int:
    events[0] = state.dealer
    if state.phase == CUT:
        return 1
    events[1] = KNOCK if state.knocked else PASS
    first = 1 + state.knocking
    size = first + write_dealing(state, events[first:])
    if state.given_card != NO_CARD:
        events[first + state.called_card] = state.holder
        events[first + state.given_card] = state.caller
    size += _write_auction(state, events[size:])
    write_cards(state, events[size:])
    end = size + state.cards_played
    if state.contract != SCHLEICHMORD:
        return end
    said_at = size + SEATS * state.schleich_tricks
    for place in range(end, said_at, -1):
        events[place] = events[place - 1]
    events[said_at] = SCHLEICHMORD
    return end + 1


@rule
def _write_auction(state: State, events: NDArray[np.int8]) -> int:
    size = 0
    for turn in range(1, SEATS + 1):
        events[size] = state.bids[(state.dealer + turn) % SEATS]
        size += events[size] != 0
    for card in (state.called_card, state.given_card):
        events[size] = card
        size += card != NO_CARD
    is_raised = state.contract == HERRENMORD or state.contract == RETOURBETTEL
    events[size] = state.contract if is_raised else PASS
    return size + (is_raised or (state.given_card != NO_CARD and state.phase == PLAY))

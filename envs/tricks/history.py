"""Reading a deal's events back from its cards."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import bit, count, lowest, rule
from .play import TrickState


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

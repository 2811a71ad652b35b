"""The events of a Grasobern deal, read back from a whole state."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import rule
from ..tricks.history import write_cards, write_dealing
from ..tricks.play import NO_CARD
from .rules import CUT, HERRENMORD, KNOCK, PASS, PLAY, RETOURBETTEL, SCHLEICHMORD, SEATS, State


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

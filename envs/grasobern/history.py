"""The events of a Grasobern deal, read back from a whole state."""

from ..tricks.history import cards_in_order, dealing_outcomes, hands_at_first_lead
from ..tricks.play import NO_CARD
from .rules import CUT, HERRENMORD, KNOCK, PASS, PLAY, RETOURBETTEL, SCHLEICHMORD, SEATS, State


def retrace(state: State) -> list[int]:
    events, hands = [int(state.dealer)], hands_at_first_lead(state)
    if state.phase == CUT:
        return events
    exchange = [int(card) for card in (state.called_card, state.given_card) if card != NO_CARD]
    if len(exchange) == 2:
        for seat in (state.caller, state.holder):
            hands[seat] ^= 1 << exchange[0] | 1 << exchange[1]
    if state.knocking:
        events.append(KNOCK if state.knocked else PASS)
    events += dealing_outcomes(state, hands)
    calls = [int(state.bids[(state.dealer + turn) % SEATS]) for turn in range(1, SEATS + 1)]
    events += [*filter(None, calls), *exchange]
    if state.contract in (HERRENMORD, RETOURBETTEL):
        events.append(int(state.contract))
    elif exchange and state.phase == PLAY:
        events.append(PASS)
    cards = cards_in_order(state)
    if state.contract == SCHLEICHMORD:
        cards.insert(SEATS * state.schleich_tricks, SCHLEICHMORD)
    return events + cards

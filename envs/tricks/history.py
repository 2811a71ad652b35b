"""Reading a deal's events back from its cards."""

from collections.abc import Sequence

from ..compiling import Rows, has, members
from .play import TrickState


def hands_at_first_lead(state: TrickState) -> list[int]:
    return [int(state.hands[seat] | state.played[seat]) for seat in range(state.seats)]


def dealing_outcomes(state: TrickState, hands: Sequence[int]) -> list[int]:
    """The seat that got each card."""
    dealt = members(state.pack & ~state.undealt)
    return [seat for card in dealt for seat, hand in enumerate(hands) if has(hand, card)]


def cards_in_order(state: TrickState) -> list[int]:
    return sorted(members(state.gone), key=state.order.__getitem__)


def before_deal(initial: Rows, state: TrickState) -> Rows:
    """Turn a game's initial state into the one from which this state's deal was dealt."""
    initial[0].deals_done = state.deals_done - (state.player < 0)
    if initial[0].deals_done:
        initial[0].dealer = (state.dealer - 1) % state.seats
    return initial

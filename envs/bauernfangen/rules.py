"""The rules of Bauernfangen. Scores are in cents."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Int8, Rows, has, rule
from ..contract import next_seat
from ..streams import Stream
from ..tricks.knowledge import deal_unseen_cards, list_unseen_cards, write_cards, write_dealing
from ..tricks.play import (
    NOBODY,
    TrickState,
    awaits_dealer,
    conceal_hands,
    deal_card,
    end_deal,
    following_suit,
    gather_cards,
    give_lead,
    play_card,
    take_trick,
    total_dealing_weight,
    touching_cards,
    trick_is_complete,
)

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

CARDS = 20
ACORN_UNTER, LEAF_UNTER, HEART_UNTER, BELL_UNTER = 1, 6, 11, 16
FARMERS = 1 << ACORN_UNTER | 1 << LEAF_UNTER | 1 << HEART_UNTER | 1 << BELL_UNTER
MEAN_FARMER = 25


class State(TrickState):
    deals_to_avoid: Int8  # the deals of the first leg; the rest are the return leg


@rule
def is_catching(state: State) -> bool:
    """Whether farmers earn money in this deal, rather than cost it."""
    return state.deals_done >= state.deals_to_avoid


@rule
def worth(cards: int) -> int:
    return (
        40 * has(cards, HEART_UNTER)
        + 30 * has(cards, BELL_UNTER)
        + 20 * has(cards, LEAF_UNTER)
        + 10 * has(cards, ACORN_UNTER)
    )


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    return following_suit(state)


@contract.apply_action.register
def apply_action(state: State, card: int) -> None:
    play_card(state, card)
    if trick_is_complete(state):
        cents = worth(take_trick(state))
        state.score[state.leader] += cents if is_catching(state) else -cents
        if FARMERS & ~state.gone == 0:
            end_deal(state)


@contract.at_stake.register
def at_stake(state: State) -> float:
    return MEAN_FARMER / 100


@contract.redundant_actions.register
def redundant_actions(state: State, legal: int) -> int:
    return touching_cards(state, legal, FARMERS)


@contract.total_weight.register
def total_weight(state: State) -> int:
    return total_dealing_weight(state)


@contract.apply_chance.register
def apply_chance(state: State, seat: int) -> None:
    if awaits_dealer(state):
        gather_cards(state, seat)
        return
    deal_card(state, seat)
    if state.undealt == 0:
        give_lead(state, next_seat(state, state.dealer))


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    conceal_hands(state, seat, NOBODY)


@contract.sample_worlds.register
def sample_worlds(view: State, seat: int, stream: Stream, worlds: Rows) -> None:
    deal_unseen_cards(view, stream, worlds)


@contract.list_worlds.register
def list_worlds(view: State, seat: int, first: int, worlds: Rows) -> int:
    return list_unseen_cards(view, first, worlds)


@contract.is_symmetric.register
def is_symmetric(start: State) -> bool:
    return True


@contract.retrace.register
def retrace(state: State, events: NDArray[np.int8]) -> int:
    events[0] = state.dealer
    dealt = 1 + write_dealing(state, events[1:])
    return dealt + write_cards(state, events[dealt:])

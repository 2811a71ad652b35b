"""The rules of Bauernfangen. Scores are in cents."""

from .. import contract, tricks
from ..compiling import Int8, has, rule
from ..tricks.play import SmallState, touching_cards

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

CARDS = 20
ACORN_UNTER, LEAF_UNTER, HEART_UNTER, BELL_UNTER = 1, 6, 11, 16
FARMERS = 1 << ACORN_UNTER | 1 << LEAF_UNTER | 1 << HEART_UNTER | 1 << BELL_UNTER
MEAN_FARMER = 25


class State(SmallState):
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


@tricks.score_trick.register
def score_trick(state: State, cards: int) -> None:
    state.score[state.leader] += worth(cards) if is_catching(state) else -worth(cards)


@tricks.is_decided.register
def is_decided(state: State) -> bool:
    return FARMERS & ~state.gone == 0


@contract.at_stake.register
def at_stake(state: State) -> float:
    return MEAN_FARMER / 100


@contract.redundant_actions.register
def redundant_actions(state: State, legal: int) -> int:
    return touching_cards(state, legal, FARMERS)


@contract.is_symmetric.register
def is_symmetric(start: State) -> bool:
    return True

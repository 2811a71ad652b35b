"""Counting cards: what the mover can work out from the played cards and the shown voids."""

import math

import numpy as np

from folkzoo.envs.compiling import count, has, large_rule, rule
from folkzoo.envs.contract import next_seat
from folkzoo.envs.tricks.play import (
    MAX_CARDS,
    MAX_IN_HAND,
    TrickState,
    cards_above,
    cards_below,
    cards_held,
    cards_that_beat,
    suit_of,
    turns_dealers_card,
)

# [pool, held, wanted]: the chance that a hand drawn from the pool has none of the wanted cards.
_MISSES_ALL = np.array(
    [
        [
            [
                math.comb(max(pool - wanted, 0), held) / max(math.comb(pool, held), 1)
                for wanted in range(MAX_IN_HAND + 1)
            ]
            for held in range(MAX_IN_HAND + 1)
        ]
        for pool in range(MAX_CARDS)
    ]
)


@rule
def unseen(view: TrickState) -> int:
    """The cards in the other hands and in any stock."""
    in_view = view.hands[view.player] | (0 if turns_dealers_card(view) else view.turned)
    return view.pack & ~view.gone & ~in_view


@rule
def holds_none(view: TrickState, seat: int, cards: int) -> float:
    """The chance that another seat has none of these cards, which are of one suit."""
    pool = unseen(view) & ~view.lacks[seat]
    return float(_MISSES_ALL[count(pool), cards_held(view, seat), count(pool & cards)])


@rule
def would_head(view: TrickState, card: int) -> bool:
    return view.trick == 0 or has(cards_that_beat(view), card)


@large_rule
def chance_to_win(view: TrickState, card: int, others_duck: bool) -> float:
    """The chance that this card takes the trick, if later seats duck, or win, when they can."""
    if not would_head(view, card):
        return 0.0
    if view.trick == 0 and unseen(view) & cards_above(view, card):
        can_duck = others_duck and unseen(view) & cards_below(view, card) != 0
        if not can_duck:
            return 0.0
    chance = 1.0
    seat = next_seat(view, view.player)
    while seat != view.leader:
        if others_duck:
            is_void = holds_none(view, seat, suit_of(view, card))
            chance *= 1 - (holds_none(view, seat, cards_below(view, card)) - is_void)
        else:
            chance *= holds_none(view, seat, cards_above(view, card))
        seat = next_seat(view, seat)
    return chance


@rule
def strength(view: TrickState, card: int) -> float:
    """The share of the suit's unseen cards that this one beats; a half if there are none."""
    rivals = unseen(view) & suit_of(view, card)
    return count(rivals & cards_below(view, card)) / count(rivals) if rivals else 0.5


@rule
def suit_length(view: TrickState, card: int) -> int:
    return count(view.hands[view.player] & suit_of(view, card))

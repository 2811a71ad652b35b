"""Judging a Grasobern hand for a contract."""

import itertools

import numpy as np

from folkzoo.envs.compiling import bit, count, has, highest, large_rule, lowest, rule
from folkzoo.envs.grasobern.rules import BETTEL, HERRENBETTEL, HERRENMORD, MORD, PASS, State

_SUIT = 0xFF

# [outstanding, rounds]: the chance that none of three opponents holds more than `rounds` cards.
_DRAWN_OUT = np.array(
    [
        np.cumsum(np.bincount(longest, minlength=9)) / len(longest)
        for outstanding in range(9)
        for longest in [
            [
                max(map(way.count, range(3)))
                for way in itertools.product(range(3), repeat=outstanding)
            ]
        ]
    ]
)

# The log odds of making a Bettel: a base, and a cost for each card by rank, 7 to ace. They are a
# logistic fit to random hands that this heuristic played and defended.
_BETTEL_BASE = 2.95
_BETTEL_COSTS = np.array([0.0, 0.09, 0.21, 0.34, 0.53, 0.78, 1.07, 1.93])

WORTH_A_BID = 0.58
_WORTH_OPENING = 0.76


@rule
def bettel_chance(hand: int) -> float:
    odds = _BETTEL_BASE
    while hand:
        odds -= _BETTEL_COSTS[lowest(hand) % 8]
        hand &= hand - 1
    return float(1 / (1 + np.exp(-odds)))


@rule
def mord_chance(hand: int, others: int) -> float:
    """The chance of taking every trick: in each suit, the top cards must draw the rest."""
    chance = 1.0
    for shift in range(0, 32, 8):
        mine, theirs = hand >> shift & _SUIT, others >> shift & _SUIT
        masters = count(mine >> (highest(theirs) + 1))
        if masters < count(mine):
            chance *= _DRAWN_OUT[count(theirs), masters]
    return chance


@large_rule
def best_gift(view: State, called: int) -> tuple[int, float]:
    """The card to give for `called`, and the Mord's chance after that."""
    hand = view.hands[view.player]
    best, best_chance = lowest(hand), -1.0
    for shift in range(0, 32, 8):
        if hand >> shift & _SUIT:
            gift = lowest(hand & _SUIT << shift)
            kept = hand ^ bit(gift) | bit(called)
            chance = mord_chance(kept, view.pack & ~kept)
            if chance > best_chance:
                best, best_chance = gift, chance
    return best, best_chance


@large_rule
def best_call(view: State) -> tuple[int, float]:
    missing = view.pack & ~view.hands[view.player]
    best, best_chance = lowest(missing), -1.0
    for shift in range(0, 32, 8):
        if missing >> shift & _SUIT:
            called = highest(missing & _SUIT << shift)
            chance = best_gift(view, called)[1]
            if chance > best_chance:
                best, best_chance = called, chance
    return best, best_chance


@rule
def choose_bid(view: State, legal: int) -> int:
    if best_call(view)[1] >= WORTH_A_BID:
        return MORD
    chance = bettel_chance(view.hands[view.player])
    if chance >= _WORTH_OPENING and has(legal, HERRENBETTEL):
        return HERRENBETTEL
    return BETTEL if chance >= WORTH_A_BID and has(legal, BETTEL) else PASS


@rule
def choose_call(view: State) -> int:
    hand = view.hands[view.player]
    called, with_exchange = best_call(view)
    alone = view.tariffs[HERRENMORD - BETTEL] * (2 * mord_chance(hand, view.pack & ~hand) - 1)
    return HERRENMORD if alone >= view.tariffs[MORD - BETTEL] * (2 * with_exchange - 1) else called

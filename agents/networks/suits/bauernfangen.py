"""Bauernfangen's facts for the `suits` network."""

from folkzoo.envs.bauernfangen import FARMERS, MEAN_FARMER, State, is_catching, worth
from folkzoo.envs.compiling import bit, has, lowest

from .features import SUITS, Facts, write_facts

_LEG, _CENTS_IN_TRICK, _CENTS_TO_COME = 0, 2, 13


@write_facts.register
def _facts(view: State, facts: Facts) -> None:
    facts.stake = facts.call_stake = MEAN_FARMER
    facts.special = farmers = FARMERS
    facts.table = bit(_LEG + is_catching(view))
    facts.table |= bit(_CENTS_IN_TRICK + worth(view.trick) // 10)
    facts.table |= bit(_CENTS_TO_COME + worth(~view.gone) // 10)
    for suit in range(SUITS):
        if not has(view.gone, lowest(farmers)):
            # One bit for each ten cents, so that the farmers differ by degree.
            facts.suits[suit] = bit(worth(bit(lowest(farmers))) // 10) - 1
        farmers &= farmers - 1

"""What the open-card solver needs to know about each card game. Its rules do the rest.

A variant inherits none of the pruning, since a changed rule could make any of it false.
"""

from folkzoo.envs.compiling import rule
from folkzoo.envs.compiling.jit import generic_resting_on, uninherited_generic
from folkzoo.envs.contract import GameState, apply_action, apply_chance, redundant_actions
from folkzoo.envs.streams import child_key
from folkzoo.envs.tricks.play import TrickState, awaits_pass, cards_held

UNBOUNDED = 1 << 30


@generic_resting_on(apply_action, apply_chance)
def cards_to_play(state: GameState) -> int:
    """How many cards the mover holds, once play has begun; `UNBOUNDED` before.

    The solver takes the games that have this rule.
    """
    return UNBOUNDED


@cards_to_play.register
def _cards(state: TrickState) -> int:
    return UNBOUNDED if state.is_calling or awaits_pass(state) else cards_held(state, state.player)


@uninherited_generic
def lone_seat(state: GameState) -> int:
    """The seat that all others play against as a team, or -1 if each is for himself."""
    return -1


@uninherited_generic
def distinct_moves(state: GameState, legal: int) -> int:
    """The legal moves, less those that cannot be better than another."""
    return legal & ~redundant_actions(state, legal)


@uninherited_generic
def position_key(state: GameState) -> int:
    """A hash of all that bears on the rest of the deal, or 0 where storing would not pay."""
    return 0


@uninherited_generic
def gain_range(state: GameState, seat: int) -> tuple[int, int]:
    """The least and the most that the seat can still gain in this deal with best play."""
    return -UNBOUNDED, UNBOUNDED


@rule
def key_between_tricks(state: TrickState, terms: int) -> int:
    if state.trick:
        return 0
    key = child_key(terms, state.leader)
    for seat in range(state.seats):
        key = child_key(key, state.hands[seat])
    return key | 1

"""What the open-card solver needs to know about each card game. Its rules do the rest.

A variant inherits none of the pruning, since a changed rule could make any of it false.
"""

from folkzoo.envs.compiling import generic, rule
from folkzoo.envs.compiling.jit import uninherited_generic
from folkzoo.envs.compiling.records import own_rules
from folkzoo.envs.contract import GameState, apply_action, apply_chance, redundant_actions
from folkzoo.envs.streams import child_key
from folkzoo.envs.tricks.play import TrickState, cards_held

UNBOUNDED = 1 << 30


@generic
def cards_to_play(state: GameState) -> int:
    """How many cards the mover holds, once play has begun; `UNBOUNDED` before."""
    return UNBOUNDED


@cards_to_play.register
def _cards(state: TrickState) -> int:
    return UNBOUNDED if state.is_calling else cards_held(state, state.player)


def can_solve(record: type[GameState]) -> bool:
    """Whether `cards_to_play` is true of it: no rule for its moves was written after that one."""
    for base in record.__mro__:
        if own := {cards_to_play, apply_action, apply_chance} & set(own_rules(base)):
            return cards_to_play in own
    return False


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

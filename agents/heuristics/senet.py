"""The Senet heuristic: the move that leaves the best position, measured in squares of progress."""

import numpy as np

from folkzoo.envs.compiling import bit, copy_of, count, lowest, rule
from folkzoo.envs.contract import apply_action
from folkzoo.envs.senet.rules import STICK_WEIGHTS, State, protected

from .contract import heuristic_action

# A piece on 26 may still drown, and one on 28 or 29 may wait long for its throw.
_PROGRESS = np.array([*range(26), 26.0, 0.0, 29.5, 30.5, 31.5])
_BORNE_OFF = 34.0
_A_TURN = 2.3
_PROTECTED_PIECE = 0.3
_BLOCKED_ENEMY = 0.6
_EVEN_LEAD = 25.0  # a lead of this many squares wins about three games in four


@heuristic_action.register
def choose(view: State, legal: int) -> int:
    best, best_lead = lowest(legal), -1e9
    while legal:
        action = lowest(legal)
        legal ^= bit(action)
        after = copy_of(view)
        apply_action(after, action)
        lead = _lead(after, view.player)
        if lead > best_lead:
            best, best_lead = action, lead
    return best


@rule
def estimate_result(state: State, seat: int) -> float:
    """A guess at the seat's result, between -1 and 1."""
    lead = _lead(state, seat)
    return lead / (abs(lead) + _EVEN_LEAD)


@rule
def _lead(state: State, seat: int) -> float:
    tempo = _A_TURN * (0.5 + state.other_misses_turn) * (1 if state.turn == seat else -1)
    return _standing(state, seat) - _standing(state, 1 - seat) + tempo


@rule
def _standing(state: State, seat: int) -> float:
    own, enemy = state.pieces[seat], state.pieces[1 - seat]
    safe = protected(state, own)
    total = _BORNE_OFF * (state.piece_count - count(own))
    total += _PROTECTED_PIECE * count(safe & ~state.safe_squares)
    for throw in range(1, 6):
        # A hit sends the piece back by the throw.
        if own & ~safe & enemy << throw:
            total -= throw * STICK_WEIGHTS[throw - 1] / 16
    walls = own & own >> 1 & (own >> 2 if state.block_length == 3 else own)
    total += _BLOCKED_ENEMY * count(enemy & (walls >> 1 | walls >> 2 | walls >> 3))
    while own:
        total += _PROGRESS[lowest(own)]
        own &= own - 1
    return total

"""Exact values of the rest of a deal, with every card face up."""

import threading
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import make_game
from folkzoo.envs.compiling import (
    Int32,
    Int64,
    Record,
    Rows,
    bit,
    copy_of,
    count,
    dtype_of,
    highest,
    kernel,
    large_rule,
    lowest,
    rule,
    scratch,
)
from folkzoo.envs.contract import MAX_SEATS, GameState, apply_action, legal_actions, team_of
from folkzoo.envs.registry import GameLike
from folkzoo.envs.rows import take_rows
from folkzoo.envs.streams import child_key
from folkzoo.errors import InputError, unknown

from ...heuristics import heuristic_action
from .pruning import (
    UNBOUNDED,
    cards_to_play,
    distinct_moves,
    gain_range,
    lone_seat,
    position_key,
)

Gains = NDArray[np.int64]
"""One for each seat: the score still to come, in the game's whole units."""

_MEMO_SIZE = 1 << 16  # a power of two, so that a key is masked to an index
_threads = threading.local()


class _Entry(Record):
    key: Int64
    low: Int32
    high: Int32
    gains: Annotated[list[int], np.int32, MAX_SEATS]


def make_memo() -> Rows:
    """A transposition table for one game's rules."""
    return np.zeros(_MEMO_SIZE, dtype_of(_Entry))


def _cleared_memo() -> Rows:
    """Each thread keeps one: touching fresh memory would take longer than most solves."""
    memo: Rows = _threads.memo if hasattr(_threads, "memo") else make_memo()
    _threads.memo = memo
    memo.view(np.int64).fill(0)
    return memo


def solve_open_cards(
    game: GameLike, states: Rows, method: Literal["maxn", "paranoid"] = "maxn"
) -> NDArray[np.float64]:
    """[states, seats]: the rewards still to come in each state's deal, with best open-card play.

    A contract has one value by either method. Where each is for himself, `maxn` lets every seat
    take what is best for it, and of equally good moves the lowest action. `paranoid` gives what
    each seat can be sure of if all but its partners combine against it.
    """
    game = make_game(game)
    if method not in ("maxn", "paranoid"):
        raise InputError(unknown("method", method, ["maxn", "paranoid"]))
    if not cards_to_play.supports(game.dtype):
        raise InputError(f"the open-card solver cannot take these states of {game.name}")
    game.require_own_states(states)
    states = take_rows(states, slice(None))
    for state in states:
        held = sum(int(hand).bit_count() for hand in state.hands)
        if state.player < 0 or held + state.cards_played < state.seats * state.hand_size:
            raise InputError("the open-card solver needs whole states, with a seat to move")
    gains = np.zeros((len(states), game.players), np.int64)
    if not _solve_all(states, method == "paranoid", _cleared_memo(), gains):
        raise InputError("the open-card solver starts when play does, after any calls and passes")
    return gains / game.score_per_unit


@rule
def paranoid(state: GameState, seat: int, memo: Rows) -> int:
    return _alpha_beta(state, seat, -UNBOUNDED, UNBOUNDED, memo)


@large_rule
def _alpha_beta(state: GameState, seat: int, alpha: int, beta: int, memo: Rows) -> int:
    """The seat's gain if it lies between alpha and beta; otherwise a bound beyond them."""
    if state.player < 0:
        return 0
    low, high = gain_range(state, seat)
    key = position_key(state)
    key = child_key(key, seat) if key else 0
    entry = memo[key & len(memo) - 1]
    if key and entry.key == key:
        low, high = entry.low, entry.high
    if low >= beta or low == high:
        return low
    if high <= alpha:
        return high
    alpha, beta = max(alpha, low), min(beta, high)

    is_mine, legal = team_of(state, state.player) == team_of(state, seat), legal_actions(state)
    moves = distinct_moves(state, legal)
    move = _likely_best(state, legal, moves)
    best = -UNBOUNDED if is_mine else UNBOUNDED
    while moves and (best < beta if is_mine else best > alpha):
        after = copy_of(state)
        apply_action(after, move)
        paid = after.score[seat] - state.score[seat]
        floor, ceiling = (max(alpha, best), beta) if is_mine else (alpha, min(beta, best))
        gain = paid + _alpha_beta(after, seat, floor - paid, ceiling - paid, memo)
        best = max(best, gain) if is_mine else min(best, gain)
        moves ^= bit(move)
        move = lowest(moves)
    if key:
        entry.key = key
        entry.low, entry.high = best if best > alpha else low, best if best < beta else high
    return best


@rule
def _likely_best(state: GameState, legal: int, moves: int) -> int:
    """The heuristic's move, or the nearest among `moves`."""
    if count(moves) == 1:
        return lowest(moves)
    up_to_its_move = moves & bit(heuristic_action(state, legal) + 1) - 1
    return highest(up_to_its_move) if up_to_its_move else lowest(moves)


@large_rule
def solve(state: GameState, memo: Rows, gains: Gains) -> int:
    """Write a contract's exact value, or else the max^n value.

    It returns 0, since numba types a recursive function by what it returns.
    """
    for seat in range(state.seats):
        gains[seat] = 0
    if state.player < 0:
        return 0
    alone = lone_seat(state)
    if alone >= 0:
        won = paranoid(state, alone, memo)
        for seat in range(state.seats):
            gains[seat] = won if seat == alone else -won // (state.seats - 1)
        return 0
    key = position_key(state)
    entry = memo[key & len(memo) - 1]
    if key and entry.key == key:
        for seat in range(state.seats):
            gains[seat] = entry.gains[seat]
        return 0
    mover, moves = state.player, distinct_moves(state, legal_actions(state))
    best, most = -UNBOUNDED, gain_range(state, state.player)[1]
    later = scratch(MAX_SEATS, np.int64)
    while moves and best < most:
        after = copy_of(state)
        apply_action(after, lowest(moves))
        moves &= moves - 1
        solve(after, memo, later)
        if later[mover] + after.score[mover] - state.score[mover] > best:
            for seat in range(state.seats):
                gains[seat] = later[seat] + after.score[seat] - state.score[seat]
            best = gains[mover]
    if key:
        entry.key = key
        for seat in range(state.seats):
            entry.gains[seat] = gains[seat]
    return 0


@kernel
def _solve_all(states: Rows, is_paranoid: bool, memo: Rows, gains: NDArray[np.int64]) -> bool:
    for row in range(len(states)):
        state = states[row]
        if cards_to_play(state) == UNBOUNDED:
            return False
        if is_paranoid and lone_seat(state) < 0:
            for seat in range(state.seats):
                gains[row, seat] = paranoid(state, seat, memo)
        else:
            solve(state, memo, gains[row])
    return True

"""The moves of a deal in order, worked out from a view alone, so that they can leak nothing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError

from .compiling import Rows, bit, copy_of, kernel, lowest, overwrite, rule, scratch
from .contract import (
    MAX_DEAL_EVENTS,
    GameState,
    apply_action,
    apply_event,
    conceal,
    legal_actions,
    mask_hidden_moves,
    retrace,
    rewind,
    sample_worlds,
    settle_chance,
)
from .game import AnyGame
from .streams import Stream, make_streams

NO_MOVE = -1


class History(NamedTuple):
    """Two arrays of [rows, moves], with the first move first, and -1 after the last.

    Forced moves are included, and chance events are not. The width is the same for all positions of
    a game: its `max_length`, or at most 256.
    """

    seats: NDArray[np.int64]
    """Who made each move."""
    actions: NDArray[np.int64]
    """What it was, or `game.num_actions` if the seat could not see that."""


def history_of(
    game: AnyGame,
    views: Rows,
    viewers: NDArray[np.int64],
    shows_all: bool,
    before_own_moves: Rows | None = None,
) -> History:
    """If `before_own_moves` is given, it gets a whole state before each of the viewers' moves."""
    if not retrace.supports(game.dtype):
        raise InputError(f"a state of {game} holds no past moves: it has no rule for retrace")
    history = History(*np.full((2, len(views), min(game.max_length, MAX_DEAL_EVENTS)), NO_MOVE))
    pair, before = (
        np.empty(2, game.dtype),
        views[:0] if before_own_moves is None else before_own_moves,
    )
    spare = pair, pair.view(np.uint64).reshape(2, -1)
    constants = game.initial_state(), make_streams([0]), game.num_actions, shows_all
    _replay(views, viewers, *constants, *spare, *history, before)
    return history


@kernel
def _replay(
    views: Rows,
    viewers: NDArray[np.int64],
    initial: Rows,
    streams: Rows,
    hidden: int,
    shows_all: bool,
    pair: Rows,
    words: NDArray[np.uint64],
    seats: NDArray[np.int64],
    actions: NDArray[np.int64],
    before: Rows,
) -> None:
    """Any world that fits a view has the same moves, but for the hidden ones."""
    events, known = scratch(MAX_DEAL_EVENTS, np.int8), scratch(MAX_DEAL_EVENTS, np.int8)
    own_moves = 0
    for row, viewer in enumerate(viewers):
        overwrite(pair[0], views[row])
        if not shows_all:
            sample_worlds(views[row], viewer, copy_of(streams[0]), pair[:1])
        state, place = copy_of(initial[0]), 0
        size = rewind(pair[0], state, events)
        for index in range(size):
            known[index] = events[index]
        is_masked = shows_all or mask_hidden_moves(views[row], viewer, known[:size])
        for index, event in enumerate(events[:size]):
            if state.player >= 0 and place < seats.shape[1]:
                seats[row, place], actions[row, place] = state.player, event
                if state.player == viewer and own_moves < len(before):
                    overwrite(before[own_moves], state)
                    own_moves += 1
                is_settled = is_masked or state.player == viewer
                if known[index] < 0 or (
                    not is_settled and _is_hidden(state, event, viewer, streams[0], pair, words)
                ):
                    actions[row, place] = hidden
                place += 1
            apply_event(state, event)


@rule
def _is_hidden(
    state: GameState, action: int, seat: int, luck: Stream, pair: Rows, words: NDArray[np.uint64]
) -> bool:
    """Whether the seat would see the same after another move. `words` is the memory of `pair`."""
    moves, side = legal_actions(state), 0
    while moves:
        move = lowest(moves) if side else action
        moves &= ~bit(move)
        overwrite(pair[side], state)
        apply_action(pair[side], move)
        settle_chance(pair[side], copy_of(luck))
        conceal(pair[side], seat)
        is_same = side == 1
        for place in range(words.shape[1]):
            is_same &= words[0, place] == words[1, place]
        if is_same:
            return True
        side = 1
    return False

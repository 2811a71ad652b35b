"""Playing many compiled games side by side, with guards against those that never end."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, kernel
from ..contract import CHANCE, apply_action, apply_chance, draw_outcome, mover_actions
from ..game import AnyGame
from ..rows import take_rows
from ..streams import make_streams
from ..view import action_masks
from . import faults
from .faults import MAX_CHANCE_EVENTS


class Positions(NamedTuple):
    """The decisions that are pending after the same number of moves."""

    games: NDArray[np.intp]
    states: Rows
    legal: NDArray[np.int64]


def positions(game: AnyGame, liking: Any, rng: np.random.Generator) -> Iterator[Positions]:
    """Play a game for each row of `liking`, which `preferences` explains."""
    games = np.arange(len(liking))
    states = take_rows(game.initial_state(), np.zeros_like(games))
    streams, actions = make_streams(rng.integers(2**63, size=len(games))), np.full(len(games), -1)
    for length in range(game.max_length + 1):
        legal = advance(states, streams, actions)
        faults.check_players(game, states, "apply_action")
        if (states["player"] == CHANCE).any():
            raise faults.endless_chance(states[np.argmax(states["player"] == CHANCE)])
        faults.check_returns(game, take_rows(states, np.flatnonzero(states["player"] < 0)))
        live = np.flatnonzero(states["player"] >= 0)
        if len(live) == 0:
            return
        games, states, streams, legal = (
            games[live],
            take_rows(states, live),
            streams[live],
            legal[live],
        )
        if length == game.max_length:
            raise faults.endless_game(game, states[0])
        faults.check_legal_actions(game, states, legal)
        yield Positions(games, take_rows(states, slice(None)), legal)
        ranks = liking[games] + rng.random((len(games), game.num_actions))
        actions = np.where(action_masks(legal, game.num_actions), ranks, -1).argmax(axis=1)


def advance(states: Rows, streams: Rows, actions: NDArray[np.int64]) -> NDArray[np.int64]:
    """Make the moves that are not negative, settle chance, and return the legal actions."""
    legal = np.empty(len(states), np.int64)
    _advance(states, streams, actions, legal)
    return legal


def legal_actions_in(states: Rows) -> NDArray[np.int64]:
    nothing = np.full(len(states), -1)
    return advance(take_rows(states, slice(None)), make_streams(nothing), nothing)


@kernel
def _advance(
    states: Rows, streams: Rows, actions: NDArray[np.int64], legal: NDArray[np.int64]
) -> None:
    for row in range(len(states)):
        state, events = states[row], 0
        if actions[row] >= 0:
            apply_action(state, actions[row])
        while state.player == CHANCE and events < MAX_CHANCE_EVENTS:
            apply_chance(state, draw_outcome(state, streams[row]))
            events += 1
        legal[row] = mover_actions(state) if state.player < state.seats else 0

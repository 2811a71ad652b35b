"""What each throw was worth: the value of the one that came, less the mean over all that could.

Whatever the judge's values are, that is 0 on average. So taking it off a result adds no bias, and
the better the values, the less noise is left. It is for zero-sum games of two seats.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent
from folkzoo.agents.networks.afterstates import afterstates
from folkzoo.envs.compiling import Rows
from folkzoo.envs.contract import CHANCE
from folkzoo.envs.drivers.game_tree import after_chance
from folkzoo.envs.drivers.view import join_rows, take_rows, view_of

Played = tuple[Rows, Sequence[int]]
"""One game: the state before each action and then the last, and the actions."""

_GAMES_AT_ONCE = 32
_GRAIN = 2.0**-12  # sums of such multiples are exact in any order


def luck_of_games(judge: Agent, games: Sequence[Played]) -> NDArray[np.float64]:
    """[games, seats], for games that were played from the start."""
    luck = np.zeros(len(games))
    for first in range(0, len(games), _GAMES_AT_ONCE):
        part = games[first : first + _GAMES_AT_ONCE]
        owners = np.repeat(np.arange(len(part)), [len(states) for states, _ in part])
        luck[first : first + len(part)] = np.bincount(owners, luck_of_steps(judge, part))
    return np.round(luck / _GRAIN)[:, None] * _GRAIN * [1, -1]


def luck_of_steps(judge: Agent, games: Sequence[Played]) -> NDArray[np.float64]:
    """For each state of each game: seat 0's luck in the chance events that led to it."""
    game, sources = judge.game, list[Rows]()
    for states, actions in games:
        moved = afterstates(game, states[:-1], np.array(actions, np.int64)).view.states
        sources += [game.initial_state(), moved]
    return luck_between(judge, join_rows(sources), join_rows([states for states, _ in games]))


def luck_between(judge: Agent, before: Rows, after: Rows) -> NDArray[np.float64]:
    """Seat 0's luck, where chance events alone led from each state `before` to that `after`."""
    thrown = np.flatnonzero(before["player"] == CHANCE)
    states, sources, chances = after_chance(take_rows(before, thrown))
    rows, sources = np.arange(len(states)), thrown[sources]
    view = view_of(judge.game, states, rows, 0 * rows)
    by_move = judge.values(view)
    assert by_move is not None
    values = np.fmax.reduce(by_move, axis=1) * (1 - 2 * view.player)
    has_come = _as_bytes(view.states) == _as_bytes(after)[sources]
    return np.asarray(np.bincount(sources, values * (has_come - chances), len(before)), np.float64)


def _as_bytes(states: Rows) -> Rows:
    return states.view(f"V{states.itemsize}")

"""Control variates for the luck of the throws, in two-player zero-sum games.

A throw's *luck* is the value of the position that it led to, minus the expected value over all
possible throws. The values come from an agent, the *judge*. Luck has mean 0 whatever those values
are, so subtracting it from a result adds no bias. Better values leave less noise.

The judge's values assume best play. But the stronger of two agents is also lucky when the game
stays long and undecided. Further zero-mean *terms* measure this in the same way, and
`statistics.with_control_variates` fits their coefficients.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent
from folkzoo.agents.networks.afterstates import afterstates
from folkzoo.agents.search.defaults import play_left
from folkzoo.envs.compiling import Rows
from folkzoo.envs.contract import CHANCE
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.drivers.game_tree import after_chance
from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import take_rows
from folkzoo.envs.view import view_of

Played = tuple[Rows, Sequence[int]]
"""One game: its states (one before each action, then the final one), and its actions."""

_GAMES_AT_ONCE = 32
_GRAIN = 2.0**-12  # terms are rounded to multiples of this, so their sums are exact in any order


class _Throws(NamedTuple):
    """Every possible outcome of some chance nodes, with one entry for each outcome."""

    sources: NDArray[np.intp]
    """The row of the chance node that the outcome belongs to."""
    states: Rows
    best: NDArray[np.int64]
    """The judge's best move after the throw."""
    values: NDArray[np.float64]
    """The value of the best move, for seat 0."""
    surprises: NDArray[np.float64]
    """1 if this throw occurred and 0 if not, minus its probability."""


def count_terms(game: AnyGame) -> int:
    """The number of control variates: the luck, and four for each measure of `play_left`."""
    return 1 + 4 * int(play_left(game, game.initial_state()).shape[2])


def luck_of_games(judge: Agent, games: Sequence[Played]) -> NDArray[np.float64]:
    """[games, seats, terms]: control variates of games played from the start. Term 0 is luck."""
    terms = np.zeros((len(games), 2, count_terms(judge.game)))
    for first in range(0, len(games), _GAMES_AT_ONCE):
        part = games[first : first + _GAMES_AT_ONCE]
        owners = np.repeat(np.arange(len(part)), [len(states) for states, _ in part])
        throws = _throws(judge, *_around_throws(judge.game, part))
        np.add.at(terms, first + owners[throws.sources], _terms(judge.game, throws))
    return np.round(terms / _GRAIN) * _GRAIN


def luck_between(judge: Agent, before: Rows, after: Rows) -> NDArray[np.float64]:
    """Seat 0's luck from each row of `before` to that row of `after`, reached by chance alone."""
    throws = _throws(judge, before, after)
    shares = throws.values * throws.surprises
    return np.asarray(np.bincount(throws.sources, shares, len(before)), np.float64)


def _around_throws(game: AnyGame, games: Sequence[Played]) -> tuple[Rows, Rows]:
    sources = list[Rows]()
    for states, actions in games:
        moved = afterstates(game, states[:-1], np.array(actions, np.int64)).view.states
        sources += [game.initial_state(), moved]
    return joined(sources), joined([states for states, _ in games])


def _throws(judge: Agent, before: Rows, after: Rows) -> _Throws:
    thrown = np.flatnonzero(before["player"] == CHANCE)
    states, sources, chances = after_chance(take_rows(before, thrown))
    rows, sources = np.arange(len(states)), thrown[sources]
    view = view_of(judge.game, states, rows, 0 * rows)
    by_move = judge.values(view)
    assert by_move is not None
    best = np.nan_to_num(by_move, nan=-np.inf).argmax(axis=1)
    has_come = _as_bytes(view.states) == _as_bytes(after)[sources]
    values = by_move[rows, best] * (1 - 2 * view.player)
    return _Throws(sources, view.states, best, values, has_come - chances)


def _terms(game: AnyGame, throws: _Throws) -> NDArray[np.float64]:
    """[throws, seats, terms]: each possible throw's contribution to its chance node's terms."""
    values = throws.values[:, None, None] * [[1], [-1]]
    left = play_left(game, afterstates(game, throws.states, throws.best).view.states)
    room_for_skill = (1 - values**2) * np.concatenate([left, left[:, ::-1]], axis=2)
    terms = np.concatenate([values, room_for_skill, values * room_for_skill], axis=2)
    return np.asarray(terms * throws.surprises[:, None, None])


def _as_bytes(states: Rows) -> Rows:
    return states.view(f"V{states.itemsize}")

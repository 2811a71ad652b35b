"""A fixed set of games, each played to its end: what arenas and training collect from."""

import numpy as np
from numpy.typing import NDArray

from .compiling import Rows, copy_of, count, kernel, large_rule, lowest, overwrite, rule
from .contract import CUT_OFF, GameState, apply_action, settle_chance, tally
from .driver import as_actions, first_illegal, mover_actions
from .game import AnyGame
from .streams import Stream, make_streams, spawn_keys
from .view import View, view_of


class Matches:
    """Forced moves are made at once, so every pending decision is a real choice.

    `deal_keys` fix each game's cards or throws, and `choice_keys` its agents' random choices.
    """

    def __init__(
        self,
        game: AnyGame,
        deal_keys: NDArray[np.int64],
        choice_keys: NDArray[np.int64],
        *,
        starts: Rows | None = None,
        counters: int = 0,
    ) -> None:
        size = len(deal_keys)
        self.game = game
        self.states = np.zeros(size, game.dtype)
        self.players = np.zeros(size, np.int64)
        self.decisions = np.zeros(size, np.int64)
        self.counts = np.zeros((size, game.players, counters), np.int32)
        self._legal = np.zeros(size, np.int64)
        self._streams = make_streams(deal_keys)
        self._choice_keys = choice_keys
        starts = game.initial_state() if starts is None else starts
        _begin(starts, self.states, self._streams, self.counts, self.players, self._legal)

    def pending(self) -> NDArray[np.intp]:
        """The rows in which a seat has to decide."""
        return np.flatnonzero(self.players >= 0)

    def view(self, rows: NDArray[np.intp], *, sees_all: bool = False) -> View:
        keys = spawn_keys(self._choice_keys[rows], self.decisions[rows])
        return view_of(self.game, self.states, rows, keys, sees_all=sees_all)

    def checked(self, rows: NDArray[np.intp], actions: object) -> NDArray[np.int64]:
        """The actions as an array, if they are all legal."""
        checked = as_actions(actions, len(rows))
        index = first_illegal(self._legal[rows], checked)
        if index >= 0:
            row = rows[index]
            raise self.game.illegal(int(checked[index]), self.players[row], self._legal[row])
        return checked

    def step(self, rows: NDArray[np.intp], actions: object) -> None:
        """Make one move in each of these distinct rows, or raise and make none."""
        checked = self.checked(rows, actions)
        _step(rows, checked, self.states, self._streams, self.counts, self.players, self._legal)
        self.decisions[rows] += 1

    @property
    def scores(self) -> NDArray[np.int64]:
        """[games, seats], in the game's whole units."""
        return self.states["score"][:, : self.game.players].astype(np.int64)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return np.equal(self.players, CUT_OFF)


@large_rule
def _move(state: GameState, action: int, counts: NDArray[np.int32]) -> None:
    if counts.size == 0:
        apply_action(state, action)
        return
    before = copy_of(state)
    apply_action(state, action)
    tally(before, action, state, counts)


@rule
def _advance_to_choice(state: GameState, stream: Stream, counts: NDArray[np.int32]) -> int:
    settle_chance(state, stream)
    legal = mover_actions(state)
    while count(legal) == 1:
        _move(state, lowest(legal), counts)
        settle_chance(state, stream)
        legal = mover_actions(state)
    return legal


@kernel
def _begin(
    starts: Rows,
    states: Rows,
    streams: Rows,
    counts: NDArray[np.int32],
    players: NDArray[np.int64],
    legal: NDArray[np.int64],
) -> None:
    for row in range(len(states)):
        overwrite(states[row], starts[row % len(starts)])
        legal[row] = _advance_to_choice(states[row], streams[row], counts[row])
        players[row] = states[row].player


@kernel
def _step(
    rows: NDArray[np.intp],
    actions: NDArray[np.int64],
    states: Rows,
    streams: Rows,
    counts: NDArray[np.int32],
    players: NDArray[np.int64],
    legal: NDArray[np.int64],
) -> None:
    for index, row in enumerate(rows):
        _move(states[row], actions[index], counts[row])
        legal[row] = _advance_to_choice(states[row], streams[row], counts[row])
        players[row] = states[row].player

"""A fixed set of games, each played to its end: what arenas and training collect from."""

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, copy_of, count, kernel, lowest, overwrite
from ..contract import CUT_OFF, apply_action, settle_chance, tally
from ..game import AnyGame
from ..streams import make_streams, spawn_keys
from .actions import checked_actions
from .episodes import mover_actions
from .view import View, view_of

_RESTART = -1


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
        start: Rows | None = None,
        counters: int = 0,
    ) -> None:
        size = len(deal_keys)
        self.game = game
        self.states = np.zeros(size, game.dtype)
        self.players = np.zeros(size, np.int64)
        self.decisions = np.zeros(size, np.int64)
        self.counts = np.zeros((size, game.players, counters), np.int32)
        self.legal = np.zeros(size, np.int64)
        self.asked_seats = np.full(size, -1)
        """In each game, a seat whose forced moves are left for it to make, if any."""
        self._streams = make_streams(deal_keys)
        self._choice_keys = np.zeros(size, np.int64)
        self._start = game.initial_state() if start is None else start
        self.restart(np.arange(size), deal_keys, choice_keys)

    def restart(
        self, rows: NDArray[np.intp], deal_keys: NDArray[np.int64], choice_keys: NDArray[np.int64]
    ) -> None:
        self._streams[rows], self._choice_keys[rows] = make_streams(deal_keys), choice_keys
        self.decisions[rows] = self.counts[rows] = 0
        self._advance(rows, np.full(len(rows), _RESTART))

    def pending(self) -> NDArray[np.intp]:
        """The rows in which a seat has to decide."""
        return np.flatnonzero(self.players >= 0)

    def view(self, rows: NDArray[np.intp], *, sees_all: bool = False) -> View:
        keys = spawn_keys(self._choice_keys[rows], self.decisions[rows])
        return view_of(self.game, self.states, rows, keys, sees_all=sees_all)

    def step(self, rows: NDArray[np.intp], actions: object) -> None:
        """Make one move in each of these distinct rows, or raise and make none."""
        checked = checked_actions(self.game, actions, self.legal[rows], self.players[rows])
        self._advance(rows, checked)
        self.decisions[rows] += 1

    def _advance(self, rows: NDArray[np.intp], actions: NDArray[np.int64]) -> None:
        games = self.states, self._streams, self.counts, self.asked_seats, self.players, self.legal
        _advance(rows, actions, self._start, *games)

    @property
    def scores(self) -> NDArray[np.int64]:
        """[games, seats], in the game's whole units."""
        return self.states["score"][:, : self.game.players].astype(np.int64)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return np.equal(self.players, CUT_OFF)


@kernel
def _advance(
    rows: NDArray[np.intp],
    actions: NDArray[np.int64],
    start: Rows,
    states: Rows,
    streams: Rows,
    counts: NDArray[np.int32],
    asked_seats: NDArray[np.int64],
    players: NDArray[np.int64],
    legal: NDArray[np.int64],
) -> None:
    for index, row in enumerate(rows):
        state, action = states[row], actions[index]
        while True:
            if action == _RESTART:
                overwrite(state, start[0])
            else:
                before = copy_of(state)
                apply_action(state, action)
                if counts.size:
                    tally(before, action, state, counts[row])
            settle_chance(state, streams[row])
            players[row], legal[row] = state.player, mover_actions(state)
            if count(legal[row]) != 1 or state.player == asked_seats[row]:
                break
            action = lowest(legal[row])

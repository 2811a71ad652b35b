"""A fixed set of games, each played to its end: what arenas and training collect from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError
from folkzoo.machine import require_memory

from ..compiling import Rows, copy_of, count, kernel, lowest, overwrite
from ..compiling.target import own_rows
from ..contract import (
    CUT_OFF,
    apply_action,
    mover_actions,
    reach_move,
    settle_chance,
    tally,
)
from ..devices.arrays import as_type, device_of, moved, numbered, rows_where, zeros
from ..devices.launch import launch
from ..registry import GameLike, make_game
from ..streams import episode_ids, make_streams, root_key, spawn_keys
from ..validation import IllegalActionError, require_whole
from ..view import View, view_of
from .actions import checked_actions

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

_RESTART = -1


class Matches:
    """A fixed set of games. Forced moves are made at once, so each pending decision is a choice.

    `deal_keys` fix each game's cards or throws, and `choice_keys` its agents' random choices: two
    rows with one deal key are a duplicate deal. `make_matches` draws both from a seed.
    `start` holds one state to begin from, or one for each game.
    """

    def __init__(
        self,
        game: GameLike,
        deal_keys: NDArray[np.int64],
        choice_keys: NDArray[np.int64],
        *,
        start: Rows | None = None,
        counters: int = 0,
        asked: NDArray[np.bool_] | None = None,
    ) -> None:
        size = len(deal_keys)
        self.game = game = make_game(game)
        # Only the trainer plays on a device. Its moves are not checked again, which would stall it.
        self._device = device = device_of(deal_keys)
        self.states: Rows = zeros(size, game.dtype, device)
        self.players: NDArray[np.int64] = zeros(size, np.int64, device)
        self.decisions: NDArray[np.int64] = zeros(size, np.int64, device)
        self.counts: NDArray[np.int32] = zeros((size, game.players, counters), np.int32, device)
        self.legal: NDArray[np.int64] = zeros(size, np.int64, device)
        self.asked: NDArray[np.bool_] = zeros((size, game.players), np.bool_, device)
        """[games, seats]: the seats whose forced moves are left for them to make."""
        self.asked[:] = False if asked is None else asked
        self._deal_scores: NDArray[np.int64] = zeros((size, game.players), np.int64, device)
        self._streams = make_streams(deal_keys)
        self._choice_keys = zeros(size, np.int64, device)
        self.episodes: NDArray[np.int64] = zeros(size, np.int64, device)
        """[games]: the ids that the views have."""
        start = game.initial_state() if start is None else start
        if start.dtype != game.dtype or start.shape not in ((1,), (size,)):
            raise InputError(f"start must be an array of 1 or {size} states of {game}")
        game.require_own_states(start)
        self._start = moved(start, device)
        if 0 < counters < game.counters:
            raise InputError(f"{game} has {game.counters} counters, not {counters}")
        self.restart(numbered(size, device), deal_keys, choice_keys)

    def restart(
        self, rows: NDArray[np.intp], deal_keys: NDArray[np.int64], choice_keys: NDArray[np.int64]
    ) -> None:
        """Begin new games in these rows."""
        rows = self._checked(rows)
        self._streams[rows], self._choice_keys[rows] = make_streams(deal_keys), choice_keys
        self.decisions[rows] = self.counts[rows] = 0
        self.episodes[rows] = episode_ids(choice_keys)
        self._advance(rows, zeros(len(rows), np.int64, self._device) + _RESTART)

    def pending(self) -> NDArray[np.intp]:
        """The rows in which a seat has to decide."""
        return rows_where(self.players >= 0)

    def view(self, rows: NDArray[np.intp], *, sees_all: bool = False) -> View:
        """The pending decisions in these rows, as an agent takes them."""
        rows = self._checked(rows)
        keys = spawn_keys(self._choice_keys[rows], self.decisions[rows])
        return view_of(
            self.game, self.states, rows, keys, sees_all=sees_all, episodes=self.episodes[rows]
        )

    def step(self, rows: NDArray[np.intp], actions: Any) -> None:
        """Make one move in each of these distinct rows, or raise and make none."""
        rows = self._checked(rows)
        if self._device is None:
            actions = self._checked_moves(rows, actions)
        self._advance(rows, actions)
        self.decisions[rows] += 1

    def _checked_moves(self, rows: NDArray[np.intp], actions: object) -> NDArray[np.int64]:
        if (ended := rows[self.players[rows] < 0]).size:
            raise IllegalActionError(f"game {ended[0]} is over")
        if not (rows[1:] > rows[:-1]).all() and len(np.unique(rows)) < len(rows):
            raise InputError("a row is given twice")
        return checked_actions(self.game, actions, self.legal[rows], self.states, rows)

    def _checked(self, rows: Any) -> NDArray[np.intp]:
        if self._device is not None:
            return as_type(rows, np.intp)
        array, size = np.asarray(rows), len(self.states)
        if array.ndim != 1 or (
            array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= size)
        ):
            raise InputError(f"rows are a list of whole numbers from 0 to {size - 1}")
        return np.ascontiguousarray(array, np.intp)

    def _advance(self, rows: NDArray[np.intp], actions: NDArray[np.int64]) -> None:
        results = self.counts, self._deal_scores, self.players, self.legal
        launch(
            _advance, rows, actions, self._start, self.asked, self.states, self._streams, *results
        )

    def deal_scores(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        """[rows, seats]: the scores after each row's last step, up to the end of that deal."""
        return self._deal_scores[rows]

    @property
    def scores(self) -> NDArray[np.int64]:
        """[games, seats], in the game's whole units."""
        return self.states["score"][:, : self.game.players].astype(np.int64)

    @property
    def returns(self) -> NDArray[np.float64]:
        """[games, seats]: the rewards so far, summed."""
        return self.scores / self.game.score_per_unit

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """[games]: whether each was cut off before its end."""
        return as_type(self.players == CUT_OFF, np.bool_)


def make_matches(game: GameLike, /, size: int, seed: int | None = None, **options: Any) -> Matches:
    """`size` games, each with its own deal. The other keywords are the game's options."""
    game = make_game(game, **options)
    require_whole("size", size, 1)
    require_memory(size * (2 * game.dtype.itemsize + 100), f"a set of {size:,} games")
    keys = spawn_keys(root_key(seed, "matches"), np.arange(size))
    return Matches(game, keys, spawn_keys(keys, -1))


@kernel
def _advance(
    rows: NDArray[np.intp],
    actions: NDArray[np.int64],
    start: Rows,
    asked: NDArray[np.bool_],
    states: Rows,
    streams: Rows,
    counts: NDArray[np.int32],
    deal_scores: NDArray[np.int64],
    players: NDArray[np.int64],
    legal: NDArray[np.int64],
) -> None:
    for index in own_rows(len(rows)):
        row, action = rows[index], actions[index]
        state = states[row]
        deal = state.deals_done
        while True:
            is_same_deal = state.deals_done == deal
            if action == _RESTART:
                overwrite(state, start[min(row, len(start) - 1)])
            else:
                before = copy_of(state)
                apply_action(state, action)
                if counts.size:
                    tally(before, action, state, counts[row])
            if is_same_deal:
                reach_move(state, deal, streams[row])
                for seat in range(state.seats):
                    deal_scores[row, seat] = state.score[seat]
            settle_chance(state, streams[row])
            players[row], legal[row] = state.player, mover_actions(state)
            if count(legal[row]) != 1 or asked[row, state.player]:
                break
            action = lowest(legal[row])

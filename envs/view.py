"""What an agent is given: a batch of positions, each as its mover sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError

from .compiling import Rows, copy_of, kernel, overwrite, rule
from .compiling.stack import words_of
from .compiling.target import own_rows
from .contract import (
    GameState,
    conceal,
    is_blind,
    legal_actions,
    list_worlds,
)
from .devices.arrays import as_type, device_of, empty, joined, moved, numbered
from .devices.launch import launch
from .game import AnyGame
from .history import History, history_of
from .rows import observations, sample_all, take_rows
from .streams import episode_ids, hashed, make_streams, spawn_keys

MOVER, _ALL_SEEING = -1, -2


@dataclass(frozen=True)
class View:
    """A batch of decisions, each as its mover sees it. The arrays are the agent's own copies."""

    game: AnyGame
    """The game that all rows belong to."""
    states: Rows
    """The states, with everything erased that the mover cannot know."""
    legal: NDArray[np.int64]
    """The legal actions, as bit sets."""
    keys: NDArray[np.int64]
    """A random key for each decision, so that an agent's choice does not depend on the batch."""
    shows_all: bool = False
    """Whether nothing has been erased, for an agent that sees all cards."""
    viewers: NDArray[np.int64] | None = None
    """Whose views these are, if not the movers': as for the afterstates that `td` values."""
    _episodes: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "View":
        viewers, episodes = (
            None if each is None else each[rows] for each in (self.viewers, self._episodes)
        )
        parts = take_rows(self.states, rows), self.legal[rows], self.keys[rows]
        return View(self.game, *parts, self.shows_all, viewers, episodes)

    @property
    def episodes(self) -> NDArray[np.int64]:
        """[rows]: an id that is the same for all decisions of an episode, and random otherwise."""
        if self._episodes is None:
            raise InputError(
                "these positions belong to no one episode, as in an exact best response or as a "
                "network's inputs, so they have no ids"
            )
        return self._episodes

    @cached_property
    def history(self) -> History:
        """The moves of the current deal in order, as far as each row's seat saw them."""
        return history_of(self.game, self.states, self.player, self.shows_all)

    def earlier_decisions(self) -> tuple["View", NDArray[np.intp], NDArray[np.int64]]:
        """The seats' own earlier moves in this deal: the views, their rows here, the actions."""
        history = self.history
        rows, places = np.nonzero(history.seats == self.player[:, None])
        before = np.empty(len(rows), self.game.dtype)
        history_of(self.game, self.states, self.player, self.shows_all, before)
        keys = spawn_keys(self.keys[rows], places)
        view = view_of(self.game, before, np.arange(len(rows)), keys, sees_all=self.shows_all)
        return replace(view, _episodes=self[rows]._episodes), rows, history.actions[rows, places]

    @property
    def player(self) -> NDArray[np.int64]:
        """[rows]: the seat whose view each is."""
        return as_type(self.states["player"], np.int64) if self.viewers is None else self.viewers

    @cached_property
    def action_mask(self) -> NDArray[np.bool_]:
        """[rows, actions]: which actions are legal."""
        return action_masks(self.legal, self.game.num_actions)

    @cached_property
    def observation(self) -> NDArray[np.int8]:
        """[rows, features], as laid out on the game's page."""
        return observations(self.game, self.states, self.player)

    def streams(self) -> Rows:
        """A random stream for each row, for a kernel to draw from."""
        return make_streams(self.keys)

    def information_keys(self) -> list[bytes]:
        """Equal exactly when the mover cannot tell two positions of a deal apart."""
        return [row.tobytes() for row in self.states]

    def information_hashes(self) -> NDArray[np.int64]:
        """[rows]: a 64-bit hash of each of the `information_keys`."""
        return view_hashes(self.states, np.arange(len(self)), _ALL_SEEING)

    def sample_worlds(self, count: int) -> Rows:
        """[rows, count]: whole states, drawn uniformly from those that fit each view."""
        worlds = np.empty((len(self), count), self.game.dtype)
        sample_all(self.states, self.player, self.streams(), worlds)
        return worlds

    def text(self, row: int) -> str:
        """One row's position as text."""
        return self.game.describe(moved(self.states, None)[row], int(self.player[row]))


def action_masks(legal: NDArray[np.int64], num_actions: int) -> NDArray[np.bool_]:
    if (device := device_of(legal)) is not None:
        return as_type(legal[:, None] & 1 << numbered(num_actions, device), np.bool_)
    octets = legal.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=num_actions, bitorder="little").view(np.bool_)


def blind_rows(states: Rows) -> NDArray[np.bool_]:
    """Which decisions are made before any card is dealt."""
    out = np.empty(len(states), np.bool_)
    _mark_blind(states, out)
    return out


def join_views(parts: Sequence[View]) -> View:
    legal, keys, episodes = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("legal", "keys", "episodes")
    )
    states = joined([part.states for part in parts])
    return View(parts[0].game, states, legal, keys, _episodes=episodes)


def view_of(
    game: AnyGame,
    states: Rows,
    rows: NDArray[np.intp],
    keys: NDArray[np.int64],
    *,
    sees_all: bool = False,
    episodes: NDArray[np.int64] | None = None,
) -> View:
    """The movers' views of `states[rows]`, in each of which a seat must be to move.

    Without the ids of their `episodes`, each position counts as an episode of its own.
    """
    device = device_of(rows)
    if device is None and (states["player"][rows] < 0).any():
        raise ValueError("no seat is to move")
    views, legal = empty(len(rows), game.dtype, device), empty(len(rows), np.int64, device)
    launch(_gather_views, as_type(rows, np.int64), states, int(sees_all), views, legal)
    episodes = episode_ids(keys) if episodes is None else episodes
    return View(game, views, legal, keys, sees_all, None, episodes)


def view_hashes(states: Rows, rows: NDArray[np.int64], seat: int) -> NDArray[np.int64]:
    """For each of `states[rows]`, a 64-bit hash of this seat's view, or of the `MOVER`'s."""
    hashes = np.empty(len(rows), np.int64)
    _hash_views(states, rows, seat, hashes)
    return hashes


def count_worlds(view: Rows, seat: int) -> int:
    """How many whole states give the seat this view, which is an array of one."""
    return _list_worlds(view, seat, 0, view[:0])


def listed_worlds(view: Rows, seat: int, first: int, most: int) -> Rows:
    """Up to `most` of those states, from number `first` on."""
    worlds = np.zeros(max(min(most, count_worlds(view, seat) - first), 0), view.dtype)
    _list_worlds(view, seat, first, worlds)
    return worlds


@kernel
def _gather_views(
    rows: NDArray[np.int64], states: Rows, sees_all: int, views: Rows, legal: NDArray[np.int64]
) -> None:
    for index in own_rows(len(rows)):
        view = views[index]
        overwrite(view, states[rows[index]])
        legal[index] = legal_actions(view)
        if not sees_all:
            conceal(view, view.player)


@rule
def view_hash(state: GameState, seat: int) -> int:
    """A 64-bit hash of this seat's view of the state, or of the `MOVER`'s."""
    view, total = copy_of(state), np.uint64(0)
    if seat != _ALL_SEEING:
        conceal(view, view.player if seat == MOVER else seat)
    for place, word in enumerate(words_of(view)):
        total += hashed(word, place)
    return np.int64(total)  # type: ignore[return-value]


@kernel
def _hash_views(
    states: Rows, rows: NDArray[np.int64], seat: int, hashes: NDArray[np.int64]
) -> None:
    for index, row in enumerate(rows):
        hashes[index] = view_hash(states[row], seat)


@kernel
def _mark_blind(states: Rows, out: NDArray[np.bool_]) -> None:
    for row in range(len(states)):
        out[row] = is_blind(states[row])


@kernel
def _list_worlds(view: Rows, seat: int, first: int, worlds: Rows) -> int:
    return list_worlds(view[0], seat, first, worlds)

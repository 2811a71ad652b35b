"""Many games stepped together. A finished game restarts in the same step."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from folkzoo.errors import InputError
from folkzoo.machine import over_slices, require_memory

from ..compiling import Rows, kernel, overwrite, rule, scratch, spread
from ..compiling.stack import clear
from ..contract import (
    CUT_OFF,
    FINISHED,
    MAX_SEATS,
    GameState,
    apply_action,
    is_over,
    legal_actions,
    observe,
)
from ..registry import GameLike, make_game
from ..rows import observations, take_rows
from ..streams import episode_ids, make_streams, spawn_keys
from ..validation import Settings, Whole, validated
from ..view import View, view_of
from .actions import checked_actions, draw_actions
from .episodes import MAX_GAMES_WITHOUT_A_TURN, begin_episode, follow_script, make_slots

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


class Step(NamedTuple):
    """What `Batch.step` returns: the rewards and endings of that move, and the next decisions."""

    observation: NDArray[np.int8]
    """[games, features], for the seat that is to move."""
    action_mask: NDArray[np.bool_]
    """[games, actions]"""
    player: NDArray[np.int64]
    """[games]"""
    rewards: NDArray[np.float64]
    """[games, seats]"""
    terminated: NDArray[np.bool_]
    """[games]"""
    truncated: NDArray[np.bool_]
    """[games]"""


class _Shape(Settings):
    size: Annotated[Whole, Field(ge=1)]
    threads: Annotated[Whole, Field(ge=1, le=1024)]


class Batch:
    """`size` games that are stepped together. Each restarts as it ends.

    For one seed, game `i` is the same whatever the size, the threads and the other games do.
    """

    def __init__(
        self, game: GameLike, size: int, seed: int | None = None, threads: int = 1
    ) -> None:
        game = make_game(game)
        shape = validated(_Shape, {"size": size, "threads": threads})
        self.game, self.size, self.threads = game, shape.size, shape.threads
        bytes_each = 2 * (game.dtype.itemsize + game.observation_size + game.num_actions) + 200
        require_memory(self.size * bytes_each, f"a batch of {self.size:,} games")
        self._seed(seed)
        self._states = np.zeros(self.size, game.dtype)
        self._final_states = np.zeros(self.size, game.dtype)
        self._legal = np.zeros(self.size, np.int64)
        self._initial = game.initial_state()
        self._script: NDArray[np.int64] | None = None

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Begin a new game in every row. A start position holds for these games only."""
        start = self.game.start(options)
        if seed is not None:
            self._seed(seed)
        self._script, step = None, self._new_step()
        if not _reset(start.state, start.script, self._states, self._slots, self._legal, *step):
            raise InputError(f"{self.game} keeps ending before any seat has moved")
        self._script = start.script
        return step

    def step(self, actions: ArrayLike, out: Step | None = None) -> Step:
        """Make one move in every game. Pass an earlier `Step` as `out` to reuse its arrays."""
        script = self._started()
        checked = checked_actions(self.game, actions, self._legal, self._states, names_row=True)
        step = self._new_step() if out is None else self._checked(out)
        games = self._states, self._final_states, self._slots, self._legal
        scale = self.game.score_per_unit
        over_slices(
            lambda begin, end: _step(
                begin, end, checked, self._initial, script, scale, *games, *step
            ),
            self.size,
            self.threads,
        )
        return step

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game, from streams apart from the games'."""
        self._started()
        return draw_actions(self._legal, self._action_streams)

    def view(self, rows: ArrayLike | None = None, *, sees_all: bool = False) -> View:
        """The pending decisions of all games, or of some, as an agent takes them."""
        self._started()
        chosen = np.arange(self.size)[slice(None) if rows is None else np.asarray(rows)]
        streams = self._action_streams
        streams["position"][chosen] += 1
        keys = spawn_keys(streams["key"][chosen], streams["position"][chosen])
        episodes = episode_ids(self._slots["key"][chosen])
        return view_of(self.game, self._states, chosen, keys, sees_all=sees_all, episodes=episodes)

    @property
    def states(self) -> Rows:
        """A copy of the whole states, hidden cards too."""
        return take_rows(self._states, slice(None))

    @property
    def final_states(self) -> Rows:
        """A copy of the state in which each row's last finished game ended; zeros before one."""
        return take_rows(self._final_states, slice(None))

    def observe(self, seats: ArrayLike, *, final: bool = False) -> NDArray[np.int8]:
        """One seat's observation of each game, or of each row's last finished game."""
        self._started()
        array = np.broadcast_to(seats, self.size)
        if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= self.game.players:
            raise InputError(f"seats are whole numbers from 0 to {self.game.players - 1}")
        if not final:
            return observations(self.game, self._states, array.astype(np.int64))
        out = np.zeros((self.size, self.game.observation_size), np.int8)
        rows = np.flatnonzero(self._final_states["seats"])
        ended = take_rows(self._final_states, rows)
        out[rows] = observations(self.game, ended, array[rows].astype(np.int64))
        return out

    def _seed(self, seed: int | None) -> None:
        self._slots = make_slots(seed, self.size)
        self._action_streams = make_streams(spawn_keys(self._slots["slot_key"], -1))

    def _started(self) -> NDArray[np.int64]:
        if self._script is None:
            raise RuntimeError("call reset() first")
        return self._script

    def _step_arrays(self) -> list[tuple[tuple[int, ...], type]]:
        size, game = self.size, self.game
        return [
            ((size, game.observation_size), np.int8),
            ((size, game.num_actions), np.bool_),
            ((size,), np.int64),
            ((size, game.players), np.float64),
            ((size,), np.bool_),
            ((size,), np.bool_),
        ]

    def _new_step(self) -> Step:
        return Step(*(np.empty(shape, dtype) for shape, dtype in self._step_arrays()))

    def _checked(self, out: Step) -> Step:
        arrays: dict[str, NDArray[Any]] = out._asdict()
        for (name, array), (shape, dtype) in zip(arrays.items(), self._step_arrays()):
            if array.shape != shape or array.dtype != dtype or not array.flags.carray:
                wanted = f"a writable, contiguous {np.dtype(dtype)} array of the shape {shape}"
                raise InputError(f"out.{name} must be {wanted}")
        return out


def make_batch(
    game: GameLike, /, size: int, seed: int | None = None, threads: int = 1, **options: Any
) -> Batch:
    """A batch of `size` games. The other keywords are the game's options."""
    return Batch(make_game(game, **options), size, seed, threads)


@rule
def _show_decision(state: GameState, observation: NDArray[np.int8], mask: NDArray[Any]) -> int:
    observe(state, state.player, observation)
    legal = legal_actions(state)
    spread(legal, mask, 0, len(mask))
    return legal


@kernel
def _reset(
    start: Rows,
    script: NDArray[np.int64],
    states: Rows,
    slots: Rows,
    legal: NDArray[np.int64],
    *step: NDArray[Any],
) -> bool:
    observation, mask, player, rewards, terminated, truncated = step
    clear(observation)
    clear(rewards)
    for row in range(len(states)):
        state = states[row]
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            begin_episode(state, start[0], slots[row], True)
            follow_script(state, slots[row], script)
            if not is_over(state):
                break
        else:
            return False
        legal[row] = _show_decision(state, observation[row], mask[row])
        player[row], terminated[row], truncated[row] = state.player, False, False
    return True


@kernel
def _step(
    begin: int,
    end: int,
    actions: NDArray[np.int64],
    initial: Rows,
    script: NDArray[np.int64],
    score_per_unit: int,
    states: Rows,
    final_states: Rows,
    slots: Rows,
    legal: NDArray[np.int64],
    *step: NDArray[Any],
) -> None:
    observation, mask, player, rewards, terminated, truncated = step
    before = scratch(MAX_SEATS, np.int32)
    clear(rewards[begin:end])
    for row in range(begin, end):
        clear(observation[row])  # well before it is written, so that it is in the cache by then
        state, slot = states[row], slots[row]
        for seat in range(MAX_SEATS):
            before[seat] = state.score[seat] if slot.has_moved else 0  # an ante is paid now
        slot.has_moved = True
        apply_action(state, actions[row])
        follow_script(state, slot, script)
        changes = 0
        for seat in range(MAX_SEATS):
            changes |= state.score[seat] ^ before[seat]
        for seat in range(state.seats if changes else 0):
            rewards[row, seat] = (state.score[seat] - before[seat]) / score_per_unit
        terminated[row], truncated[row] = state.player == FINISHED, state.player == CUT_OFF
        if is_over(state):
            overwrite(final_states[row], state)
        while is_over(state):  # a game that chance alone ends is passed over
            begin_episode(state, initial[0], slot, False)
            follow_script(state, slot, script)
        legal[row] = _show_decision(state, observation[row], mask[row])
        player[row] = state.player

"""Many games stepped together. A finished game restarts in the same step."""

import functools
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from folkzoo.errors import InputError, NoEffectError
from folkzoo.machine import over_slices, require_memory

from ..compiling import Rows, dtype_of, kernel, overwrite, rule, scratch, spread
from ..compiling.stack import clear
from ..compiling.target import on_gpu, own_rows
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
from ..devices.arrays import (
    Device,
    device_of,
    empty,
    find_device,
    is_gpu,
    is_like,
    moved,
    rows_where,
    zeros,
)
from ..devices.launch import launch
from ..devices.trust import require_same
from ..game import DRAWN, AnyGame
from ..registry import GameLike, make_game
from ..rows import observations, take_rows
from ..streams import Stream, episode_ids, make_streams, spawn_keys
from ..validation import Settings, Whole, validated
from ..view import View, view_of
from .actions import checked_actions, draw_actions
from .episodes import MAX_GAMES_WITHOUT_A_TURN, Slot, begin_episode, follow_script, make_slots

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

_LONGEST_SCRIPT_ON_A_GPU = 4096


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

    For one seed, game `i` is the same whatever the size, the threads, the device and the other
    games do. With a torch `device`, the games run there, and steps and actions are tensors.
    """

    def __init__(
        self,
        game: GameLike,
        size: int,
        seed: int | None = None,
        threads: int = 1,
        device: Any = None,
    ) -> None:
        game = make_game(game)
        shape = validated(_Shape, {"size": size, "threads": threads})
        if device is not None:
            device = device_of(zeros(1, np.int8, find_device(device)))  # with its number
            trial = functools.partial(self._trial, game)
            require_same(trial, device, f"a batch of {game}", game.initial_state())
        if is_gpu(device) and shape.threads > 1:
            raise NoEffectError(
                f"this would have no effect: {device} has a thread for each game", ("threads",)
            )
        self._set_up(game, shape.size, seed, shape.threads, device)

    def _set_up(
        self, game: AnyGame, size: int, seed: int | None, threads: int, device: Device
    ) -> None:
        self.game, self.size, self.threads, self.device = game, size, threads, device
        bytes_each = 2 * (game.dtype.itemsize + game.observation_size + game.num_actions) + 200
        require_memory(size * bytes_each, f"a batch of {size:,} games")
        # A CUDA graph keeps the addresses of these arrays, so they are only ever changed in place.
        self._states = zeros(size, game.dtype, device)
        self._final_states = zeros(size, game.dtype, device)
        self._slots = zeros(size, dtype_of(Slot), device)
        self._action_streams = zeros(size, dtype_of(Stream), device)
        self._legal = zeros(size, np.int64, device)
        self._initial = moved(game.initial_state(), device)
        self._script = zeros(_LONGEST_SCRIPT_ON_A_GPU if is_gpu(device) else 0, np.int64, device)
        self._has_begun = False
        self._seed(seed)

    @classmethod
    def _trial(cls, game: AnyGame, device: Device) -> Iterator[tuple[Any, ...]]:
        """Random games that use every kernel of a batch."""
        batch = cls.__new__(cls)
        batch._set_up(game, 64, 0, 1, device)
        yield batch.reset()
        for _ in range(300):
            yield *batch.step(batch.random_actions()), batch._states
        yield (batch.observe(0), batch._final_states)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Begin a new game in every row. A start position holds for these games only."""
        start = self.game.start(options)
        self._write_script(start.script)
        if seed is not None:
            self._seed(seed)
        self._has_begun, step = False, self._new_step()
        games = self._states, self._slots, self._legal
        launch(_reset, *games, moved(start.state, self.device), self._script, tuple(step))
        if (step.player < 0).any():
            raise InputError(f"{self.game} keeps ending before any seat has moved")
        self._has_begun = True
        return step

    def step(self, actions: ArrayLike, out: Step | None = None) -> Step:
        """Make one move in every game. Pass an earlier `Step` as `out` to reuse its arrays."""
        self._require_begun()
        checked = checked_actions(self.game, actions, self._legal, self._states, names_row=True)
        step = self._new_step() if out is None else self._checked(out)
        games = checked, self._states, self._final_states, self._slots, self._legal
        shared, outputs = (self._initial, self._script, self.game.score_per_unit), tuple(step)
        if is_gpu(self.device):  # which clears them all at once far faster than a row in a thread
            step.observation[:] = 0

        if self.threads == 1:
            launch(_step, *games, *shared, outputs)
        else:
            over_slices(
                functools.partial(_step_slice, games, shared, outputs), self.size, self.threads
            )
        return step

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game, from streams apart from the games'."""
        self._require_begun()
        return draw_actions(self._legal, self._action_streams)

    def view(self, rows: ArrayLike | None = None, *, sees_all: bool = False) -> View:
        """The pending decisions of all games, or of some, as an agent takes them."""
        self._require_begun()
        chosen = np.arange(self.size)[
            slice(None) if rows is None else np.asarray(moved(rows, None))
        ]
        streams = self._action_streams
        streams["position"][moved(chosen, self.device)] += 1
        states, slots, streams = (
            moved(each, None) for each in (self._states, self._slots, streams)
        )
        keys = spawn_keys(streams["key"][chosen], streams["position"][chosen])
        episodes = episode_ids(slots["key"][chosen])
        return view_of(self.game, states, chosen, keys, sees_all=sees_all, episodes=episodes)

    @property
    def states(self) -> Rows:
        """A copy of the whole states, hidden cards too."""
        return take_rows(moved(self._states, None), slice(None))

    @property
    def final_states(self) -> Rows:
        """A copy of the state in which each row's last finished game ended; zeros before one."""
        return take_rows(moved(self._final_states, None), slice(None))

    def observe(self, seats: ArrayLike, *, final: bool = False) -> NDArray[np.int8]:
        """One seat's observation of each game, or of each row's last finished game."""
        self._require_begun()
        array = np.broadcast_to(moved(seats, None), self.size)
        if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= self.game.players:
            raise InputError(f"seats are whole numbers from 0 to {self.game.players - 1}")
        viewers = moved(array.astype(np.int64), self.device)
        if not final:
            return observations(self.game, self._states, viewers)
        out = zeros((self.size, self.game.observation_size), np.int8, self.device)
        rows = rows_where(self._final_states["seats"])
        out[rows] = observations(self.game, take_rows(self._final_states, rows), viewers[rows])
        return out

    def _seed(self, seed: int | None) -> None:
        slots = make_slots(seed, self.size)
        self._slots[:] = moved(slots, self.device)
        self._action_streams[:] = moved(
            make_streams(spawn_keys(slots["slot_key"], -1)), self.device
        )

    def _write_script(self, script: NDArray[np.int64]) -> None:
        if not is_gpu(self.device):
            self._script = moved(script, self.device)
            return
        if (room := _LONGEST_SCRIPT_ON_A_GPU - len(script)) < 0:
            raise InputError(
                f"on a GPU, a start fixes at most {_LONGEST_SCRIPT_ON_A_GPU:,} chance events"
            )
        self._script[:] = moved(np.pad(script, (0, room), constant_values=DRAWN), self.device)

    def _require_begun(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first")

    @functools.cached_property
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
        return Step(*(empty(shape, dtype, self.device) for shape, dtype in self._step_arrays))

    def _checked(self, out: Step) -> Step:
        for name, array, (shape, dtype) in zip(out._fields, out, self._step_arrays):
            if not is_like(array, shape, dtype, self.device):
                kind = "array" if self.device is None else f"tensor on {self.device}"
                wanted = f"a writable, contiguous {np.dtype(dtype)} {kind} of the shape {shape}"
                raise InputError(f"out.{name} must be {wanted}")
        return out


def make_batch(
    game: GameLike,
    /,
    size: int,
    seed: int | None = None,
    threads: int = 1,
    device: Any = None,
    **options: Any,
) -> Batch:
    """A batch of `size` games. The other keywords are the game's options.

    With a torch `device`, such as "cuda" or "cpu", its steps are tensors on that device.
    """
    return Batch(make_game(game, **options), size, seed, threads, device)


def _step_slice(games: Any, shared: Any, outputs: Any, begin: int, end: int) -> None:
    own = tuple(each[begin:end] for each in outputs)
    launch(_step, *(each[begin:end] for each in games), *shared, own)


@rule
def _show_decision(state: GameState, observation: NDArray[np.int8], mask: NDArray[Any]) -> int:
    observe(state, state.player, observation)
    legal = legal_actions(state)
    spread(legal, mask, 0, len(mask))
    return legal


@kernel
def _reset(
    states: Rows,
    slots: Rows,
    legal: NDArray[np.int64],
    start: Rows,
    script: NDArray[np.int64],
    step: tuple[NDArray[Any], ...],
) -> None:
    observation, mask, player, rewards, terminated, truncated = step
    for row in own_rows(len(states)):
        state = states[row]
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            begin_episode(state, start[0], slots[row], True)
            follow_script(state, slots[row], script)
            if not is_over(state):
                break
        player[row], terminated[row], truncated[row] = state.player, False, False
        if is_over(state):
            break
        clear(observation[row])
        clear(rewards[row])
        legal[row] = _show_decision(state, observation[row], mask[row])


@kernel
def _step(
    actions: NDArray[np.int64],
    states: Rows,
    final_states: Rows,
    slots: Rows,
    legal: NDArray[np.int64],
    initial: Rows,
    script: NDArray[np.int64],
    score_per_unit: int,
    step: tuple[NDArray[Any], ...],
) -> None:
    observation, mask, player, rewards, terminated, truncated = step
    before, rows = scratch(MAX_SEATS, np.int32), own_rows(len(actions))
    clear(rewards[rows.start : rows.stop])
    for row in rows:
        if not on_gpu():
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

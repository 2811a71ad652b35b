"""Many single-seat games as one Gymnasium vector environment, with batched opponents."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from folkzoo.envs.adapters.aec import OnIllegal, check_on_illegal
from folkzoo.envs.drivers.actions import as_actions
from folkzoo.envs.drivers.episodes import MAX_GAMES_WITHOUT_A_TURN, make_slots
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.registry import GameLike
from folkzoo.envs.rows import concealed, observations
from folkzoo.envs.streams import spawn_keys
from folkzoo.envs.validation import require_whole
from folkzoo.envs.view import action_masks
from folkzoo.errors import InputError, unknown
from folkzoo.machine import require_memory

from ..registry import AgentLike
from .seat_env import (
    HasOpponent,
    Observation,
    Seat,
    check_seat,
    game_with,
    seat_space,
)

_RENDER_MODES = ["ansi", "rgb_array"]


class SeatVectorEnv(HasOpponent, VectorEnv[Observation, NDArray[np.int64], NDArray[Any]]):
    """Like `SeatEnv`, over the batch core.

    `autoreset_mode` is Gymnasium's: a finished game restarts in the same step, in the next, or when
    `reset` is given a `reset_mask`. `max_episode_steps` truncates after so many steps.
    """

    def __init__(
        self,
        game: GameLike,
        num_envs: int,
        opponent: AgentLike = "heuristic",
        seat: Seat = "random",
        on_illegal: OnIllegal = "raise",
        *,
        autoreset_mode: AutoresetMode | str = "SameStep",
        max_episode_steps: int | None = None,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = game_with(game, options)
        check_seat(seat, self.game)
        check_on_illegal(on_illegal)
        require_whole("num_envs", num_envs, 1)
        if max_episode_steps is not None:
            require_whole("max_episode_steps", max_episode_steps, 1)
        if render_mode not in (None, *_RENDER_MODES):
            raise InputError(unknown("render mode", render_mode, _RENDER_MODES))
        require_memory(num_envs * 24 * self.game.observation_size, f"{num_envs:,} environments")
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = (mode.value for mode in AutoresetMode)
            raise InputError(unknown("autoreset_mode", autoreset_mode, modes)) from None
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_fps": 2}
        self.metadata["render_modes"], self.render_mode = _RENDER_MODES, render_mode
        self.num_envs, self.wanted_seat, self.on_illegal = int(num_envs), seat, on_illegal
        self.max_episode_steps, self.mask_in_observation = max_episode_steps, mask_in_observation
        self.opponent = opponent
        self.single_observation_space = seat_space(self.game, mask_in_observation)
        self.single_action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rows = np.arange(self.num_envs)
        self._slots = make_slots(None, self.num_envs)
        self._matches = Matches(self.game, self._rows, self._rows.copy())
        self._reported, self._steps = np.zeros((2, self.num_envs), np.int64)
        self._has_ended = np.zeros(self.num_envs, np.bool_)
        self._has_started = False

    @property
    def seats(self) -> NDArray[np.int64]:
        """[games]: the seat that the caller plays in each."""
        return np.asarray(self._matches.asked.argmax(axis=1))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        if set(options or {}) - {"reset_mask"}:
            raise InputError("the only reset option is reset_mask; SeatEnv has start positions")
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask is an array of {self.num_envs} bools")
        mask = mask | (not self._has_started)
        if seed is not None:
            self._seed(seed, mask)
        self._restart(np.flatnonzero(mask))
        self._has_started = True
        return self._observations(), self._info()

    def step(
        self, actions: NDArray[np.int64]
    ) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        is_stuck = self.autoreset_mode == AutoresetMode.DISABLED and self._has_ended.any()
        if is_stuck or not self._has_started:
            raise gymnasium.error.ResetNeeded("call reset() first")
        matches, is_live = self._matches, ~self._has_ended
        live = np.flatnonzero(is_live)
        matches.step(live, self._legal(as_actions(actions, self.num_envs))[live])
        self._steps += 1
        self._let_others_move()
        scores = matches.scores[self._rows, self.seats]
        rewards, self._reported = (scores - self._reported) / self.game.score_per_unit, scores
        is_over = (matches.players < 0) & is_live
        terminated, truncated = is_over & ~matches.truncated, is_over & matches.truncated
        if self.max_episode_steps is not None:
            truncated |= is_live & (self._steps >= self.max_episode_steps)
        self._has_ended = terminated | truncated
        is_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        info = self._final_info() if is_same_step and self._has_ended.any() else {}
        self._restart(np.flatnonzero(self._has_ended if is_same_step else ~is_live))
        return self._observations(), rewards, terminated, truncated, info | self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """[games, actions]: which actions are legal now. A finished game ignores its action."""
        masks = action_masks(self._matches.legal, self.game.num_actions)
        return masks | (self._matches.players < 0)[:, None]

    def render(self) -> Any:
        """For each game, what its seat sees."""
        states, frames = self._matches.states, list[Any]()
        for row, seat in enumerate(self.seats.tolist() if self.render_mode else []):
            view = concealed(states[row : row + 1], seat)[0]
            if self.render_mode == "ansi":
                frames.append(self.game.describe(view, seat))
            else:
                frames.append(np.array(self.game.scene(view, seat, "german").image()))
        return tuple(frames) or None

    def _seed(self, seed: Any, mask: NDArray[np.bool_]) -> None:
        if np.ndim(seed) == 0:
            self._slots[mask] = make_slots(seed, self.num_envs)[mask]
            super().reset(seed=int(seed))
            return
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed, or {self.num_envs}; not {len(seed)}")
        slots = {row: make_slots(own, 1)[0] for row, own in enumerate(seed) if own is not None}
        for row in filter(mask.__getitem__, slots):
            self._slots[row] = slots[row]

    def _legal(self, chosen: NDArray[np.int64]) -> NDArray[np.int64]:
        if self.on_illegal == "raise":
            return chosen
        masks = self.action_masks()
        is_legal = (masks & (np.arange(masks.shape[1]) == chosen[:, None])).any(axis=1)
        return np.where(is_legal, chosen, masks.argmax(axis=1))

    def _final_info(self) -> dict[str, Any]:
        ended, last = self._has_ended.copy(), self._observations()
        final = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended):
            is_dict = self.mask_in_observation
            final[row] = {key: part[row] for key, part in last.items()} if is_dict else last[row]
        info = {"final_obs": final, "final_info": self._info(ended)}
        return info | {f"_{key}": ended for key in info}

    def _restart(self, rows: NDArray[np.intp]) -> None:
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            if len(rows) == 0:
                return
            keys = spawn_keys(self._slots["slot_key"][rows], self._slots["episodes"][rows])
            self._slots["episodes"][rows] += 1
            drawn = spawn_keys(keys, -1) % self.game.players
            seats = drawn if self.wanted_seat == "random" else self.wanted_seat
            self._matches.asked[rows] = np.eye(self.game.players, dtype=bool)[seats]
            self._matches.restart(rows, keys, spawn_keys(keys, -2))
            self._reported[rows] = self._steps[rows] = self._has_ended[rows] = 0
            self._let_others_move()
            rows = rows[self._matches.players[rows] < 0]
        raise InputError("the game keeps ending before this seat has moved")

    def _let_others_move(self) -> None:
        matches, seats = self._matches, self.seats
        while len(rows := np.flatnonzero((matches.players >= 0) & (matches.players != seats))):
            matches.step(
                rows, self.opponent.act(matches.view(rows, sees_all=self.opponent.sees_all))
            )

    def _observations(self) -> Observation:
        seen = observations(self.game, self._matches.states, self.seats).astype(np.float32)
        return {"obs": seen, "mask": self.action_masks()} if self.mask_in_observation else seen

    def _info(self, rows: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        rows = np.ones(self.num_envs, np.bool_) if rows is None else rows
        info = {"seat": self.seats, "action_mask": self.action_masks().view(np.int8)}
        return info | {f"_{key}": rows for key in info}

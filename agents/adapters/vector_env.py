"""Many single-seat games as one Gymnasium vector environment, with batched opponents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from folkzoo.envs import InputError, make_game
from folkzoo.envs.adapters.aec import OnIllegal, check_on_illegal, observation_box
from folkzoo.envs.drivers.actions import as_actions
from folkzoo.envs.drivers.episodes import make_slots
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.drivers.view import action_masks, observations
from folkzoo.envs.registry import GameLike
from folkzoo.envs.streams import spawn_keys
from folkzoo.envs.system.memory import require_memory

from ..specs import AgentLike, make_agent
from .seat_env import MAX_GAMES_WITHOUT_A_TURN, Observation, Seat, check_seat


class SeatVectorEnv(VectorEnv[Observation, NDArray[np.int64], NDArray[Any]]):
    """Like `SeatEnv`, over the batch core. A finished game restarts in the same step."""

    def __init__(
        self,
        game: GameLike,
        num_envs: int,
        opponent: AgentLike = "heuristic",
        seat: Seat = "random",
        on_illegal: OnIllegal = "raise",
        **options: Any,
    ) -> None:
        self.game = make_game(game, **options)
        check_seat(seat, self.game)
        check_on_illegal(on_illegal)
        if not isinstance(num_envs, int | np.integer) or num_envs < 1:
            raise InputError(f"num_envs is a whole number from 1 up, not {num_envs!r}")
        require_memory(num_envs * 24 * self.game.observation_size, f"{num_envs:,} environments")
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs, self.wanted_seat, self.on_illegal = int(num_envs), seat, on_illegal
        self.opponent = make_agent(opponent, self.game)
        self.single_observation_space = observation_box(self.game)
        self.single_action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rows = np.arange(self.num_envs)
        self._slots = make_slots(None, self.num_envs)
        self._matches = Matches(self.game, self._rows, self._rows.copy())
        self._reported = np.zeros(self.num_envs, np.int64)
        self._has_started = False

    @property
    def seats(self) -> NDArray[np.int64]:
        """[games]: the seat that the caller plays in each."""
        return np.asarray(self._matches.asked.argmax(axis=1))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options:
            raise InputError("the vector env takes no reset options; SeatEnv has start positions")
        if seed is not None:
            self._slots = make_slots(seed, self.num_envs)
        super().reset(seed=seed)
        self._restart(self._rows)
        self._has_started = True
        return self._observations(), self._info()

    def step(
        self, actions: NDArray[np.int64]
    ) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        if not self._has_started:
            raise gymnasium.error.ResetNeeded("call reset() first")
        matches, chosen = self._matches, as_actions(actions, self.num_envs)
        if self.on_illegal == "first":
            masks = self.action_masks()
            is_legal = (masks & (np.arange(masks.shape[1]) == chosen[:, None])).any(axis=1)
            chosen = np.where(is_legal, chosen, masks.argmax(axis=1))
        matches.step(self._rows, chosen)
        self._let_others_move()
        scores = matches.scores[self._rows, self.seats]
        rewards, self._reported = (scores - self._reported) / self.game.score_per_unit, scores
        ended, truncated = matches.players < 0, matches.truncated
        info: dict[str, Any] = {}
        if ended.any():
            final, last = np.full(self.num_envs, None, object), self._observations()
            for row in np.flatnonzero(ended):
                final[row] = last[row]
            final_info = {"seat": self.seats, "_seat": ended}
            info = {"final_obs": final, "_final_obs": ended}
            info |= {"final_info": final_info, "_final_info": ended}
            self._restart(np.flatnonzero(ended))
        return self._observations(), rewards, ended & ~truncated, truncated, info | self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """[games, actions]: which actions are legal now."""
        return action_masks(self._matches.legal, self.game.num_actions)

    def _restart(self, rows: NDArray[np.intp]) -> None:
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            keys = spawn_keys(self._slots["slot_key"][rows], self._slots["episodes"][rows])
            self._slots["episodes"][rows] += 1
            drawn = spawn_keys(keys, -1) % self.game.players
            seats = drawn if self.wanted_seat == "random" else self.wanted_seat
            self._matches.asked[rows] = np.eye(self.game.players, dtype=bool)[seats]
            self._matches.restart(rows, keys, spawn_keys(keys, -2))
            self._reported[rows] = 0
            self._let_others_move()
            rows = np.flatnonzero(self._matches.players < 0)
            if len(rows) == 0:
                return
        raise InputError("the game keeps ending before this seat has moved")

    def _let_others_move(self) -> None:
        matches, seats = self._matches, self.seats
        while len(rows := np.flatnonzero((matches.players >= 0) & (matches.players != seats))):
            matches.step(
                rows, self.opponent.act(matches.view(rows, sees_all=self.opponent.sees_all))
            )

    def _observations(self) -> Observation:
        return observations(self.game, self._matches.states, self.seats).astype(np.float32)

    def _info(self) -> dict[str, Any]:
        everywhere = np.ones(self.num_envs, np.bool_)
        info = {"seat": self.seats, "action_mask": self.action_masks().view(np.int8)}
        return info | {f"_{key}": everywhere for key in info}

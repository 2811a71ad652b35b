"""One seat of a game as a Gymnasium environment, with an agent in every other seat."""

from typing import Any, ClassVar, Literal, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import InputError, make_env
from folkzoo.envs.adapters.aec import RENDER_MODES, OnIllegal, observation_box
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike
from folkzoo.envs.validation import unknown

from ..bot import Bot
from ..specs import AgentLike, make_agent

Observation = NDArray[np.float32]
Seat = int | Literal["random"]
MAX_GAMES_WITHOUT_A_TURN = 1000


def check_seat(seat: Seat, game: AnyGame) -> None:
    if seat != "random" and seat not in range(game.players):
        raise InputError(unknown("seat", seat, ["random", *map(str, range(game.players))]))


class SeatEnv(gymnasium.Env[Observation, np.int64]):
    """One seat of a game as a Gymnasium environment, with `opponent` in all the others.

    A step's reward is all that reached the seat since its last move. Forced moves are steps.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # type: ignore[misc]

    def __init__(
        self,
        game: GameLike,
        opponent: AgentLike = "heuristic",
        seat: Seat = "random",
        on_illegal: OnIllegal = "raise",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.aec = make_env(game, render_mode=render_mode, on_illegal=on_illegal, **options)
        check_seat(seat, self.aec.game)
        self.render_mode, self.wanted_seat, self.seat = render_mode, seat, 0
        self.opponent = make_agent(opponent, self.aec.game)
        self.observation_space = cast(Any, observation_box(self.aec.game))
        self.action_space = gymnasium.spaces.Discrete(self.aec.game.num_actions)
        self._reported = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.aec.game.start(options)  # a bad position must change nothing
        super().reset(seed=seed)
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            drawn = int(self.np_random.integers(self.aec.game.players))
            self.seat = self.aec.viewer = (
                drawn if self.wanted_seat == "random" else self.wanted_seat
            )
            self._bot = Bot(self.opponent, self.aec, int(self.np_random.integers(2**63)))
            self.aec.reset(seed, options)
            self._reported, seed = 0.0, None
            self._let_others_move()
            if not self.aec.table.is_over:
                return self._observation(), self._info()
        raise InputError("the game keeps ending before this seat has moved")

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        table = self.aec.table
        if table.is_over:
            raise gymnasium.error.ResetNeeded("no game is under way; call reset() first")
        self.aec.step(action)
        self._let_others_move()
        reward, self._reported = table.returns[self.seat] - self._reported, table.returns[self.seat]
        terminated = table.is_over and not table.is_cut_off
        return self._observation(), reward, terminated, table.is_cut_off, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now."""
        return np.asarray(self.aec.observe(f"player_{self.seat}")["action_mask"], np.bool_)

    def render(self) -> Any:
        return self.aec.render()

    def close(self) -> None:
        self.aec.close()

    def _let_others_move(self) -> None:
        while not self.aec.table.is_over and self.aec.table.player != self.seat:
            self.aec.step(self._bot.act())

    def _observation(self) -> Observation:
        return self.aec.table.observe(self.seat).astype(np.float32)

    def _info(self) -> dict[str, Any]:
        return {"seat": self.seat, "action_mask": self.action_masks().view(np.int8)}

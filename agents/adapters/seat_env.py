"""One seat of a game as a Gymnasium environment, with an agent in every other seat."""

from typing import Any, ClassVar, Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import make_game
from folkzoo.envs.adapters.aec import RENDER_MODES, GameEnv, OnIllegal, Viewer, observation_box
from folkzoo.envs.drivers.episodes import MAX_GAMES_WITHOUT_A_TURN
from folkzoo.envs.game import AnyGame
from folkzoo.envs.pictures import Suits
from folkzoo.envs.registry import GameLike
from folkzoo.errors import InputError, UnknownKeyError, unknown

from ..base import Agent
from ..bot import Bot
from ..registry import AgentLike, make_agent

Observation = Any
"""An array of float32, or a dict of that as `obs` and the `mask`."""
Seat = int | Literal["random"]


def check_seat(seat: Seat, game: AnyGame) -> None:
    if seat != "random" and seat not in range(game.players):
        raise InputError(unknown("seat", seat, ["random", *map(str, range(game.players))]))


def game_with(game: GameLike, keywords: dict[str, Any]) -> AnyGame:
    try:
        return make_game(game, **keywords)
    except UnknownKeyError as error:
        if error.path[0] not in keywords or len(error.path) > 1:
            raise
        # TorchRL looks for Python's own words.
        cause = f"got an unexpected keyword argument {error.path[0]!r}: {error.cause}"
        raise UnknownKeyError(cause) from None


def seat_space(game: AnyGame, mask_in_observation: bool) -> gymnasium.Space[Any]:
    if not mask_in_observation:
        return observation_box(game)
    mask = gymnasium.spaces.Box(0, 1, (game.num_actions,), np.bool_)  # type: ignore[arg-type]
    return gymnasium.spaces.Dict(obs=observation_box(game), mask=mask)


class HasOpponent:
    """The agent in the other seats. A spec, a class or an agent can be put in its place."""

    game: AnyGame

    @property
    def opponent(self) -> Agent:
        """The agent in the other seats. Set it to any agent or spec, also within a game."""
        return self._opponent

    @opponent.setter
    def opponent(self, agent: AgentLike) -> None:
        self._opponent = make_agent(agent, self.game)


class SeatEnv(HasOpponent, gymnasium.Env[Observation, np.int64]):
    """One seat of a game as a Gymnasium environment, with `opponent` in all the others.

    A step's reward is all that reached the seat since its last move. Forced moves are steps. With
    `mask_in_observation`, an observation is a dict of `obs` and `mask`, as Tianshou needs.
    `render` shows the seat's own view, unless `viewer` is `spectator` or a seat's number.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # type: ignore[misc]

    def __init__(
        self,
        game: GameLike,
        opponent: AgentLike = "heuristic",
        seat: Seat = "random",
        on_illegal: OnIllegal = "raise",
        render_mode: str | None = None,
        *,
        mask_in_observation: bool = False,
        viewer: Viewer = "mover",
        suits: Suits = "german",
        **options: Any,
    ) -> None:
        self.aec = GameEnv(game_with(game, options), render_mode, viewer, suits, on_illegal)
        self.mask_in_observation = mask_in_observation
        check_seat(seat, self.aec.game)
        self.render_mode, self.wanted_seat, self.seat = render_mode, seat, 0
        self.game, self._viewer = self.aec.game, viewer
        self.opponent = opponent
        self.observation_space = seat_space(self.aec.game, mask_in_observation)
        self.action_space = gymnasium.spaces.Discrete(self.aec.game.num_actions)
        self._reported = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.aec.game.start(options)  # a bad position must change nothing
        super().reset(seed=seed)
        for _ in range(MAX_GAMES_WITHOUT_A_TURN):
            drawn = int(self.np_random.integers(self.aec.game.players))
            self.seat = drawn if self.wanted_seat == "random" else self.wanted_seat
            self.aec.viewer = self.seat if self._viewer == "mover" else self._viewer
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
        self._bot.agent = self.opponent
        while not self.aec.table.is_over and self.aec.table.player != self.seat:
            self.aec.step(self._bot.act())

    def _observation(self) -> Observation:
        seen = self.aec.table.observe(self.seat).astype(np.float32)
        return {"obs": seen, "mask": self.action_masks()} if self.mask_in_observation else seen

    def _info(self) -> dict[str, Any]:
        return {"seat": self.seat, "action_mask": self.action_masks().view(np.int8)}

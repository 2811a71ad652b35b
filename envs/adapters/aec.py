"""Any game as a PettingZoo AEC environment."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from folkzoo.errors import InputError, unknown

from ..compiling import members
from ..drivers.table import Table
from ..game import AnyGame
from ..pictures import Scene, Suits
from ..pictures.window import Window
from ..registry import GameLike, make_game

RENDER_MODES = ("ansi", "human", "rgb_array")
Viewer = Literal["mover", "spectator"] | int
OnIllegal = Literal["raise", "first"]


def check_on_illegal(on_illegal: OnIllegal) -> None:
    if on_illegal not in get_args(OnIllegal):
        raise InputError(unknown("on_illegal", on_illegal, get_args(OnIllegal)))


def observation_box(game: AnyGame) -> spaces.Box:
    return spaces.Box(*game.layout.bounds(), dtype=np.float32)


@functools.lru_cache(maxsize=4096)
def _mask(legal: int, size: int) -> NDArray[np.int8]:
    return np.array([legal >> action & 1 for action in range(size)], np.int8)


class GameEnv(AECEnv):  # type: ignore[misc]
    """One game as a PettingZoo AEC environment. `make_env` makes one.

    `viewer` says whose view `render` shows: the mover's, a spectator's or one seat's.
    `on_illegal="first"` makes the first legal move in place of an illegal one, for tools that
    ignore masks.
    """

    def __init__(
        self,
        game: GameLike,
        render_mode: str | None = None,
        viewer: Viewer = "mover",
        suits: Suits = "german",
        on_illegal: OnIllegal = "raise",
    ) -> None:
        game = make_game(game)
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InputError(unknown("render mode", render_mode, RENDER_MODES))
        viewers = ["mover", "spectator", *range(game.players)]
        if viewer not in viewers:
            raise InputError(unknown("viewer", viewer, map(str, viewers)))
        self.game, self.render_mode, self.viewer = game, render_mode, viewer
        if suits not in get_args(Suits):
            raise InputError(unknown("suits", suits, get_args(Suits)))
        check_on_illegal(on_illegal)
        self.on_illegal = on_illegal
        self.suits, self._window = suits, Window()
        self.table = Table(game)
        self.metadata = {
            "name": f"{game.name}_v{game.version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": 2,
            "is_parallelizable": False,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(game.num_actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(game),
                action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
            )
            for agent in self._seats
        }
        low, high = (np.tile(bound, game.players) for bound in game.layout.bounds())
        self.state_space = spaces.Box(low, high, dtype=np.float32)
        self._has_started = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self.table.reset(seed, options)
        self._has_started = True
        self.agents = self.possible_agents.copy()
        # Chance alone may have paid something, or have ended the game.
        self.rewards = dict(zip(self.agents, self.table.returns))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._hand_over()

    def step(self, action: Any) -> None:
        table = self.table
        if table.player < 0 and self.agents:
            self._was_dead_step(action)
            return
        if self.on_illegal == "first" and table.legal:
            action = self.game.action_number(action, table.states)
            action = action if action in members(table.legal) else members(table.legal)[0]
        rewards = table.step(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if rewards is None:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self.rewards = dict(zip(self.agents, rewards))
            self._accumulate_rewards()
        self._hand_over()

    def _hand_over(self) -> None:
        """Select the next mover, or mark the game as over."""
        table = self.table
        if table.player >= 0:
            self.agent_selection = self.agents[table.player]
        else:
            self.terminations = dict.fromkeys(self.agents, not table.is_cut_off)
            self.truncations = dict.fromkeys(self.agents, table.is_cut_off)
            self.agent_selection = self.agents[0]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        table, seat = self._started(), self._seat(agent)
        legal = table.legal if seat == table.player else 0
        return {
            "observation": table.observe(seat).astype(np.float32),
            "action_mask": _mask(legal, self.game.num_actions).copy(),
        }

    def state(self) -> NDArray[np.float32]:
        """Every seat's observation, end to end. It shows all hands, so give it to no policy."""
        table = self._started()
        rows = [table.observe(seat) for seat in range(self.game.players)]
        return np.concatenate(rows, dtype=np.float32)

    def position(self) -> dict[str, Any]:
        """The current position, in the form that `reset` takes under the key `position`."""
        return self.game.position(self._started().state)

    def text(self, agent: str | None = None) -> str:
        """The game as one agent sees it, or as a spectator does."""
        return self._started().text(None if agent is None else self._seat(agent))

    def scene(self) -> Scene:
        """A picture of the viewer's view. A notebook shows it, and the env itself, as SVG."""
        table, seat = self._started(), self._viewing_seat()
        return self.game.scene(table.seen_by(seat), seat, self.suits)

    def render(self) -> str | NDArray[np.uint8] | None:
        """`human` opens a window, or prints the text where there is no screen."""
        table = self._started()
        if self.render_mode == "ansi":
            return table.text(self._viewing_seat())
        if self.render_mode == "rgb_array":
            return np.array(self.scene().image())
        if self.render_mode is None:
            warnings.warn("render() shows nothing without a render_mode", stacklevel=2)
        elif Window.is_available():
            self._window.show(self.scene())
        else:
            print(table.text(self._viewing_seat()), end="\n\n")
        return None

    def close(self) -> None:
        self._window.close()

    def _repr_svg_(self) -> str | None:
        return self.scene().svg() if self._has_started else None

    def _viewing_seat(self) -> int | None:
        if self.viewer == "mover":
            return self._seats[self.agent_selection]
        return None if self.viewer == "spectator" else self.viewer

    def _seat(self, agent: str) -> int:
        if agent not in self._seats:
            raise InputError(unknown("agent", agent, self._seats))
        return self._seats[agent]

    def _started(self) -> Table:
        if not self._has_started:
            raise RuntimeError("call reset() first")
        return self.table


def make_env(
    game: GameLike,
    /,
    *,
    render_mode: str | None = None,
    viewer: Viewer = "mover",
    suits: Suits = "german",
    on_illegal: OnIllegal = "raise",
    **options: Any,
) -> GameEnv:
    """A PettingZoo environment. The other keywords are the game's options."""
    return GameEnv(make_game(game, **options), render_mode, viewer, suits, on_illegal)


def registered_env(game: str, **keywords: Any) -> GameEnv:
    """`make_env` for PettingZoo's registry, which passes everything by keyword."""
    return make_env(game, **keywords)

"""Agents that play from a trained model."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel
from folkzoo.envs.drivers.actions import draw_actions
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import uniforms
from folkzoo.envs.system.cores import over_slices
from folkzoo.envs.validation import Real, Settings

from ..base import Agent, uniform
from .inference import (
    OUTPUTS,
    Floats,
    Network,
    compile_model,
    network_action,
    network_policy,
    score_actions,
)
from .model_file import CHAMPION, Model, find_model


class NetworkSettings(Settings):
    temperature: Annotated[Real, Field(ge=0)] | None = None
    """0 takes the best action, 1 samples the policy. If unset, the model's own choice."""
    epsilon: Annotated[Real, Field(ge=0, le=1)] = 0.0
    """The chance of a uniformly random move instead."""


class NetworkAgent(Agent):
    """A trained model, playing without search."""

    settings_class = NetworkSettings

    def __init__(self, game: AnyGame, model: Model, threads: int = 1, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        self.model, self.threads = model, threads
        self.network = compile_model(model, game)
        chosen = self.settings.temperature
        self.temperature = float(model.temperature if chosen is None else chosen)

    def act(self, view: View) -> NDArray[np.int64]:
        self.require_own_game(view)
        actions, streams = np.empty(len(view), np.int64), view.streams()

        def work(begin: int, end: int) -> None:
            rows = slice(begin, end)
            part = view.states[rows], view.legal[rows], streams[rows], actions[rows]
            _act(self.network, self.temperature, *part)

        over_slices(work, len(view), min(self.threads, len(view) // 32))
        if self.settings.epsilon:
            strays = uniforms(view.keys) < self.settings.epsilon
            actions[strays] = draw_actions(view.legal, streams)[strays]
        return actions

    def probabilities(self, view: View) -> NDArray[np.float64]:
        self.require_own_game(view)
        out = np.zeros(view.action_mask.shape)
        _probabilities(self.network, self.temperature, view.states, view.legal, out)
        return np.asarray(out + self.settings.epsilon * (uniform(view) - out))

    def values(self, view: View) -> NDArray[np.float64] | None:
        if self.model.kind == "policy":
            return None
        self.require_own_game(view)
        scores = np.zeros((len(view), OUTPUTS), np.float32)
        _scores(self.network, view.states, view.legal, scores)
        return np.where(view.action_mask, scores[:, : self.game.num_actions], np.nan).astype(float)


@kernel
def _act(
    network: Network,
    temperature: float,
    views: Rows,
    legal: NDArray[np.int64],
    streams: Rows,
    actions: NDArray[np.int64],
) -> None:
    for row in range(len(views)):
        actions[row] = network_action(network, views[row], legal[row], temperature, streams[row])


@kernel
def _probabilities(
    network: Network,
    temperature: float,
    views: Rows,
    legal: NDArray[np.int64],
    out: NDArray[np.float64],
) -> None:
    for row in range(len(views)):
        network_policy(network, views[row], legal[row], temperature, out[row])


@kernel
def _scores(network: Network, views: Rows, legal: NDArray[np.int64], out: Floats) -> None:
    for row in range(len(views)):
        score_actions(network, views[row], legal[row], out[row])


class ChampionAgent(NetworkAgent):
    """The trained network that ships for the game's default rules."""

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, find_model(CHAMPION, game), **settings)

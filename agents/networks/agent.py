"""Agents that play from a trained model."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel
from folkzoo.envs.compiling.target import own_rows
from folkzoo.envs.devices.arrays import as_type, device_of, empty, library_of
from folkzoo.envs.devices.launch import launch
from folkzoo.envs.drivers.actions import draw_actions
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import uniforms
from folkzoo.envs.validation import Real, Settings, validated
from folkzoo.loader import Loader
from folkzoo.machine import over_slices
from folkzoo.specs import Spec

from ..base import Agent, Extras, uniform
from .inference import (
    OUTPUTS,
    VALUE_TEMPERATURE,
    Floats,
    Network,
    compile_model,
    draw_action,
    score_actions,
    softmax,
)
from .model import Model
from .model_file import CHAMPION, ModelSettings, find_model

if TYPE_CHECKING:
    from .module_scorer import ModuleScorer

OWN_SCORES, OWN_VALUES = "folkzoo.scores", "folkzoo.values"
"""The names of the extras in which our actors report their network's outputs."""


class PlaySettings(Settings):
    temperature: Annotated[Real, Field(ge=0)] | None = None
    """0 plays the best action, and 1 samples the policy. Defaults to the value in the model."""
    epsilon: Annotated[Real, Field(ge=0, le=1)] = 0.0
    """The chance of a uniformly random move instead."""


class NetworkSettings(ModelSettings, PlaySettings):
    """How a model is opened, and how it plays."""


class CompiledScorer:
    """Scores moves with one of our networks, in compiled code and without torch."""

    def __init__(self, model: Model, game: AnyGame, threads: int) -> None:
        self.network, self.threads = compile_model(model, game), threads

    def outputs(self, view: View) -> tuple[Floats, Floats]:
        both, actions = self.scores(view), view.game.num_actions
        return both[:, :actions], both[:, actions : actions + view.game.players]

    def scores(self, view: View) -> Floats:
        out = np.zeros((len(view), OUTPUTS), np.float32)

        def work(begin: int, end: int) -> None:
            _score(self.network, view.states[begin:end], view.legal[begin:end], out[begin:end])

        over_slices(work, len(view), min(self.threads, len(view) // 32))
        return out


class NetworkAgent(Agent):
    """A trained model, playing without search."""

    settings_class = NetworkSettings

    def __init__(self, game: AnyGame, model: Model, threads: int = 1, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        self.model, self.transferred_from = model, model.transferred_from
        self._threads = threads
        chosen = self.settings.temperature
        self.temperature = float(model.temperature if chosen is None else chosen)

    def act(self, view: View) -> NDArray[np.int64]:
        return self._choose(view, self._logits(view))

    def _choose(self, view: View, logits: Floats) -> NDArray[np.int64]:
        actions = empty(len(view), np.int64, device_of(logits))
        streams = view.streams()
        launch(_draw, logits, view.legal, self.temperature, streams, actions)
        if self.settings.epsilon:
            is_random = uniforms(view.keys) < self.settings.epsilon
            random = draw_actions(view.legal, streams)
            actions = library_of(actions).where(is_random, random, actions)
        return actions

    def probabilities(self, view: View) -> NDArray[np.float64]:
        out = np.zeros((len(view), self.game.num_actions))
        _probabilities(self._logits(view), view.legal, self.temperature, out)
        if self.settings.epsilon:
            out += self.settings.epsilon * (uniform(view) - out)
        return out

    def values(self, view: View) -> NDArray[np.float64] | None:
        if self.model.kind == "policy":
            return None
        scores = self._scores(view)[:, : self.game.num_actions]
        return as_type(library_of(scores).where(view.action_mask, scores, np.nan), np.float64)

    def outputs(self, view: View) -> tuple[Floats, Floats]:
        """The network's scores, [rows, actions], and its values, [rows, seats from the mover]."""
        self.require_own_game(view)
        return self.scorer.outputs(view)

    def __getstate__(self) -> dict[str, Any]:
        """A worker builds its own scorer, since a user's module may not pickle."""
        return {name: value for name, value in vars(self).items() if name != "scorer"}

    @cached_property
    def scorer(self) -> "CompiledScorer | ModuleScorer":
        """It is built on first use, since a trainer makes agents that it never asks."""
        if not (self.model.needs_users_code or self.model.placement):
            return CompiledScorer(self.model, self.game, self._threads)
        from . import module_scorer  # it imports torch

        return module_scorer.ModuleScorer(self.model, self.game)

    def _logits(self, view: View) -> Floats:
        """At a temperature of 1, a `suits` network's values give the prior that searches use."""
        scores = self._scores(view)
        if self.temperature and (self.model.architecture, self.model.kind) == (
            "suits",
            "action_values",
        ):
            scores /= VALUE_TEMPERATURE * self.game.stakes(view.states)[:, None]
        return scores

    def _scores(self, view: View) -> Floats:
        self.require_own_game(view)
        return as_type(self.scorer.scores(view), np.float32)


class ReportingAgent(NetworkAgent):
    """A policy that hands back its network's scores and values with each move."""

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        scores, values = (as_type(each, np.float32) for each in self.outputs(view))
        return self._choose(view, scores), {OWN_SCORES: scores, OWN_VALUES: values}


class StoredAgent(NetworkAgent):
    """The model in a file or a run folder."""

    def __init__(self, game: AnyGame, model: Model, threads: int = 1, /, **settings: Any) -> None:
        super().__init__(game, model, threads, **settings)
        _ = self.scorer  # so that a model that cannot play is refused at once


class ChampionAgent(StoredAgent):
    """The trained network that ships for the game."""

    reads_files = True

    def __init__(self, game: AnyGame, loader: Loader, /, **settings: Any) -> None:
        super().__init__(game, named_model(game, loader, CHAMPION, settings), **settings)


def named_model(game: AnyGame, loader: Loader, name: str, settings: Mapping[str, Any]) -> Model:
    """The model of an agent's spec, whose settings also say how it plays."""
    chosen = validated(NetworkSettings, settings)
    opening = {key: getattr(chosen, key) for key in ModelSettings.model_fields}
    return find_model(Spec(name, name, {}), game, loader, **opening)


@kernel
def _score(network: Network, views: Rows, legal: NDArray[np.int64], out: Floats) -> None:
    for row in range(len(views)):
        score_actions(network, views[row], legal[row], out[row])


@kernel
def _draw(
    scores: Floats,
    legal: NDArray[np.int64],
    temperature: float,
    streams: Rows,
    actions: NDArray[np.int64],
) -> None:
    for row in own_rows(len(scores)):
        actions[row] = draw_action(scores[row], legal[row], temperature, streams[row])


@kernel
def _probabilities(
    scores: Floats, legal: NDArray[np.int64], temperature: float, out: NDArray[np.float64]
) -> None:
    for row in range(len(legal)):
        softmax(scores[row], legal[row], temperature, out[row])

"""The result of a PSRO run as an agent: a mixture of its snapshots."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from folkzoo.envs import View
from folkzoo.envs.contract import MAX_SEATS, retrace
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms
from folkzoo.envs.validation import Settings, validated
from folkzoo.errors import InputError
from folkzoo.files import user_path
from folkzoo.loader import Loader
from folkzoo.specs import normal_name

from ..base import Agent
from .agent import NetworkAgent, NetworkSettings, StoredAgent, named_model
from .model import Model
from .model_file import snapshot_file


class MixtureSettings(Settings):
    mixture: bool | None = None
    """For a PSRO run: whether to play its mixture of snapshots, or else its last network."""


class _Weight(BaseModel):
    steps: int
    weight: Annotated[float, Field(ge=0, le=1)]


class _Results(BaseModel):
    psro: Annotated[list[_Weight], Field(min_length=1)]


def stored_agent(game: AnyGame, loader: Loader, name: str, settings: Mapping[str, Any]) -> Agent:
    """The agent of a model file or a run folder: its mixture if it has one, or its network."""
    asked = {key: value for key, value in settings.items() if normal_name(key) == "mixture"}
    settings = {key: value for key, value in settings.items() if key not in asked}
    mixes = validated(MixtureSettings, asked).mixture
    model = named_model(game, loader, name, settings)
    if mixes and not model.mixture:
        model = replace(model, mixture=_from_snapshots(game, loader, name, settings))
    if model.mixture and mixes is not False:
        return MixtureAgent(game, model, **settings)
    return StoredAgent(game, model, **settings)


def _from_snapshots(
    game: AnyGame, loader: Loader, run: str, settings: Mapping[str, Any]
) -> tuple[tuple[float, Model], ...]:
    """Before version 4 of models, only a run's folder had its mixture."""
    try:
        content = loader.file(str(Path(run, "results.json"))).content
        weights = [each for each in _Results.model_validate_json(content).psro if each.weight]
    except (InputError, OSError, ValidationError):
        cause = "a finished run with train.opponents.weighting=psro"
        raise InputError(f"{user_path(run)} has no mixture: it is not {cause}") from None
    files = [str(snapshot_file(Path(run), each.steps)) for each in weights]
    models = [named_model(game, loader, file, settings).as_in_league for file in files]
    return tuple((each.weight, model) for each, model in zip(weights, models))


class MixtureAgent(Agent):
    """Each seat or team draws a snapshot for each deal, which plays as in the meta-game."""

    settings_class = NetworkSettings

    def __init__(self, game: AnyGame, model: Model, threads: int = 1, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        self.weights = np.array([weight for weight, _ in model.mixture])
        self.members = [NetworkAgent(game, each, threads, **settings) for _, each in model.mixture]
        self.model, self.transferred_from = model, model.transferred_from
        self._teams = np.zeros(game.players, np.int64)
        """By seat."""
        for number, team in enumerate(game.teams):
            self._teams[list(team)] = number

    def act(self, view: View) -> NDArray[np.int64]:
        deals = view.states["deals_done"].astype(np.int64)
        tickets = uniforms(spawn_keys(view.episodes, deals * MAX_SEATS + self._teams[view.player]))
        drawn = np.searchsorted(self.weights.cumsum(), tickets * self.weights.sum())
        actions = np.empty(len(view), np.int64)
        for number in np.unique(drawn):
            rows = np.flatnonzero(drawn == number)
            actions[rows] = self.members[number].act(view[rows])
        return actions

    def probabilities(self, view: View) -> NDArray[np.float64] | None:
        """The equivalent behaviour strategy: a snapshot counts as far as it explains past moves."""
        # Partners who draw together are no independent seats, so they have no such strategy.
        if self.game.has_teams or not retrace.supports(self.game.dtype):
            return None
        earlier, rows, actions = view.earlier_decisions()
        beliefs = np.tile(self.weights[:, None], len(view))
        for belief, member in zip(beliefs, self.members):
            chances = member.probabilities(earlier)[np.arange(len(rows)), actions]
            np.multiply.at(belief, rows, chances)
        beliefs[:, ~beliefs.any(axis=0)] = self.weights[:, None]  # no snapshot would have come here
        policies = np.array([member.probabilities(view) for member in self.members])
        return np.asarray(np.einsum("mr,mra->ra", beliefs / beliefs.sum(axis=0), policies))

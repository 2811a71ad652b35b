"""The result of a PSRO run as an agent: a mixture of its snapshots."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from folkzoo.envs import View
from folkzoo.envs.contract import MAX_SEATS, retrace
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms
from folkzoo.errors import InputError
from folkzoo.files import user_path
from folkzoo.loader import Loader

from ..base import Agent
from .agent import sparring_agent
from .model_file import ModelSettings, load_model, snapshot_file


class MixtureSettings(ModelSettings):
    mixture: bool = False
    """For a PSRO run's folder: play its mixture of snapshots, and not its last network."""


class _Weight(BaseModel):
    steps: int
    weight: Annotated[float, Field(ge=0, le=1)]


class _Results(BaseModel):
    psro: Annotated[list[_Weight], Field(min_length=1)]


class MixtureAgent(Agent):
    """Each seat draws one snapshot for each deal, which plays as it did in the meta-game."""

    settings_class = MixtureSettings

    def __init__(self, game: AnyGame, loader: Loader, run: str, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if self.settings.version is not None:
            raise InputError("only champion has versions")
        try:
            content = loader.file(str(Path(run, "results.json"))).content
            weights = [each for each in _Results.model_validate_json(content).psro if each.weight]
        except (InputError, OSError, ValidationError):
            cause = "a finished run with train.opponents.weighting=psro"
            raise InputError(f"{user_path(run)} has no mixture: it is not {cause}") from None
        self.weights = np.array([each.weight for each in weights])
        self.members = []
        for each in weights:
            model = load_model(snapshot_file(Path(run), each.steps), game, loader, self.settings)
            self.members.append(sparring_agent(game, model))
            self.transferred_from = model.transferred_from

    def act(self, view: View) -> NDArray[np.int64]:
        deals = view.states["deals_done"].astype(np.int64)
        tickets = uniforms(spawn_keys(view.episodes, deals * MAX_SEATS + view.player))
        drawn = np.searchsorted(self.weights.cumsum(), tickets * self.weights.sum())
        actions = np.empty(len(view), np.int64)
        for number in np.unique(drawn):
            rows = np.flatnonzero(drawn == number)
            actions[rows] = self.members[number].act(view[rows])
        return actions

    def probabilities(self, view: View) -> NDArray[np.float64] | None:
        """The equivalent behaviour strategy: a snapshot counts as far as it explains past moves."""
        if not retrace.supports(self.game.dtype):
            return None
        earlier, rows, actions = view.earlier_decisions()
        beliefs = np.tile(self.weights[:, None], len(view))
        for belief, member in zip(beliefs, self.members):
            chances = member.probabilities(earlier)[np.arange(len(rows)), actions]
            np.multiply.at(belief, rows, chances)
        beliefs[:, ~beliefs.any(axis=0)] = self.weights[:, None]  # no snapshot would have come here
        policies = np.array([member.probabilities(view) for member in self.members])
        return np.asarray(np.einsum("mr,mra->ra", beliefs / beliefs.sum(axis=0), policies))

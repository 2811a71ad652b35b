"""One share of an update's games, as a task that any worker can run. It needs no torch."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.drivers.view import view_of
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys

from ..base import Agent, certain
from ..networks.agent import NetworkAgent
from ..networks.model_file import Model
from ..referee.checked_answers import ask_actions, ask_probabilities
from ..specs import make_agent
from .experience import Experience, collect


@dataclass(frozen=True)
class Rollouts:
    game: AnyGame
    learner: Model
    epsilon: float
    opponents: list[Model | str]
    teacher: str | None
    lineups: NDArray[np.int64]
    deal_keys: NDArray[np.int64]
    choice_keys: NDArray[np.int64]
    threads: int

    def split(self, parts: int) -> list["Rollouts"]:
        arrays = self.lineups, self.deal_keys, self.choice_keys
        pieces = zip(*(np.array_split(array, min(parts, len(self.lineups))) for array in arrays))
        return [replace(self, lineups=a, deal_keys=b, choice_keys=c) for a, b, c in pieces]


def play_rollouts(task: Rollouts) -> Experience:
    game = task.game

    def playing(model: Model, epsilon: float = 0.0) -> Agent:
        samples = model.kind == "policy"
        settings = {"temperature": float(samples), "epsilon": 0.0 if samples else epsilon}
        return NetworkAgent(game, model, task.threads, **settings)

    agents = [playing(task.learner, task.epsilon)]
    for opponent in task.opponents:
        agents.append(
            make_agent(opponent, game) if isinstance(opponent, str) else playing(opponent)
        )
    experience = collect(Matches(game, task.deal_keys, task.choice_keys), agents, task.lineups)
    if task.teacher is None:
        return experience

    teacher, rows = make_agent(task.teacher, game), np.arange(len(experience))
    places_in_game = rows - np.searchsorted(experience.games, experience.games)
    keys = spawn_keys(task.choice_keys[experience.games], -1 - places_in_game)
    view = view_of(game, experience.states, rows, keys, sees_all=teacher.sees_all)
    advice = ask_probabilities(teacher, view)
    if advice is None:
        advice = certain(ask_actions(teacher, view), game.num_actions)
    return replace(experience, advice=advice.astype(np.float32))

"""Playing the games of training. Any worker can play a share of an update's games."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.devices.arrays import Device, moved
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import Spec

from ..base import Agent
from ..networks.agent import NetworkAgent
from ..networks.model import Model, Placement
from ..referee import ask_policy, ask_values, turns
from ..registry import load_agent
from .experience import LEARNER, Experience, collect

AdviceKind = Literal["policy", "values"]


@dataclass(frozen=True)
class Rollouts:
    game: AnyGame
    actor: Agent
    keeps_forced_moves: bool
    opponents: list[Model | Spec]
    teacher: Spec | None
    advice_kind: AdviceKind
    lineups: NDArray[np.int64]
    deal_keys: NDArray[np.int64]
    choice_keys: NDArray[np.int64]
    threads: int
    loader: Loader
    placement: Placement | None = None
    """Where the opponents' networks run, if that is in torch."""
    device: Device = None
    """Where the games run, if that is in tensors."""

    def split(self, parts: int) -> list["Rollouts"]:
        arrays = self.lineups, self.deal_keys, self.choice_keys
        pieces = zip(*(np.array_split(array, min(parts, len(self.lineups))) for array in arrays))
        return [replace(self, lineups=a, deal_keys=b, choice_keys=c) for a, b, c in pieces]


class Opponents(Sequence[Agent]):
    """The agents of a task's league. Each is built when it is asked for."""

    def __init__(self, task: Rollouts) -> None:
        self._task = task

    def __len__(self) -> int:
        return len(self._task.opponents)

    def __getitem__(self, index: Any) -> Any:
        task, source = self._task, self._task.opponents[operator.index(index)]
        if not isinstance(source, Spec):
            model = replace(source.as_in_league, placement=task.placement)
            return NetworkAgent(task.game, model, task.threads)
        agent = load_agent(source, task.game, task.loader)
        if task.device is None:
            return agent
        assert isinstance(agent, NetworkAgent)
        model = replace(agent.model, placement=task.placement)
        return NetworkAgent(
            task.game, model, temperature=agent.temperature, epsilon=agent.settings.epsilon
        )


def play_rollouts(task: Rollouts) -> Experience:
    game, agents = task.game, [task.actor, *Opponents(task)]
    deal_keys, choice_keys, lineups = (
        moved(each, task.device) for each in (task.deal_keys, task.choice_keys, task.lineups)
    )
    asked = (lineups == LEARNER) & task.keeps_forced_moves
    experience = collect(Matches(game, deal_keys, choice_keys, asked=asked), agents, lineups)
    if task.teacher is None:
        return experience

    teacher, rows = load_agent(task.teacher, game, task.loader), np.arange(len(experience))
    places_in_game = rows - np.searchsorted(experience.games, experience.games)
    keys = spawn_keys(task.choice_keys[experience.games], -1 - places_in_game)
    view = view_of(
        game,
        experience.states,
        rows,
        keys,
        sees_all=teacher.sees_all,
        episodes=experience.episodes[experience.games],
    )
    advice = (ask_policy if task.advice_kind == "policy" else ask_values)(teacher, view)
    if advice is None:
        raise InputError(f"the teacher {task.teacher} gives no values of moves; try imitate")
    return replace(experience, advice=advice.astype(np.float32))


def seats_by_team(teams: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    """[teams, seats]: 1 where the seat is in the team."""
    seats = range(sum(map(len, teams)))
    return np.array([[seat in team for seat in seats] for team in teams], np.int64)


def margin_between(
    game: AnyGame, model: Model, other: Model, deal_keys: NDArray[np.int64], threads: int
) -> float:
    """Half of the one's result as a team among the other, less the reverse, on duplicate deals."""
    team = seats_by_team(game.teams)
    lineups = np.tile(np.vstack([1 - team, team]), (len(deal_keys), 1))
    keys = np.repeat(deal_keys, 2 * len(team))
    matches = Matches(game, keys, spawn_keys(keys, np.arange(len(keys))))
    agents = [NetworkAgent(game, each.as_in_league, threads) for each in (model, other)]
    for _ in turns(matches, agents, lineups):
        pass
    results = matches.returns - matches.returns.mean(axis=1, keepdims=True)
    signs = np.tile(np.vstack([team, -team]), (len(deal_keys), 1))
    return float((results * signs).sum() / np.abs(signs).sum())

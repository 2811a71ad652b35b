"""What an agent makes of one decision, quickly enough to wait for at the table."""

import numpy as np

from folkzoo.agents import Agent
from folkzoo.agents.referee import ask_actions, ask_probabilities, ask_values
from folkzoo.envs import View

from ..results import Result
from .advice import likely_holders
from .advisers import in_words


class MoveOpinion(Result):
    action: int
    name: str
    label: str
    value: float | None
    chance: float | None


class Opinion(Result):
    agent: str
    seat: int
    choice: str | None
    moves: list[MoveOpinion]
    holders: dict[str, list[float]]


def opinion_of(agent: Agent, view: View, *, must_choose: bool = True) -> Opinion:
    """Its moves are best first, each with a `value` or else a `chance`, if the agent gives any.

    The `choice` is the first of them. An agent that gives neither is asked, if it `must_choose`.
    """
    game, values = view.game, ask_values(agent, view)
    values = None if values is None or np.isnan(values).all() else values
    chances = ask_probabilities(agent, view) if values is None else None
    moves = [
        MoveOpinion(
            action=action,
            name=game.name_in(view.states[0], action),
            label=game.move_label(view.states[0], action),
            value=None if values is None or np.isnan(values[0, action]) else values[0, action],
            chance=None if chances is None else chances[0, action],
        )
        for action in np.flatnonzero(view.action_mask[0]).tolist()
    ]
    moves.sort(key=lambda move: (move.value is None, -(move.value or move.chance or 0)))
    choice: str | None = moves[0].name
    if values is None and chances is None:
        choice = None
        if must_choose:
            choice = game.name_in(view.states[0], int(ask_actions(agent, view)[0]))
    holders = {} if agent.sees_all else likely_holders(view, agent)
    return Opinion(
        agent=in_words(agent), seat=int(view.player[0]), choice=choice, moves=moves, holders=holders
    )

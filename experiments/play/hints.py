"""What an agent makes of one decision, quickly enough to wait for at the table."""

from typing import Any

import numpy as np

from folkzoo.agents import Agent
from folkzoo.agents.referee.checked_answers import ask_actions, ask_probabilities, ask_values
from folkzoo.envs import View
from folkzoo.envs.game import AnyGame

from ..analysis.advice import likely_holders
from ..analysis.advisers import Advisers
from ..analysis.review import WORLDS
from ..arena.shard import SEES_ALL


def default_hinter(game: AnyGame) -> Agent:
    """The judge of a review, so that the two agree."""
    return Advisers(game, worlds=WORLDS).agent


def label_of(agent: Agent) -> str:
    return agent.spec_text + SEES_ALL * agent.sees_all


def opinion_of(agent: Agent, view: View) -> dict[str, Any]:
    """Its moves are best first. One has a `value`, or else a `chance`, if the agent gives any."""
    values, choice = ask_values(agent, view), int(ask_actions(agent, view)[0])
    chances = ask_probabilities(agent, view) if values is None else None
    moves: list[dict[str, Any]] = [
        {
            "action": action,
            "name": view.game.action_name(action),
            "value": None if values is None or np.isnan(values[0, action]) else values[0, action],
            "chance": None if chances is None else chances[0, action],
        }
        for action in np.flatnonzero(view.action_mask[0]).tolist()
    ]
    moves.sort(key=lambda move: (move["value"] is None, -(move["value"] or move["chance"] or 0)))
    return {
        "agent": label_of(agent),
        "seat": int(view.player[0]),
        "choice": view.game.action_name(choice),
        "moves": moves,
        "holders": {} if agent.sees_all else likely_holders(view, agent),
    }

"""Asking an agent that may be a user's, and checking what it says."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import InputError, View
from folkzoo.envs.drivers.actions import checked_actions
from folkzoo.envs.drivers.view import action_masks
from folkzoo.envs.specs.source_files import FAILURES, describe_failure

from ..base import Agent, Analysis, certain

T = TypeVar("T")


class MoveError(InputError):
    """An agent raised, or answered against the rules, in the position `row`."""

    def __init__(self, row: int, position: str, cause: str, agent: int = 0) -> None:
        super().__init__(row, position, cause, agent)
        self.row, self.position, self.cause, self.agent = row, position, cause, agent

    def __str__(self) -> str:
        return f"{self.cause}\nThe position, as it saw it:\n{self.position}"


def ask_actions(agent: Agent, view: View) -> NDArray[np.int64]:
    return _blaming(_actions, agent, view)


def ask_probabilities(agent: Agent, view: View) -> NDArray[np.float64] | None:
    return _blaming(_probabilities, agent, view)


def ask_policy(agent: Agent, view: View) -> NDArray[np.float64]:
    """The agent's probabilities; if it knows none, certainty of the moves that it makes."""
    chances = ask_probabilities(agent, view)
    return certain(ask_actions(agent, view), view.game.num_actions) if chances is None else chances


def ask_values(agent: Agent, view: View) -> NDArray[np.float64] | None:
    return _blaming(_values, agent, view)


def ask_analysis(agent: Agent, view: View) -> Analysis | None:
    return _blaming(_analysis, agent, view)


def _analysis(agent: Agent, view: View) -> Analysis | None:
    if (answer := agent.analyse(view)) is None:
        return None
    values, visits, errors = answer
    return Analysis(_by_move(values, view), np.asarray(visits), _by_move(errors, view))


def _values(agent: Agent, view: View) -> NDArray[np.float64] | None:
    return None if (answer := agent.values(view)) is None else _by_move(answer, view)


def _by_move(answer: object, view: View) -> NDArray[np.float64]:
    values, legal = np.asarray(answer, float), action_masks(view.legal, view.game.num_actions)
    if values.shape != legal.shape or np.isinf(values[legal]).any():
        raise ValueError(f"values must be {list(legal.shape)} finite numbers, or NaN where unknown")
    return np.where(legal, values, np.nan)


def _actions(agent: Agent, view: View) -> NDArray[np.int64]:
    return checked_actions(view.game, agent.act(view), view.legal, view.states)


def _probabilities(agent: Agent, view: View) -> NDArray[np.float64] | None:
    answer = agent.probabilities(view)
    if answer is None:
        return None
    chances, legal = np.asarray(answer, float), action_masks(view.legal, view.game.num_actions)
    is_sound = chances.shape == legal.shape and (chances >= 0).all() and not chances[~legal].any()
    if not is_sound or not np.allclose(chances.sum(axis=1), 1):
        raise ValueError("probabilities must sum to 1 over the legal moves, and be 0 elsewhere")
    return chances


def _blaming(question: Callable[[Agent, View], T], agent: Agent, view: View) -> T:
    """On failure, find the first position in which the agent fails when asked about it alone."""
    try:
        return question(agent, view)
    except FAILURES as error:
        culprit, cause = 0, error
        for row in range(len(view)):
            try:
                question(agent, view[row : row + 1])
            except FAILURES as single:
                culprit, cause = row, single
                break
        is_plain = isinstance(cause, InputError)
        failure = f"{type(cause).__name__}: {cause}" if is_plain else describe_failure(cause)
        words = f"{type(agent).__name__} raised {failure}"
        raise MoveError(culprit, view.text(culprit), words) from cause

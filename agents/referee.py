"""Letting agents play: asking each in its turn, and checking its answers against the rules."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import has, kernel
from folkzoo.envs.compiling.status import working_clock
from folkzoo.envs.devices.arrays import device_of
from folkzoo.envs.drivers.actions import checked_actions
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.view import action_masks
from folkzoo.errors import InputError
from folkzoo.user_code import FAILURES, describe_failure

from .base import Agent, Analysis, Extras, certain

T = TypeVar("T")

_ROUNDING = 1e-5


class MoveError(InputError):
    """An agent raised, or answered against the rules, in the position `row`."""

    def __init__(self, row: int, position: str, cause: str, agent: int = 0) -> None:
        super().__init__(row, position, cause, agent)
        self.row, self.position, self.cause, self.agent = row, position, cause, agent

    def __str__(self) -> str:
        return f"{self.cause}\nThe position, as it saw it:\n{self.position}"


def _blaming(question: Callable[[Agent, View], T]) -> Callable[[Agent, View], T]:
    """On failure, find the first position in which the agent fails when asked about it alone."""

    @functools.wraps(question)
    def ask(agent: Agent, view: View) -> T:
        try:
            return question(agent, view)
        except FAILURES as error:
            culprit, cause = 0, error
            # On a device it is a network, whose faults are those of the whole batch.
            for row in range(len(view) if device_of(view.legal) is None else 0):
                try:
                    question(agent, view[row : row + 1])
                except FAILURES as single:
                    culprit, cause = row, single
                    break
            is_plain = isinstance(cause, InputError)
            failure = f"{type(cause).__name__}: {cause}" if is_plain else describe_failure(cause)
            words = f"{type(agent).__name__} raised {failure}"
            raise MoveError(culprit, view.text(culprit), words) from cause

    return ask


@_blaming
def ask_actions(agent: Agent, view: View) -> NDArray[np.int64]:
    return checked_actions(view.game, agent.act(view), view.legal, view.states)


@_blaming
def _ask_with_extras(agent: Agent, view: View) -> tuple[NDArray[np.int64], Extras]:
    actions, given = agent.act_with_extras(view)
    checked = checked_actions(view.game, actions, view.legal, view.states)
    if device_of(view.legal) is not None:
        return checked, given
    extras = {name: np.array(each) for name, each in given.items()}
    for name, each in extras.items():
        if each.shape[:1] != (len(view),) or each.dtype.hasobject:
            raise ValueError(f"the extra {name!r} must be an array with a row for each decision")
    return checked, extras


@_blaming
def ask_probabilities(agent: Agent, view: View) -> NDArray[np.float64] | None:
    answer = agent.probabilities(view)
    if answer is None:
        return None
    chances = np.ascontiguousarray(answer, float)
    is_shaped = chances.shape == (len(view), view.game.num_actions)
    if not is_shaped or not _are_distributions(chances, np.ascontiguousarray(view.legal)):
        raise ValueError("probabilities must sum to 1 over the legal moves, and be 0 elsewhere")
    return chances


def ask_policy(agent: Agent, view: View) -> NDArray[np.float64]:
    """The agent's probabilities; if it knows none, certainty of the moves that it makes."""
    chances = ask_probabilities(agent, view)
    return certain(ask_actions(agent, view), view.game.num_actions) if chances is None else chances


@_blaming
def ask_values(agent: Agent, view: View) -> NDArray[np.float64] | None:
    return None if (answer := agent.values(view)) is None else _by_move(answer, view)


@_blaming
def ask_analysis(agent: Agent, view: View) -> Analysis | None:
    if (answer := agent.analyse(view)) is None:
        return None
    values, visits, errors = answer
    return Analysis(_by_move(values, view), np.asarray(visits), _by_move(errors, view))


def _by_move(answer: object, view: View) -> NDArray[np.float64]:
    values, legal = np.asarray(answer, float), action_masks(view.legal, view.game.num_actions)
    if values.shape != legal.shape or np.isinf(values[legal]).any():
        raise ValueError(f"values must be {list(legal.shape)} finite numbers, or NaN where unknown")
    return np.where(legal, values, np.nan)


@kernel
def _are_distributions(chances: NDArray[np.float64], legal: NDArray[np.int64]) -> bool:
    for row in range(len(chances)):
        total, is_sound = 0.0, True
        for action in range(chances.shape[1]):
            chance = chances[row, action]
            is_sound &= (chance == 0) | (chance > 0) & has(legal[row], action)
            total += chance
        if not (is_sound and abs(total - 1) <= _ROUNDING):
            return False
    return True


class Turn(NamedTuple):
    """One agent's moves in some of the games, before they are made."""

    agent: int
    rows: NDArray[np.intp]
    view: View
    actions: NDArray[np.int64]
    seconds: float
    """Less any that went to compiling."""
    extras: Extras


def turns(
    matches: Matches,
    agents: Sequence[Agent],
    lineups: NDArray[np.int64],
    after_step: Callable[[NDArray[np.intp]], None] | None = None,
    extras_from: int | None = None,
) -> Iterator[Turn]:
    """Play on until all games are over. `lineups[game, seat]` is an index into `agents`."""
    while len(pending := matches.pending()):
        movers = lineups[pending, matches.players[pending]]
        for index, agent in enumerate(agents):
            rows = pending if len(agents) == 1 else pending[movers == index]
            if len(rows) == 0:
                continue
            view = matches.view(rows, sees_all=agent.sees_all)
            started = working_clock()
            try:
                if index == extras_from:
                    actions, extras = _ask_with_extras(agent, view)
                else:
                    actions, extras = ask_actions(agent, view), {}
            except MoveError as error:
                row = int(rows[error.row])
                raise MoveError(row, error.position, error.cause, index) from error.__cause__
            yield Turn(index, rows, view, actions, max(working_clock() - started, 0), extras)
            matches.step(rows, actions)
            if after_step is not None:
                after_step(rows)

"""Playing a set of games to the end, with an agent in every seat."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.matches import Matches

from .base import Agent


class Turn(NamedTuple):
    """One agent's moves in some of the games, before they are made."""

    agent: int
    rows: NDArray[np.intp]
    view: View
    actions: NDArray[np.int64]
    seconds: float


class MoveError(Exception):
    """An agent raised, or chose an illegal move, in the game `row`."""

    def __init__(self, agent: int, row: int, position: str, cause: str) -> None:
        super().__init__(agent, row, position, cause)
        self.agent, self.row, self.position, self.cause = agent, row, position, cause

    def __str__(self) -> str:
        return f"{self.cause}\n{self.position}"


def turns(matches: Matches, agents: Sequence[Agent], lineups: NDArray[np.int64]) -> Iterator[Turn]:
    """Play on until all games are over. `lineups[game, seat]` is an index into `agents`."""
    while len(pending := matches.pending()):
        movers = lineups[pending, matches.players[pending]]
        for index, agent in enumerate(agents):
            rows = pending[movers == index]
            if len(rows) == 0:
                continue
            view = matches.view(rows, sees_all=agent.sees_all)
            started = time.perf_counter()
            try:
                actions = matches.checked(rows, agent.act(view))
            except Exception as error:
                raise _blame(matches, agent, index, rows, error) from error
            yield Turn(index, rows, view, actions, time.perf_counter() - started)
            matches.step(rows, actions)


def _blame(
    matches: Matches, agent: Agent, index: int, rows: NDArray[np.intp], error: Exception
) -> MoveError:
    """Find the first position in which the agent fails when it is asked about that one alone."""
    culprit = rows[:1]
    for row in rows.reshape(-1, 1):
        try:
            matches.checked(row, agent.act(matches.view(row, sees_all=agent.sees_all)))
        except Exception as single:
            culprit, error = row, single
            break
    cause = f"{type(error).__name__}: {error}"
    return MoveError(index, int(culprit[0]), matches.view(culprit).text(0), cause)

"""The agent contract."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import InputError, View
from folkzoo.envs.compiling import members
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Settings, validated


class Agent(ABC):
    """Chooses moves for a batch of decisions, each from its own seat's view.

    An agent keeps nothing between calls: the view holds the whole deal so far, and a random key.
    """

    sees_all: ClassVar[bool] = False
    """If true, the agent is shown the hidden cards, and every result says so."""

    settings_class: ClassVar[type[Settings]] = Settings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        self.game = self._checked_game = game
        self.settings: Any = validated(self.settings_class, settings)

    def require_own_game(self, view: View) -> None:
        """Call this before handing a view to a kernel along with data made for one game."""
        if self.sees_all and not view.shows_all:
            raise InputError("this agent sees all cards, so it needs view(sees_all=True)")
        if view.game is not self._checked_game:
            if difference := view.game.difference_from(self.game.identity):
                raise InputError(f"this agent was made for {difference}")
            self._checked_game = view.game

    @abstractmethod
    def act(self, view: View) -> NDArray[np.int64]:
        """One legal action for each row."""

    def probabilities(self, view: View) -> NDArray[np.float64] | None:
        """[rows, actions]: the exact chance of each move, if the agent knows it."""
        return None

    def values(self, view: View) -> NDArray[np.float64] | None:
        """[rows, actions]: the mover's expected reward after each move; NaN where unknown."""
        return None


class GreedyAgent(Agent):
    """An agent that values every move and takes the best; of equals, the lowest action."""

    @abstractmethod
    def values(self, view: View) -> NDArray[np.float64]: ...

    def act(self, view: View) -> NDArray[np.int64]:
        return best_actions(self.values(view), view)

    def probabilities(self, view: View) -> NDArray[np.float64]:
        return certain(self.act(view), self.game.num_actions)


@dataclass(frozen=True)
class Decision:
    """One row of a view."""

    view: View
    row: int

    @property
    def player(self) -> int:
        return int(self.state.player)

    @property
    def legal_actions(self) -> list[int]:
        return members(self.view.legal[self.row])

    @property
    def observation(self) -> NDArray[np.int8]:
        return np.asarray(self.view.observation[self.row])

    @property
    def state(self) -> Any:
        """The game's record, with everything erased that the mover cannot know."""
        return self.view.states[self.row]

    @cached_property
    def rng(self) -> np.random.Generator:
        """Draw from this, and results repeat whatever the batch size."""
        return np.random.default_rng(int(self.view.keys[self.row]) % 2**64)


class SimpleAgent(Agent):
    """An agent written for one decision at a time."""

    @abstractmethod
    def choose(self, decision: Decision) -> int: ...

    def act(self, view: View) -> NDArray[np.int64]:
        return np.array([self.choose(Decision(view, row)) for row in range(len(view))])


def certain(actions: NDArray[np.int64], num_actions: int) -> NDArray[np.float64]:
    """The probabilities of an agent that never varies its move."""
    return np.eye(num_actions)[actions]


def best_actions(scores: NDArray[np.float64], view: View) -> NDArray[np.int64]:
    return np.asarray(
        np.where(view.action_mask & ~np.isnan(scores), scores, -np.inf).argmax(axis=1)
    )


def uniform(view: View) -> NDArray[np.float64]:
    """The probabilities of an agent that makes any legal move with equal chances."""
    return np.asarray(view.action_mask / view.action_mask.sum(axis=1, keepdims=True))

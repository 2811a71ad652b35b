"""What an agent is: the base classes, and what they are given and give back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import State, View, make_game
from folkzoo.envs.compiling import members
from folkzoo.envs.devices.arrays import library_of
from folkzoo.envs.registry import GameLike
from folkzoo.envs.state import Rng
from folkzoo.envs.streams import uniforms
from folkzoo.envs.validation import Settings, validated
from folkzoo.errors import InputError
from folkzoo.specs import write_spec
from folkzoo.user_code import name_of

Extras = dict[str, NDArray[Any]]
"""Arrays by name, each with a row for each decision."""


class Analysis(NamedTuple):
    """What an agent has found out about each move. Every array is [rows, actions]."""

    values: NDArray[np.float64]
    """The mover's expected reward in the rest of the deal; NaN if illegal or unknown."""
    visits: NDArray[np.int64]
    """How often each move was tried."""
    errors: NDArray[np.float64]
    """The standard error of each value, from sampling alone; NaN if unknown."""


class Agent(ABC):
    """Chooses moves for a batch of decisions, each from its own seat's view.

    An agent keeps nothing between calls: the view holds the whole deal so far, and a random key.
    """

    sees_all: ClassVar[bool] = False
    """If true, the agent is shown the hidden cards, and every result says so."""

    settings_class: ClassVar[type[Settings]] = Settings
    """Declares the settings that a spec can give. They arrive, checked, as `self.settings`."""

    transferred_from: str | None = None
    """The rules that its model was trained for, if it plays under others. Results say so."""

    table_error: float = 0.0
    """If its values come from a solved table: the most by which one can be wrong."""

    reads_files: ClassVar[bool] = False
    """For built-in agents: whether the constructor takes the experiment's loader after the game."""

    files_read: Mapping[str, Path] = {}
    """The files that `make_agent` read for it. A run records those of an agent inside yours."""

    _spec_text = ""

    def __init__(self, game: GameLike, /, **settings: Any) -> None:
        self.game = self._checked_game = make_game(game)
        self.settings: Any = validated(self.settings_class, settings)

    @property
    def spec_text(self) -> str:
        """Its name in results: the spec that made it, or else its class with its settings."""
        settings = self.settings.model_dump(mode="json", exclude_defaults=True, fallback=repr)
        return self._spec_text or write_spec(name_of(type(self)), settings)

    @spec_text.setter
    def spec_text(self, text: str) -> None:
        self._spec_text = text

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

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        """What the trainer asks of an actor: its actions, and arrays with a row for each.

        The arrays arrive in `Experience.extras`. The default has none.
        """
        return self.act(view), {}

    def probabilities(self, view: View) -> NDArray[np.float64] | None:
        """[rows, actions]: the exact chance of each move, if the agent knows it."""
        return None

    def values(self, view: View) -> NDArray[np.float64] | None:
        """[rows, actions]: the mover's expected reward after each move; NaN where unknown."""
        return None

    def analyse(self, view: View) -> Analysis | None:
        """Each move's value, visits and error. The default has `values`, if there are any."""
        if (values := self.values(view)) is None:
            return None
        values = np.asarray(values, float)
        return Analysis(values, np.zeros(values.shape, np.int64), np.full(values.shape, np.nan))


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
    """One decision, as its seat sees it: a row of a view."""

    view: View
    """The batch that it came in."""
    row: int
    """Its place in that batch."""

    @property
    def player(self) -> int:
        """The seat that is to move."""
        return int(self.state.player)

    @property
    def episode(self) -> int:
        """An id that is the same for all decisions of an episode, and random otherwise."""
        return int(self.view.episodes[self.row])

    @property
    def legal_actions(self) -> list[int]:
        """In rising order."""
        return members(self.view.legal[self.row])

    @property
    def observation(self) -> NDArray[np.int8]:
        """The array that the game's page lays out."""
        return np.asarray(self.view.observation[self.row])

    @property
    def text(self) -> str:
        """The position as text."""
        return self.view.text(self.row)

    @property
    def state(self) -> Any:
        """The game's record, with everything erased that the mover cannot know."""
        return self.view.states[self.row]

    @cached_property
    def rng(self) -> np.random.Generator:
        """Draw from this, and results repeat whatever the batch size."""
        return np.random.default_rng(int(self.view.keys[self.row]) % 2**64)

    def sample_world(self, rng: Rng = None) -> State:
        """A whole `State` that this seat cannot tell from the true one, drawn anew by each call.

        It draws from `self.rng` unless another is given. An agent that sees all gets the truth.
        """
        if self.view.shows_all:
            return self._as_state.copy()
        return self._as_state.sample_world(self.player, self.rng if rng is None else rng)

    @cached_property
    def _as_state(self) -> State:
        return State(self.view.game, self.state)


class SimpleAgent(Agent):
    """An agent written for one decision at a time."""

    @abstractmethod
    def choose(self, decision: Decision) -> int | str:
        """A legal action, by number or by name."""

    def act(self, view: View) -> NDArray[np.int64]:
        chosen = [self.choose(Decision(view, row)) for row in range(len(view))]
        for row, action in enumerate(chosen):
            if isinstance(action, str):
                states, legal = view.states[row : row + 1], int(view.legal[row])
                chosen[row] = self.game.checked_action(action, states, legal)
        return np.array(chosen)


def certain(actions: NDArray[np.int64], num_actions: int) -> NDArray[np.float64]:
    """The probabilities of an agent that never varies its move."""
    return np.eye(num_actions)[actions]


def best_actions(scores: NDArray[np.floating], view: View) -> NDArray[np.int64]:
    xp = library_of(scores)
    best: NDArray[np.int64] = xp.where(
        view.action_mask & ~xp.isnan(scores), scores, -np.inf
    ).argmax(1)
    return best


def sample_actions(probabilities: NDArray[np.floating], view: View) -> NDArray[np.int64]:
    """An action for each row, drawn from [rows, actions] with the row's key."""
    totals = probabilities.cumsum(axis=1)
    tickets = uniforms(view.keys) * totals[:, -1]
    return np.asarray((totals > tickets[:, None]).argmax(axis=1))


def uniform(view: View) -> NDArray[np.float64]:
    """The probabilities of an agent that makes any legal move with equal chances."""
    return np.asarray(view.action_mask / view.action_mask.sum(axis=1, keepdims=True))

"""A game as a Python object: its options, its sizes and its start."""

import operator
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from folkzoo.errors import InputError, unknown
from folkzoo.specs import spec_value, write_spec
from folkzoo.user_code import is_ours

from .compiling import Rows, dtype_of, kernel, members
from .compiling.jit import follow_edits
from .compiling.records import bind, own_rules
from .compiling.target import own_rows
from .contract import CHANCE, GameState, at_stake, team_of
from .devices.arrays import as_type, device_of, empty
from .devices.launch import launch
from .display import Display, StateT
from .fields import Layout
from .rows import take_rows
from .state import State
from .validation import IllegalActionError, Settings, validated

OptionsT = TypeVar("OptionsT", bound=Settings)

DRAWN = -1
ABOVE_AVERAGE = " above the table's average"


def plain_name(name: str) -> str:
    """An action's name without case or spaces. A space between two digits stays."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(name.lower().split()))


class GameIdentity(BaseModel):
    """`Game.identity`, as it is read back from a file."""

    name: str
    version: int
    options: dict[str, Any]


@dataclass(frozen=True)
class Start:
    """Where a game begins: a state, and the outcomes of its first chance events.

    A `DRAWN` in the script, like everything after its end, is left to the game's stream.
    """

    state: Rows
    """An array of one state."""
    script: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Chance outcomes, in order."""


@dataclass(frozen=True)
class Statistic:
    """A row of the arena's breakdown: one counter of `tally`, per game or per another counter."""

    label: str
    """Its name in results."""
    counter: int
    """The column of `tally`'s counts that is summed."""
    per: int | None = None
    """The column that it is divided by. Defaults to the number of games."""
    is_score: bool = False
    """Whether it counts score, and so is shown in the game's unit."""


class Game(Display[StateT], Generic[OptionsT, StateT]):
    """A game with its options fixed. It holds no position; states are rows of `dtype`."""

    version: ClassVar[int] = 0
    """Of its rules and observation. A model plays only the version that it was trained for."""
    options_class: type[OptionsT]
    """Declares its options. They arrive, checked, as `self.options`."""
    state_class: type[StateT]
    """The `GameState` subclass for which its rules are registered."""
    num_actions: int
    """Actions are numbered from 0, and there are at most 63."""
    hides_information: bool
    """Whether `conceal` ever erases anything."""
    max_return: float = 1e6
    """No seat wins or loses more in an episode."""
    max_length: int = 1000
    """No episode has more moves."""
    is_zero_sum: bool = True
    """Whether the seats' results always sum to zero."""
    statistics: ClassVar[tuple[Statistic, ...]] = ()
    """The rows of the arena's breakdown."""
    bid_actions: ClassVar[tuple[int, ...]] = ()
    """The actions that declare a contract. Learners rehearse them, and no search cuts them."""
    start_keys: ClassVar[tuple[str, ...]] = ()
    """The reset options that `start_from` takes."""
    length_options: ClassVar[tuple[str, ...]] = ()
    """Options that only say how long an episode is. A model works whatever they are."""

    naming_options: ClassVar[tuple[str, ...]] = ()
    """For a family of games, such as OpenSpiel's: the options that say which one it is."""

    def __init__(self, /, **options: Any) -> None:
        self.options = validated(self.options_class, options)
        self.dtype = dtype_of(self.state_class)
        follow_edits(self.state_class)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        bind(self.state_class, self.dtype)

    @property
    @abstractmethod
    def players(self) -> int:
        """The number of seats, from 1 to 6."""

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """The fields that the registered `observe` writes."""

    @abstractmethod
    def set_up(self, state: StateT) -> None:
        """Write the options into a zeroed state that awaits its first chance event."""

    def action_named(self, name: str) -> int | None:
        """The action with this name or alias, in any case and spacing; `None` if there is none."""
        return self._actions_by_name.get(name, self._actions_by_name.get(plain_name(name)))

    def action_in(self, view: StateT, name: str) -> int | None:
        """As `action_named`. But where a call has a card's number, only one of the names holds."""
        return self.action_named(name)

    @cached_property
    def _actions_by_name(self) -> dict[str, int]:
        names = {self.action_name(action): action for action in range(self.num_actions)}
        aliases = {
            alias: action for action in names.values() for alias in self.action_aliases(action)
        }
        # An exact name comes first, for games in which case tells two actions apart.
        return {plain_name(name): action for name, action in (aliases | names).items()} | names

    def stakes(self, states: Rows) -> NDArray[np.float32]:
        """Roughly how much rides on each decision, by `at_stake`. Learners scale by it."""
        stakes = empty(len(states), np.float32, device_of(states))
        launch(_write_stakes, as_type(states, self.dtype), stakes)
        return stakes

    def start_from(self, position: Mapping[str, Any]) -> Start:
        """The start for reset options that hold some of `start_keys`."""
        raise NotImplementedError

    def shifts_from(self, source: Self) -> dict[str, int]:
        """By field: what to add to an observation, for a model that was trained on `source`."""
        return {}

    def position(self, state: StateT) -> dict[str, Any]:
        """The state in the form that `start_from` takes, for games that can start anywhere."""
        raise NotImplementedError(f"{self.name} starts from a deal, not from a position")

    @property
    def result_unit(self) -> str:
        """Results are measured from the table's average, which is worth saying if it is not 0."""
        return self.unit if self.is_zero_sum or self.players == 1 else self.unit + ABOVE_AVERAGE

    @cached_property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        """The seats of each team, by `team_of`. Where no teams compete, each seat is its own."""
        start, by_team = self.initial_state()[0], defaultdict(list)
        for seat in range(self.players):
            by_team[team_of(start, seat)].append(seat)
        if len(by_team) == 1:
            return tuple((seat,) for seat in range(self.players))
        return tuple(map(tuple, by_team.values()))

    @property
    def has_teams(self) -> bool:
        """Whether any seat has a partner."""
        return len(self.teams) < self.players

    @property
    def counters(self) -> int:
        """How many counters for each seat `tally` writes."""
        return max((max(row.counter, row.per or 0) + 1 for row in self.statistics), default=0)

    @cached_property
    def observation_size(self) -> int:
        """The number of entries in an observation."""
        return self.layout.size

    def initial_state(self) -> Rows:
        """An array of one state, which awaits its first chance event."""
        return take_rows(self._initial_state, slice(None))

    @cached_property
    def _initial_state(self) -> Rows:
        states = np.zeros(1, self.dtype)
        self._write_sizes(states[0])
        self.set_up(states[0])
        return states

    def _write_sizes(self, state: StateT) -> None:
        state.player, state.seats = CHANCE, self.players

    def require_own_states(self, states: Rows) -> None:
        """Kernels size their arrays by the game, and index them by what a state says."""
        if getattr(states, "dtype", None) != self.dtype or states.ndim != 1:
            raise InputError(f"these are not states of {self}")
        if not (is_own := self.owns(states)).all():
            seats = states["seats"][~is_own][0]
            cause = f": one has {seats} seats" if seats != self.players else ""
            raise InputError(f"these are not states of {self}{cause}")

    def owns(self, states: Rows) -> NDArray[np.bool_]:
        """Which of these rows of its dtype have its sizes."""
        return np.asarray(states["seats"] == self.players)

    def start(self, options: Mapping[str, Any] | None = None) -> Start:
        """The start for the options of a `reset`."""
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"reset options are a dict, not {options!r}")
        # PettingZoo's API test requires every env to take the key "options".
        given = {key: value for key, value in (options or {}).items() if key != "options"}
        for key in given:
            if key not in self.start_keys:
                raise InputError(unknown("reset option", key, self.start_keys))
        return self.start_from(given) if given else Start(self.initial_state())

    def new_state(self) -> State:
        """A `State` at the start of the game, which usually awaits a chance event."""
        return State(self)

    def checked_action(self, action: object, states: Rows, legal: int) -> int:
        """The number of an action that is given by number or name. It raises if that is illegal."""
        number = self.action_number(action, states)
        if number is None or number < 0 or not legal >> number & 1:
            state = states[0]
            raise self.illegal(action if number is None else number, state.player, legal, "", state)
        return number

    def action_number(self, action: object, states: Rows) -> int | None:
        """A name's action, or a whole number of any type as an `int`. `None` for anything else."""
        if isinstance(action, str):
            return self.action_in(states[0], action)
        try:
            return None if isinstance(action, bool | np.bool_) else operator.index(action)  # type: ignore[arg-type]
        except TypeError:
            return None

    def illegal(
        self, action: object, seat: int, legal: int, where: str = "", state: StateT | None = None
    ) -> IllegalActionError:
        """The error for an action that is not in the bit set `legal`, with the rule against it."""
        named, reason = repr(action), None
        if (
            isinstance(action, int)
            and not isinstance(action, bool)
            and 0 <= action < self.num_actions
        ):
            named = f"{action} ({self._name_in(state, action)})"
            reason = None if state is None else self.why_illegal(state, action)
        elif isinstance(action, str):
            is_known = self.action_named(action) is not None
            reason = "it is not a move of this phase" if is_known else "no action has that name"
        why = f": {reason}" if reason else ""
        choices = ", ".join(f"{each} ({self._name_in(state, each)})" for each in members(legal))
        return IllegalActionError(
            f"{where}action {named} is not legal for player_{seat}{why}; "
            f"the legal actions are {choices}"
        )

    def _name_in(self, state: StateT | None, action: int) -> str:
        return self.action_name(action) if state is None else self.name_in(state, action)

    @property
    def identity(self) -> dict[str, Any]:
        """What a stored file needs to name this game exactly."""
        options = self.options.model_dump(mode="json")
        return {"name": self.name, "version": self.version, "options": options}

    @property
    def has_users_rules(self) -> bool:
        """Whether a user wrote its class or any rule of its contract, and so may edit them."""
        rules = [
            rule
            for base in self.state_class.__mro__
            for generic, rule in own_rules(base).items()
            if generic.__module__ == GameState.__module__  # and not a heuristic, say
        ]
        return not all(is_ours(each.__module__) for each in (type(self), *rules))

    def rule_tables(self) -> list[NDArray[Any]]:
        """For a game that reads its rules from elsewhere: arrays that any edit would change."""
        return []

    def difference_from(self, identity: Mapping[str, Any]) -> str | None:
        """How the rules of a stored `identity` differ from this game's, if they do."""
        if identity["name"] != self.name:
            return f"{identity['name']}, not {self.name}"
        if identity["version"] != self.version:
            return f"{self.name}_v{identity['version']}, not {self.name}_v{self.version}"
        # Validation fills in the options that were added after the file was written.
        theirs = validated(self.options_class, identity["options"]).model_dump(mode="json")
        for key, value in self.identity["options"].items():
            if theirs[key] != value and key not in self.length_options:
                return f"{self.name} with {key}={spec_value(theirs[key])}, not {spec_value(value)}"
        return None

    def __str__(self) -> str:
        name = f"{self.name}_v{self.version}" if self.version else self.name
        return write_spec(name, self.options.model_dump(mode="json", exclude_defaults=True))

    def __repr__(self) -> str:
        return f"<Game {self}>"


AnyGame = Game[Any, Any]


@kernel
def _write_stakes(states: Rows, stakes: NDArray[np.float32]) -> None:
    for row in own_rows(len(states)):
        stakes[row] = at_stake(states[row])

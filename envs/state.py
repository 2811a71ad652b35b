"""One position as a Python object, for searches and analyses that are written in plain Python."""

import functools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError

from .compiling import Rows, copy_of, kernel
from .compiling.jit import specialised
from .compiling.listing import listed
from .contract import (
    CHANCE,
    apply_event,
    chance_weight,
    conceal,
    draw_outcome,
    possible_events,
    sample_worlds,
)
from .rows import Playable, concealed, observations, take_rows
from .streams import make_streams
from .validation import IllegalActionError
from .world_history import Past, past_of_world

Rng = np.random.Generator | random.Random | int | None
"""A generator of numpy's or Python's, a seed, or `None` for fresh entropy."""

_OUTCOMES_AT_ONCE = 64
_STREAMS = make_streams([0])  # a kernel needs a row to copy


class State:
    """A position with its history. `game.new_state()` makes the first, and `apply` moves it on.

    It holds the hidden cards too. Forced moves and chance events are steps like any other.
    """

    __slots__ = (
        "_apply",
        "_events",
        "_past",
        "_player",
        "_possible",
        "_row",
        "_settle",
        "_weigh",
        "game",
    )

    def __init__(self, game: Playable, record: Any = None) -> None:
        """The start of the game, or the position in a whole `record`: `batch.states[0]`, say."""
        rows = game.initial_state() if record is None else np.asarray(record).reshape(-1)
        if rows.dtype != game.dtype or len(rows) != 1 or not game.owns(rows)[0]:
            raise InputError(f"this record is not a state of {game}")
        self.game: Any = game
        # numpy copies plain bytes much faster than a row with fields.
        rows = take_rows(rows, slice(None)).view(game.dtype)
        self._row = rows.view(f"V{rows.itemsize}").copy()
        self._apply = specialised(_apply, rows, 0)
        self._settle = specialised(_settle, rows, _STREAMS, 0, 0, bytearray(1))
        self._weigh = specialised(_weigh, rows, np.zeros(1, np.int64))
        self._events = bytearray()
        self._past: Callable[[], Past] = functools.partial(Past, rows, b"")
        self._player, self._possible = self._apply(self._row, -1)

    @property
    def player(self) -> int:
        """The seat to move. It is negative at a chance event and at the end."""
        return self._player  # type: ignore[no-any-return]

    @property
    def is_chance(self) -> bool:
        """Whether a chance event comes next."""
        return self._player == CHANCE  # type: ignore[no-any-return]

    @property
    def is_over(self) -> bool:
        """Whether the episode has ended, or was cut off."""
        return self._player < CHANCE  # type: ignore[no-any-return]

    @property
    def legal_actions(self) -> list[int]:
        """The mover's actions in rising order. Empty at a chance event and at the end."""
        return self._possible.copy() if self._player >= 0 else []

    @property
    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each possible outcome with its probability. Empty unless a chance event comes next."""
        if self._player != CHANCE:
            return []
        weights = np.zeros(self._possible[-1] + 1, np.int64)
        self._weigh(self._row, weights)
        return list(_chances(weights.tobytes()))

    @property
    def returns(self) -> list[float]:
        """Each seat's rewards so far, summed."""
        scores = self._rows["score"][0, : self.game.players].tolist()
        return [score / self.game.score_per_unit for score in scores]

    @property
    def deals_done(self) -> int:
        """How many deals have ended. They are independent, so a search can stop when it grows."""
        return int(self._rows["deals_done"][0])

    @property
    def history(self) -> list[int]:
        """Every chance outcome and action so far, in order. Applying them to `start` leads here."""
        return [*self._past().events, *self._events]

    @property
    def start(self) -> "State":
        """The position at which the history begins: usually `game.new_state()`."""
        return State(self.game, self._past().start)

    @property
    def record(self) -> Any:
        """A copy of the game's own record, such as `record.hands`, hidden cards too."""
        return self._row.copy().view(self.game.dtype)[0]

    def apply(self, action: int | str) -> None:
        """Make a move by its number or name, or at a chance event apply an outcome.

        If the rules forbid it, an `IllegalActionError` says which, and nothing changes.
        """
        if type(action) is not int or action not in self._possible:
            action = self._checked(action)
        self._player, self._possible = self._apply(self._row, action)
        self._events.append(action)

    def settle_chance(self, rng: Rng = None) -> None:
        """Draw chance outcomes until a seat is to move or the game is over."""
        if self._player != CHANCE:
            return
        key, drawn, first = _key(rng), bytearray(_OUTCOMES_AT_ONCE), 0
        while self._player == CHANCE:
            self._player, self._possible, count = self._settle(
                self._row, _STREAMS, key, first, drawn
            )
            self._events += drawn[:count]
            first += count

    def copy(self) -> "State":
        """An independent copy, with the same history."""
        twin = State.__new__(State)
        twin.game, twin._apply, twin._settle = self.game, self._apply, self._settle
        twin._row, twin._events, twin._past = self._row.copy(), self._events.copy(), self._past
        twin._player, twin._possible, twin._weigh = self._player, self._possible, self._weigh
        return twin

    def child(self, action: int | str) -> "State":
        """A copy to which the action or outcome has been applied."""
        twin = self.copy()
        twin.apply(action)
        return twin

    def observation(self, seat: int) -> NDArray[np.int8]:
        """What the seat sees, as laid out on the game's page. All zeros at a chance event."""
        view = concealed(self._rows, seat)
        if self.is_chance:
            return np.zeros(self.game.observation_size, np.int8)
        return np.asarray(observations(self.game, view, np.array([seat], np.int64))[0])

    def text(self, seat: int | None = None) -> str:
        """The position as the seat sees it, or with `None` as a spectator does."""
        view = self._rows if seat is None else concealed(self._rows, seat)
        if self.is_chance:
            return f"{self.game}: a chance event comes next"
        return str(self.game.describe(view[0], seat))

    def sample_world(self, seat: int, rng: Rng = None) -> "State":
        """A determinization: a state drawn uniformly from those that `seat` cannot tell from this.

        Its history leads to the sampled cards, and tells nothing of the true ones.
        """
        if type(seat) is not int or not 0 <= seat < self.game.players:
            concealed(self._rows, seat)  # which says what a seat is
        world = self.copy()
        if not self.game.hides_information:
            return world
        if self.is_chance:
            raise InputError("a world is sampled between chance events; settle_chance() first")
        key, sample = _key(rng), specialised(_sample, self._rows, _STREAMS, 0, 0)
        world._possible = sample(world._row, _STREAMS, key, int(seat))
        # Most worlds are never asked for their history, so it is worked out on demand.
        world._past = _PastOfWorld(
            self.game, world._row.copy(), seat, key, self._past, world._events
        )
        world._events = bytearray()
        return world

    def replay(self) -> Iterator[tuple["State", int]]:
        """For each event of the history, the state before it and the event."""
        state = self.start
        for event in self.history:
            yield state, event
            state = state.child(event)

    @property
    def _rows(self) -> Rows:
        rows: Rows = self._row.view(self.game.dtype)
        return rows

    def _checked(self, action: object) -> int:
        if self.is_over:
            raise IllegalActionError("the game is over")
        if not self.is_chance:
            legal = sum(1 << each for each in self._possible)
            return int(self.game.checked_action(action, self._rows, legal))
        outcomes = self._possible
        if isinstance(action, np.integer) and action in outcomes:
            return int(action)
        raise IllegalActionError(
            f"a chance event comes next, and {action!r} is not among its outcomes {outcomes}; "
            "settle_chance() draws one"
        )

    def __eq__(self, other: object) -> bool:
        """Whether the positions are the same, however they were reached."""
        is_alike = isinstance(other, State) and other.game.dtype == self.game.dtype
        return is_alike and other._row.tobytes() == self._row.tobytes()  # type: ignore[attr-defined]

    def __copy__(self) -> "State":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "State":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _replayed, (self.game, self._past().start, self.history)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        stage = "over" if self.is_over else "chance" if self.is_chance else f"player_{self.player}"
        return f"<State of {self.game}: {stage}>"


@dataclass
class _PastOfWorld:
    game: Playable
    row: Rows
    seat: int
    key: int
    true_past: Callable[[], Past]
    true_events: bytearray
    found: Past | None = None

    def __call__(self) -> Past:
        if self.found is None:
            start, events = self.true_past()
            truth, world = Past(start, events + self.true_events), self.row.view(self.game.dtype)
            self.found = past_of_world(self.game, world, self.seat, self.key, truth)
        return self.found


def _replayed(game: Playable, start: Rows, history: list[int]) -> State:
    state = State(game, start)
    for event in history:
        state.apply(event)
    return state


@functools.lru_cache(maxsize=1 << 14)
def _chances(packed_weights: bytes) -> tuple[tuple[int, float], ...]:
    weights = np.frombuffer(packed_weights, np.int64).clip(0).tolist()
    total = sum(weights)
    return tuple((outcome, weight / total) for outcome, weight in enumerate(weights) if weight)


def _key(rng: Rng) -> int:
    drawn = rng if hasattr(rng, "random") else np.random.default_rng(rng)
    return int(drawn.random() * 2**53)  # type: ignore[union-attr]


@kernel
def _apply(states: Rows, event: int) -> tuple[int, list[int]]:
    state = states[0]
    if event >= 0:
        apply_event(state, event)
    return state.player, listed(possible_events(state))


@kernel
def _settle(
    states: Rows, streams: Rows, key: int, first: int, drawn: bytearray
) -> tuple[int, list[int], int]:
    state, stream, count = states[0], copy_of(streams[0]), 0
    stream.key, stream.position = key, first
    while state.player == CHANCE and count < len(drawn):
        drawn[count] = draw_outcome(state, stream)
        apply_event(state, drawn[count])
        count += 1
    return state.player, listed(possible_events(state)), count


@kernel
def _sample(states: Rows, streams: Rows, key: int, seat: int) -> list[int]:
    view, stream = copy_of(states[0]), copy_of(streams[0])
    stream.key = key
    conceal(view, seat)
    sample_worlds(view, seat, stream, states)
    return listed(possible_events(states[0]))


@kernel
def _weigh(states: Rows, weights: NDArray[np.int64]) -> None:
    for outcome in range(len(weights)):
        weights[outcome] = chance_weight(states[0], outcome)

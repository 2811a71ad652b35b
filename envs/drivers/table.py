"""One game at a time: what the PettingZoo adapter and interactive tools are built on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError

from ..compiling import Rows, copy_of, kernel
from ..contract import CUT_OFF, FINISHED, apply_action, mover_actions, observe
from ..registry import GameLike, make_game
from ..rows import concealed
from ..streams import episode_ids
from ..validation import IllegalActionError
from ..view import View, view_of
from .episodes import begin_episode, follow_script, make_slots
from .transcript import Transcript, transcribe

_FIRST_ROW = np.zeros(1, np.intp)


class Table:
    """One game after another, with chance drawn from a seed. `reset` begins each.

    With the same seed, it plays the games of a batch's first row.
    """

    def __init__(self, game: GameLike, seed: int | None = None) -> None:
        self.game = game = make_game(game)
        self.states = np.zeros(1, game.dtype)
        self._slots = make_slots(seed, 1)
        self._scores = [0] * game.players
        self.player, self.legal = FINISHED, 0

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin the next game. `options` give a start position, as on the game's page."""
        start = self.game.start(options)
        if seed is not None:
            self._slots = make_slots(seed, 1)
        self._script = start.script
        self.player, self.legal = _reset(start.state, start.script, self.states, self._slots)
        self._scores = self._current_scores()

    def step(self, action: Any) -> list[float] | None:
        """Make a move, by number or name. Returns each seat's reward, or `None` if all are zero."""
        if self.is_over:
            raise IllegalActionError("no game is under way; call reset() first")
        number = self.game.checked_action(action, self.states, self.legal)
        self.player, self.legal, has_scored = _step(self.states, self._slots, self._script, number)
        if not has_scored:
            return None
        before, self._scores = self._scores, self._current_scores()
        return [(new - old) / self.game.score_per_unit for new, old in zip(self._scores, before)]

    @property
    def state(self) -> Any:
        """The whole state, hidden cards too. It is live: copy it to keep it."""
        return self.states[0]

    @property
    def is_over(self) -> bool:
        """Whether no game is under way."""
        return self.player < 0

    @property
    def is_cut_off(self) -> bool:
        """Whether the game was truncated."""
        return self.player == CUT_OFF

    @property
    def returns(self) -> list[float]:
        """Each seat's rewards so far, summed."""
        return [score / self.game.score_per_unit for score in self._scores]

    def observe(self, seat: int) -> NDArray[np.int8]:
        """The seat's observation, whoever is to move."""
        out = np.zeros(self.game.observation_size, np.int8)
        _observe(self.states, self._checked(seat), out)
        return out

    def view(self, key: int, *, sees_all: bool = False) -> View:
        """The pending decision, as an agent takes it; `key` seeds the agent's choice."""
        keys, episodes = np.array([key], np.int64), episode_ids(self._slots["key"])
        return view_of(
            self.game, self.states, _FIRST_ROW, keys, sees_all=sees_all, episodes=episodes
        )

    def seen_by(self, seat: int | None) -> Any:
        """A copy of the state as a seat sees it, or as a spectator does with `None`."""
        if seat is None:
            return self.states.copy()[0]
        return concealed(self.states, seat)[0]

    def text(self, seat: int | None) -> str:
        """The game as a seat sees it, or as a spectator does with `None`."""
        return self.game.describe(self.seen_by(seat), seat)

    def transcript(self, choices: Sequence[int]) -> Transcript:
        """The current game, begun without a start position, given the unforced moves made in it."""
        key = int(self._slots["key"][0])
        return transcribe(self.game.initial_state(), key, np.array(choices, np.int64))

    def _current_scores(self) -> list[int]:
        return list(self.states["score"][0, : self.game.players].tolist())

    def _checked(self, seat: int) -> int:
        if not 0 <= seat < self.game.players:
            raise InputError(f"a seat is a number from 0 to {self.game.players - 1}, not {seat}")
        return int(seat)


@kernel
def _reset(start: Rows, script: NDArray[np.int64], states: Rows, slots: Rows) -> tuple[int, int]:
    state = states[0]
    begin_episode(state, start[0], slots[0], True)
    follow_script(state, slots[0], script)
    return state.player, mover_actions(state)


@kernel
def _step(
    states: Rows, slots: Rows, script: NDArray[np.int64], action: int
) -> tuple[int, int, bool]:
    state = states[0]
    before = copy_of(state)
    apply_action(state, action)
    follow_script(state, slots[0], script)
    has_scored = False
    for seat in range(state.seats):
        has_scored |= state.score[seat] != before.score[seat]
    return state.player, mover_actions(state), has_scored


@kernel
def _observe(states: Rows, seat: int, out: NDArray[np.int8]) -> None:
    observe(states[0], seat, out)

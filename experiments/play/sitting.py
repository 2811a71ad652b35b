"""One game between a person and agents. The terminal and the browser both sit in front of it."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from folkzoo.agents import Agent
from folkzoo.envs import IllegalActionError, InputError, State, View
from folkzoo.envs.compiling import Rows
from folkzoo.envs.drivers.episodes import make_slots
from folkzoo.envs.drivers.transcript import Transcript, outcome_at, replay
from folkzoo.envs.drivers.view import concealed, view_of
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.envs.system.atomic_files import write_atomically
from folkzoo.envs.system.text_files import read_text
from folkzoo.envs.validation import validated

from ..records import writing as records
from ..records.reading import MAX_LINE_LENGTH, RecordedGame, Undo, game_numbered

PERSON = "human"
_FIRST_ROW = np.zeros(1, np.intp)


class Move(NamedTuple):
    before: State
    action: int
    after: State
    """Before any chance event, so the last trick of a deal is still on the table."""
    words: str
    consequences: list[str]


class _Notes(BaseModel):
    seed: int
    seat: int | None
    chance: list[int]
    undos: list[Undo] = []


class Sitting:
    """`seat` is the person's, or `None` if they only watch. Its words say only what that seat sees.

    Luck follows from the seed, as at a `Table`, so an undo brings no other cards or throws.
    """

    def __init__(
        self,
        game: AnyGame,
        names: Sequence[str],
        seat: int | None,
        seed: int | None = None,
        chance: Sequence[int] = (),
    ) -> None:
        if seat is not None and not 0 <= seat < game.players:
            raise InputError(f"{game.name} has the seats 0 to {game.players - 1}, not {seat}")
        self.game, self.seat = game, seat
        self.names = [PERSON if who == seat else name for who, name in enumerate(names)]
        self.seed = secrets.randbits(53) if seed is None else seed
        self.moves: list[Move] = []
        self.hints: list[int] = []
        self.undos: list[Undo] = []
        self._deal_key = int(spawn_keys(make_slots(self.seed, 1)["slot_key"][0], 0))
        self._known_chance = list(chance)
        self.state = self._settled(game.new_state())

    @staticmethod
    def load(path: Path) -> "Sitting":
        """As `save` left it."""
        record, _ = game_numbered(path, 1, trust=False)
        notes = validated(_Notes, json.loads(read_text(path, MAX_LINE_LENGTH).splitlines()[1]))
        sitting = Sitting(record.game, record.agents, notes.seat, notes.seed, notes.chance)
        for action in record.actions:
            sitting.make(action)
        sitting.hints, sitting.undos = list(record.hints), notes.undos
        sitting._known_chance = []  # after an undo, other moves may lead to other events
        return sitting

    def save(self, path: Path) -> None:
        notes: dict[str, Any] = {"finished": self.state.is_over, "seed": self.seed}
        notes |= {"seat": self.seat, "hints": self.hints}
        notes["undos"] = [undo.model_dump() for undo in self.undos]
        line = records.record_line(self.names, self._transcript(), self.state.returns, **notes)
        write_atomically(path, f"{records.header_line(self.game)}\n{line}\n")

    @property
    def awaits_person(self) -> bool:
        """A forced move is made for them."""
        return self._is_persons_choice(self.state)

    @property
    def can_undo(self) -> bool:
        return self._last_choice() is not None

    def make(self, action: int) -> Move:
        """If the move is illegal, the error gives the rule, and nothing changes."""
        before, game = self.state, self.game
        if action not in before.legal_actions:
            raise IllegalActionError(self.why_not(action))
        after = before.child(action)
        news = game.consequences(self.seen(before), self.seen(after))
        move = Move(before, action, after, game.announce(before.record, action, self.seat), news)
        self.state = self._settled(after.copy(), len(self.moves) + 1)
        self.moves.append(move)
        return move

    def why_not(self, action: int) -> str:
        if self.state.is_over or not 0 <= action < self.game.num_actions:
            return "The game is over." if self.state.is_over else f"There is no action {action}."
        reason = self.game.why_illegal(self.seen(self.state), action)
        return f"{self.game.action_name(action)} is not legal now{f': {reason}' * bool(reason)}."

    def undo(self) -> None:
        """Take back the person's last choice, and all since. For a watcher it is the last move."""
        if (last := self._last_choice()) is None:
            raise InputError("There is nothing to take back.")
        if self.seat is not None:
            self.undos.append(Undo(step=last + 1, actions=[m.action for m in self.moves[last:]]))
        self.state, self.moves = self.moves[last].before, self.moves[:last]
        self.hints = sorted({min(step, last + 1) for step in self.hints})

    def note_hint(self) -> None:
        self.hints = sorted({*self.hints, len(self.moves) + 1})

    def view_for(self, agent: Agent) -> View:
        """The pending decision. It is a copy, so an agent can think while the game goes on."""
        keys = spawn_keys(root_key(self.seed, "play"), np.array([len(self.moves)]))
        return view_of(self.game, _rows(self.state), _FIRST_ROW, keys, sees_all=agent.sees_all)

    def seen(self, state: State) -> Any:
        """Its record, with only what the person may see."""
        return state.record if self.seat is None else concealed(_rows(state), self.seat)[0]

    def record(self) -> RecordedGame:
        transcript = self._transcript()
        states = replay(self.game, transcript)
        return RecordedGame(self.game, self.names, transcript.actions, self.state.returns, states)

    def _is_persons_choice(self, state: State) -> bool:
        return state.player == self.seat and len(state.legal_actions) > 1

    def _last_choice(self) -> int | None:
        is_choice = [self.seat is None or self._is_persons_choice(m.before) for m in self.moves]
        return max((number for number, holds in enumerate(is_choice) if holds), default=None)

    def _settled(self, state: State, moves: int = 0) -> State:
        while state.is_chance:
            event = len(state.history) - moves
            is_known = event < len(self._known_chance)
            drawn = outcome_at(_rows(state), self._deal_key, event)
            state.apply(self._known_chance[event] if is_known else drawn)
        return state

    def _transcript(self) -> Transcript:
        places = {len(move.before.history) for move in self.moves}
        chance = [event for place, event in enumerate(self.state.history) if place not in places]
        return Transcript(chance, [move.action for move in self.moves])


def _rows(state: State) -> Rows:
    return np.asarray(state.record).reshape(1)

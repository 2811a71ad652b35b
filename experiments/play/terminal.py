"""A person against agents, in the terminal."""

from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.referee.checked_answers import ask_actions, ask_probabilities
from folkzoo.agents.search.defaults import default_search
from folkzoo.envs import InputError, Table, View
from folkzoo.envs.compiling import members
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.envs.drivers.transcript import replay
from folkzoo.envs.drivers.view import concealed, take_rows
from folkzoo.envs.game import AnyGame, plain_name
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.envs.system.atomic_files import write_atomically
from folkzoo.envs.system.text_files import printable_lines

from ..arena.shard import SEES_ALL
from ..records import writing as records
from ..runs.folder import RunFolder

_HELP = "Type a move, or its start if that is enough. Also: hint, help, quit."


def parse_move(text: str, game: AnyGame, legal: list[int], view: Any = None) -> int:
    """A move's name, or enough of its start to tell it from the other legal moves."""
    named, typed = game.action_named(text), plain_name(text)
    starts = [action for action in legal if plain_name(game.action_name(action)).startswith(typed)]
    meant = [named] if named is not None else starts if typed else []
    if len(meant) == 1 and meant[0] in legal:
        return meant[0]
    if len(meant) == 1:
        reason = None if view is None else game.why_illegal(view, meant[0])
        why = f": {reason}" if reason else ""
        raise InputError(f"{game.action_name(meant[0])} is not legal now{why}.")
    raise InputError(f"{text!r} could be several moves." if meant else f"{text!r} is not a move.")


class TerminalGame:
    def __init__(
        self, game: AnyGame, against: str, seat: int, hint: str | None, seed: int | None
    ) -> None:
        if seat >= game.players:
            raise InputError(f"{game.name} has the seats 0 to {game.players - 1}, not {seat}")
        self.game, self.seat = game, seat
        self.opponent = make_agent(against, game)
        self.names = [against + SEES_ALL * self.opponent.sees_all] * game.players
        self.names[seat] = "human"
        self.table = Table(game)
        self.table.reset(seed)
        self.choices: list[int] = []
        self._deals_shown = 0
        self.key = root_key(seed, "play")
        self.hint_spec, self.adviser = hint or against, self.opponent
        if hint is not None:
            self.adviser = make_agent(hint, game)
        self.may_change_adviser = hint is None
        self.console = Console(highlight=False, soft_wrap=True)

    def play(self, out: Path | None) -> None:
        self._say(f"You are player_{self.seat}, against {self.names[self.seat - 1]}.\n{_HELP}")
        try:
            while not self.table.is_over:
                self._make(self._next_move())
            self._say(f"\n{self.table.text(None)}")
            self._say(f"Your result: {self.table.returns[self.seat]:+g} {self.game.unit}")
        except (KeyboardInterrupt, EOFError):
            self._say("\nStopped.")
        finally:
            self._save(out or RunFolder.fresh("play").path / records.FILE_NAME)

    def _next_move(self) -> int:
        legal = members(self.table.legal)
        if len(legal) == 1:
            return legal[0]
        if self.table.player != self.seat:
            return int(ask_actions(self.opponent, self._view(self.opponent))[0])
        self._say(f"\n{self.table.text(self.seat)}")
        while True:
            self._say("Your moves: " + ", ".join(map(self.game.action_name, legal)))
            typed = input("> ").strip()
            if typed.lower() in ("q", "quit", "exit"):
                raise EOFError
            if typed.lower() in ("hint", "?"):
                self._hint(legal)
            elif typed.lower() in ("", "help"):
                self._say(_HELP)
            else:
                try:
                    return parse_move(typed, self.game, legal, self.table.state)
                except InputError as error:
                    self._say(str(error))

    def _make(self, action: int) -> None:
        table, mover = self.table, self.table.player
        is_forced = len(members(table.legal)) == 1
        news = self.game.announce(table.state, action, self.seat)
        after = successors(table.states)
        table.step(action)
        if not is_forced:
            self.choices.append(action)
        who = "You" if mover == self.seat else f"player_{mover}"
        self._say(f"{who}: {news}" + " (forced)" * (is_forced and mover == self.seat))
        ended = take_rows(after.states, np.flatnonzero(after.moves == action))
        if not table.is_over and ended[0].deals_done > self._deals_shown:
            self._deals_shown += 1
            self._say(f"\n{self.game.describe(concealed(ended, self.seat)[0], self.seat)}\n")

    def _hint(self, legal: list[int]) -> None:
        values = self.adviser.values(self._view(self.adviser))
        chances = ask_probabilities(self.adviser, self._view(self.adviser))
        if self.may_change_adviser and (values is None or self.adviser.sees_all):
            self.hint_spec = default_search(self.game)
            self.adviser, self.may_change_adviser = make_agent(self.hint_spec, self.game), False
            self._say(f"Asking {self.hint_spec}, which may have to be compiled first...")
            return self._hint(legal)
        choice = self.game.action_name(ask_actions(self.adviser, self._view(self.adviser))[0])
        self._say(f"{self.hint_spec}{SEES_ALL * self.adviser.sees_all} would play {choice}.")
        for action in legal:
            name = self.game.action_name(action)
            if values is not None and not np.isnan(values[0, action]):
                self._say(f"  {name:<13}{values[0, action]:+.3f} {self.game.unit}")
            elif chances is not None:
                self._say(f"  {name:<13}{chances[0, action]:.0%}")
        return None

    def _view(self, agent: Agent) -> View:
        key = int(spawn_keys(self.key, len(self.choices)))
        return self.table.view(key, sees_all=agent.sees_all)

    def _save(self, path: Path) -> None:
        transcript = self.table.transcript(self.choices)
        last = replay(self.game, transcript)[-1]
        returns = np.divide(last.score[: self.game.players], self.game.score_per_unit).tolist()
        line = records.record_line(self.names, transcript, returns, finished=bool(last.player < 0))
        write_atomically(path, f"{records.header_line(self.game)}\n{line}\n")
        self._say(f"The record is in {path}")

    def _say(self, words: str) -> None:
        text = Text(printable_lines(words))
        for pattern, style in self.game.text_styles.items():
            text.highlight_regex(pattern, style)
        self.console.print(text)

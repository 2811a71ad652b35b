"""A person against agents, in the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from folkzoo.agents import make_agent
from folkzoo.agents.referee import ask_actions
from folkzoo.envs.game import AnyGame, plain_name
from folkzoo.errors import InputError
from folkzoo.files import printable_lines

from ..analysis.advisers import in_words
from ..analysis.opinions import opinion_of
from ..analysis.review import default_hinter, review_of
from ..progress import progress_bar
from ..records.files import FILE_NAME
from ..reports.judgements import holder_rows, percent_text, print_review
from ..reports.printing import print_table
from ..runs.folder import RunFolder
from .sitting import Move, Sitting, label_of

_HELP = """Type a move, or its start if that is enough. Or type:
  rules   the rules in brief
  legend  what the signs mean
  hint    each move's value, and who probably holds the unseen cards
  undo    take back your last choice
  quit    stop; the game so far is kept"""


def parse_move(text: str, game: AnyGame, legal: Mapping[str, int], view: Any = None) -> int:
    """A move's name, legal or not, or enough of its label to tell it from the other legal moves."""
    named, typed = game.action_in(view, text), plain_name(text)
    starts = [action for label, action in legal.items() if plain_name(label).startswith(typed)]
    meant = [named] if named is not None else starts if typed else []
    if len(meant) == 1:
        return meant[0]
    raise InputError(f"{text!r} could be several moves." if meant else f"{text!r} is not a move.")


class TerminalGame:
    def __init__(
        self, game: AnyGame, against: str, seat: int, hint: str | None, seed: int | None
    ) -> None:
        self.game, self.opponent = game, make_agent(against, game)
        self.sitting = Sitting(game, [label_of(self.opponent)] * game.players, seat, seed)
        self.adviser = None if hint is None else make_agent(hint, game)
        self.console = Console(highlight=False, soft_wrap=True)

    def play(self, out: Path | None, *, review: bool = True) -> None:
        sitting, seat = self.sitting, self.sitting.seat
        assert seat is not None
        path = out or RunFolder.fresh("play").path / FILE_NAME
        self._say(f"You are player_{seat}, against {in_words(self.opponent)}.\n{_HELP}")
        try:
            while not sitting.state.is_over:
                sitting.save(path)
                self._take_turn()
            self._say(f"\n{sitting.state.text(None)}")
            self._say(f"Your result: {sitting.state.returns[seat]:+g} {self.game.unit}")
        except (KeyboardInterrupt, EOFError):
            self._say("\nStopped.")
        finally:
            sitting.save(path)
        self._say(f"The record is in {path}")
        if review and sitting.state.is_over:
            with progress_bar("Reviewing; Ctrl-C skips it") as report:
                found = review_of(sitting.record(), seat, report=report)
            print_review(found)

    def _take_turn(self) -> None:
        sitting, legal = self.sitting, self.sitting.state.legal_actions
        if not sitting.awaits_person:
            view = sitting.view_for(self.opponent)
            asked = legal if len(legal) == 1 else ask_actions(self.opponent, view)
            return self._tell(sitting.make(int(asked[0])))
        self._say(f"\n{sitting.state.text(sitting.seat)}")
        seen = sitting.seen(sitting.state)
        labels = {self.game.move_label(seen, each): each for each in legal}
        while True:
            self._say("Your moves: " + ", ".join(labels))
            typed = input("> ").strip()
            command = typed.lower()
            texts = {"rules": self.game.rules_text(), "legend": self.game.legend(), "help": _HELP}
            try:
                if command in ("q", "quit", "exit"):
                    raise EOFError
                if command == "undo":
                    return sitting.undo()
                if command in ("hint", "?"):
                    self._hint()
                elif command in ("", *texts):
                    self._say(texts[command or "help"] or f"This game comes with no {command}.")
                else:
                    return self._tell(sitting.make(parse_move(typed, self.game, labels, seen)))
            except InputError as error:
                self._say(str(error))

    def _tell(self, move: Move) -> None:
        sitting, mover = self.sitting, move.before.player
        forced = f" (forced: {move.why_forced})" if move.why_forced else ""
        self._say(f"{'You' if mover == sitting.seat else f'player_{mover}'}: {move.words}{forced}")
        for line in move.consequences:
            self._say(f"  {line}")
        if move.after.deals_done > move.before.deals_done and not sitting.state.is_over:
            self._say(f"\n{self.game.describe(sitting.seen(move.after), sitting.seat)}\n")

    def _hint(self) -> None:
        if self.adviser is None:
            self._say("Asking the strongest search, which may have to be compiled first...")
            self.adviser = default_hinter(self.game)
        opinion = opinion_of(self.adviser, self.sitting.view_for(self.adviser))
        self.sitting.note_hint()
        best = next(move for move in opinion.moves if move.name == opinion.choice)
        self._say(f"{best.label} is what {opinion.agent} would play.")
        if best.value is not None:
            self._say(f"Its estimates of the {self.game.unit} that you win from here:")
        for move in opinion.moves:
            if move.value is not None:
                self._say(f"  {move.label:<13}{move.value:+.3f}")
            elif move.chance is not None:
                self._say(f"  {move.label:<13}{percent_text(move.chance)}")
        if opinion.holders:
            print_table("Who probably holds each unseen card", *holder_rows(opinion))

    def _say(self, words: str) -> None:
        text = Text(printable_lines(words))
        for pattern, style in self.game.text_styles.items():
            text.highlight_regex(pattern, style)
        self.console.print(text)

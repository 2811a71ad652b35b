"""One recorded game as text, as a GIF, or as a page to step through."""

import io
import re
from typing import Any

import numpy as np

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.referee import ask_actions, ask_probabilities
from folkzoo.agents.registry import load_agent
from folkzoo.envs import View
from folkzoo.envs.compiling import members
from folkzoo.envs.pictures import Scene, Suits
from folkzoo.envs.rows import concealed
from folkzoo.envs.view import blind_rows, view_of
from folkzoo.errors import InputError
from folkzoo.files import printable
from folkzoo.loader import Loader

from ...analysis.review import Review
from ...arena.contest import SEES_ALL
from ...records.files import RecordedGame
from ..judgements import seat_rows, worst_mistakes
from . import TEMPLATES

_SAMPLES = 10
_MILLISECONDS = 700


class Replay:
    """`seat` is whose view is shown; `None` is a spectator's."""

    def __init__(self, record: RecordedGame, seat: int | None, suits: Suits) -> None:
        self.record, self.game, self.seat, self.suits = record, record.game, seat, suits
        if seat is not None and seat >= self.game.players:
            raise InputError(f"this game has the seats 0 to {self.game.players - 1}, not {seat}")
        self.views = record.states if seat is None else concealed(record.states, seat)

    @property
    def seating(self) -> str:
        return ", ".join(f"player_{seat}: {name}" for seat, name in enumerate(self.record.agents))

    def captions(self) -> list[str]:
        moves = [
            f"{number}. player_{state.player}: {self.game.announce(state, action, self.seat)}"
            for number, (state, action) in enumerate(
                zip(self.record.states, self.record.actions), 1
            )
        ]
        ending = "Result" if self.record.is_finished else "Left unfinished at"
        return [*moves, f"{ending}: " + ", ".join(f"{paid:+g}" for paid in self.record.returns)]

    def text(self) -> str:
        pages = [
            f"{self.game.describe(view, self.seat)}\n{caption}\n"
            for view, caption in zip(self.views, self.captions())
        ]
        # A record is somebody else's text, so it gets no control of the terminal.
        return "\n".join([printable(self.seating) + "\n", *pages])

    def scenes(self) -> list[Scene]:
        return [self.game.scene(view, self.seat, self.suits) for view in self.views]

    def gif(self) -> bytes:
        first, *rest = (scene.image().quantize(128) for scene in self.scenes())
        out, durations = io.BytesIO(), [_MILLISECONDS] * len(rest) + [4 * _MILLISECONDS]
        first.save(out, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return out.getvalue()

    def page(self, spec: str | None = None, review: Review | None = None) -> str:
        """Beside each move, the probabilities of `spec`, or else of the agent that made it."""
        names = [spec] * self.game.players if spec else self.record.agents
        judges = {
            name: make_agent(name, self.game) if spec else self._recorded_agent(name)
            for name in set(names)
        }
        frames: list[dict[str, Any]] = [
            {"picture": scene.svg(), "caption": caption, "moves": [], "judge": "", "review": None}
            for scene, caption in zip(self.scenes(), self.captions())
        ]
        for number, frame in enumerate(frames[:-1]):
            mover = self.record.states[number].player
            judge = judges[names[mover]]
            if judge is not None and self.seat in (None, mover):
                label = names[mover].removesuffix(SEES_ALL) + SEES_ALL * judge.sees_all
                frame.update(moves=self._moves(judge, number), judge=f"As {label} sees it")
        for decision in review.decisions if review else []:
            frames[decision.step - 1]["review"] = decision
        return TEMPLATES.get_template("replay.html").render(
            title=str(self.game),
            seating=self.seating,
            frames=frames,
            first=int(blind_rows(self.record.states).argmin()),
            review=review,
            seats=review and seat_rows(review),
            mistakes=review and worst_mistakes(review),
        )

    def _recorded_agent(self, name: str) -> Agent | None:
        spec = re.sub(r" #\d+$", "", name.removesuffix(SEES_ALL))
        loader = Loader(runs_code=False)
        loader.champion_version = self.record.champions
        try:
            return load_agent(spec, self.game, loader)
        except InputError:
            return None

    def _moves(self, judge: Agent, number: int) -> list[dict[str, Any]]:
        def view(copies: int) -> View:
            rows, keys = np.full(copies, number), np.arange(copies)
            return view_of(self.game, self.record.states, rows, keys, sees_all=judge.sees_all)

        known, values = ask_probabilities(judge, view(1)), judge.values(view(1))
        if known is None:
            known = np.eye(self.game.num_actions)[ask_actions(judge, view(_SAMPLES))]
        return [
            {
                "name": self.game.move_label(self.record.states[number], action),
                "percent": round(100 * float(known[:, action].mean())),
                "value": "" if values is None else f"{values[0, action]:+.3f}".replace("+nan", ""),
                "is_played": action == self.record.actions[number],
            }
            for action in members(view(1).legal[0])
        ]

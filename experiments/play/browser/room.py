"""The games that a server has open. Every answer is made from what the person's seat can see."""

import itertools
import re
import secrets
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from folkzoo.agents import Agent
from folkzoo.agents.referee.checked_answers import MoveError, ask_actions
from folkzoo.envs import Game, InputError, State
from folkzoo.envs.pictures import Suits
from folkzoo.envs.system.text_files import printable_lines

from ...analysis.review import review_game
from ...arena.shard import SEES_ALL
from ..hints import label_of, opinion_of
from ..sitting import PERSON, Sitting
from .offers import Offers, title_of
from .thinking import Thinker, is_ready_soon

Answer = dict[str, Any]
THINKING: Answer = {"thinking": True}
_NAME = re.compile(r"[\w-]{1,120}", re.ASCII)
_MOST_LISTED = 12


class NoSuchGameError(InputError):
    pass


class Room:
    def __init__(self, offers: Offers, folder: Path, seed: int | None) -> None:
        self.offers, self.folder = offers, folder
        folder.mkdir(parents=True, exist_ok=True)
        self._seeds = itertools.repeat(None) if seed is None else itertools.count(seed)
        self._open: dict[str, OpenGame] = {}
        self._lock, self.is_warm = threading.Lock(), threading.Event()

    def warm_up(self) -> None:
        """Kernels compile one at a time, so the table's own must not queue behind an agent's."""
        try:
            for game in self.offers.games.values():
                with suppress(InputError):
                    sitting = Sitting(game, ["random"] * game.players, 0)
                    sitting.view_for(self.offers.agent("random", game))
                    sitting.make(sitting.state.legal_actions[0])
                    sitting.record()
        finally:
            self.is_warm.set()

    def begin(
        self, game: str, options: Mapping[str, Any], seat: int | None, agents: Sequence[str]
    ) -> "OpenGame":
        """`agents` has one for each seat. That of the person's is passed over."""
        rules = self.offers.game(game, options)
        if not agents:
            raise InputError("name an agent for each seat")
        specs = [agents[min(who, len(agents) - 1)] for who in range(rules.players)]
        built = {s: self.offers.agent(s, rules) for who, s in enumerate(specs) if who != seat}
        names = [label_of(built[spec]) if spec in built else PERSON for spec in specs]
        stem = re.sub(r"\W", "_", rules.name, flags=re.ASCII)[:60]
        name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        opened = OpenGame(self, name, Sitting(rules, names, seat, next(self._seeds)))
        opened.agents |= {label_of(agent): agent for agent in built.values()}
        opened.save()
        self._open[name] = opened
        return opened

    def game(self, name: str) -> "OpenGame":
        """One that an earlier server saved is taken up where it stood."""
        path = self.folder / f"{name}.jsonl"
        if name not in self._open:
            if not (_NAME.fullmatch(name) and path.is_file()):
                raise NoSuchGameError("There is no such game.")
            opened = OpenGame(self, name, Sitting.load(path))
            with self._lock:
                self._open.setdefault(name, opened)
        return self._open[name]

    def recent(self) -> list[Answer]:
        paths = sorted(self.folder.glob("*.jsonl"), key=lambda path: -path.stat().st_mtime)
        listed = []
        for path in paths[:_MOST_LISTED]:
            with suppress(InputError, ValueError, IndexError):
                state = self.game(path.stem).state()
                keys = "id", "title", "seat", "names", "step", "results", "unit"
                listed.append({key: state[key] for key in keys} | {"time": path.stat().st_mtime})
        return listed


class OpenGame:
    """A request names the `version` that it saw, so that a double click makes one move."""

    def __init__(self, room: Room, name: str, sitting: Sitting) -> None:
        self.room, self.name, self.sitting = room, name, sitting
        self.agents: dict[str, Agent] = {}
        self._lock = threading.RLock()
        self._players, self._advising, self._reviewing = (Thinker(room.is_warm) for _ in range(3))

    @property
    def version(self) -> str:
        return f"{len(self.sitting.moves)}.{len(self.sitting.undos)}"

    def save(self) -> None:
        self.sitting.save(self.room.folder / f"{self.name}.jsonl")

    def about(self, suits: Suits) -> Answer:
        game = self.sitting.game
        pictures, legend = game.props(suits)
        return {
            "rules": game.rules_text(),
            "legend": legend or [(None, game.legend())],
            "pictures": {name: scene.svg() for name, scene in pictures.items()},
            "actions": [game.action_name(action) for action in range(game.num_actions)],
        }

    def state(self) -> Answer:
        with self._lock:
            sitting, now, game = self.sitting, self.sitting.state, self.sitting.game
            last = sitting.moves[-1] if sitting.moves else None
            is_between = last is not None and last.after.is_chance
            # A user's `describe` need not cope with a state that awaits a chance event.
            is_between = is_between and type(game).tabletop is not Game.tabletop
            return {
                "id": self.name,
                "version": self.version,
                "title": title_of(game.name),
                "unit": game.unit,
                "seat": sitting.seat,
                "names": [self.room.offers.label(name, game) for name in sitting.names],
                **self._frame(now, len(sitting.moves)),
                "legal": now.legal_actions if sitting.awaits_person else [],
                # What the last move left, before the next cards were dealt or the sticks thrown.
                "interlude": self._picture(last.after) if last and is_between else None,
                "ends_deal": bool(last and is_between and now.deals_done > last.before.deals_done),
                "log": [
                    {"seat": move.before.player, "words": move.words, "news": move.consequences}
                    for move in sitting.moves
                ],
                "can_undo": sitting.can_undo,
                "results": now.returns if now.is_over else None,
            }

    def frame(self, step: int) -> Answer:
        """The position after so many moves."""
        with self._lock:
            states = [*(move.before for move in self.sitting.moves), self.sitting.state]
            if step >= len(states):
                raise InputError(f"There have been only {len(states) - 1} moves.")
            return self._frame(states[step], step)

    def move(self, version: str, action: int) -> Answer:
        with self._lock:
            if version == self.version:
                if not self.sitting.awaits_person:
                    raise InputError("It is not your turn.")
                self.sitting.make(action)
                self.save()
            return self.state()

    def undo(self, version: str) -> Answer:
        with self._lock:
            if version == self.version:
                self.sitting.undo()
                self.save()
            return self.state()

    def advance(self, version: str) -> Answer:
        """Make the next move that is not the person's to choose."""
        sitting = self.sitting
        with self._lock:
            legal = sitting.state.legal_actions
            if version != self.version or sitting.awaits_person or not legal:
                return self.state()
            future = None
            if len(legal) > 1:
                agent = self._mover()
                view = sitting.view_for(agent)
                future = self._players.think(version, lambda: ask_actions(agent, view)[0])
        if future is not None and not is_ready_soon(future):
            return THINKING
        try:
            action = legal[0] if future is None else int(future.result())
        except MoveError as error:
            print(printable_lines(str(error)), file=sys.stderr)  # which may show its cards
            raise InputError("The agent has failed. The server's terminal says why.") from None
        with self._lock:
            if version == self.version:
                sitting.make(action)
                self.save()
            return self.state()

    def hint(self, version: str) -> Answer:
        """The adviser's opinion of the person's decision; for a watcher, the mover's own."""
        sitting, is_watching = self.sitting, self.sitting.seat is None
        with self._lock:
            if version != self.version or sitting.state.is_over:
                raise InputError("The game has moved on.")
            if not (is_watching or sitting.awaits_person):
                raise InputError("It is not your turn.")
            agent = self._mover() if is_watching else self._hinting_agent()
            view, thinker = (
                sitting.view_for(agent),
                self._players if is_watching else self._advising,
            )
            future = thinker.think(("hint", version), lambda: opinion_of(agent, view))
            if not is_watching:
                sitting.note_hint()
                self.save()
        return future.result() if is_ready_soon(future) else THINKING

    def review(self) -> Answer:
        """Of the person's own decisions, since the others' would show their cards."""
        with self._lock:
            if not self.sitting.state.is_over:
                raise InputError("The review comes when the game is over.")
            record, seat = self.sitting.record(), self.sitting.seat
            future = self._reviewing.think(record.actions, lambda: review_game(record, seat=seat))
        return future.result() if is_ready_soon(future) else THINKING

    def _mover(self) -> Agent:
        name = self.sitting.names[self.sitting.state.player]
        if name not in self.agents:
            self.agents[name] = self.room.offers.agent(
                name.removesuffix(SEES_ALL), self.sitting.game
            )
        return self.agents[name]

    def _hinting_agent(self) -> Agent:
        if PERSON not in self.agents:
            self.agents[PERSON] = self.room.offers.adviser(self.sitting.game)
        return self.agents[PERSON]

    def _frame(self, state: State, step: int) -> Answer:
        mover = None if state.is_over else state.player
        return {"step": step, "mover": mover, "picture": self._picture(state)}

    def _picture(self, state: State) -> Answer:
        return self.sitting.game.tabletop(self.sitting.seen(state), self.sitting.seat)

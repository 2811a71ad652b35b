"""Game records: a header, and a line of JSON for each game. Reading checks the moves."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, StrictInt

from folkzoo.agents.networks.model_file import NEWEST_CHAMPION
from folkzoo.envs.compiling import Rows
from folkzoo.envs.drivers.transcript import Transcript, replay
from folkzoo.envs.game import AnyGame, GameIdentity
from folkzoo.envs.registry import stored_game
from folkzoo.envs.validation import validated
from folkzoo.errors import InputError
from folkzoo.files import decoded, user_path
from folkzoo.formats import header, read_header
from folkzoo.user_code import is_ours, name_of

FORMAT_VERSION = 1
FILE_NAME = "games.jsonl"


def header_line(game: AnyGame, **notes: Any) -> str:
    source = {} if is_ours(type(game).__module__) else {"source": name_of(type(game))}
    about = {"game": game.identity, **source, **notes, "champions": NEWEST_CHAMPION}
    return json.dumps(header("records", FORMAT_VERSION, **about))


def record_line(
    agents: Sequence[str], transcript: Transcript, returns: Sequence[float], **notes: Any
) -> str:
    line = {**notes, "agents": agents, **transcript._asdict(), "returns": returns}
    return json.dumps(line, separators=(",", ":"))


MAX_LINE_LENGTH = 16_000_000
_BYTES_FOR_ENCODING = 1 << 20

_Events = list[Annotated[StrictInt, Field(ge=0, lt=64)]]


class Header(BaseModel):
    """A file's first line. `source` names the code of a user's game."""

    game: GameIdentity
    source: str | None = None
    seed: int | None = None
    champions: int = 1


class Undo(BaseModel):
    step: int
    """The number, from 1, of the first move that was taken back."""
    actions: _Events


class Line(BaseModel):
    """One game, as the file has it."""

    agents: list[str]
    chance: _Events
    actions: _Events
    returns: list[float]
    finished: bool = True
    deal: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    seed: int | None = None
    hints: list[int] = []
    undos: list[Undo] = []


@dataclass(frozen=True)
class RecordedGame:
    """A game that has been checked against the rules."""

    game: AnyGame
    agents: list[str]
    actions: list[int]
    returns: list[float]
    states: Rows
    """The whole state before each action, and then the last one."""
    deal: int | None = None
    """Its number in an arena. The games of one deal share their cards or throws."""
    hints: tuple[int, ...] = ()
    """The moves, numbered from 1, before which a person asked for a hint."""
    undos: tuple[int, ...] = ()
    """Likewise those that were made after an undo."""
    seed: int | None = None
    """What its cards or throws follow from, with `deal`, if the record says."""
    champions: int = NEWEST_CHAMPION
    """The version that a plain `champion` meant when it was played."""

    @property
    def is_finished(self) -> bool:
        """Whether it was played to its end."""
        return bool(self.states[-1].player < 0)


def read_records(path: str | Path, *, trust: bool = False) -> Iterator[RecordedGame]:
    """The games in a file, a run folder or a folder of such files, each verified as it is read.

    If they are of a user's game that is not loaded yet, only `trust` lets its code be imported.
    """
    path = user_path(path)
    files = [] if (path / FILE_NAME).exists() else sorted(path.glob("[!.]*.jsonl"))
    for file in [file for file in files if file.name != "metrics.jsonl"] or [path]:
        yield from _read_file(file / FILE_NAME if file.is_dir() else file, trust)


def _read_file(path: Path, trust: bool) -> Iterator[RecordedGame]:
    if path.name == FILE_NAME and path.parent.is_dir() and not path.exists():
        raise InputError(
            f"there are no records in {path.parent}; an arena keeps them with --records"
        )
    lines = _lines(path)
    stored = read_header(next(lines, (1, ""))[1], path, "records", FORMAT_VERSION)
    number = 1
    try:
        about = validated(Header, stored)
        game = stored_game(about.game.model_dump(), about.source, trust=trust)
        if difference := game.difference_from(about.game.model_dump()):
            raise InputError(f"these are records of {difference}")
        for number, line in lines:  # noqa: B007
            yield _verified(game, line, about)
    except InputError as error:
        raise InputError(f"{path}, line {number}: {error}") from None


def first_game(path: Path) -> tuple[Header, Line, Any]:
    """The file's header, and its first game both typed and as it stands. It is not verified."""
    lines = _lines(path)
    about = validated(Header, read_header(next(lines, (1, ""))[1], path, "records", FORMAT_VERSION))
    data = _parsed(next(lines, (2, ""))[1])
    return about, validated(Line, data), data


def game_numbered(path: str | Path, number: int, *, trust: bool) -> tuple[RecordedGame, int]:
    """That game, counted from 1, and how many there are. All are verified."""
    chosen, count = None, 0
    for count, record in enumerate(read_records(path, trust=trust), 1):
        chosen = record if count == number else chosen
    if chosen is None:
        raise InputError(f"{path} holds {count} games, so there is no game {number}")
    return chosen, count


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open("rb") as file:
            start = file.read(_BYTES_FOR_ENCODING) + file.readline(MAX_LINE_LENGTH)
            _, encoding = decoded(start + file.read(len(start) % 2), path)  # of whole characters
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise InputError(f"{path}: a line is over {MAX_LINE_LENGTH:,} characters long")
                if line.strip(" \t\r\n\x1a"):
                    yield number, line.removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise InputError(f"{path} is damaged, or changes its encoding: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("this line is not JSON; the file may have been cut short") from None


def _verified(game: AnyGame, text: str, about: Header) -> RecordedGame:
    line = validated(Line, _parsed(text))
    if len(line.agents) != game.players or len(line.returns) != game.players:
        raise InputError(f"a game needs {game.players} agents and {game.players} returns")
    states = replay(game, Transcript(line.chance, line.actions))
    if line.finished and states[-1].player >= 0:
        raise InputError("the moves stop before the game is over")
    returns = np.divide(states[-1].score[: game.players], game.score_per_unit).tolist()
    if not all(math.isclose(a, b, abs_tol=1e-9) for a, b in zip(returns, line.returns)):
        raise InputError(f"the record says {line.returns}, but its moves give {returns}")
    helps = tuple(line.hints), tuple(undo.step for undo in line.undos)
    seed = about.seed if line.seed is None else line.seed
    notes = line.deal, *helps, seed, about.champions
    return RecordedGame(game, line.agents, line.actions, returns, states, *notes)

"""Game records: a header line, and then one line of JSON for each game."""

import json
from collections.abc import Sequence
from typing import Any

from folkzoo.envs.compiling.fingerprint import is_ours
from folkzoo.envs.drivers.transcript import Transcript
from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.user_code import name_of
from folkzoo.envs.system.stored_formats import header

FORMAT_VERSION = 1
FILE_NAME = "games.jsonl"


def header_line(game: AnyGame, **notes: Any) -> str:
    source = {} if is_ours(type(game).__module__) else {"source": name_of(type(game))}
    return json.dumps(header("records", FORMAT_VERSION, game=game.identity, **source, **notes))


def record_line(
    agents: Sequence[str], transcript: Transcript, returns: Sequence[float], **notes: Any
) -> str:
    line = {**notes, "agents": agents, **transcript._asdict(), "returns": returns}
    return json.dumps(line, separators=(",", ":"))

"""Compiling the table's opponents and hints before they are asked for.

A process of its own does that, and fills the cache. So it uses another core, and holds nobody up.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.referee import ask_actions
from folkzoo.envs import make_game
from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError

from ...analysis.opinions import opinion_of
from ...analysis.review import default_hinter
from .offers import built_agent, built_in_agents


@contextmanager
def precompiling(games: Iterable[str]) -> Iterator[subprocess.Popen[bytes]]:
    """The process ends when its input is closed, and so also if the server is killed."""
    command, nowhere = [sys.executable, "-P", "-m", __name__, *games], subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere
    ) as process:
        yield process


def precompile(specs: Iterable[str]) -> None:
    """For each game its first opponent and its hints, and after that the other opponents.

    Only our own agents are asked, since a user's may cost money or keep a memory.
    """
    games = []
    for spec in specs:
        with suppress(InputError):
            games.append(make_game(spec))
    for game in games:
        _ask(game, next(iter(built_in_agents(game))))
        _ask(game, None)
    for game in games:
        for spec in built_in_agents(game):
            _ask(game, spec)


def _ask(game: AnyGame, spec: str | None) -> None:
    """Without a spec, it asks for hints."""
    with suppress(InputError):
        agent = default_hinter(game) if spec is None else built_agent(spec, game)
        view = sample_view(game, 1)
        for decision in (view[:1], view[-1:]):  # the first may come before the deal
            ask_actions(agent, decision)
            opinion_of(agent, decision)


def _exit_when_input_closes() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    precompile(sys.argv[1:])

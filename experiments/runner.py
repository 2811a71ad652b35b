"""Running the experiment that a config describes."""

from pathlib import Path
from typing import Any

from folkzoo.agents import make_agent

from .config import Config
from .progress import Report, silent
from .run_folder import RunFolder


def check(config: Config) -> None:
    """Build every agent that the config names, so that a bad spec fails before any work."""
    game = config.game.make()
    for spec in config.arena.agents if config.arena else config.evaluation.opponents:
        make_agent(spec, game)


def run(config: Config, out: str | Path, report: Report = silent) -> dict[str, Any]:
    """Run an experiment in a new or empty folder, and return what `results.json` holds."""
    from .training import train

    check(config)
    folder = RunFolder(Path(out))
    with folder.created(config):
        return folder.write_json("results", train(config, folder, report))

"""Arguments that several commands take."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ParamSpec

import typer

P = ParamSpec("P")

GameSpec = Annotated[
    str, typer.Argument(metavar="GAME", help="A name, with any options: senet:pieces=3.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every deal, throw and random choice.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]


def as_one_job(command: Callable[P, None]) -> Callable[P, None]:
    """So that checking a config and running it import its code and build its agents once."""

    @functools.wraps(command)
    def in_a_job(*arguments: P.args, **keywords: P.kwargs) -> None:
        from folkzoo.envs.specs.job import job

        with job():
            command(*arguments, **keywords)

    return in_a_job


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def require_free(path: Path, force: bool) -> None:
    from folkzoo.envs import InputError

    if path.is_dir() or (path.exists() and not force):
        raise InputError(f"{path} already exists: choose another name, or pass --force for a file")
    path.parent.mkdir(parents=True, exist_ok=True)

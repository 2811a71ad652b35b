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
Records = Annotated[Path, typer.Argument(metavar="RECORDS", help="A games.jsonl, or its folder.")]
GameNumber = Annotated[int, typer.Option(min=1, help="Which game of the file, from 1.")]
Trust = Annotated[bool, typer.Option("--trust", help="Import the game's code that the file names.")]
SolvedTable = Annotated[
    Path | None, typer.Option(help="A solved Senet table. Default: that in tables/, if any.")
]

_FORMATS = "csv gif htm html jpeg jpg json jsonl md npy npz onnx pdf png pt safetensors svg tex"
_FORMATS += " bmp doc docx eps feather gz h5 hdf5 mat mp4 odt parquet pkl pptx pth tif tiff tsv txt"
_FORMATS += " webp xls xlsx xml yaml yml zip"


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


def require_free(path: Path, force: bool, *formats: str) -> None:
    """It must not exist, nor have the suffix of another format than these."""
    from folkzoo.envs import InputError

    suffix = path.suffix.lower().lstrip(".")
    if suffix in _FORMATS.split() and suffix not in formats:
        raise InputError(f"this writes a .{formats[0]} file, so it cannot be {path.name}")
    if path.is_dir() or (path.exists() and not force):
        raise InputError(f"{path} already exists: choose another name, or pass --force for a file")
    path.parent.mkdir(parents=True, exist_ok=True)

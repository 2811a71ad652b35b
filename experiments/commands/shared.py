"""What the commands share: arguments, output, and the handling of paths, signals and warnings."""

import functools
import json
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from folkzoo.errors import InputError
from folkzoo.files import printable, printable_lines, user_path
from folkzoo.signals import exit_status, raising_interrupts
from folkzoo.user_code import describe_failure, is_raised_by_user

if TYPE_CHECKING:
    from ..results import Result

T = TypeVar("T", bound="Result")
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


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def show(result: "T", as_json: bool, print_tables: "Callable[[T], None]") -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print_tables(result)


def require_free(path: Path, force: bool, *formats: str) -> None:
    """It must not exist, nor have the suffix of another format than these."""
    suffix = path.suffix.lower().lstrip(".")
    if suffix in _FORMATS.split() and suffix not in formats:
        raise InputError(f"this writes a .{formats[0]} file, so it cannot be {path.name}")
    if path.is_dir() or (path.exists() and not force):
        raise InputError(f"{path} already exists: choose another name, or pass --force for a file")
    path.parent.mkdir(parents=True, exist_ok=True)


def as_command(command: Callable[..., None]) -> Callable[..., None]:
    """It expands `~` in paths, prints warnings in one line, and stops cleanly on a signal."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError):
                stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        try:
            with raising_interrupts(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
                command(**{name: _expanded(value) for name, value in arguments.items()})
        except KeyboardInterrupt as interrupt:
            complain(" ".join(["Stopped.", *getattr(interrupt, "__notes__", [])]))
            raise typer.Exit(exit_status(interrupt)) from None
        except SystemExit as error:
            if not is_raised_by_user(error):  # rich exits once its reader, such as `head`, has
                raise
            raise InputError(f"your code ended the program: {describe_failure(error)}") from None

    return wrapped


def say(text: object) -> None:
    print(printable(str(text)))


def complain(text: str) -> None:
    with suppress(OSError):  # whatever read our log may have been stopped with us
        print(printable_lines(text), file=sys.stderr)


def _expanded(value: Any) -> Any:
    """A shell leaves the `~` of `--out=~/x` as it is."""
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return user_path(value) if isinstance(value, Path) else value

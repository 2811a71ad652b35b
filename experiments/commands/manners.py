"""What every command does alike: paths, signals, warnings and the console's encoding."""

import functools
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer


def well_mannered(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        from folkzoo.envs import InputError
        from folkzoo.envs.specs.source_files import describe_failure
        from folkzoo.envs.system.signals import exit_status, raising_interrupts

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
            raise InputError(f"your code ended the program: {describe_failure(error)}") from None

    return wrapped


def say(text: object) -> None:
    from folkzoo.envs.system.text_files import printable

    print(printable(str(text)))


def complain(text: str) -> None:
    from folkzoo.envs.system.text_files import printable_lines

    with suppress(OSError):  # whatever read our log may have been stopped with us
        print(printable_lines(text), file=sys.stderr)


def _expanded(value: Any) -> Any:
    """A shell leaves the `~` of `--out=~/x` as it is."""
    from folkzoo.envs.system.paths import user_path

    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return user_path(value) if isinstance(value, Path) else value

"""Paths as users type them."""

import os
import shlex
import subprocess
from pathlib import Path


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, this leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_there(text: str | Path) -> bool:
    """Whether it names a file or a folder. Text that could be no path at all does not."""
    return os.path.exists(user_path(text))  # noqa: PTH110


def for_shell(path: str | Path) -> str:
    """As one word of a command that a user can paste."""
    text = os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)  # noqa: PTH118
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)

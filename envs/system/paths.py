"""Paths as users type them."""

import os
from pathlib import Path


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, this leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_there(text: str | Path) -> bool:
    """Whether it names a file or a folder. Text that could be no path at all does not."""
    return os.path.exists(user_path(text))  # noqa: PTH110

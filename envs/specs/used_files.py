"""The models, tables and source files of a job, by the names that its specs give them.

Each is read once, and workers are sent what was read. A run records their digests, so that when it
is resumed it can find them again, and tell whether they have changed.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

from ..system.paths import is_there, user_path
from .job import job, pinned

_MAX_BYTES = 2 * 10**9


class UsedFile(NamedTuple):
    path: Path
    """Absolute."""
    inner: str
    """The file's name within a folder, where a spec may name the folder."""
    content: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def file_at(place: str | Path, inner: str = "") -> UsedFile:
    path = user_path(place)
    path = path / inner if path.is_dir() else path
    # A record from elsewhere can name any path, such as a device or a table's array.
    if path.stat().st_size > _MAX_BYTES or not path.is_file():
        raise OSError(f"it is not a plain file of at most {_MAX_BYTES:,} bytes")
    return UsedFile(path.absolute(), inner, path.read_bytes())


def used_file(name: str | Path, inner: str = "", place: Path | None = None) -> UsedFile:
    """If the job does not have it yet, it is read from `place`, or else from where `name` says."""
    return pinned(("file", str(name)), lambda: file_at(place or name, inner))


def used_files() -> dict[str, UsedFile]:
    with job() as current:
        return {key[1]: file for key, file in current.pinned.items() if key[0] == "file"}


def use_file(name: str, file: UsedFile) -> None:
    with job() as current:
        current.pinned["file", name] = file


def is_known_path(name: str) -> bool:
    """On another machine, or from another folder, only the job may know it."""
    return is_there(name) or name in used_files()

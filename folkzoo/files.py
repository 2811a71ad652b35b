"""Files as users name and save them, and writing our own so that a crash loses nothing."""

import os
import re
import shlex
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, this leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_there(text: str | Path) -> bool:
    """Whether it names a file or a folder. Text that could be no path at all does not."""
    return os.path.exists(user_path(text))  # noqa: PTH110


def relative_path(path: Path, folder: Path) -> str | None:
    """The way from the folder to the path, or `None` if they are on different drives."""
    with suppress(ValueError):
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return None


def without_folders(value: Any) -> Any:
    """JSON data in which each absolute path is cut down to its last name."""
    if isinstance(value, dict):
        return {without_folders(key): without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def for_shell(path: str | Path) -> str:
    """As one word of a command that a user can paste."""
    text = os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)  # noqa: PTH118
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


# From the start of a text or of a setting's value, to the last slash before the next setting.
_FOLDERS = re.compile(
    r"""(?<![^="'])(?:[A-Za-z]:)?[/\\](?:(?![,:]\w+=|["'][,:]).)*[/\\](?=[^,:)"'])"""
)
_LOCK = ".lock"
_DRAFT = re.compile(r"\.[0-9a-f]{8}\.draft(\..*)?", re.DOTALL)
_MADE_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 3, 6)  # seconds

T = TypeVar("T")


class FolderInUseError(InputError):
    """Another process holds its lock."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Write to the yielded path. It replaces `path` only once it is whole and on disk."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.draft{path.suffix}")
    try:
        yield draft
        with retried(lambda: draft.open("r+b")) as file:
            os.fsync(file.fileno())
        rename(draft, path)
    finally:
        discard(draft)


def retried(operation: Callable[[], T]) -> T:
    """For ten seconds: Windows refuses a file while a virus scanner or a reader has it open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return operation()
        time.sleep(pause)
    return operation()


def discard(path: Path) -> None:
    """Delete a file that is no longer needed. If it cannot be, the work still goes on."""
    with suppress(OSError):
        path.unlink()


def rename(old: Path, new: Path) -> None:
    """Within one folder, so that it outlasts a power cut."""
    retried(lambda: old.replace(new))
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        folder = os.open(new.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_atomically(path: Path, content: str | bytes) -> None:
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")  # a path need not be Unicode
    with atomic_path(path) as draft:
        draft.write_bytes(content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock if the process dies, so killed work can be resumed."""
    from filelock import FileLock, Timeout  # too slow an import for every command

    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise FolderInUseError(f"another run is writing to {folder}") from None
    try:
        for path in folder.iterdir():
            if _DRAFT.fullmatch(path.name):
                discard(path)
        yield
    finally:
        lock.release()


def is_empty_folder(path: Path) -> bool:
    """Whether writing here would lose nothing. A path that does not exist counts."""
    return not path.exists() or (path.is_dir() and all(map(is_clutter, path.iterdir())))


def is_clutter(path: Path) -> bool:
    """Whether it is a lock, a half-written draft, or a file manager's own file."""
    return path.name in (_LOCK, *_MADE_BY_FILE_MANAGERS) or bool(_DRAFT.fullmatch(path.name))


_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    return content


def decoded(content: bytes, path: Path) -> tuple[str, str]:
    """The text and its encoding: UTF-8, UTF-16 with its mark, or Windows-1252."""
    import ftfy  # too slow an import for every command

    with suppress(UnicodeDecodeError):
        text, encoding = ftfy.guess_bytes(content)
        if "\0" not in text:
            return text, encoding
    raise InputError(f"{path} is not a text file, or it is damaged: save it as UTF-8")


def read_text(path: Path, limit: int) -> str:
    """With every kind of line ending as a newline."""
    text, _ = decoded(read_bytes(path, limit), path)
    return re.sub("\r\n?", "\n", text).removeprefix("\ufeff").removesuffix("\x1a")


def printable(text: str) -> str:
    """With escapes written out for what would control a terminal, or cannot be encoded."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))

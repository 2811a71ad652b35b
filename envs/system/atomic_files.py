"""Writing files so that a crash leaves the old one or the new, and locking folders."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..validation import InputError

_LOCK = ".lock"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Write to the yielded path. It replaces `path` only once it is whole and on disk."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.draft{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock if the process dies, so killed work can be resumed."""
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {folder}") from None
    try:
        for leftover in folder.glob(".*.draft.*"):
            leftover.unlink()
        yield
    finally:
        lock.release()


def is_empty_folder(path: Path) -> bool:
    """Whether writing here would lose nothing. A path that does not exist counts."""
    return not path.exists() or (path.is_dir() and all(p.name == _LOCK for p in path.iterdir()))

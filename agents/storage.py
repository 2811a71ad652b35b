"""What every stored format shares: atomic writing, and a header with a name and a version."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from folkzoo.envs import InputError

Tensors = dict[str, NDArray[Any]]
_LOCK = ".lock"


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, this leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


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


def header(kind: str, version: int, /, **fields: Any) -> dict[str, Any]:
    return {"format": f"folkzoo-{kind}", "version": version, **fields}


def read_header(text: str | bytes, path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Parse JSON that must say it is of this kind, in a version that we can read."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or found.get("format") != f"folkzoo-{kind}":
        raise InputError(f"{path} is not a folkzoo {kind} file, or it is damaged")
    version = found.get("version")
    if not isinstance(version, int) or version < 1:
        raise InputError(
            f"{path} is damaged: its version should be a whole number, not {version!r}"
        )
    if version > newest:
        raise InputError(
            f"{path} has {kind} format version {version}, and this folkzoo reads up to {newest}: "
            "upgrade folkzoo"
        )
    return found


def save_tensors(path: Path, tensors: Mapping[str, NDArray[Any]], about: dict[str, Any]) -> None:
    write_atomically(path, save(dict(tensors), metadata={"folkzoo": json.dumps(about)}))


def load_tensors(path: Path, kind: str, newest: int) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safe_open(path, framework="numpy") as file:
            about = read_header((file.metadata() or {}).get("folkzoo", ""), path, kind, newest)
            return {name: file.get_tensor(name) for name in list(file.keys())}, about
    except FileNotFoundError:
        raise InputError(f"there is no {kind} file at {path}") from None
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(
            f"{path} is not a folkzoo {kind} file, or it is damaged: {error}"
        ) from None

"""What every stored format shares: a header with a name and a version."""

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from .errors import InputError
from .files import write_atomically

Tensors = dict[str, NDArray[Any]]
CHECKSUM = "crc32"
_MAX_HEADER_BYTES = 10**8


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
    in_order = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    about = about | {CHECKSUM: _checksum(in_order)}
    write_atomically(path, save(in_order, metadata={"folkzoo": json.dumps(about)}))


def load_tensors(
    path: Path, kind: str, newest: int, content: bytes | None = None
) -> tuple[Tensors, dict[str, Any]]:
    """`content` is the file's, if that has been read. The earliest files have no checksum."""
    with naming_damage(path, kind):
        content = path.read_bytes() if content is None else content
        tensors = dict(sorted(load(content).items()))
        about = _header_in(io.BytesIO(content), path, kind, newest)
    if about.get(CHECKSUM) not in (None, _checksum(tensors)):
        raise InputError(f"{path} is damaged: its arrays do not match their checksum")
    return tensors, about


def load_header(path: Path, kind: str, newest: int) -> dict[str, Any]:
    with naming_damage(path, kind), path.open("rb") as file:
        return _header_in(file, path, kind, newest)


def _header_in(file: BinaryIO, path: Path, kind: str, newest: int) -> dict[str, Any]:
    """safetensors gives its metadata only for a path, and only for one in UTF-8."""
    size = min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES)
    metadata = json.loads(file.read(size)).get("__metadata__") or {}
    return read_header(metadata.get("folkzoo", ""), path, kind, newest)


def _checksum(tensors: Tensors) -> int:
    crc32 = 0
    for _, array in sorted(tensors.items()):
        crc32 = zlib.crc32(array.tobytes(), crc32)
    return crc32


@contextmanager
def naming_damage(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"there is no {kind} file at {path}") from None
    except InputError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a folkzoo {kind} file, or it is damaged: {error}"
        ) from None

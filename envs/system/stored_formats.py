"""What every stored format shares: a header with a name and a version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..validation import InputError
from .atomic_files import write_atomically

Tensors = dict[str, NDArray[Any]]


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
    write_atomically(path, save(in_order, metadata={"folkzoo": json.dumps(about)}))


def load_tensors(path: Path, kind: str, newest: int) -> tuple[Tensors, dict[str, Any]]:
    with _opened(path, kind, newest) as (file, about):
        return {name: file.get_tensor(name) for name in list(file.keys())}, about


def load_header(path: Path, kind: str, newest: int) -> dict[str, Any]:
    with _opened(path, kind, newest) as (_, about):
        return about


@contextmanager
def _opened(path: Path, kind: str, newest: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file, read_header((file.metadata() or {}).get("folkzoo", ""), path, kind, newest)
    except FileNotFoundError:
        raise InputError(f"there is no {kind} file at {path}") from None
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(
            f"{path} is not a folkzoo {kind} file, or it is damaged: {error}"
        ) from None

"""The disk cache of compiled kernels: a checksummed folder for each, published by a rename."""

import functools
import hashlib
import itertools
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult

from folkzoo.files import user_path

from .fingerprint import fingerprint
from .records import class_of

T = TypeVar("T")

_CHECKSUM = "sha256"
_ENTRY_NAME = re.compile(r".+-[0-9a-f]{32}")
_DAYS_KEPT, _MOST_BYTES = 60, 500_000_000


def cache_folder() -> Path:
    return user_path(os.environ.get("FOLKZOO_CACHE_DIR") or platformdirs.user_cache_dir("folkzoo"))


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        entry = entry_for(self.function, sig, target_context.codegen())
        stored = load_entry(entry, lambda folder: _files(folder).load(entry.name))
        return CompileResult._rebuild(target_context, *stored) if stored else None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:
            entry = entry_for(self.function, sig, cres.codegen)
            save_entry(entry, lambda folder: _files(folder).save(entry.name, cres._reduce()))


def entry_for(function: Callable[..., Any], signature: Any, codegen: Any, *more: object) -> Path:
    """The folder of a kernel's code. `more` is whatever else that code depends on."""
    digest = fingerprint(
        function,
        filter(None, map(class_of, _record_dtypes(signature))),
        str(signature),
        codegen.magic_tuple(),
        (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK),
        _toolchain_digest(),
        *more,
    )
    return cache_folder() / f"{function.__name__}-{digest}"


def load_entry(entry: Path, read: Callable[[Path], T]) -> T | None:
    """What `read` gives for the entry's folder, or `None` if that is missing or damaged."""
    with suppress(OSError):  # it may be deleted at any time
        if _is_whole(entry):
            with suppress(OSError):
                os.utime(entry)  # which tells `_prune` that it is in use
            return read(entry)
    return None


def save_entry(entry: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill a folder, and publish that. Its name must end in a fingerprint."""
    # A cache that cannot be written costs time and nothing else.
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=entry.parent, prefix=".") as scratch:
            draft = Path(scratch, "entry")
            draft.mkdir()
            write(draft)
            (draft / _CHECKSUM).write_bytes(_checksum(draft))
            if not _is_whole(entry):  # another process may be reading one that is
                shutil.rmtree(entry, ignore_errors=True)
                draft.rename(entry)
        _prune(entry.parent)


def has_mark(name: str) -> bool:
    """Whether `leave_mark` was called with this name, in any process."""
    with suppress(OSError):
        os.utime(cache_folder() / name)
        return True
    return False


def leave_mark(name: str) -> None:
    """Add an empty entry, which is pruned as a kernel is if its name ends in a fingerprint."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        (cache_folder() / name).mkdir(exist_ok=True)
        (cache_folder() / name / _CHECKSUM).touch()


def _record_dtypes(kinds: Any) -> Iterator[np.dtype[Any]]:
    for kind in kinds:
        element = kind.dtype if isinstance(kind, numba.types.Array) else kind
        if isinstance(element, numba.types.Record):
            yield element.dtype
        elif isinstance(element, numba.types.BaseTuple):
            yield from _record_dtypes(element)


def _files(folder: Path) -> Any:
    return IndexDataCacheFile(str(folder), "kernel", source_stamp=0)


def _is_whole(entry: Path) -> bool:
    with suppress(OSError):
        return (entry / _CHECKSUM).read_bytes() == _checksum(entry)
    return False


def _checksum(folder: Path) -> bytes:
    files = sorted(path for path in folder.iterdir() if path.name != _CHECKSUM)
    content = b"".join(path.read_bytes() for path in files)
    return hashlib.sha256(content).hexdigest().encode()


@functools.cache
def _toolchain_digest() -> str:
    """The compile options are not among the names that a kernel uses."""
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("jit.py", "pipeline.py"))
    return hashlib.sha256(b"".join(sources)).hexdigest()


@functools.cache
def _prune(folder: Path) -> None:
    """Once in a process: delete the entries that are long unused, or that overfill the folder."""
    entries = []
    for entry in folder.iterdir():
        with suppress(OSError):  # it is not ours, or another process is pruning too
            if _ENTRY_NAME.fullmatch(entry.name) and (entry / _CHECKSUM).is_file():
                size = sum(file.stat().st_size for file in entry.iterdir())
                entries.append((entry.stat().st_mtime, size, entry))
    room, oldest = _MOST_BYTES, time.time() - _DAYS_KEPT * 86_400
    for last_used, size, entry in sorted(entries, reverse=True):
        if (room := room - size) < 0 or last_used < oldest:
            shutil.rmtree(entry, ignore_errors=True)


def _make_symbols_unique() -> None:
    # numba names machine code by per-process counters. Two processes could give a generic kernel
    # the same name for different games, and a third that loads both would run the wrong one.
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(56))


_make_symbols_unique()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_symbols_unique)

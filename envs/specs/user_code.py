"""Importing the code that a spec names: `module:Name` or `path/file.py:Name`.

A file runs again when it has been edited, or when a file beside it that it imports has.
"""

import hashlib
import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from ..validation import InputError, unknown
from .job import pinned
from .source_files import (
    FAILURES,
    describe_failure,
    files_digest,
    source_file,
    users_file,
    with_imports,
)
from .used_files import file_at, is_known_path, use_file, used_file, used_files

_FILE_MODULE = "folkzoo_file_"
_digests_at_import: dict[str, str] = {}
_sources: dict[str, tuple[Path, bytes]] = {}
_is_refused = ContextVar("is_refused", default=False)
_importing = ContextVar[str | None]("importing", default=None)


def split_code_name(name: str) -> tuple[str, str] | None:
    """The file or module, and the name within it. `None` if this does not name any code."""
    source, _, attribute = name.rpartition(":" if ":" in name else ".")
    is_module = all(part.isidentifier() for part in source.split("."))
    is_attribute = all(part.strip("<>").isidentifier() for part in attribute.split("."))
    return (source, attribute) if is_attribute and (is_module or source.endswith(".py")) else None


def load_code(name: str) -> Any:
    """What the name stands for. Within a job it is looked up once, and workers get that object."""
    require_code_allowed(name)
    return pinned(("code", name), lambda: _look_up(name))


def require_code_allowed(name: str) -> None:
    if _is_refused.get():
        raise InputError(f"{name} is a user's code, which is not run unasked")


@contextmanager
def refusing_user_code() -> Iterator[None]:
    """For specs that come from a file of unknown origin."""
    token = _is_refused.set(True)
    try:
        yield
    finally:
        _is_refused.reset(token)


def require_no_import_under_way() -> None:
    """A script that is imported for its classes must not start its experiment again."""
    if source := _importing.get():
        guard = 'if __name__ == "__main__":'
        raise InputError(f"{source} starts a run when it is imported; put that under `{guard}`")


def name_of(code: Any) -> str:
    """The name by which a spec would find a class or a function."""
    file = source_file(code)
    if file and (code.__module__ == "__main__" or code.__module__.startswith(_FILE_MODULE)):
        with suppress(ValueError):
            file = file.relative_to(Path.cwd())
        return f"{file.as_posix()}:{code.__qualname__}"
    return f"{code.__module__}:{code.__qualname__}"


def source_of(module: str | None) -> tuple[Path, bytes] | None:
    """The path and the text that a module was made from, if it was named by its file."""
    return _sources.get(module or "")


def run_source(path: Path, source: bytes, copy: Path | None = None) -> ModuleType:
    """Make the module for a file from this text, unless it has been made from it already.

    `copy` is where this machine has the file, if that is elsewhere.
    """
    name, here = _module_name(path), copy or path
    if _sources.get(name) == (path, source) and name in sys.modules:
        return sys.modules[name]
    _look_in(here.parent)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(here)
    _sources[name] = path, source  # already now, since a file may name itself
    try:
        exec(compile(source, here, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del _sources[name]
        raise
    return module


def _look_up(name: str) -> Any:
    if (parts := split_code_name(name)) is None:
        raise InputError(f"{name!r} should read module:Name or path/file.py:Name")
    source, attribute = parts
    if source.endswith(".py") and not is_known_path(source):
        raise InputError(f"cannot import {source}: there is no such file")
    token = _importing.set(source)
    try:
        found = _import_file(source) if source.endswith(".py") else _import_module(source)
    except FAILURES as error:
        raise InputError(f"cannot import {source}: {describe_failure(error)}") from error
    finally:
        _importing.reset(token)
    for part in attribute.split("."):
        if not hasattr(found, part):
            own = [
                k for k, v in vars(found).items() if getattr(v, "__module__", 0) == found.__name__
            ]
            raise InputError(f"{source} has an {unknown('name', attribute, own)}")
        found = getattr(found, part)
    return found


def _import_file(source: str) -> ModuleType:
    file = used_file(source)
    path = file.path.resolve()
    if path == users_file(sys.modules["__main__"]):
        return sys.modules["__main__"]
    if _has_changed(_module_name(path), path):
        _sources.pop(_module_name(path), None)
    return run_source(path, file.content)


def _import_module(name: str) -> ModuleType:
    if known := used_files().get(name):
        _look_in(import_root(name, known.path))
    _look_in(Path.cwd())  # which a console script does not
    file = users_file(sys.modules.get(name))
    if file and name != "__main__" and _has_changed(name, file):
        sys.modules.pop(name, None)
    module = importlib.import_module(name)
    if (file := users_file(module)) and name not in _digests_at_import:
        _digests_at_import[name] = files_digest(file)
    if file:
        use_file(name, file_at(file))
    return module


def import_root(module: str, file: Path) -> Path:
    """The folder from which that name leads to that file."""
    return file.parents[
        min(module.count(".") + (file.name == "__init__.py"), len(file.parents) - 1)
    ]


def _has_changed(name: str, file: Path) -> bool:
    """If so, Python is made to forget the files that it imports, so that they run again too."""
    digest = files_digest(file)
    if _digests_at_import.setdefault(name, digest) == digest:
        return False
    _digests_at_import[name], files = digest, with_imports(file)
    for key, module in list(sys.modules.items()):
        if key != "__main__" and not key.startswith(_FILE_MODULE) and users_file(module) in files:
            del sys.modules[key]
    for path in files:
        linecache.cache.pop(str(path), None)
        # Python tells edits apart by the second and the size alone.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(path))).unlink()
    return True


def _look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that it shadows nothing
    importlib.invalidate_caches()


def _module_name(path: Path) -> str:
    return _FILE_MODULE + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]

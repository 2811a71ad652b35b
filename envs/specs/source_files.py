"""Telling a user's code from a library's, and finding the files that it comes from."""

import ast
import hashlib
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from ..compiling.errors import place_in_code, with_source
from ..compiling.fingerprint import is_ours
from ..validation import InputError
from .job import pinned

FAILURES = Exception, SystemExit
"""What to catch around a user's code: its `sys.exit(0)` must not pass for our success."""


def source_file(code: Any) -> Path | None:
    """The file that defines it, unless that is a library's or there is none."""
    module = getattr(code, "__module__", "")
    return main_file() if module == "__main__" else users_file(sys.modules.get(module))


def main_file() -> Path | None:
    """The user's script, if one is running."""
    return pinned(("script",), lambda: users_file(sys.modules["__main__"]))


def is_users_module(name: str | None) -> bool:
    module = sys.modules.get(name or "")
    return module is None or name == "__main__" or users_file(module) is not None


def files_digest(file: Path) -> str:
    """The file's SHA-256; if it imports files beside it, the SHA-256 of all of theirs."""
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in with_imports(file)]
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )


def describe_failure(error: BaseException) -> str:
    """The exception, and the innermost line of the user's code that it came through."""
    if isinstance(error, InputError):
        return str(error)
    cause = f"{type(error).__name__}: {error}"
    for frame, line in _users_frames(error)[-1:]:
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        return with_source(f"{place_in_code(file, line, function)}: {cause}", file, line)
    return cause


def is_raised_by_user(error: BaseException) -> bool:
    return bool(_users_frames(error))


def _users_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [each for each in frames if is_users_module(each[0].f_globals.get("__name__"))]


def with_imports(file: Path) -> list[Path]:
    """The file, and those in its folder or below that it imports, directly or not."""
    files = [file]
    for path in files:
        for folder, module in _imports(path, file.parent):
            stem = folder.joinpath(*module.split("."))
            for other in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if other not in files and other.is_file():
                    files.append(other)
    return files


def _imports(path: Path, root: Path) -> Iterator[tuple[Path, str]]:
    with suppress(SyntaxError, ValueError, IndexError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((root, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                folder = path.parents[node.level - 1] if node.level else root
                names = (f"{node.module or ''}.{alias.name}" for alias in node.names)
                yield from ((folder, name) for name in (node.module, *names) if name)


def users_file(module: object) -> Path | None:
    about = vars(module) if isinstance(module, ModuleType) else {}
    file = about.get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or is_ours(about.get("__name__")):
        return None
    if file.startswith(_library_folders()) or "site-packages" in file:
        return None
    spec = about.get("__spec__")  # that of `python -m folkzoo.experiments`, say
    return (
        Path(file).resolve() if not (spec and is_ours(spec.name)) and Path(file).is_file() else None
    )


@cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), *site.getsitepackages())

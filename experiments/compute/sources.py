"""The user's source files that a job needs, for workers that do not have them."""

import importlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from folkzoo.envs.specs.source_files import source_file, users_file, with_imports
from folkzoo.envs.specs.user_code import import_root

from .far_folders import holds, mirrored, put_files


class Sources(NamedTuple):
    working_folder: Path
    roots: list[Path]
    """The folders that they are imported from."""
    files: dict[Path, bytes]

    @staticmethod
    def of(things: Iterable[Any]) -> "Sources":
        """The files of these classes and objects, and all that have been imported from nearby."""
        own = {file: thing.__module__ for thing in things if (file := source_file(thing))}
        roots = [*(import_root(module, file) for file, module in own.items()), Path.cwd()]
        loaded = filter(None, map(users_file, list(sys.modules.values())))
        files = [path for file in own for path in with_imports(file)]
        files += [path for path in loaded if own and any(map(path.is_relative_to, roots))]
        return Sources(Path.cwd(), roots, {path: path.read_bytes() for path in files})

    def settle_in(self) -> bool:
        """Make this process see what the driver saw. Returns whether that took a mirror."""
        _forget_mirror()
        is_shared = self.working_folder.is_dir() and all(
            map(holds, self.files, self.files.values())
        )
        if is_shared:
            os.chdir(self.working_folder)
            return False
        for path, content in self.files.items():
            put_files(mirrored(path.parent), {path.name: content})
        mirrored(self.working_folder).mkdir(parents=True, exist_ok=True)
        os.chdir(mirrored(self.working_folder))
        sys.path[:0] = [str(mirrored(root)) for root in self.roots]
        sys.dont_write_bytecode = True  # which would outlive an edit made within the second
        importlib.invalidate_caches()
        return True


def _forget_mirror() -> None:
    """Ray's workers outlive a job."""
    mirror = mirrored(Path(os.sep))
    sys.path[:] = [path for path in sys.path if not Path(path).is_relative_to(mirror)]
    for name, module in list(sys.modules.items()):
        with suppress(TypeError):
            if Path(getattr(module, "__dict__", {}).get("__file__")).is_relative_to(mirror):  # type: ignore[arg-type]
                del sys.modules[name]

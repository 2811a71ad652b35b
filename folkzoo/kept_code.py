"""A copy of a user's source files, which is imported apart from any others of the same names."""

import builtins
import hashlib
import importlib
import json
import linecache
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from .user_code import COPY_PACKAGE, Sources, imported_from_elsewhere, importing


@dataclass(frozen=True)
class KeptCode:
    """The text of a file, and of the files beside it that it imports."""

    main: str
    files: dict[str, str]
    """By their paths from the folder that they were imported from."""

    @staticmethod
    def of(sources: Sources, root: Path) -> "KeptCode":
        """These files, and those that they import from the user's other folders."""
        files, groups = dict[str, str](), [(sources, root)]
        for group, folder in groups:
            for path, content in group.items():
                name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else ""
                if name and name not in files:
                    files[name] = decode_source(content)
                    groups += imported_from_elsewhere(content, path, folder)
        return KeptCode(next(iter(files)), files)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.files).encode()).hexdigest()

    def imported(self) -> ModuleType:
        """The module of the main file. Each process runs a copy only once."""
        package = COPY_PACKAGE + self.digest[:12]
        if package not in sys.modules:
            sys.meta_path.insert(0, _Importer(package, self.files))
        with importing():
            return importlib.import_module(f"{package}.{_module_name(self.main)}")


def _module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace(".", "_").replace("/", ".")


class _Importer(MetaPathFinder, Loader):
    """Serves the files as one package. Within them, `import helper` means that package's own."""

    def __init__(self, package: str, files: dict[str, str]) -> None:
        self.package, self.texts = package, files
        self.files = {f"{package}.{_module_name(file)}": file for file in files}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.files)
        if is_package or name in self.files:
            return ModuleSpec(name, self, is_package=is_package)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if (file := self.files.get(module.__name__)) is None:  # a folder without __init__.py
            return
        text, shown = self.texts[file], f"{self.package}/{file}"
        linecache.cache[shown] = len(text), None, text.splitlines(keepends=True), shown
        module.__file__ = shown
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(text, shown, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = f"{self.package}.{name.partition('.')[0]}"
        if level or self.find_spec(top) is None:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[top]

"""The folder that holds one experiment."""

import json
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from folkzoo.envs import InputError
from folkzoo.envs.system.atomic_files import is_empty_folder, locked, write_atomically
from folkzoo.envs.system.cores import usable_cores
from folkzoo.envs.system.stored_formats import header, read_header
from folkzoo.envs.system.text_files import read_text
from folkzoo.envs.validation import validated

from ..config import Config, load_config
from ..config.yaml_text import dump_yaml

FORMAT_VERSION = 1
_MAX_JSON_BYTES = 200_000_000
_LIBRARIES = ("folkzoo", "numpy", "numba", "torch", "pettingzoo", "gymnasium")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @staticmethod
    def fresh(name: str) -> "RunFolder":
        """A new folder under `runs/`, named by the time."""
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        path, attempt = Path("runs", stem), 1
        while True:
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                if not path.exists():
                    raise
                attempt += 1
                path = Path("runs", f"{stem}-{attempt}")
            else:
                return RunFolder(path)

    @contextmanager
    def created(self, config: Config) -> Iterator[None]:
        """Claim a new or empty folder, and write down what is about to run."""
        self._require_empty()
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            self._require_empty()
            write_atomically(self.path / "config.yaml", dump_yaml(config.resolved()))
            self._write_about(config)
            yield

    def _write_about(self, config: Config) -> None:
        self.write_json("run", {"seed": config.seed, **environment(), "config": config.resolved()})

    def _require_empty(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; a run needs a new or empty folder")
        if not is_empty_folder(self.path):
            raise InputError(
                f"{self.path} already exists and is not empty: choose another --out, "
                f"or carry on with `folkzoo resume {self.path}`"
            )

    def config(self) -> Config:
        if not (self.path / "config.yaml").is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.yaml")
        return load_config(self.path / "config.yaml")

    def require_unchanged(self, config: Config) -> None:
        """Results must be those of the config beside them. Only where the work runs may change."""
        if not (self.path / "run.json").exists():  # it was killed as it began
            self._write_about(config)
        before = validated(Config, self.read_json("run").get("config")).resolved()
        for key in _differences(before, config.resolved()):
            if not key.startswith(("compute.", "train.device", "train.checkpoint_seconds")):
                raise InputError(
                    f"{key} in {self.path / 'config.yaml'} has changed since the run began: put it "
                    "back, or start a new run, with train.init to keep the weights"
                )

    @property
    def is_finished(self) -> bool:
        return (self.path / "results.json").is_file() and self.read_json("results")["complete"]

    def write_json(self, kind: str, content: dict[str, Any]) -> dict[str, Any]:
        stored = header(kind, FORMAT_VERSION, **content)
        write_atomically(self.path / f"{kind}.json", json.dumps(stored, indent=2) + "\n")
        return stored

    def read_json(self, kind: str) -> dict[str, Any]:
        path = self.path / f"{kind}.json"
        return read_header(read_text(path, _MAX_JSON_BYTES), path, kind, FORMAT_VERSION)


def _differences(before: Any, after: Any, key: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
    elif before != after:
        yield key


def environment() -> dict[str, Any]:
    versions = {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    return {"versions": versions, "platform": platform.platform(), "cores": usable_cores()}

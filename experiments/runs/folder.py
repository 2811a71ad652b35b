"""The folder that holds one experiment."""

import json
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from folkzoo.agents.networks.model_file import champion_version
from folkzoo.envs.drivers.random_games import has_editable_rules, rules_digest
from folkzoo.envs.validation import validated
from folkzoo.errors import InputError, SettingError
from folkzoo.files import (
    for_shell,
    is_empty_folder,
    locked,
    read_bytes,
    write_atomically,
)
from folkzoo.formats import header, read_header
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores

from .. import migrations
from ..config import Config
from ..config.yaml_text import dump_yaml
from ..results import ArenaResults, RunResults, SweepResults, TrainingResults, Trial, TuningResults
from .inputs import RecordedFile, opaque_objects, recorded_files, write_copies

_VERSIONS = {"run": 3, "results": 1, "trials": 1}
_MAX_JSON_BYTES = 200_000_000
_LIBRARIES = ("folkzoo", "numpy", "numba", "torch", "pettingzoo", "gymnasium")


class Change(BaseModel):
    """What one `resume` changed. Each entry has the value from before."""

    extended: dict[str, list[Any]] = {}
    """By key, the old target and the new."""
    changed_code: dict[str, str] = {}
    changed_files: dict[str, str] = {}
    changed_objects: list[str] = []
    earlier_results: str | None = None


class Environment(BaseModel):
    versions: dict[str, str]
    platform: str
    cores: int

    @staticmethod
    def here() -> "Environment":
        versions = {
            "python": platform.python_version(),
            **{each: version(each) for each in _LIBRARIES},
        }
        return Environment(versions=versions, platform=platform.platform(), cores=usable_cores())


class RunAbout(Environment):
    """What `run.json` says of how the run came to be."""

    seed: int
    config: dict[str, Any]
    code: dict[str, str] = {}
    """The digest of each piece of a user's code, by its name."""
    from_scripts: list[str] = []
    """The names of the code whose digest covers only the part of its script that it needs."""
    rules: dict[str, str] = {}
    """The `rules_digest` of each game whose rules can be edited."""
    files: dict[str, RecordedFile] = {}
    champions: int = 0
    """The version that a plain `champion` meant."""
    opaque: dict[str, list[str]] = {}
    """By dotted key, the names of the objects that must be passed again."""
    history: list[Change] = []

    @staticmethod
    def of(config: Config, loader: Loader, folder: Path) -> "RunAbout":
        opaque = opaque_objects(config, loader)
        points = [runs[0] for _, runs in config.sweep_points()] if config.sweep else [config]
        games = {str(game): game for game in (each.game.make(loader) for each in points)}
        return RunAbout(
            **dict(Environment.here()),
            seed=config.seed,
            config=config.resolved(),
            code=loader.digests(),
            from_scripts=sorted(loader.from_scripts),
            rules={name: rules_digest(g) for name, g in games.items() if has_editable_rules(g)},
            files=recorded_files(loader, folder),
            champions=champion_version(loader),
            opaque=opaque,
        )


_RESULTS: dict[str, type[RunResults]] = {
    "training": TrainingResults,
    "arena": ArenaResults,
    "sweep": SweepResults,
    "tuning": TuningResults,
}


def earlier_results_name(change: int) -> str:
    """Of the results from before this entry of the history."""
    return f"results.{change + 1}.json"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    mirror_of: Path | None = None
    """The true folder, if this is a worker's copy of it."""

    @property
    def home(self) -> Path:
        """Where the folder belongs. Relative paths in its files start there."""
        return self.mirror_of or self.path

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
    def created(self, config: Config, loader: Loader) -> Iterator[None]:
        """Claim a new or empty folder, and write down what is about to run."""
        self._require_empty()
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            self._require_empty()
            self.write_about(RunAbout.of(config, loader, self.home), loader)
            yield

    def write_about(self, about: RunAbout, loader: Loader) -> None:
        """Write `config.yaml`, the copies of the user's code, and `run.json`."""
        write_atomically(self.path / "config.yaml", dump_yaml(about.config))
        write_copies(loader, self.path)
        history = [change.model_dump(exclude_defaults=True) for change in about.history]
        self.write_json("run", about.model_dump() | {"history": history})

    def read_about(self) -> RunAbout:
        stored = self.read_json("run")
        with _naming_damage(self.path / "run.json"):
            return validated(RunAbout, migrations.upgraded_about(stored))

    def read_results(self, name: str = "results.json") -> RunResults:
        stored = self.read_json("results", name)
        with _naming_damage(self.path / name):
            return validated(_RESULTS[stored["kind"]], migrations.upgraded_results(stored))

    def read_trials(self) -> list[Trial]:
        """Of a tuning: all that have begun."""
        if not (self.path / "trials.json").exists():
            return []
        stored = self.read_json("trials")
        with _naming_damage(self.path / "trials.json"):
            return [validated(Trial, trial) for trial in stored["trials"]]

    def write_trials(self, trials: list[Trial]) -> None:
        self.write_json("trials", {"trials": [trial.to_dict() for trial in trials]})

    def sweep_around(self) -> "RunFolder | None":
        """The sweep that this is a run of, or the tuning that it is a finalist of, if any."""
        runs = self.path.resolve().parent
        sweep = RunFolder(runs.parent)
        is_placed_so = runs.name == "runs" and re.fullmatch(
            r"\d+-seed\d+", self.path.resolve().name
        )
        is_member = (
            is_placed_so and sweep.has_begun and {"sweep", "tune"} & {*sweep.read_about().config}
        )
        return sweep if is_member else None

    def _require_empty(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; a run needs a new or empty folder")
        if not is_empty_folder(self.path):
            raise InputError(
                f"{self.path} already exists and is not empty: choose another --out, "
                f"or carry on with `folkzoo resume {for_shell(self.path)}`"
            )

    def require_run(self) -> None:
        if not (self.path / "config.yaml").is_file():
            is_unused = self.path.is_dir() and is_empty_folder(self.path)
            hint = (
                "; nothing has been saved in it, so start the run there again" if is_unused else ""
            )
            raise InputError(f"{self.path} is not a run folder: it has no config.yaml{hint}")

    @property
    def has_begun(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def is_finished(self) -> bool:
        return (self.path / "results.json").is_file() and self.read_results().complete

    def write_json(self, kind: str, content: dict[str, Any]) -> None:
        stored = header(kind, _VERSIONS[kind], **content)
        write_atomically(self.path / f"{kind}.json", json.dumps(stored, indent=2) + "\n")

    def read_json(self, kind: str, name: str | None = None) -> dict[str, Any]:
        path = self.path / (name or f"{kind}.json")
        return read_header(read_bytes(path, _MAX_JSON_BYTES), path, kind, _VERSIONS[kind])


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (SettingError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None

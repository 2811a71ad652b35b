"""Finished runs, read back without importing any code that they name."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from folkzoo.agents.networks.model_file import CHAMPION, FILE_NAME, snapshot_file
from folkzoo.errors import InputError
from folkzoo.files import for_shell, user_path
from folkzoo.specs import Spec, normal_name

from ..arena.schedule import labels_for
from ..config.overrides import key_path, with_value
from ..metrics import COSTS
from ..results import RunResults, SweepResults, TrainingResults
from ..tables import flattened
from .folder import RunAbout, RunFolder, earlier_results_name
from .resuming import EXTENDABLE


@dataclass(frozen=True)
class StoredRun:
    """One *stage* of a run: its results, and its config as that was when they were written."""

    path: Path
    about: RunAbout
    results: RunResults
    is_latest: bool = True
    """False if the run has been given another target since."""
    namesakes: tuple[str, ...] = ()
    """Set by `named_by_content`: its agents whose names meant others in other runs."""
    timings: Sequence[Sequence[float]] | None = None
    """Some steps, each with its `COSTS`, for a run of the reference results. That has no folder."""

    @staticmethod
    def open(path: str | Path) -> "StoredRun":
        """The last stage that was finished."""
        folder = RunFolder(user_path(path))
        folder.require_run()
        if (run := next(stages_of(folder), None)) is None:
            raise InputError(
                f"{folder.path} has no results yet; `folkzoo resume {for_shell(folder.path)}` "
                "finishes it, also with a lower target"
            )
        return run

    @property
    def is_sweep(self) -> bool:
        return isinstance(self.results, SweepResults)

    @property
    def model_path(self) -> Path:
        """The folder, or the file with the model that these results are of."""
        if self.is_latest or not isinstance(self.results, TrainingResults):
            return self.path
        snapshot = snapshot_file(self.path, self.results.steps)
        return snapshot if snapshot.exists() else self.path / FILE_NAME

    @property
    def notes(self) -> list[str]:
        note = f"{self.path} has been extended since; these are its results from before."
        return [] if self.is_latest else [note]

    @property
    def is_reference(self) -> bool:
        return self.timings is not None

    def cost_at(self, cost: str, steps: int) -> float:
        """One of the `COSTS` of its training so far."""
        assert isinstance(self.results, TrainingResults)
        if (total := getattr(self.results, cost)) is None:
            raise InputError(f"{self.path} did not record its {cost}, only its steps and seconds")
        earlier = [(at["steps"], at[cost]) for at in self._log if at["steps"] < self.results.steps]
        known, costs = zip((0, 0.0), *earlier, (self.results.steps, total))
        return float(np.interp(steps, known, costs))

    @cached_property
    def _log(self) -> list[dict[str, float]]:
        keys = ("steps", *COSTS)
        if self.is_reference or not (log := self.path / "metrics.jsonl").exists():
            return [dict(zip(keys, row)) for row in self.timings or []]
        lines = map(json.loads, log.read_bytes().split(b"\n")[:-1])
        return [{key: line[key] for key in keys if key in line} for line in lines]

    @cached_property
    def config_by_content(self) -> dict[str, Any]:
        """The config with digests in place of names, since one name can mean many models."""
        config = dict(_by_content(self.about.config, self.about))
        for key in self.about.opaque:
            value = reduce(getitem, key_path(key), self.about.config)
            config = with_value(config, key_path(key), self._with_origins(value, key))
        return config

    def _with_origins(self, value: Any, key: str) -> Any:
        """An opaque object is known to be the same only within one run, or one sweep."""
        if isinstance(value, list):
            return [self._with_origins(item, key) for item in value]
        names, content = self.about.opaque[key], _by_content(value, self.about)
        if not any(json.dumps(name)[1:-1] in json.dumps(value) for name in names):
            return content
        origin = self.path.resolve()
        if (sweep := RunFolder(self.path).sweep_around()) is not None:
            its_own = sweep.read_about().opaque
            varied = {n for k in its_own if k.startswith(("sweep.", "tune.")) for n in its_own[k]}
            point = origin.name.partition("-")[0]
            origin = origin.parent / point if varied.intersection(names) else origin.parent
        return [content, str(origin)]

    def sweep_points(self) -> dict[str, list["StoredRun"]]:
        """The runs at each point of its grid."""
        groups = self.results.groups if isinstance(self.results, SweepResults) else []
        names = labels_for([group.name for group in groups])
        return {name: [*map(self._member, group.runs)] for name, group in zip(names, groups)}

    def _member(self, name: str) -> "StoredRun":
        """At the sweep's own target, though that run may have gone further."""
        own, folder = flattened(self.about.config), RunFolder(self.path / name)
        if (sweep := self.about.config.get("sweep")) is None:  # a finalist of a tuning
            return StoredRun.open(folder.path)
        given = (key for keys in (sweep["grid"], *sweep.get("settings", [])) for key in keys)
        varied = {".".join(key_path(key)) for key in given}
        targets = {key: own.get(key) for key in set(EXTENDABLE) - varied - {"sweep.seeds"}}
        folder.require_run()
        for stage in reversed(list(stages_of(folder))):
            if all(flattened(stage.about.config).get(key) == at for key, at in targets.items()):
                return stage
        raise InputError(f"{folder.path} lacks the results that its sweep was summed up from")


def stages_of(folder: RunFolder) -> Iterator[StoredRun]:
    """From the newest to the oldest."""
    if not folder.has_begun:
        return
    about = folder.read_about()
    if (folder.path / "results.json").exists():
        yield StoredRun(folder.path, about, folder.read_results())
    while about.history:
        about = _before_last_change(about)
        if (folder.path / (name := earlier_results_name(len(about.history)))).exists():
            yield StoredRun(folder.path, about, folder.read_results(name), is_latest=False)


def _before_last_change(about: RunAbout) -> RunAbout:
    *history, change = about.history
    config, files = about.config, dict(about.files)
    for key, (old, _) in change.extended.items():
        config = with_value(config, key.split("."), old)
    for name in change.changed_files.keys() & files.keys():
        files[name] = files[name].model_copy(update={"sha256": change.changed_files[name]})
    code = about.code | change.changed_code
    earlier = {"config": config, "files": files, "code": code, "history": history}
    return about.model_copy(update=earlier)


def _by_content(value: Any, about: RunAbout) -> Any:
    if isinstance(value, dict):
        return {key: _by_content(item, about) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_content(item, about) for item in value]
    if isinstance(value, str):
        with suppress(InputError):  # not all text is a spec
            return _spec_by_content(Spec.of(value, about.files), about)
    return value


def _spec_by_content(spec: Spec, about: RunAbout) -> Any:
    settings = {key: spec.settings[key] for key in sorted(spec.settings) if key != "trust"}
    if spec.name in about.code:
        content = about.code[spec.name]
    elif spec.keyword == CHAMPION:
        content = _champion(settings.pop("version", None), about)
    elif spec.name in about.files:
        content = about.files[spec.name].sha256
    else:
        content = normal_name(spec.name)
    if content == "perfect" and "table" not in settings:
        tables = (file for file in about.files.values() if file.inner.endswith(".json"))
        content += "".join(file.sha256 for file in tables)
    return [content, _by_content(settings, about)] if settings else content


def _champion(version: Any, about: RunAbout) -> str:
    """The earliest runs have no digests of files, and know only the version."""
    digests: dict[int, list[str]] = {}
    for name, file in about.files.items():
        if found := re.match(rf"{CHAMPION} \w+\.(\d+)", name):
            digests.setdefault(int(found[1]), []).append(file.sha256)
    if version is None:  # not every game has a champion of the newest version
        version = max((v for v in digests if v <= about.champions), default=about.champions)
    return "".join(sorted(digests.get(version, []))) or f"{CHAMPION} {version}"

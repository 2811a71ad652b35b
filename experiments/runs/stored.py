"""Finished runs, read back without importing any code that they name."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from folkzoo.envs import InputError
from folkzoo.envs.specs.grammar import spec_value
from folkzoo.envs.system.paths import user_path

from .changes import RunAbout, read_about
from .folder import RunFolder


@dataclass(frozen=True)
class StoredRun:
    path: Path
    about: RunAbout
    results: dict[str, Any]

    @staticmethod
    def open(path: str | Path) -> "StoredRun":
        folder = RunFolder(user_path(path))
        folder.require_run()
        if not (folder.path / "results.json").exists():
            raise InputError(f"{folder.path} has no results yet; `folkzoo resume` finishes it")
        return StoredRun(folder.path, read_about(folder), folder.read_json("results"))

    @property
    def is_sweep(self) -> bool:
        return "sweep" in self.about.config

    @property
    def settings_key(self) -> str:
        """Equal for runs that differ at most in their seeds: in no setting, code or model."""
        about = self.about
        shared = {key: each for key, each in about.config.items() if key not in ("seed", "compute")}
        files = sorted(file.sha256 for file in about.files.values())
        return json.dumps([shared, files, about.model_dump(include={"code", "history"})])

    def sweep_points(self) -> dict[str, list["StoredRun"]]:
        return {
            group["name"]: [StoredRun.open(self.path / run) for run in group["runs"]]
            for group in self.results["groups"]
        }


def grouped_by_settings(runs: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """Training runs that differ only in their seeds go together. A repeat is not another sample."""
    groups: dict[str, list[StoredRun]] = {}
    for run, first in with_firsts(runs):
        stands_alone = first is not run or run.is_sweep or "train" not in run.about.config
        groups.setdefault(str(run.path) if stands_alone else run.settings_key, []).append(run)
    return list(groups.values())


def with_firsts(runs: Iterable[StoredRun]) -> Iterator[tuple[StoredRun, StoredRun]]:
    """Each run, and the first with its settings and seed: itself, unless it is a repeat."""
    firsts: dict[tuple[str, str], StoredRun] = {}
    for run in runs:
        yield run, firsts.setdefault((run.settings_key, str(run.about.config.get("seed"))), run)


def run_table(folders: str | Path | Iterable[str | Path]) -> list[dict[str, Any]]:
    """A row for each run in these folders, a sweep's runs among them: `pandas.DataFrame` takes it.

    There is a column for each key of the config, such as `train.learning_rate`, and for each
    result, such as `against.heuristic.mean`.
    """
    rows = []
    for run in map(StoredRun.open, [folders] if isinstance(folders, str | Path) else folders):
        rows += sweep_rows(run.path, run.results) if run.is_sweep else [tidy_row(run)]
    return rows


def sweep_rows(folder: Path, results: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A run that failed has its settings, and its `failure` in place of results."""
    rows = []
    for group in results["groups"]:
        rows += [tidy_row(StoredRun.open(folder / run)) for run in group["runs"]]
        for failed in group.get("failed", []):
            path = folder / failed["run"]
            config = read_about(RunFolder(path)).config if (path / "run.json").exists() else {}
            rows.append({"run": str(path), **dotted(config), "failure": failed["cause"]})
    return rows


def tidy_row(run: StoredRun) -> dict[str, Any]:
    results = run.results
    row = {"run": str(run.path), **dotted(run.about.config)}
    row |= {key: results[key] for key in ("steps", "seconds", "deals", "games") if key in results}
    for each in results.get("evaluation", []):
        row |= estimate_columns(f"against.{each['opponent']}", each)
    for each in results.get("agents", []):
        row |= estimate_columns(f"agent.{each['name']}", each)
    if grade := results.get("grade"):
        row |= estimate_columns("exact_loss", {"mean": grade["loss"], "ci95": grade["ci95"]})
    return row


def dotted(section: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each value under its dotted key. A list becomes text, so that runs can be grouped by it."""
    columns: dict[str, Any] = {}
    for key, value in section.items():
        if isinstance(value, Mapping):
            columns |= dotted(value, f"{prefix}{key}.")
        else:
            columns[prefix + key] = spec_value(value) if isinstance(value, list) else value
    return columns


def estimate_columns(name: str, estimate: Mapping[str, Any]) -> dict[str, Any]:
    low, high = estimate["ci95"] or (None, None)
    columns = {f"{name}.mean": estimate["mean"], f"{name}.ci95_low": low, f"{name}.ci95_high": high}
    if "adjusted" in estimate:
        columns |= estimate_columns(f"{name}.adjusted", estimate["adjusted"])
    return columns

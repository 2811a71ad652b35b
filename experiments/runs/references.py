"""The reference results, which ship beside the tuned configs: curves and scores, but no models."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

from folkzoo.files import read_bytes
from folkzoo.formats import read_header
from folkzoo.specs import normal_name

from ..config.shipped import FOLDER, reference_files
from ..results import Estimate, Finalist, Result, TrainingResults
from ..tasks import TASKS, Task
from .folder import RunAbout
from .stored import StoredRun

FORMAT_VERSION = 1
FIXED_AGENTS = "fixed_agents.json"
"""In a task's folder: the scores of agents that need no training."""
_MAX_BYTES = 10**6


class TuningSummary(Result):
    trials: int
    pruned: int
    seconds: float
    finalists: list[Finalist]


class Measured(Estimate):
    """One agent's score on a task."""

    by_batch: list[float] | None = None
    """Its score on each batch of the task's deals or positions. A NashConv has none."""


class Reference(Result):
    """One tuned config's runs."""

    score: Estimate
    scores: list[float]
    by_batch: list[list[float]] | None = None
    """These two are by run."""
    tuning: TuningSummary
    about: RunAbout
    runs: list[TrainingResults]
    timings: list[list[list[int | float]]]
    """For each run and point of its curves: the steps, and those `COSTS` that were recorded."""

    @property
    def measured(self) -> list[Measured]:
        by_run = zip_longest(self.scores, self.by_batch or ())
        return [Measured(mean=mean, ci95=None, by_batch=batches) for mean, batches in by_run]

    def stored_runs(self, name: str) -> list[StoredRun]:
        runs = []
        for results, timings in zip(self.runs, self.timings):
            seed = {"seed": results.seed}
            about = self.about.model_copy(update=seed | {"config": self.about.config | seed})
            runs.append(
                StoredRun(Path(f"{name}-seed{results.seed}"), about, results, timings=timings)
            )
        return runs


def references_of(task: Task) -> dict[str, Reference]:
    """By the name of the config, the best first."""
    return {name: read_reference(path) for name, path in reference_files(task).items()}


def read_reference(path: Path) -> Reference:
    return Reference(**_read(path))


def references_named(name: str) -> dict[str, Reference]:
    """That of a tuned config such as `senet/ppo`, or all those of a task. Other names have none."""
    name = normal_name(name)
    task = TASKS.get(name.partition("/")[0])
    references = references_of(task) if task else {}
    return {key: each for key, each in references.items() if name in (key, key.partition("/")[0])}


def fixed_agents_of(task: Task) -> dict[str, Measured]:
    scores = _read(FOLDER / task.name / FIXED_AGENTS)["scores"]
    return {name: Measured(**score) for name, score in scores.items()}


def _read(path: Path) -> dict[str, Any]:
    return read_header(read_bytes(path, _MAX_BYTES), path, "reference", FORMAT_VERSION)

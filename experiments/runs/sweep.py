"""A sweep: one run for each seed at each point of a grid, summed up over the seeds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..compute.backends import make_workers
from ..config import Config
from ..reports.progress import Report
from .pooling import over_seeds

RunOne = Callable[[tuple[Config, Path]], dict[str, Any]]


def run_sweep(config: Config, folder: Path, run_one: RunOne, report: Report) -> dict[str, Any]:
    """`run_one` starts a run in a folder, carries it on there, or returns what it has finished."""
    points = config.sweep_points()
    tasks = [
        (run, folder.absolute() / "runs" / f"{number}-seed{run.seed}")
        for number, (_, runs) in enumerate(points, 1)
        for run in runs
    ]
    finished = []
    with make_workers(config.compute) as workers:
        report(0, f"0 of {len(tasks)} runs")
        for results in workers.map(run_one, tasks):
            finished.append(results)
            report(len(finished) / len(tasks), f"{len(finished)} of {len(tasks)} runs")
    seeds = len(points[0][1])
    return {
        "kind": "sweep",
        "complete": True,
        "game": str(config.game.make()),
        "unit": finished[0]["unit"],
        "groups": [
            {
                "name": name,
                "runs": [f"runs/{path.name}" for _, path in tasks[first : first + seeds]],
                **over_seeds(finished[first : first + seeds]),
            }
            for (name, _), first in zip(points, range(0, len(tasks), seeds))
        ],
    }

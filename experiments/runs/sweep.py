"""A sweep: one run for each seed at each point of a grid, summed up over the seeds."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arena.results import transfer_note
from ..arena.totals import mean_of
from ..compute.backends import make_workers
from ..config import Config
from ..reports.progress import Report

Point = dict[str, Any]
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


def over_seeds(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Runs that differ only in their seeds. Intervals are over seeds; for one run, over deals."""

    def pooled(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
        if len(rows) == 1:
            return {"mean": rows[0]["mean"], "ci95": rows[0]["ci95"]}
        return dict(mean_of(np.array([row["mean"] for row in rows])))

    def steps(points: Sequence[dict[str, Any]]) -> int:
        return round(sum(point["steps"] for point in points) / len(points))

    table, key = ("evaluation", "opponent") if runs[0]["kind"] == "training" else ("agents", "name")
    return {
        "seeds": [run["seed"] for run in runs],
        **transfer_note(runs[0].get("transferred_from")),
        "results": [
            {"against" if key == "opponent" else "agent": rows[0][key], **pooled(rows)}
            | transfer_note(rows[0].get("transferred_from"))
            for rows in zip(*(run[table] for run in runs))
        ],
        "curve": [
            {"steps": steps(points), "opponent": points[0]["opponent"], **pooled(points)}
            for points in _joined_by_steps([run.get("curve", []) for run in runs])
        ],
    }


def _joined_by_steps(curves: Sequence[Sequence[Point]]) -> Iterator[list[Point]]:
    """Each point of the shortest curve, with the nearest of each other. Lengths can differ."""
    for point in min(curves, key=len):
        yield [
            min(
                (other for other in curve if other["opponent"] == point["opponent"]),
                key=lambda other: abs(other["steps"] - point["steps"]),
            )
            for curve in curves
        ]

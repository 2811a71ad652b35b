"""Summing up runs that differ only in their seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arena.intervals import mean_of
from ..arena.results import transfer_note

Row = Mapping[str, Any]


def over_seeds(runs: Sequence[Row]) -> dict[str, Any]:
    """Intervals are over seeds; for one run, over deals."""
    table, key = ("evaluation", "opponent") if runs[0]["kind"] == "training" else ("agents", "name")
    return {
        "seeds": [run["seed"] for run in runs],
        **transfer_note(runs[0].get("transferred_from")),
        "results": [
            {"against" if key == "opponent" else "agent": rows[0][key], **_pooled(rows)}
            | transfer_note(rows[0].get("transferred_from"))
            for rows in zip(*(run[table] for run in runs))
        ],
        **pooled_curves(runs),
    }


def pooled_curves(runs: Sequence[Row]) -> dict[str, list[dict[str, Any]]]:
    """The `curve`, and if all runs have one the `grade_curve`."""
    curves, points = [run.get("curve", []) for run in runs], []
    for opponent in dict.fromkeys(point["opponent"] for point in curves[0]):
        own = [[point for point in curve if point["opponent"] == opponent] for curve in curves]
        points += [{"opponent": opponent, **point} for point in _joined_by_steps(own)]
    grades = _joined_by_steps([run.get("grade_curve", []) for run in runs])
    points.sort(key=lambda point: point["steps"])
    return {"curve": points} | ({"grade_curve": grades} if grades else {})


def _pooled(rows: Sequence[Row]) -> dict[str, Any]:
    if len(rows) == 1:
        return {key: rows[0][key] for key in ("mean", "ci95", "adjusted") if key in rows[0]}
    found = dict(mean_of(np.array([row["mean"] for row in rows])))
    if all("adjusted" in row for row in rows):
        found["adjusted"] = _pooled([row["adjusted"] for row in rows])
    return found


def _joined_by_steps(curves: Sequence[Sequence[Row]]) -> list[dict[str, Any]]:
    """At the steps of the curve that ends first, with the others read off between their points."""
    if not all(curves):
        return []
    shortest = min(curves, key=lambda curve: (curve[-1]["steps"], len(curve)))
    steps = [point["steps"] for point in shortest]
    if len(curves) == 1:
        return [{"steps": point["steps"], **_pooled([point])} for point in shortest]

    def joined(key: str) -> list[dict[str, Any]]:
        means = [
            np.interp(steps, [p["steps"] for p in curve], [p.get(key, p)["mean"] for p in curve])
            for curve in curves
        ]
        return [dict(mean_of(over_runs)) for over_runs in np.transpose(means)]

    points = [{"steps": at, **found} for at, found in zip(steps, joined("raw"))]
    if all("adjusted" in point for curve in curves for point in curve):
        points = [point | {"adjusted": found} for point, found in zip(points, joined("adjusted"))]
    return points

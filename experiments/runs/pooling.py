"""Summing up runs that differ only in their seeds."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..metrics import yardsticks_of
from ..results import (
    ArenaResults,
    CurvePoint,
    Curves,
    Estimate,
    Outcome,
    PooledOutcome,
    SeedGroup,
    TrainingResults,
    Yardstick,
    all_adjusted,
    outcomes_of,
)
from ..statistics import mean_of

SingleResults = TrainingResults | ArenaResults


def over_seeds(name: str, runs: Mapping[str, SingleResults]) -> SeedGroup:
    """`runs` are by folder. Intervals are over seeds, or for a single run over its deals."""
    results = list(runs.values())
    trainings = [each for each in results if isinstance(each, TrainingResults)]
    pooled = []
    for rows in zip(*(outcomes_of(each).items() for each in results)):
        label, first = rows[0]
        pooled.append(
            PooledOutcome(
                against=label if trainings else None,
                agent=None if trainings else label,
                transferred_from=first.transferred_from,
                **_pooled([outcome for _, outcome in rows]).figures(),
            )
        )
    return SeedGroup(
        name=name,
        runs=list(runs),
        seeds=[each.seed for each in results],
        transferred_from=trainings[0].transferred_from if trainings else None,
        results=pooled,
        yardsticks=_pooled_yardsticks(trainings) or None,
        **dict(pooled_curves(trainings)),
    )


def mean_over_runs(figures: Sequence[Estimate]) -> Estimate:
    """The interval is over the runs. A single run keeps its own."""
    if len(figures) == 1:
        return figures[0].bare()
    return mean_of(np.array([each.mean for each in figures]))


def _pooled_yardsticks(runs: Sequence[TrainingResults]) -> list[Yardstick]:
    by_run = [yardsticks_of(run) for run in runs]
    return [
        Yardstick(
            measure=metric.title,
            unit=metric.unit,
            lower_is_better=metric.lower_is_better,
            **dict(mean_over_runs([each[metric] for each in by_run])),
        )
        for first in by_run[:1]
        for metric in first
        if all(metric in each for each in by_run)
    ]


def pooled_curves(runs: Sequence[Curves]) -> Curves:
    """It has a curve of exact losses, or of NashConv, only if all runs have the same kind."""
    points = []
    for opponent in dict.fromkeys(point.opponent for run in runs[:1] for point in run.curve):
        points += _joined([[p for p in run.curve if p.opponent == opponent] for run in runs])
    margins = [run.margin_curve or [] for run in runs]
    has_one_opponent = len({point.opponent for each in margins for point in each}) == 1
    grades = _joined([run.grade_curve or [] for run in runs])
    labels = {run.nash_conv_label for run in runs}
    nash_convs = _joined([run.nash_conv_curve or [] for run in runs if len(labels) == 1])
    by_run = [run.added_curves or {} for run in runs]
    added = {
        name: _joined([each.get(name, []) for each in by_run]) for r in by_run[:1] for name in r
    }
    return Curves(
        added_curves={name: curve for name, curve in added.items() if curve} or None,
        curve=sorted(points, key=lambda point: point.steps),
        margin_curve=(_joined(margins) or None) if has_one_opponent else None,
        grade_curve=grades or None,
        nash_conv_curve=nash_convs or None,
        nash_conv_label=labels.pop() if nash_convs else None,
    )


def _pooled(outcomes: Sequence[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    raw = mean_of(np.array([each.mean for each in outcomes]))
    best = mean_of(np.array([each.best.mean for each in outcomes]))
    return Outcome(**dict(raw), adjusted=best if all_adjusted(outcomes) else None)


def _joined(curves: Sequence[list[CurvePoint]]) -> list[CurvePoint]:
    """At the steps of the curve that ends first, with the others read off between their points."""
    if len(curves) < 2 or not all(curves):
        return list(curves[0]) if len(curves) == 1 else []
    shortest = min(curves, key=lambda curve: (curve[-1].steps, len(curve)))
    is_adjusted = all(map(all_adjusted, curves))
    points = []
    for point in shortest:
        raw, best, seconds = np.transpose([_read_off(curve, point.steps) for curve in curves])
        figures = dict(mean_of(raw)) | {
            "by_seed": raw.tolist(),
            "adjusted": mean_of(best) if is_adjusted else None,
            "adjusted_by_seed": best.tolist() if is_adjusted else None,
            "seconds": None if point.seconds is None else float(seconds.mean()),
        }
        points.append(point.model_copy(update=figures))
    return points


def _read_off(curve: list[CurvePoint], steps: int) -> list[float]:
    """The raw mean, the best one and the seconds, interpolated linearly."""
    known, *columns = zip(*((p.steps, p.mean, p.best.mean, p.seconds or 0) for p in curve))
    return [float(np.interp(steps, known, column)) for column in columns]

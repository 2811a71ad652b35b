"""The figures by which training runs are judged, each with its unit and its direction."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from folkzoo.errors import InputError, unknown
from folkzoo.specs import normal_name

from .results import CurvePoint, Curves, Estimate, TrainingResults, Yardstick, plain_unit

Axis = Literal["steps", "seconds", "cpu_seconds", "moves"]
"""What a learning curve is drawn against."""
COSTS = ("seconds", "cpu_seconds", "moves")
"""The axes that are read off a run's log, by its steps."""


class Metric(NamedTuple):
    key: str
    """Its name in `metrics.jsonl`, such as `against/heuristic`."""
    title: str
    unit: str
    lower_is_better: bool = False

    @property
    def is_against(self) -> bool:
        """Whether it is the plain result against an opponent, which every run has."""
        return self.key.startswith("against/") and bool(self.unit)

    def yardstick(self, figure: Estimate) -> Yardstick:
        """The figure, labelled as one of this metric."""
        labels: dict[str, Any] = {"measure": self.title, "unit": self.unit}
        return Yardstick(**labels, lower_is_better=self.lower_is_better, **dict(figure.bare()))


EXACT_LOSS = Metric("exact_loss", "exact loss per decision", "points of win chance", True)


def against(opponent: str | None, unit: str) -> Metric:
    return Metric(f"against/{opponent}", f"against {opponent}", f"{unit} per game")


def margin_over(opponent: str | None, unit: str) -> Metric:
    return Metric("margin", f"margin over {opponent}", f"{plain_unit(unit)} per game")


def nash_conv(label: str | None, unit: str) -> Metric:
    return Metric("nash_conv", label or "NashConv", plain_unit(unit), True)


def curves_of(run: Curves, unit: str) -> dict[Metric, list[CurvePoint]]:
    """All of a run's curves. `unit` is that of the game's results."""
    curves: dict[Metric, list[CurvePoint]] = {}
    for point in run.curve:
        curves.setdefault(against(point.opponent, unit), []).append(point)
    return curves | {
        metric_of(name, points[0], run, unit): points for name, points in run.by_name.items()
    }


def yardsticks_of(run: TrainingResults) -> dict[Metric, Estimate]:
    """Its final figures, beside the results against its opponents."""
    return {
        metric_of(name, point, run, run.unit): point.best.bare()
        for name, point in _final_points(run).items()
    }


def with_final_points(run: TrainingResults) -> TrainingResults:
    """A run that drew no learning curve gets its final results, each as a curve of one point."""
    finals = {name: [point] for name, point in _final_points(run).items()}
    if run.curve or finals.keys() & run.by_name.keys():
        return run
    rows = [CurvePoint(steps=run.steps, opponent=r.opponent, **r.figures()) for r in run.evaluation]
    return run.model_copy(update={"curve": rows}).with_curves(finals | run.by_name)


def _final_points(run: TrainingResults) -> dict[str, CurvePoint]:
    """Each measure's final figure, by the name of its curve."""
    finals: dict[str, Estimate | None] = {
        "margin_curve": run.margin,
        "grade_curve": run.grade.bare() if run.grade else None,
        "nash_conv_curve": run.exploitability.to_estimate() if run.exploitability else None,
    }
    finals |= {key: each.bare() for key, each in (run.added_measures or {}).items()}
    return {
        name: CurvePoint(steps=run.steps, **dict(each)) for name, each in finals.items() if each
    }


def metric_of(name: str, point: CurvePoint, run: Curves, unit: str) -> Metric:
    """What the curve of this name shows. A callback's has no unit and no direction."""
    if added := (run.added_measures or {}).get(name):
        return Metric(name, added.measure, added.unit, added.lower_is_better)
    return {
        "margin_curve": margin_over(point.opponent, unit),
        "grade_curve": EXACT_LOSS,
        "nash_conv_curve": nash_conv(run.nash_conv_label, unit),
    }.get(name, Metric(name, name, ""))


def metrics_named(names: Iterable[str], metrics: Iterable[Metric]) -> list[Metric]:
    """Each name is a key, a title, or an opponent."""
    metrics, chosen = list(metrics), list[Metric]()
    for name in names:
        wanted = _letters(name), _letters(f"against {name}")
        found = [each for each in metrics if {_letters(each.key), _letters(each.title)} & {*wanted}]
        if not found:
            raise InputError(unknown("measure", name, dict.fromkeys(each.key for each in metrics)))
        chosen += found
    return list(dict.fromkeys(chosen))


def _letters(name: str) -> str:
    return str(normal_name(name)).translate(str.maketrans("", "", " _/"))

"""The figures by which training runs are judged, each with its unit and its direction."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from folkzoo.errors import InputError, unknown
from folkzoo.specs import normal_name

from .results import CurvePoint, Curves, Estimate, TrainingResults, plain_unit

Axis = Literal["steps", "seconds"]
"""What a learning curve is drawn against."""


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


EXACT_LOSS = Metric("exact_loss", "exact loss per decision", "points of win chance", True)


def against(opponent: str | None, unit: str) -> Metric:
    return Metric(f"against/{opponent}", f"against {opponent}", f"{unit} per game")


def margin_over(opponent: str | None, unit: str) -> Metric:
    return Metric("margin", f"margin over {opponent}", f"{plain_unit(unit)} per game")


def nash_conv(label: str | None, unit: str) -> Metric:
    return Metric("nash_conv", label or "NashConv", plain_unit(unit), True)


def curves_of(run: Curves, unit: str) -> dict[Metric, list[CurvePoint]]:
    """`unit` is that of the game's results."""
    curves: dict[Metric, list[CurvePoint]] = {}
    for point in run.curve:
        curves.setdefault(against(point.opponent, unit), []).append(point)
    if run.margin_curve:
        curves[margin_over(run.margin_curve[0].opponent, unit)] = run.margin_curve
    if run.grade_curve:
        curves[EXACT_LOSS] = run.grade_curve
    if run.nash_conv_curve:
        curves[nash_conv(run.nash_conv_label, unit)] = run.nash_conv_curve
    return curves | {
        Metric(name, name, ""): each for name, each in (run.added_curves or {}).items()
    }


def yardsticks_of(run: TrainingResults) -> dict[Metric, Estimate]:
    """Its final figures, beside the results against its opponents."""
    found: dict[Metric, Estimate] = {}
    if run.margin:
        found[margin_over(run.margin.opponent, run.unit)] = run.margin.best.bare()
    if run.grade:
        found[EXACT_LOSS] = run.grade.bare()
    if run.exploitability:
        found[nash_conv(run.nash_conv_label, run.unit)] = run.exploitability.to_estimate()
    return found


def with_final_points(run: TrainingResults) -> TrainingResults:
    """A run that drew no learning curve gets its final results, each as a curve of one point."""
    if run.curve or run.margin_curve or run.grade_curve or run.nash_conv_curve:
        return run
    rows = [CurvePoint(steps=run.steps, opponent=r.opponent, **r.figures()) for r in run.evaluation]
    curves = {"curve": rows}
    finals = {
        "margin_curve": run.margin,
        "grade_curve": run.grade and run.grade.bare(),
        "nash_conv_curve": run.exploitability and run.exploitability.to_estimate(),
    }
    for name, final in finals.items():
        if final is not None:
            curves[name] = [CurvePoint(steps=run.steps, **dict(final))]
    return run.model_copy(update=curves)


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

"""Charts, drawn without pyplot so that they need no screen and change no global state."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from folkzoo.files import printable, write_atomically

from .metrics import Axis, Metric, curves_of
from .results import LUCK_OFF, CurvePoint, Curves, Estimate, all_adjusted

# Okabe and Ito's colours, which stay apart under colour blindness, less their yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_MARKERS = "os^vDPX*"
_MOST_WITH_BANDS = len(_COLOURS)
_LETTERS_IN_INCH = 14
_PANEL = 4.2, 3.6  # inches
_PANELS_IN_ROW = 3
_FEWEST_FOR_BAND = 4  # seeds
AXIS_LABELS = {
    "steps": "decisions trained on",
    "seconds": "seconds of training",
    "cpu_seconds": "CPU seconds of training",
    "moves": "moves played and tried",
}


def style_of(line: int) -> dict[str, Any]:
    """No two of the first 280 look alike, and neighbours differ in more than their colour."""
    return {
        "color": _COLOURS[line % len(_COLOURS)],
        "linestyle": _DASHES[line // len(_COLOURS) % len(_DASHES)],
        "marker": _MARKERS[line % len(_MARKERS)],
        "markersize": 3,
        "linewidth": 1.2,
    }


def draw_band(
    axes: Axes,
    x: Sequence[float],
    points: Sequence[Estimate],
    label: str = "",
    line: int = 0,
    *,
    has_band: bool = True,
) -> None:
    """A line through the means, in a band of their intervals. `line` picks its style."""
    style = style_of(line)
    if len(points) == 1:
        style["markersize"] = 7
    axes.plot(x, [point.mean for point in points], label=label, **style)
    low, high = np.array([(point.low, point.high) for point in points]).T
    if has_band and len(points) == 1:
        axes.vlines(x, low, high, color=style["color"], linewidth=1)
    elif has_band:
        axes.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)


def panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """In rows of up to three."""
    rows = max(-(-len(titles) // _PANELS_IN_ROW), 1)
    columns = max(-(-len(titles) // rows), 1)
    figure = Figure(figsize=(max(_PANEL[0] * columns, 6), _PANEL[1] * rows), layout="constrained")
    row = [figure.add_subplot(rows, columns, place + 1) for place in range(max(len(titles), 1))]
    for axes, title in zip(row, titles):
        axes.set_title(textwrap.fill(printable(title), 40), parse_math=False, fontsize=11)
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(y_label, parse_math=False)
    return figure, row


def learning_curves(
    runs: Mapping[str, Curves], unit: str, axis: Axis = "steps", titles: Sequence[str] | None = None
) -> Figure:
    """A line for each name, in a panel for each measure, or for each of those with these titles."""
    lines: dict[Metric, dict[str, list[CurvePoint]]] = {}
    for name, run in runs.items():
        for metric, points in curves_of(run, unit).items():
            if titles is None or metric.title in titles:
                lines.setdefault(metric, {})[name] = points
    metrics = sorted(lines, key=lambda metric: (not metric.is_against, not metric.unit))
    figure, row = panels([metric.title for metric in metrics], AXIS_LABELS[axis], "")
    names = [name for name in runs if any(name in each for each in lines.values())]
    for axes, metric in zip(row, metrics):
        draw_curves(axes, metric, lines[metric], axis, names)
    if len(runs) > 1 and names:
        add_legend(figure, names)
    return figure


def draw_curves(
    axes: Axes, metric: Metric, curves: Mapping[str, list[CurvePoint]], axis: Axis, names: list[str]
) -> None:
    """One panel. A name's place in `names` picks its style.

    If every point has its luck taken out, those values are drawn. A mean of few seeds gets a thin
    line for each in place of its band, which would be far too wide to read. Many lines get neither.
    """
    is_adjusted = all_adjusted([point for points in curves.values() for point in points])
    has_room, heights = len(curves) <= _MOST_WITH_BANDS, []
    for name, points in curves.items():
        x, line = [getattr(point, axis) for point in points], names.index(name)
        shown = [point.best if is_adjusted else point for point in points]
        by_seed = [(p.adjusted_by_seed if is_adjusted else p.by_seed) or [] for p in points]
        has_few = 0 < len(by_seed[0]) < _FEWEST_FOR_BAND
        draw_band(axes, x, shown, line=line, has_band=has_room and not has_few)
        if has_few and has_room:
            axes.plot(x, by_seed, color=style_of(line)["color"], linewidth=0.6, alpha=0.5)
        heights.append([[p.mean, *seeds] for p, seeds in zip(shown, by_seed)])
    axes.set_ylabel(f"{metric.unit}, {LUCK_OFF}" if is_adjusted else metric.unit, parse_math=False)
    if metric.lower_is_better:
        _scale_towards_zero(axes, [y for line in heights for point in line for y in point])
    elif metric.unit:
        _leave_out_the_start(axes, heights)


def _scale_towards_zero(axes: Axes, heights: list[float]) -> None:
    """A logarithmic axis around the lines. A band that reaches zero runs off its lower end."""
    if min(heights) <= 0:
        axes.set_ylim(bottom=0)
        return
    low, high = min(heights) / 1.3, max(heights) * 1.3
    axes.set(yscale="log", ylim=(low, high))
    steps = (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 6, 8)
    axes.yaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def _leave_out_the_start(axes: Axes, heights: list[list[list[float]]]) -> None:
    """An untrained network may lose so much that the rest of the curves would look flat."""
    later = [y for line in heights for point in line[1:] for y in point]
    if all(len(line) > 3 for line in heights):
        low, high = min(*later, 0), max(*later, 0)
        if low < high and axes.get_ylim()[0] < low - 2 * (high - low):
            axes.set_ylim(low - 0.3 * (high - low), high + 0.15 * (high - low))


def add_legend(figure: Figure, names: Sequence[str]) -> None:
    """Below the panels, in as many columns as fit. The figure grows, so that they do not shrink."""
    width, height = figure.get_size_inches()
    room = int(width * _LETTERS_IN_INCH)
    labels = [textwrap.fill(printable(name), room - 8) for name in names]
    widths = [len(label) + 8 for label in labels]
    columns = len(labels) if sum(widths) <= room else max(room // max(widths), 1)
    handles = [Line2D([], [], **style_of(line)) for line in range(len(labels))]
    # They are named afterwards, since matplotlib would drop a name that starts with _.
    legend = figure.legend(
        handles, ["-"] * len(labels), loc="outside lower left", ncols=columns, fontsize=9
    )
    legend.set_frame_on(False)
    for text, label in zip(legend.texts, labels):
        text.set(text=label, parse_math=False)
    rows = -(-sum(label.count("\n") + 1 for label in labels) // columns)
    figure.set_size_inches(width, height + 0.2 * rows)


def rating_curve(ratings: Sequence[CurvePoint], unit: str) -> Figure:
    figure, (axes,) = panels([""], "decisions trained on", f"rating, in {unit} per game")
    draw_band(axes, [rating.steps for rating in ratings], ratings)
    return figure


def chart_bytes(figure: Figure, kind: str, dpi: int = 110) -> bytes:
    """As `png`, `svg` or `pdf`. The last has TrueType fonts, since publishers refuse Type 3."""
    out = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(out, format=kind, dpi=dpi)
    return out.getvalue()


def save_chart(figure: Figure, path: Path) -> None:
    write_atomically(path, chart_bytes(figure, "png"))

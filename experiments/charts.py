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

from .results import LUCK_OFF, CurvePoint, Curves, Estimate, all_adjusted, plain_unit

# Okabe and Ito's colours, which stay apart under colour blindness, less their yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_MARKERS = "os^vDPX*"
_MOST_WITH_BANDS = len(_COLOURS)
_LETTERS_IN_INCH = 14
_PANEL = 4.2, 3.6  # inches
_EXACT_LOSS = "exact loss per decision"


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
    axes.plot(x, [point.mean for point in points], label=label, **style)
    if has_band:
        low, high = np.array([(point.low, point.high) for point in points]).T
        axes.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)


def panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(_PANEL[0] * len(titles), 6), _PANEL[1]), layout="constrained")
    row = list(figure.subplots(1, max(len(titles), 1), squeeze=False)[0])
    for axes, title in zip(row, titles):
        axes.set_title(textwrap.fill(printable(title), 40), parse_math=False, fontsize=11)
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(y_label, parse_math=False)
    return figure, row


def learning_curves(runs: Mapping[str, Curves], unit: str) -> Figure:
    """A line for each name, in a panel for each opponent, yardstick and callback's curve.

    If every point has its luck taken out, those values are drawn. Many lines get no bands.
    """
    is_adjusted = all_adjusted([point for run in runs.values() for point in run.curve])
    lines: dict[str, dict[str, list[CurvePoint]]] = {}
    for name, run in runs.items():
        for point in run.curve:
            panel = lines.setdefault(f"against {point.opponent}", {})
            panel.setdefault(name, []).append(point)
    yardsticks: dict[str, str] = {}  # the unit of each, by its panel's title
    for name, run in runs.items():
        for title, points, its_unit in (
            (_EXACT_LOSS, run.grade_curve, "points of win chance"),
            (run.nash_conv_label, run.nash_conv_curve, plain_unit(unit)),
        ):
            if title and points:
                lines.setdefault(title, {})[name], yardsticks[title] = points, its_unit
    added: dict[str, dict[str, list[CurvePoint]]] = {}  # apart, since their titles may be any
    for name, run in runs.items():
        for title, points in (run.added_curves or {}).items():
            added.setdefault(title, {})[name] = points

    has_band, numbers = len(runs) <= _MOST_WITH_BANDS, {name: n for n, name in enumerate(runs)}
    y_label = f"{unit} per game" + f", {LUCK_OFF}" * is_adjusted
    figure, row = panels([*lines, *added], "decisions trained on", y_label)
    for axes, panel in zip(row, [*lines.values(), *added.values()]):
        for name, points in panel.items():
            steps = [point.steps for point in points]
            shown = [point.best if is_adjusted else point for point in points]
            draw_band(axes, steps, shown, line=numbers[name], has_band=has_band)
    for axes, (title, panel) in zip(row, lines.items()):
        if title in yardsticks:
            _scale_towards_zero(axes, [p.mean for each in panel.values() for p in each])
            axes.set_ylabel(yardsticks[title], parse_math=False)
    for axes in row[len(lines) :]:
        axes.set_ylabel("")
    if len(runs) > 1:
        add_legend(figure, list(runs))
    return figure


def _scale_towards_zero(axes: Axes, means: list[float]) -> None:
    """A logarithmic axis around the lines. A band that reaches zero runs off its lower end."""
    if min(means) <= 0:
        axes.set_ylim(bottom=0)
        return
    axes.set(yscale="log", ylim=(min(means) / 2, max(means) * 2))
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def add_legend(figure: Figure, names: Sequence[str]) -> None:
    """Below the panels, in as many columns as fit. The figure grows, so that they do not shrink."""
    width, height = figure.get_size_inches()
    room = int(width * _LETTERS_IN_INCH)
    labels = [textwrap.fill(printable(name), room - 8) for name in names]
    columns = min(max(room // (max(map(len, labels)) + 8), 1), len(labels))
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

"""Charts, drawn without pyplot so that they need no screen and change no global state."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from folkzoo.envs.system.atomic_files import atomic_path


def draw_band(axes: Axes, x: Sequence[float], points: Sequence[Any], label: str = "") -> None:
    """A line through the means, in a band of their intervals."""
    means = [point["mean"] for point in points]
    (line,) = axes.plot(x, means, marker="o", markersize=3, label=label)
    low, high = np.array([point["ci95"] for point in points]).T
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(4.2 * len(titles), 6), 3.8), layout="constrained")
    row = list(figure.subplots(1, max(len(titles), 1), squeeze=False)[0])
    for axes, title in zip(row, titles):
        axes.set_title(title, parse_math=False, fontsize=11)
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(y_label)
    return figure, row


def learning_curves(curves: Mapping[str, Sequence[dict[str, Any]]], unit: str) -> Figure:
    """A panel for each opponent, with a line for each of the named curves."""
    opponents = list(
        dict.fromkeys(point["opponent"] for curve in curves.values() for point in curve)
    )
    titles = [f"against {opponent}" for opponent in opponents]
    figure, row = panels(titles, "decisions trained on", f"{unit} per game, 95% interval")
    for axes, opponent in zip(row, opponents):
        for name, curve in curves.items():
            if points := [point for point in curve if point["opponent"] == opponent]:
                draw_band(axes, [point["steps"] for point in points], points, name)
    if len(curves) > 1:
        for text in figure.legend(
            *row[0].get_legend_handles_labels(), loc="outside lower left"
        ).texts:
            text.set_parse_math(False)
    return figure


def rating_curve(ratings: Sequence[dict[str, Any]], unit: str) -> Figure:
    figure, (axes,) = panels([""], "decisions trained on", f"rating, in {unit} per game")
    draw_band(axes, [rating["steps"] for rating in ratings], ratings)
    return figure


def save_chart(figure: Figure, path: Path) -> None:
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=110)

"""A comparison in the terminal, and in the format that a file's suffix names."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from folkzoo.errors import InputError
from folkzoo.files import printable, write_atomically

from ..charts import chart_bytes, learning_curves, style_of
from ..comparison.compare import Comparison
from ..metrics import curves_of
from ..results import Estimate
from ..tables import write_csv
from .markup import latex_table, latex_text, markdown_table, markdown_text
from .pages import TEMPLATES
from .pages.parts import Part, chart, tabled
from .printing import print_table
from .result_tables import Table
from .wording import interval_text

FORMATS = ("html", "pdf", "svg", "png", "tex", "md", "csv")


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError(f"{path.name} must end in one of .{', .'.join(FORMATS)}")
    return suffix


def write_comparison(comparison: Comparison, path: Path) -> None:
    kind = format_of(path)
    if kind == "csv":
        write_csv(path, comparison.runs)
    elif kind in ("pdf", "svg", "png"):
        figure = _curves(comparison) if _has_curves(comparison) else _intervals(comparison)
        write_atomically(path, chart_bytes(figure, kind, dpi=200))
    else:
        write_atomically(path, {"html": _page, "tex": _latex, "md": _markdown}[kind](comparison))


def print_comparison(comparison: Comparison) -> None:
    for each in _tables(comparison):
        print_table(each.title, each.columns, each.rows)
    print(*map(printable, _notes(comparison)), sep="\n")


def _tables(comparison: Comparison) -> Iterator[Table]:
    for measure in comparison.measures:
        text = partial(interval_text, signed=not measure.lower_is_better)
        rows = [[each.name, str(each.runs), text(each), text(each.iqm)] for each in measure.groups]
        what = measure.measure + (" (lower is better)" if measure.lower_is_better else "")
        yield Table(
            f"{measure.unit.capitalize()}, {what}", "", ["group", "runs", "mean", "IQM"], rows
        )
        rows = [
            [
                f"{row.group} over {row.other}",
                interval_text(row) + ("" if row.paired_by else "*"),
                _chance_text(row.probability_of_improvement),
            ]
            for row in measure.differences
        ]
        if rows:
            columns = ["groups", "difference", "P(improvement)"]
            yield Table(f"Differences, {what}", "", columns, rows)


def _chance_text(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.mean:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"


def _notes(comparison: Comparison) -> list[str]:
    rows = [row for measure in comparison.measures for row in measure.differences]
    notes = ["95% intervals: over runs, or for a single run over deals."]
    if pairings := sorted({each for row in rows for each in row.paired_by}):
        notes.append(f"Differences are paired by {' and '.join(pairings)} where they can be.")
    if not all(row.paired_by for row in rows):
        notes.append("* Not paired.")
    return notes + comparison.notes


def _latex(comparison: Comparison) -> str:
    blocks = [
        f"{latex_text(each.title)}\\par\\nobreak\\smallskip\\noindent\n"
        + latex_table(each.columns, each.rows)
        for each in _tables(comparison)
    ]
    blocks.append(f"{{\\footnotesize {latex_text(' '.join(_notes(comparison)))}\\par}}")
    return "\\par\\noindent " + "\n\\par\\medskip\\noindent\n".join(blocks) + "\n"


def _markdown(comparison: Comparison) -> str:
    blocks = [
        f"**{markdown_text(each.title)}**\n\n{markdown_table(each.columns, each.rows)}"
        for each in _tables(comparison)
    ]
    return "\n\n".join([*blocks, markdown_text(" ".join(_notes(comparison)))]) + "\n"


def _page(comparison: Comparison) -> str:
    parts = []
    if comparison.measures:
        parts.append(chart("Results", " ".join(_notes(comparison)), _intervals(comparison)))
    if _has_curves(comparison):
        note = "Bands are 95% intervals. Thin lines are single runs, where there are under four."
        parts.append(chart("Learning curves", note, _curves(comparison)))
    parts += map(tabled, _tables(comparison))
    members = "\n".join("{group}: {run}".format_map(row) for row in comparison.runs)
    parts.append(Part("What was compared", "", code=members))
    sections = [{"title": "Side by side", "parts": parts}]
    return TEMPLATES.get_template("report.html").render(sections=sections)


def _has_curves(comparison: Comparison) -> bool:
    titles = {
        m.title for run in comparison.curves.values() for m in curves_of(run, comparison.unit)
    }
    return bool(titles.intersection(comparison.chosen or titles))


def _curves(comparison: Comparison) -> Figure:
    return learning_curves(comparison.curves, comparison.unit, comparison.axis, comparison.chosen)


def _intervals(comparison: Comparison) -> Figure:
    """A panel for each measure, with a row for each group."""
    measures = comparison.measures
    names = list(dict.fromkeys(group.name for each in measures for group in each.groups))
    labels = [textwrap.fill(printable(name), 40) for name in names]
    pitch = 0.1 + 0.17 * max(label.count("\n") + 1 for label in labels)
    width = 0.08 * min(max(map(len, labels)), 40) + 3.2 * len(measures) + 0.5
    figure = Figure(figsize=(width, 1.1 + pitch * len(names)), layout="constrained")
    row = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, measure in zip(row, measures):
        for group in measure.groups:
            line, margin = names.index(group.name), group.margin
            style = style_of(line) | {"linestyle": "", "markersize": 5}
            axes.errorbar(group.mean, line, xerr=margin, capsize=3, **style)
        title = textwrap.fill(printable(measure.measure), 32)
        axes.set_title(title, parse_math=False, fontsize=11)
        axes.set_xlabel(measure.unit, parse_math=False)
        axes.locator_params("x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_yticks(range(len(names)), labels, parse_math=False)
    row[0].set_ylim(len(names) - 0.5, -0.5)
    return figure

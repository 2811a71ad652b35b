"""One page about some run folders."""

from collections.abc import Sequence
from pathlib import Path

from ...charts import learning_curves, rating_curve
from ...config.yaml_text import dump_yaml
from ...results import (
    LUCK_OFF,
    ArenaResults,
    Estimate,
    SeedGroup,
    SweepResults,
    TrainingResults,
    TuningResults,
    all_adjusted,
    caveats,
)
from ...runs.grouping import grouped_by_settings, named_by_content
from ...runs.pooling import over_seeds
from ...runs.stored import StoredRun
from ..printing import (
    arena_summary,
    breakdown_rows,
    duration_text,
    interval_text,
    ranked,
    tuning_table,
    yardstick_rows,
)
from . import TEMPLATES
from .parts import Part, chart, heat_map, table, with_bars

_PER_GAME = "Per game, unless the row says otherwise."


def report_page(paths: Sequence[Path]) -> str:
    """Training runs that differ only in their seeds share a section."""
    sections = [
        {"title": ", ".join(str(run.path) for run in runs), "parts": _parts(runs)}
        for runs in grouped_by_settings(map(StoredRun.open, dict.fromkeys(paths)))
    ]
    return TEMPLATES.get_template("report.html").render(sections=sections)


def _parts(stored: list[StoredRun]) -> list[Part]:
    match first := stored[0].results:
        case ArenaResults():
            parts = _arena_parts(first)
        case TuningResults():
            parts = [table("Finalists", *tuning_table(first)), *_group_parts(first, first.groups)]
        case SweepResults():
            parts = _group_parts(first, first.groups)
        case TrainingResults():
            seeds = {
                str(run.path): run.results
                for run in named_by_content(stored)
                if isinstance(run.results, TrainingResults)
            }
            parts = _group_parts(first, [over_seeds("trained", seeds)]) + _training_details(first)
    if notes := [*(note for run in stored for note in run.notes), *caveats(first)]:
        parts.insert(1, Part("Read with care", "", code="\n".join(notes)))
    return [*parts, _reproduction(stored)]


def _arena_parts(results: ArenaResults) -> list[Part]:
    agents, parts = ranked(results.agents), []
    if results.failure:
        parts.append(Part("Stopped early", "An agent failed.", code=results.failure))
    if not agents:
        return parts
    names, unit = [agent.name for agent in agents], results.unit
    seconds = results.seconds_per_move
    columns = ["agent", f"{unit} per game", "time per move"]
    rows = [[a.name, interval_text(a), duration_text(seconds[a.name])] for a in agents]
    if all_adjusted(agents):
        columns.insert(2, LUCK_OFF)
        for row, agent in zip(rows, agents):
            row.insert(2, interval_text(agent.adjusted))
    if results.cross_play:
        columns += ["Nash weight", "Nash margin", "rating"]
        for row, agent in zip(rows, agents):
            nash = agent.nash
            assert nash is not None
            row += [
                f"{nash.weight:.2f}",
                f"{nash.margin:+.3f}",
                interval_text(agent.rating),
            ]
    leaderboard = table("Leaderboard", arena_summary(results) + ".", columns, rows)
    parts.append(with_bars(leaderboard, [agent.standing for agent in agents]))
    if results.cross_play:
        note = f"The row's {unit} per game against the column"
        note += f", {LUCK_OFF}." if all_adjusted(agents) else "."
        parts.append(heat_map("Cross-play", note, names, results.cross_play))
    return [*parts, table("Breakdown", _PER_GAME, ["", *names], breakdown_rows(agents))]


def _group_parts(results: SweepResults | TrainingResults, groups: list[SeedGroup]) -> list[Part]:
    seeds, unit = max(len(group.seeds) for group in groups), results.unit
    note = f"{results.game}. Intervals are over " + (f"{seeds} seeds." if seeds > 1 else "deals.")
    estimates = [row for group in groups for row in group.results]
    key = "agent" if any(row.agent for row in estimates) else "against"
    rows = [[g.name, row.label, interval_text(row)] for g in groups for row in g.results]
    columns = ["", key, f"{unit} per game"]
    drawn: Sequence[Estimate] = estimates
    if all_adjusted(estimates):
        columns, drawn = [*columns, LUCK_OFF], [row.best for row in estimates]
        rows = [[*row, interval_text(estimate)] for row, estimate in zip(rows, drawn)]
    parts = [with_bars(table("Results", note, columns, rows), drawn)] if rows else []
    if measured := yardstick_rows(groups):
        parts.append(
            table(
                "Exploitability, losses and margins",
                note,
                ["", "measure", "result", "unit"],
                measured,
            )
        )
    if curves := {g.name: g for g in groups if g.has_any_curve}:
        parts.append(chart("Learning curves", note, learning_curves(curves, unit)))
    return parts


def _training_details(results: TrainingResults) -> list[Part]:
    rows, seed = results.evaluation, f"Seed {results.seed}."
    columns = ["", *(f"against {row.opponent}" for row in rows)]
    parts = [table("Breakdown", f"{seed} {_PER_GAME}", columns, breakdown_rows(rows))]
    if snapshots := results.snapshots:
        figure = rating_curve(snapshots.ratings, results.unit)
        parts.append(chart("Rating over time", f"{seed} Its snapshots against each other.", figure))
        names = [f"{rating.steps:,}" for rating in snapshots.ratings]
        note = "By decisions trained on. Orange below the diagonal is forgetting, or a cycle."
        parts.append(heat_map("Snapshots' cross-play", note, names, snapshots.cross_play))
    return parts


def _reproduction(runs: list[StoredRun]) -> Part:
    about = runs[0].about
    versions = ", ".join(f"{name} {version}" for name, version in about.versions.items())
    commands = "\n".join(f"folkzoo run config.yaml seed={run.about.seed}" for run in runs)
    config = dump_yaml(about.config)
    note = f"Run with {versions}, on {about.platform} with {about.cores} cores."
    for change in about.history:
        for key, (old, new) in change.extended.items():
            verb = (
                "cut" if isinstance(old, int) and isinstance(new, int) and new < old else "extended"
            )
            note += f" {key} was {verb} from {old} to {new}."
        for name in change.changed_code:
            note += f" {name} was edited during the run."
        for name in (*change.changed_files, *change.changed_objects):
            note += f" {name} was replaced during the run."
    return Part("How to reproduce it", note, code=f"{commands}\n\n# config.yaml\n{config}")

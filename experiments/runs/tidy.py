"""Stored runs as tidy tables: a row for each run, and a column for each key and result."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..metrics import COSTS, yardsticks_of
from ..results import FailedRun, Outcome, SweepResults, TrainingResults, outcomes_of
from ..tables import Row, flattened
from .folder import RunFolder
from .grouping import named_by_content
from .stored import StoredRun


def run_table(folders: str | Path | Iterable[str | Path]) -> list[dict[str, Any]]:
    """A row for each run in these folders, a sweep's runs among them: `pandas.DataFrame` takes it.

    There is a column for each key of the config, such as `train.learning_rate`, and for each
    result, such as `against.heuristic.mean`.
    """
    paths = [folders] if isinstance(folders, str | Path) else folders
    return tidy_rows([StoredRun.open(path) for path in paths])


def tidy_rows(stored: Sequence[StoredRun]) -> list[Row]:
    """A sweep's run that failed has its settings, and its `failure` in place of results."""
    entries: list[StoredRun | Row] = []
    for run in stored:
        if not isinstance(run.results, SweepResults):
            entries.append(run)
            continue
        for group, members in zip(run.results.groups, run.sweep_points().values()):
            entries += members
            entries += [_failure_row(run.path, failed) for failed in group.failed or []]
    runs = iter(named_by_content([each for each in entries if isinstance(each, StoredRun)]))
    return [each if isinstance(each, dict) else tidy_row(next(runs)) for each in entries]


def _failure_row(sweep: Path, failed: FailedRun) -> Row:
    folder = RunFolder(sweep / failed.run)
    config = folder.read_about().config if folder.has_begun else {}
    return {"run": str(folder.path), **flattened(config), "failure": failed.cause}


def tidy_row(run: StoredRun) -> Row:
    results, row = run.results, flattened({"run": str(run.path), **run.about.config})
    sizes = ("steps", *COSTS, "deals", "games")
    row |= {key: value for key, value in results if key in sizes and value is not None}
    prefix = "against" if isinstance(results, TrainingResults) else "agent"
    for name, outcome in outcomes_of(results).items():
        row |= outcome_columns(f"{prefix}.{name}", outcome)
    if isinstance(results, TrainingResults):
        for metric, figure in yardsticks_of(results).items():
            row |= flattened({metric.key: figure.to_dict()})
        if results.exploitability:
            row["nash_conv.lower_bound"] = results.exploitability.lower_bound
    return row


def outcome_columns(name: str, outcome: Outcome) -> Row:
    adjusted = {"adjusted": outcome.adjusted.bare().to_dict()} if outcome.adjusted else {}
    return flattened({name: outcome.bare().to_dict() | adjusted})

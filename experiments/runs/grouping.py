"""Which stored runs are seeds of one setting, and which of their opponents are the same."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..arena.schedule import labels_for
from ..results import ArenaResults, Result, TrainingResults, outcomes_of
from .stored import StoredRun


def grouped_by_settings(runs: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """Training runs that differ only in their seeds go together. A repeat is not another sample."""
    groups: dict[str, list[StoredRun]] = {}
    runs = list(runs)
    for run, key in zip(runs, settings_keys(runs)):
        is_repeat = any(other.about.seed == run.about.seed for other in groups.get(key, []))
        stands_alone = is_repeat or not isinstance(run.results, TrainingResults)
        groups.setdefault(str(run.path) if stands_alone else key, []).append(run)
    return list(groups.values())


def first_of_each(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """For each run, the first with its settings and seed: itself, unless it is a repeat."""
    firsts: dict[tuple[str, int], StoredRun] = {}
    return [
        firsts.setdefault((key, run.about.seed), run) for run, key in zip(runs, settings_keys(runs))
    ]


def settings_keys(runs: Sequence[StoredRun]) -> list[str]:
    """A key for each run. It is equal for runs that differ only in their seeds."""
    # Runs of earlier releases have no digest of their rules, which is no sign of an edit.
    rules_differ = len({each for run in runs for each in run.about.rules.values()}) > 1
    keys = []
    for run in runs:
        about, config = run.about, run.config_by_content
        shared = {key: each for key, each in config.items() if key not in ("seed", "compute")}
        files = sorted({file.sha256 for file in about.files.values() if not file.is_source})
        inputs = about.model_dump(include={"code", "history"})
        rules = about.rules if rules_differ else None
        keys.append(json.dumps([shared, files, inputs, rules], sort_keys=True))
    return keys


def have_edited_rules(runs: Sequence[StoredRun]) -> bool:
    """Whether their game's code, or its file, may have changed its rules between them."""
    digests = [each for run in runs for each in run.about.rules.items()]
    if len(digests) == len(runs) and len({digest for _, digest in digests}) == 1:
        return False
    sources = {str(run.config_by_content["game"]["name"]) for run in runs}
    return len(sources) > 1 or len(set(digests)) > len(dict(digests))


def named_by_content(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """With one name for each opponent or entrant in all their results, and no name for two.

    Where a name meant different agents in different runs, each gets the start of a digest.
    """
    first_names: dict[str, str] = {}
    for run in runs:
        for name, content in _agents_in(run):
            first_names.setdefault(content, name)
    meanings = defaultdict(set)
    for content, name in first_names.items():
        meanings[name].add(content)
    names = {
        content: f"{name} ({content[:6]})" if len(meanings[name]) > 1 else name
        for content, name in first_names.items()
    }
    namesakes = set(names.values()) - set(first_names.values())
    return [_renamed(run, [names[each] for _, each in _agents_in(run)], namesakes) for run in runs]


def _agents_in(run: StoredRun) -> list[tuple[str, str]]:
    """The name and a digest of each opponent, or of each entrant."""
    names, config = [*outcomes_of(run.results)], run.config_by_content
    contents = config["arena"]["agents"] if "arena" in config else config["evaluation"]["opponents"]
    numbered = labels_for([*map(json.dumps, contents)])
    if isinstance(run.results, TrainingResults) and run.results.margin:
        names.append(run.results.margin.opponent)
        numbered.append(json.dumps(config["evaluation"]["margin_over"]))
    return [(n, hashlib.sha256(each.encode()).hexdigest()) for n, each in zip(names, numbered)]


def _renamed(run: StoredRun, names: list[str], namesakes: set[str]) -> StoredRun:
    results, by_old_name = run.results, {old: new for (old, _), new in zip(_agents_in(run), names)}

    def renamed(rows: Sequence[Result], key: str) -> list[Result]:
        return [row.model_copy(update={key: by_old_name[getattr(row, key)]}) for row in rows]

    if isinstance(results, TrainingResults):
        rows: dict[str, Any] = {
            "evaluation": renamed(results.evaluation, "opponent"),
            "curve": renamed(results.curve, "opponent"),
        }
        if results.margin:
            rows["margin"] = renamed([results.margin], "opponent")[0]
            rows["margin_curve"] = renamed(results.margin_curve or [], "opponent") or None
        results = results.model_copy(update=rows)
    elif isinstance(results, ArenaResults):
        results = results.model_copy(update={"agents": renamed(results.agents, "name")})
    own = tuple(name for name in names if name in namesakes)
    return replace(run, results=results, namesakes=own)

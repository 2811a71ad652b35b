"""Which stored runs are seeds of one setting, and which of their opponents are the same."""

import hashlib
import json
from collections import Counter, defaultdict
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
    """Equal for runs that differ at most in their seeds: in no setting, code or model.

    First weights that several runs share are a setting. Those of one run alone go with its seed.
    """
    pairs = []
    for run in runs:
        about, config = run.about, run.config_by_content
        shared = {key: each for key, each in config.items() if key not in ("seed", "compute")}
        files = sorted({file.sha256 for file in about.files.values() if not file.is_source})
        key = json.dumps(
            [shared, files, about.model_dump(include={"code", "history"})], sort_keys=True
        )
        network = about.objects.get("train.network", {})
        pairs.append((key, network["sha256"] if "shape" in network else ""))
    counts = Counter(pairs)
    return [key + weights * (counts[key, weights] > 1) for key, weights in pairs]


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

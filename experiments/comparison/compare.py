"""Measuring groups, from their stored results or on fresh deals, and summing them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from folkzoo.agents.search.defaults import luck_judge
from folkzoo.agents.specs import AgentLike, shared_agent
from folkzoo.envs import InputError, make_game
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike, stored_game
from folkzoo.envs.specs.job import job
from folkzoo.envs.specs.objects import as_spec
from folkzoo.envs.streams import root_key
from folkzoo.envs.validation import require_whole

from ..arena.evaluation import contest_against, played
from ..arena.intervals import student_reach
from ..arena.shard import SEES_ALL
from ..arena.totals import Totals
from ..compute.workers import Workers
from ..reports.printing import caveats, has_adjusted
from ..reports.progress import Report, silent
from ..runs.pooling import pooled_curves
from ..runs.stored import StoredRun, estimate_columns, tidy_row
from .bootstrap import Bootstrap, Scores, interquartile_mean, mean
from .groups import Member, Sources, groups_of

_DEALS = 2000
_BATCHES = 64
_MOST_FOR_ALL_PAIRS = 5


@dataclass
class _Measured:
    unit: str
    scores: dict[str, dict[str, Scores]]
    """By measure, such as `against heuristic`, and then by group."""
    runs: list[dict[str, Any]]
    notes: list[str]


def compare_runs(
    sources: Sources,
    *,
    against: Sequence[AgentLike] = (),
    deals: int | None = None,
    game: GameLike | None = None,
    seed: int = 0,
    report: Report = silent,
) -> dict[str, Any]:
    """Runs, sweeps and agents side by side. It returns what `folkzoo compare --json` prints.

    `sources` is a list of run folders and agents, or a dict from your own names to such lists. The
    runs' stored results are used, unless there is an agent among them, or `against`, `deals` or
    `game` is given: then all play the same fresh deals.
    """
    if deals is not None:
        require_whole("deals", deals, 2)
    with job():
        groups, failures = groups_of(sources)
        runs = {
            name: [member for member in members if isinstance(member, StoredRun)]
            for name, members in groups.items()
        }
        try:
            if runs == groups and not (against or deals or game):
                measured = _from_results(runs)
            else:
                first = next((own[0] for own in runs.values() if own), None)
                given = [against] if isinstance(against, str) else against
                opponents = list(dict.fromkeys(map(as_spec, given))) or _opponents_of(first)
                played_game = _game_of(first) if game is None else make_game(game)
                measured = _afresh(groups, played_game, opponents, deals or _DEALS, seed, report)
            curves = {
                name: pooled_curves([run.results for run in own])
                for name, own in runs.items()
                if len(own) == len(groups[name])
            }
        except (KeyError, TypeError, IndexError) as error:
            raise InputError(f"the results of one of these runs are damaged: {error!r}") from error
    return {
        "kind": "comparison",
        "unit": measured.unit,
        "measures": [_summed_up(name, scores, seed) for name, scores in measured.scores.items()],
        "curves": {name: found for name, found in curves.items() if any(found.values())},
        "runs": measured.runs,
        "notes": measured.notes + failures,
    }


def _from_results(groups: dict[str, list[StoredRun]]) -> _Measured:
    everything = [run for runs in groups.values() for run in runs]
    if len(games := {run.about.config["game"]["name"] for run in everything}) > 1:
        raise InputError(f"these runs are of different games: {', '.join(sorted(games))}")
    rows: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for name, runs in groups.items():
        for run in runs:
            found = {f"against {r['opponent']}": r for r in run.results.get("evaluation", [])}
            found |= {row["name"]: row for row in run.results.get("agents", [])}
            for measure, row in found.items():
                own = rows.setdefault(measure, {}).setdefault(name, [])
                own.append(row | {"seed": run.results["seed"]})
    if not rows:
        raise InputError("these runs have no results to compare; --against plays them afresh")
    is_adjusted = has_adjusted([r for each in rows.values() for own in each.values() for r in own])

    def scores(own: list[dict[str, Any]]) -> Scores:
        chosen = [row["adjusted"] if is_adjusted else row for row in own]
        error = np.diff(chosen[0]["ci95"])[0] / 2 / student_reach(10**6) if len(own) == 1 else 0
        results = np.array([[row["mean"]] for row in chosen])
        return Scores(results, tuple(row["seed"] for row in own), error)

    notes = [note for run in everything for note in caveats(run.results)]
    if len(rules := {run.results["game"] for run in everything}) > 1:
        notes.append(f"The runs have different rules: {'; '.join(sorted(rules))}")
    return _Measured(
        everything[0].results["unit"],
        {m: {name: scores(own) for name, own in each.items()} for m, each in rows.items()},
        [{"group": name, **tidy_row(run)} for name, runs in groups.items() for run in runs],
        list(dict.fromkeys(["Results have the luck taken out."] * is_adjusted + notes)),
    )


def _afresh(
    groups: dict[str, list[Member]],
    game: AnyGame,
    opponents: list[str],
    deals: int,
    seed: int,
    report: Report,
) -> _Measured:
    members = [(name, member) for name, own in groups.items() for member in own]
    judge, notes = luck_judge(game, None), [f"All played the same {deals:,} fresh deals of {game}."]
    notes += ["Results have the luck taken out."] * bool(judge)
    for spec in [*(_spec_of(member) for _, member in members), *opponents]:
        agent = shared_agent(spec, game)
        notes += [f"{spec}{SEES_ALL}"] * agent.sees_all
        notes += [f"{spec}: transferred from {agent.transferred_from}"] * bool(
            agent.transferred_from
        )

    results: dict[tuple[str, str], list[Any]] = {}
    rows = []
    for number, (name, member) in enumerate(members):
        report(number / len(members), name)
        row = tidy_row(member) if isinstance(member, StoredRun) else {"run": str(member)}
        row = {key: cell for key, cell in row.items() if not key.startswith("against.")}
        for opponent in opponents:
            contest = contest_against(game, _spec_of(member), opponent, seed, "compare", judge)
            totals = played(contest, deals, Workers(), silent)
            results.setdefault((opponent, name), []).append(_batches(totals))
            row |= estimate_columns(f"against.{opponent}", totals.pairing(0))
        rows.append({"group": name, **row})
    scores = {
        f"against {opponent}": {
            name: Scores(np.array(results[opponent, name]), tuple(map(_seed_of, own)))
            for name, own in groups.items()
        }
        for opponent in opponents
    }
    return _Measured(game.result_unit, scores, rows, notes)


def _batches(totals: Totals) -> Any:
    """Results on batches of deals, whose plain mean is the whole result."""
    sums = (totals.group_adjusted if totals.contest.judge else totals.group_scores)[:, 0]
    count = min(_BATCHES, totals.deals)
    batches = np.arange(len(sums)) % count
    average, deals = sums.sum() / totals.deals, np.bincount(batches, totals.group_deals)
    misses = np.bincount(batches, sums) - average * deals
    return (average + misses / deals.mean()) / totals.scale


def _spec_of(member: Member) -> str:
    return str(member.path.absolute()) if isinstance(member, StoredRun) else member


def _seed_of(member: Member) -> int | None:
    return member.results["seed"] if isinstance(member, StoredRun) else None


def _game_of(run: StoredRun | None) -> AnyGame:
    if run is None:
        raise InputError("say which game these agents play, with --game")
    return stored_game(run.about.config["game"], None, trust=False)


def _opponents_of(run: StoredRun | None) -> list[str]:
    """A stored spec could name code, so only a plain name is taken over."""
    stored = run.about.config.get("evaluation", {}).get("opponents", []) if run else []
    return [spec for spec in stored if spec.isidentifier()] or ["heuristic"]


def _summed_up(measure: str, groups: dict[str, Scores], seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(root_key(seed, "bootstrap") % 2**64)
    bootstrap, names = Bootstrap(rng, next(iter(groups.values())).results.shape[1]), list(groups)
    pairs = list(combinations(names, 2))
    return {
        "measure": measure,
        "groups": [
            {
                "name": name,
                "runs": len(scores),
                **bootstrap.summary(scores, mean),
                "iqm": bootstrap.summary(scores, interquartile_mean),
            }
            for name, scores in groups.items()
        ],
        "differences": [
            {
                "group": name,
                "other": other,
                **bootstrap.difference(groups[name], groups[other]),
                "probability_of_improvement": bootstrap.improvement(groups[name], groups[other]),
            }
            for other, name in (
                pairs if len(names) <= _MOST_FOR_ALL_PAIRS else pairs[: len(names) - 1]
            )
        ],
    }

"""Measuring groups, from their stored results or on fresh deals, and summing them up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np

from folkzoo.agents.networks.model_file import CHAMPION, champion_knows
from folkzoo.agents.registry import BUILT_IN, AgentLike, load_agent
from folkzoo.agents.search.defaults import luck_judge
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike, full_name, load_game, stored_game
from folkzoo.envs.streams import root_key
from folkzoo.envs.validation import require_whole
from folkzoo.errors import InputError, unknown
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name

from ..arena.contest import SEES_ALL
from ..arena.evaluation import contest_against, played
from ..arena.schedule import labels_for
from ..arena.totals import Totals
from ..measures import MEASURES
from ..metrics import Axis, Metric, curves_of, metrics_named, with_final_points, yardsticks_of
from ..metrics import against as against_metric
from ..progress import Report, silent
from ..results import (
    CurvePoint,
    Curves,
    Entrant,
    Estimate,
    Result,
    TrainingResults,
    all_adjusted,
    caveats,
    outcomes_of,
    transfer_notes,
)
from ..runs.grouping import have_edited_rules, named_by_content
from ..runs.pooling import pooled_curves
from ..runs.stored import StoredRun
from ..runs.tidy import outcome_columns, tidy_row
from ..statistics import NORMAL_QUANTILE
from ..tables import Row
from .groups import Member, Sources, groups_of, require_models, runs_of
from .summaries import (
    BATCHES,
    Bootstrap,
    FreshDeals,
    Scores,
    batch_means,
    difference,
    mean_over_runs,
)

_DEALS = 2000
_MOST_FOR_ALL_PAIRS = 5
_ADJUSTED = "Results have the luck taken out."


class GroupScore(Estimate):
    name: str
    runs: int
    iqm: Estimate


class GroupDifference(Estimate):
    group: str
    other: str
    paired_by: list[str]
    probability_of_improvement: Estimate | None


class Standings(Result):
    measure: str
    """Such as `against heuristic`."""
    unit: str
    lower_is_better: bool
    groups: list[GroupScore]
    differences: list[GroupDifference]


class Comparison(Result):
    kind: Literal["comparison"] = "comparison"
    unit: str
    measures: list[Standings]
    curves: dict[str, Curves]
    axis: Axis
    chosen: list[str] | None = None
    """The measures that were asked for."""
    runs: list[dict[str, Any]]
    """A flat `Row` for each."""
    notes: list[str]


@dataclass
class _Measured:
    unit: str
    scores: dict[Metric, dict[str, Scores]]
    """By measure, and then by group."""
    runs: list[Row]
    notes: list[str]


def compare_runs(
    sources: Sources,
    *,
    against: Sequence[AgentLike] = (),
    deals: int | None = None,
    game: GameLike | None = None,
    seed: int = 0,
    measures: Sequence[str] = (),
    axis: str = "steps",
    report: Report = silent,
) -> dict[str, Any]:
    """Runs, sweeps and agents side by side. It returns what `folkzoo compare --json` prints.

    `sources` is a list of run folders and agents, or a dict from your own names to such lists. The
    runs' stored results are used, unless there is an agent among them, or `against`, `deals` or
    `game` is given: then all play the same fresh deals. A run, a sweep or a pattern takes a model's
    settings, as in `runs/mine:trust=true`. A tuned config such as `senet/ppo` stands for its
    reference results. `measures` keeps only those, such as `exact_loss` or `heuristic`. With an
    `axis` of `seconds`, `cpu_seconds` or `moves`, the points of the curves get that figure too.
    """
    return compare(sources, against, deals, game, seed, measures, axis, report).to_dict()


def compare(
    sources: Sources,
    against: Sequence[AgentLike],
    deals: int | None,
    game: GameLike | None,
    seed: int,
    measures: Sequence[str],
    axis: str,
    report: Report,
) -> Comparison:
    if (chosen_axis := normal_name(axis)) not in get_args(Axis):
        raise InputError(unknown("axis", axis, get_args(Axis)))
    if deals is not None:
        require_whole("deals", deals, 2)
    groups, notes = groups_of(sources)
    members = [member for own in groups.values() for member in own]
    named = iter(named_by_content(runs_of(members)))
    runs = {name: [next(named) for _ in runs_of(own)] for name, own in groups.items()}
    trainings = {
        name: [run for run in own if isinstance(run.results, TrainingResults)]
        for name, own in runs.items()
        if all(member.has_stored_results for member in groups[name])
    }
    curves = _pooled_curves(trainings, chosen_axis)

    def chosen_among(metrics: Iterable[Metric], unit: str) -> list[Metric]:
        drawn = [metric for each in curves.values() for metric in curves_of(each, unit)]
        names = [measures] if isinstance(measures, str) else measures
        return metrics_named(names, [*metrics, *drawn])

    if all(member.has_stored_results for member in members) and not (against or deals or game):
        measured = _from_results(runs)
        chosen = chosen_among(measured.scores, measured.unit)
    else:
        loader, first = Loader(), next(iter(runs_of(members)), None)
        given = map(Spec.of, [against] if isinstance(against, str) else against)
        game = load_game(_game_of(first) if game is None else game, loader)
        opponents = list(dict.fromkeys(given)) or _opponents_of(first, game)
        in_play = [against_metric(label, game.result_unit) for label in labels_for(opponents)]
        if (chosen := chosen_among(in_play, game.result_unit)) and not {*chosen} & {*in_play}:
            raise InputError(
                f"fresh deals give results against opponents, and no {chosen[0].title}. "
                "Compare only runs, or use `folkzoo score`"
            )
        measured = _afresh(groups, game, opponents, deals or _DEALS, seed, loader, report)
    tabled = [metric for metric in chosen or measured.scores if metric in measured.scores]
    notes += _lacking(chosen, groups, measured, curves)
    notes = _single_seeds(runs) + _not_drawn(groups, curves) + notes
    notes += _unequal_cores(runs) if chosen_axis == "seconds" else []
    return Comparison(
        unit=measured.unit,
        measures=[_measure(metric, measured.scores[metric], seed) for metric in tabled],
        curves=curves,
        axis=chosen_axis,
        chosen=[metric.title for metric in chosen] or None,
        runs=measured.runs,
        notes=measured.notes + notes,
    )


def _lacking(
    chosen: list[Metric], names: Iterable[str], measured: _Measured, curves: dict[str, Curves]
) -> list[str]:
    """A note for each group that is in neither the table nor the panel of a chosen measure."""
    hints = {measure.key: f" Set evaluation.{measure.switch}." for measure in MEASURES}
    return [
        f"{name} did not measure this: {metric.title}.{hints.get(metric.key, '')}"
        for metric in chosen
        for name in names
        if name not in measured.scores.get(metric, {})
        and metric not in curves_of(curves.get(name, Curves(curve=[])), measured.unit)
    ]


def _unequal_cores(runs: dict[str, list[StoredRun]]) -> list[str]:
    names: dict[int, dict[str, None]] = {}
    for name, own in runs.items():
        for results in (run.results for run in own if isinstance(run.results, TrainingResults)):
            names.setdefault(results.threads, {})[name] = None
    if len(names) < 2:
        return []
    counts = "; ".join(f"{threads} for {', '.join(own)}" for threads, own in names.items())
    return [f"The seconds are on different numbers of threads: {counts}."]


def _not_drawn(names: Iterable[str], curves: dict[str, Curves]) -> list[str]:
    if curves and (missing := [name for name in names if name not in curves]):
        return [f"The learning curves leave out what has none: {', '.join(missing)}."]
    return []


def _single_seeds(runs: dict[str, list[StoredRun]]) -> list[str]:
    names = [name for name, own in runs.items() if len(own) == 1]
    if not names or len(runs) == 1:
        return []
    note = f"One seed only: {', '.join(names)}. "
    if any(len(own) > 1 for own in runs.values()):
        note += "A difference to several seeds assumes that its seeds would vary as theirs do. "
    return [note + "Its other intervals are of that one model, and not of its method."]


def _pooled_curves(trainings: dict[str, list[StoredRun]], axis: Axis) -> dict[str, Curves]:
    """By group. If no run has a curve, there are none."""
    results = (run.results for own in trainings.values() for run in own)
    if not any(isinstance(each, Curves) and each.has_any_curve for each in results):
        return {}
    pooled = {
        name: pooled_curves([_curves(run, axis) for run in own]) for name, own in trainings.items()
    }
    return {name: each for name, each in pooled.items() if each.has_any_curve}


def _curves(run: StoredRun, axis: Axis) -> Curves:
    """Each point gets its place on the axis."""
    assert isinstance(run.results, TrainingResults)
    curves = with_final_points(run.results)
    if axis == "steps":
        return curves

    def timed(points: list[CurvePoint]) -> list[CurvePoint]:
        return [p.model_copy(update={axis: run.cost_at(axis, p.steps)}) for p in points]

    others = {name: timed(points) for name, points in curves.by_name.items()}
    return curves.model_copy(update={"curve": timed(curves.curve)}).with_curves(others)


def _from_results(groups: dict[str, list[StoredRun]]) -> _Measured:
    everything = [run for runs in groups.values() for run in runs]
    if len(games := {full_name(run.about.config["game"]) for run in everything}) > 1:
        raise InputError(f"these runs are of different games: {', '.join(sorted(games))}")
    if have_edited_rules(everything):
        raise InputError(
            f"the code of {min(games)} changed between these runs; --game plays them afresh"
        )
    is_adjusted = all_adjusted(
        [each for run in everything for each in outcomes_of(run.results).values()]
    )
    rows: dict[Metric, dict[str, list[tuple[int, Estimate]]]] = {}
    for name, runs in groups.items():
        for run in runs:
            for metric, figure in _figures(run, everything[0].results.unit, is_adjusted).items():
                rows.setdefault(metric, {}).setdefault(name, []).append((run.about.seed, figure))
    if not rows:
        raise InputError("these runs have no results to compare; --against plays them afresh")

    def scores(own: list[tuple[int, Estimate]]) -> Scores:
        chosen = [figure for _, figure in own]
        error = chosen[0].margin / NORMAL_QUANTILE if len(own) == 1 else 0
        return Scores(
            np.array([[each.mean] for each in chosen]), tuple(seed for seed, _ in own), error
        )

    notes = [_ADJUSTED] if is_adjusted else []
    notes += [note for run in everything for note in caveats(run.results)]
    if any(run.namesakes for run in everything):
        notes.append(
            "One name did not surely mean one agent in these runs, so their results stand apart, "
            "each with a digest. With --against, all meet the same one."
        )
    if any(run.is_reference for run in everything):
        notes.append("These are the runs' own figures. `folkzoo score` gives the benchmark's.")
    if len(rules := {run.results.game for run in everything}) > 1:
        notes.append(f"The runs have different rules: {'; '.join(sorted(rules))}")
    return _Measured(
        everything[0].results.unit,
        {m: {name: scores(own) for name, own in each.items()} for m, each in rows.items()},
        [{"group": name, **tidy_row(run)} for name, runs in groups.items() for run in runs],
        list(dict.fromkeys(notes)),
    )


def _figures(run: StoredRun, unit: str, is_adjusted: bool) -> dict[Metric, Estimate]:
    figures: dict[Metric, Estimate] = {}
    for label, outcome in outcomes_of(run.results).items():
        metric = against_metric(label, unit)
        if isinstance(outcome, Entrant):  # whose result depends on who else played
            title = " beside ".join([label, *(n for n in run.namesakes if n != label)])
            metric = metric._replace(key=label, title=title)
        figures[metric] = outcome.best if is_adjusted else outcome
    return figures | (
        yardsticks_of(run.results) if isinstance(run.results, TrainingResults) else {}
    )


def _afresh(
    groups: dict[str, list[Member]],
    game: AnyGame,
    opponents: list[Spec],
    deals: int,
    seed: int,
    loader: Loader,
    report: Report,
) -> _Measured:
    members = [(name, member) for name, own in groups.items() for member in own]
    judge, notes = luck_judge(game, None), [f"All played the same {deals:,} fresh deals of {game}."]
    if judge:
        notes.append(_ADJUSTED)
    require_models(groups, game, loader)
    for spec in [*(member.spec for _, member in members), *opponents]:
        agent = load_agent(spec, game, loader)
        if agent.sees_all:
            notes.append(f"{spec}{SEES_ALL}")
        notes += transfer_notes(spec.text, agent.transferred_from)
    labels = labels_for(opponents)
    results: dict[tuple[str, str], list[FreshDeals]] = {}
    rows = []
    for number, (name, member) in enumerate(members):
        report(number / len(members), name)
        row: Row = {"run": str(member.spec)} if member.run is None else tidy_row(member.run)
        row = {key: cell for key, cell in row.items() if not key.startswith("against.")}
        for label, opponent in zip(labels, opponents):
            contest = contest_against(game, member.spec, opponent, seed, loader, "compare", judge)
            totals = played(contest, deals)
            results.setdefault((label, name), []).append(_batches(totals, member))
            row |= outcome_columns(f"against.{label}", totals.pairing(0))
        rows.append({"group": name, **row})
    scores = {
        against_metric(label, game.result_unit): {
            name: _scores(results[label, name], own) for name, own in groups.items()
        }
        for label in labels
    }
    return _Measured(game.result_unit, scores, rows, notes)


def _batches(totals: Totals, member: Member) -> FreshDeals:
    """One member's results, in the game's unit."""
    sums = (totals.group_adjusted if totals.contest.judge else totals.group_scores)[:, 0]
    batches = np.arange(len(sums)) % min(BATCHES, totals.deals)
    sums, sizes = (np.bincount(batches, each).astype(float) for each in (sums, totals.group_deals))
    agents = frozenset([member.spec])
    return FreshDeals(sums / totals.scale, sizes, totals.rare_result / totals.scale, agents)


def _scores(played: list[FreshDeals], members: list[Member]) -> Scores:
    sums, sizes = np.array([each.sums for each in played]), played[0].sizes
    seeds = tuple(None if member.run is None else member.run.about.seed for member in members)
    rare_result = max(each.rare_result for each in played)
    agents = frozenset(agent for each in played for agent in each.agents)
    fresh = FreshDeals(sums.mean(axis=0), sizes, rare_result, agents)
    return Scores(batch_means(sums, sizes), seeds, fresh=fresh)


def _game_of(run: StoredRun | None) -> AnyGame:
    if run is None:
        raise InputError("say which game these agents play, with --game")
    return stored_game(run.about.config["game"], None, trust=False)


def _opponents_of(run: StoredRun | None, game: AnyGame) -> list[Spec]:
    """A stored spec could name code or another file than then, so only ours are taken over."""
    stored = run.about.config.get("evaluation", {}).get("opponents", []) if run else []
    ours = BUILT_IN.keys() - (set() if champion_knows(game) else {CHAMPION})
    return [*map(Spec.of, [name for name in stored if normal_name(name) in ours] or ["heuristic"])]


def _measure(metric: Metric, groups: dict[str, Scores], seed: int) -> Standings:
    rng = np.random.default_rng(root_key(seed, "bootstrap") % 2**64)
    bootstrap, names = Bootstrap(rng, next(iter(groups.values())).results.shape[1]), list(groups)
    summaries = [
        GroupScore(
            name=name,
            runs=len(scores),
            **dict(mean_over_runs(scores)),
            iqm=bootstrap.middle(scores),
        )
        for name, scores in groups.items()
    ]
    pairs, differences = list(combinations(names, 2)), []
    for other, name in pairs if len(names) <= _MOST_FOR_ALL_PAIRS else pairs[: len(names) - 1]:
        gap, paired_by = difference(groups[name], groups[other])
        higher, lower = (other, name) if metric.lower_is_better else (name, other)
        chance = bootstrap.improvement(groups[higher], groups[lower])
        differences.append(
            GroupDifference(
                group=name,
                other=other,
                paired_by=paired_by,
                probability_of_improvement=chance,
                **dict(gap),
            )
        )
    return Standings(
        measure=metric.title,
        unit=metric.unit,
        lower_is_better=metric.lower_is_better,
        groups=summaries,
        differences=differences,
    )

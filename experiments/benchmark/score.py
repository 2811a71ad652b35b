"""An agent's one number on a task of the benchmark."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent
from folkzoo.agents.networks.model_file import training_config
from folkzoo.agents.referee import MoveError
from folkzoo.agents.registry import load_agent
from folkzoo.agents.solvers.agent_policy import states_its_policy
from folkzoo.agents.solvers.whole_tree import TreeTooLargeError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import load_game
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores
from folkzoo.specs import Spec

from ..analysis.grading import benchmark_for, losses_of, mean_loss, split_positions
from ..arena.evaluation import both_ways, contest_against, played
from ..comparison.groups import Member, Sources, groups_of, require_models
from ..comparison.summaries import BATCHES, batch_means
from ..compute.settings import ComputeSettings, make_workers
from ..compute.workers import Workers
from ..exploit.measure import greedy_notes
from ..exploit.small_games import whole_deal_response
from ..metrics import COSTS, EXACT_LOSS, Metric, margin_over, nash_conv
from ..progress import Report, silent
from ..results import Estimate, Result, TrainingResults, transfer_notes
from ..runs.references import Measured, fixed_agents_of, references_of
from ..statistics import NORMAL_QUANTILE, crossed_sum
from ..tasks import OPPONENT, VERSION, Task, task_named
from .uses import help_notes, uses_of

_STORED_PRECISION = 1e-5


class Score(Estimate):
    """Of one agent, or the mean of some runs with an interval over their seeds and the deals."""

    name: str
    runs: int = 1
    by_run: list[float] | None = None
    tied_with: list[str]
    """Those from which its difference is not clear of zero. A reference lists only references."""
    uses: list[str] | None
    steps: int | None = None
    moves: int | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    """These four are the means over its runs, if all have recorded them."""


class _Row(NamedTuple):
    name: str
    members: Sequence[Member]
    measured: Sequence[Measured]
    score: Estimate


class Scores(Result):
    task: str
    version: int = VERSION
    metric: str
    measure: str
    """The metric in words."""
    unit: str
    lower_is_better: bool
    agents: list[Score]
    references: list[Score]
    notes: list[str]


def score_agents(task: str, agents: Sources, *, report: Report = silent) -> dict[str, Any]:
    """Each agent's number on a task of the benchmark, as `folkzoo score --json` prints it.

    `agents` are as for `compare_runs`: agents, run folders or sweeps. Runs that differ only in
    their seeds get one score, with an interval over the seeds and the deals.
    """
    return score(task_named(task), agents, report).to_dict()


def score(task: Task, sources: Sources, report: Report) -> Scores:
    loader, (groups, notes) = Loader(), groups_of(sources)
    game = load_game(task.game, loader)
    require_models(groups, game, loader)
    specs = [member.spec for members in groups.values() for member in members]
    for spec in specs:
        if (agent := load_agent(spec, game, loader)).sees_all:
            raise InputError(f"{spec} sees all cards, so it has no score")
        notes += transfer_notes(spec.text, agent.transferred_from)
    for name, members in groups.items():
        configs = (m.run.about.config if m.run else training_config(m.spec) for m in members)
        notes += dict.fromkeys(note for each in configs for note in help_notes(name, each))
    found: dict[Spec, Measured] = {}
    with make_workers(ComputeSettings(), loader) as workers:
        for number, spec in enumerate(specs):

            def report_share(share: float, _: str, number: int = number) -> None:
                report((number + share) / len(specs), f"{number} of {len(specs)} agents")

            found[spec] = score_of(task, spec, loader, workers, report_share)
            if task.metric == "nash_conv":
                notes += _policy_notes(load_agent(spec, game, loader))
    metric, references, own = metric_of(task, game), _reference_rows(task), []
    for name, members in groups.items():
        measured = [found[each.spec] for each in members]
        own.append(_Row(name, members, measured, over_runs(measured)))
    return Scores(
        task=task.name,
        metric=metric.key,
        measure=metric.title,
        unit=metric.unit,
        lower_is_better=metric.lower_is_better,
        agents=_scores(own, references + own),
        references=_scores(references, references),
        notes=notes,
    )


def score_of(
    task: Task, spec: Spec, loader: Loader, workers: Workers, report: Report = silent
) -> Measured:
    """It depends on nothing but the agent: not on its name, a seed, or the number of workers."""
    game = load_game(task.game, loader)
    agent = load_agent(spec, game, loader)
    if task.metric == "margin":
        # No training run, curve or arena has this purpose, so none of them meets these deals.
        contest = contest_against(game, spec, Spec.of(OPPONENT), 0, loader, f"score {VERSION}")
        totals = played(both_ways(contest), task.deals, workers, report)
        margins = totals.group_scores @ [0.5, -0.5] / totals.scale
        batches = np.arange(len(margins)) % BATCHES
        return _measured(totals.margin(0, 1), batches, margins, totals.group_deals)
    if task.metric == "exact_loss":
        positions = split_positions(benchmark_for(game, None, loader))[1]
        losses, games = losses_of(agent, positions, None, 0, report)[:, 0], positions.games
        # Neighbouring games have unlike players, so a batch is a stretch of them.
        places = np.unique(games, return_inverse=True)[1]
        loss = mean_loss(np.tile(losses[:, None], 3), games)
        return _measured(loss, places * BATCHES // (places.max() + 1), losses, None)
    try:
        found = whole_deal_response(agent, None, 0, usable_cores(), report, however_slow=True)
        return Measured(**dict(found.to_estimate()))
    except (MoveError, TreeTooLargeError) as error:
        raise InputError(f"{spec} has no NashConv: {error}") from None


def metric_of(task: Task, game: AnyGame) -> Metric:
    unit = game.result_unit
    metrics = margin_over(OPPONENT, unit), nash_conv(None, unit), EXACT_LOSS
    return next(metric for metric in metrics if metric.key == task.metric)


def reference_scores(task: Task) -> list[Score]:
    """The tuned baselines and the fixed agents, the best first."""
    rows = _reference_rows(task)
    return _scores(rows, rows)


def over_runs(measured: Sequence[Measured]) -> Estimate:
    """All runs met the same deals, so the luck of those does not average out."""
    return measured[0].bare() if len(measured) == 1 else crossed_sum([_table(measured)])


def _table(measured: Sequence[Measured]) -> NDArray[np.float64]:
    return np.array([each.by_batch or [each.mean] * BATCHES for each in measured])


def _measured(
    score: Estimate,
    batches: NDArray[np.intp],
    sums: NDArray[np.float64],
    sizes: NDArray[np.float64] | None,
) -> Measured:
    sums, sizes = (np.bincount(batches, each).astype(float) for each in (sums, sizes))
    return Measured(**dict(score.bare()), by_batch=batch_means(sums, sizes).tolist())


def _reference_rows(task: Task) -> list[_Row]:
    rows = [
        _Row(name, [Member(Spec.of(name))], [each], each.bare())
        for name, each in fixed_agents_of(task).items()
    ]
    for name, each in references_of(task).items():
        members = [Member.of(run, {}) for run in each.stored_runs(name)]
        rows.append(_Row(name, members, each.measured, each.score))
    return sorted(rows, key=lambda row: task.sort_key(row.score.mean))


def _scores(listed: Sequence[_Row], rows: Sequence[_Row]) -> list[Score]:
    scores = []
    for row in listed:
        runs = [each.run.results if each.run else None for each in row.members]
        spent: dict[str, Any] = {}
        for key in ("steps", *COSTS):
            by_run = [getattr(run, key) for run in runs if isinstance(run, TrainingResults)]
            if len(by_run) == len(runs) and None not in by_run:
                spent[key] = type(by_run[0])(np.mean(by_run))
        uses = [uses_of(each.spec, each.run) for each in row.members]
        scores.append(
            Score(
                name=row.name,
                runs=len(runs),
                by_run=[each.mean for each in row.measured] if len(runs) > 1 else None,
                tied_with=[each.name for each in rows if each is not row and _are_tied(row, each)],
                uses=None if None in uses else [*{w: None for each in uses for w in each or ()}],
                **spent,
                **dict(row.score),
            )
        )
    return scores


def _are_tied(one: _Row, other: _Row) -> bool:
    singles = [row for row in (one, other) if len(row.measured) == 1]
    margins = [row.score.margin for row in singles if row.measured[0].by_batch is None]
    gap = crossed_sum(
        [_table(one.measured), -_table(other.measured)],
        sum((margin / NORMAL_QUANTILE) ** 2 for margin in margins),
        has_lone_run=any(row.members[0].run for row in singles),
    )
    return abs(gap.mean) <= gap.margin + _STORED_PRECISION * abs(one.score.mean)


def _policy_notes(agent: Agent) -> list[str]:
    if states_its_policy(agent):
        return greedy_notes(agent)
    return [f"{agent.spec_text} states no probabilities, so they were estimated from its moves."]

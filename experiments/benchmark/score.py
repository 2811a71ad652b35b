"""An agent's one number on a task of the benchmark."""

from collections.abc import Sequence
from typing import Any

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

from ..analysis.grading import benchmark_for, grade, split_positions
from ..arena.evaluation import contest_against, measure_margin
from ..comparison.groups import Member, Sources, groups_of, require_models
from ..compute.settings import ComputeSettings, make_workers
from ..compute.workers import Workers
from ..exploit.measure import greedy_notes
from ..exploit.small_games import whole_deal_response
from ..metrics import EXACT_LOSS, Metric, margin_over, nash_conv
from ..progress import Report, silent
from ..results import Estimate, Result, transfer_notes
from ..runs.pooling import mean_over_runs
from ..runs.references import fixed_agents_of, references_of
from ..tasks import OPPONENT, VERSION, Task, task_named


class Score(Estimate):
    """Of one agent, or the mean of some runs with an interval over them."""

    name: str
    runs: int = 1
    by_run: list[float] | None = None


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
    their seeds get one score, with an interval over the seeds.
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
        notes += dict.fromkeys(note for each in members for note in _help_notes(name, each))
    found: dict[Spec, Estimate] = {}
    with make_workers(ComputeSettings(), loader) as workers:
        for number, spec in enumerate(specs):

            def report_share(share: float, _: str, number: int = number) -> None:
                report((number + share) / len(specs), f"{number} of {len(specs)} agents")

            found[spec] = score_of(task, spec, loader, workers, report_share)
            if task.metric == "nash_conv":
                notes += _policy_notes(load_agent(spec, game, loader))
    metric = metric_of(task, game)
    return Scores(
        task=task.name,
        metric=metric.key,
        measure=metric.title,
        unit=metric.unit,
        lower_is_better=metric.lower_is_better,
        agents=[_pooled(name, [found[m.spec] for m in own]) for name, own in groups.items()],
        references=reference_scores(task),
        notes=notes,
    )


def score_of(
    task: Task, spec: Spec, loader: Loader, workers: Workers, report: Report = silent
) -> Estimate:
    """It depends on nothing but the agent: not on its name, a seed, or the number of workers."""
    game = load_game(task.game, loader)
    agent = load_agent(spec, game, loader)
    if task.metric == "margin":
        # No training run, curve or arena has this purpose, so none of them meets these deals.
        contest = contest_against(game, spec, Spec.of(OPPONENT), 0, loader, f"score {VERSION}")
        return measure_margin(contest, task.deals, workers, report).bare()
    if task.metric == "exact_loss":
        positions = split_positions(benchmark_for(game, None, loader))[1]
        return grade(agent, positions, report=report).bare()
    try:
        found = whole_deal_response(agent, None, 0, usable_cores(), report, however_slow=True)
        return found.to_estimate()
    except (MoveError, TreeTooLargeError) as error:
        raise InputError(f"{spec} has no NashConv: {error}") from None


def metric_of(task: Task, game: AnyGame) -> Metric:
    unit = game.result_unit
    metrics = margin_over(OPPONENT, unit), nash_conv(None, unit), EXACT_LOSS
    return next(metric for metric in metrics if metric.key == task.metric)


def reference_scores(task: Task) -> list[Score]:
    """The tuned baselines and the fixed agents, the best first."""
    scores = [Score(name=name, **dict(each)) for name, each in fixed_agents_of(task).items()]
    scores += [
        Score(name=name, runs=len(each.scores), by_run=each.scores, **dict(each.score))
        for name, each in references_of(task).items()
    ]
    return sorted(scores, key=lambda each: task.sort_key(each.mean))


def _policy_notes(agent: Agent) -> list[str]:
    if states_its_policy(agent):
        return greedy_notes(agent)
    return [f"{agent.spec_text} states no probabilities, so they were estimated from its moves."]


def _help_notes(name: str, member: Member) -> list[str]:
    """What help a model had. The references start from nothing, and play only themselves."""
    config = member.run.about.config if member.run else training_config(member.spec)
    train, notes = config.get("train", {}), []
    if train.get("init"):
        notes.append(f"{name} began from the weights of {train['init']}.")
    if train.get("teacher"):
        notes.append(f"{name} learned from the teacher {train['teacher']}.")
    if baselines := train.get("opponents", {}).get("baselines"):
        notes.append(f"{name} trained against {', '.join(baselines)}.")
    return notes


def _pooled(name: str, scores: Sequence[Estimate]) -> Score:
    by_run = [each.mean for each in scores] if len(scores) > 1 else None
    return Score(name=name, runs=len(scores), by_run=by_run, **dict(mean_over_runs(scores)))

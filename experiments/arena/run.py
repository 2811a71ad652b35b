"""A whole arena: its contest, its records and its result files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from folkzoo.agents.specs import AgentLike
from folkzoo.envs import InputError, make_game
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike
from folkzoo.envs.specs.job import job
from folkzoo.envs.system.signals import noting_interrupts
from folkzoo.envs.validation import validated

from ..compute.backends import ComputeSettings, make_workers
from ..reports.progress import Report, silent
from .checkpoint import ArenaCheckpoint
from .play import deals_wanted, play_deals
from .results import arena_results
from .schedule import labels_for, make_schedule
from .settings import ArenaSettings
from .shard import Contest, Shard
from .totals import Totals


class AgentFailedError(InputError):
    """An agent raised or played illegally. `results` covers the deals before that."""

    def __init__(self, message: str, results: dict[str, Any]) -> None:
        super().__init__(message)
        self.results = results


def play_arena(
    game: GameLike,
    agents: Sequence[AgentLike],
    *,
    seed: int = 0,
    workers: int = 1,
    **settings: Any,
) -> dict[str, Any]:
    """Compare agents on duplicate deals, and return what `folkzoo arena --json` prints.

    Each agent is a spec, a class or an object. `workers` is the number of processes, which changes
    no result. The other keywords are the `arena` keys of a config, such as `deals`.
    """
    arena = validated(ArenaSettings, {"agents": agents, **settings})
    if arena.records:
        raise InputError("records need a folder: give `run` a config with arena.records")
    compute = validated(ComputeSettings, {"workers": workers})
    with job():
        results = run_arena(make_contest(make_game(game), arena, seed), arena, compute)
    if results["failure"]:
        raise AgentFailedError(results["failure"], results)
    return results


def make_contest(game: AnyGame, settings: ArenaSettings, seed: int) -> Contest:
    labels = labels_for(settings.agents)
    schedule = make_schedule(labels, game.players, settings.seating)
    return Contest(game, settings.agents, labels, schedule, seed, records=settings.records)


def run_arena(
    contest: Contest,
    settings: ArenaSettings,
    compute: ComputeSettings,
    folder: Path | None = None,
    report: Report = silent,
) -> dict[str, Any]:
    """The results. If an agent fails, they cover the deals before that, and `failure` says why."""
    contest.agents()  # so that a bad spec fails at once
    totals = Totals(contest)
    checkpoint = None if folder is None else ArenaCheckpoint(folder, totals, settings.deals)
    wanted = settings.deals if checkpoint is None else checkpoint.wanted
    with make_workers(compute) as workers, noting_interrupts() as interrupted:

        def keep(shard: Shard) -> None:
            is_stopping = interrupted.is_set()
            if checkpoint is not None:
                checkpoint.wanted = wanted
                checkpoint.add(shard, must_save=is_stopping)
            if is_stopping:
                raise KeyboardInterrupt

        while not totals.failure:
            play_deals(totals, wanted, workers, report, keep, always_use_workers=compute.is_chosen)
            if settings.precision is not None and not totals.failure:
                wanted = min(deals_wanted(totals, settings.precision), settings.max_deals)
            if totals.deals >= wanted:
                break
    if checkpoint is not None:
        checkpoint.save()  # for `resume` to extend
    results = arena_results(totals)
    if settings.precision is not None:
        results["reached_precision"] = deals_wanted(totals, settings.precision) <= totals.deals
    return results

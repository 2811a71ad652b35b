"""The arena: agents play duplicate deals until a stopping rule is met.

`schedule` says who sits where, `contest` plays a range of deals, and `play` spreads the ranges over
workers. `totals` adds them up and gives intervals, `stopping` says when to stop, and `summary`
makes the results. `luck` adjusts Senet's results for the throws, and `checkpoint` saves progress.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from folkzoo.agents.registry import AgentLike, load_agent
from folkzoo.agents.search.defaults import luck_judge
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike, load_game
from folkzoo.envs.validation import validated
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.signals import noting_interrupts
from folkzoo.specs import plain

from ..compute.settings import ComputeSettings, make_workers
from ..progress import Report, silent
from ..results import ArenaResults
from .checkpoint import ArenaCheckpoint
from .contest import Contest, Shard
from .play import play_deals
from .schedule import labels_for, make_schedule
from .settings import ArenaSettings
from .stopping import OPEN, deals_for_precision, first_check, following_check, verdict
from .summary import arena_results
from .totals import Totals


class AgentFailedError(InputError):
    """An agent raised or played illegally. `results` covers the deals before the failure."""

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
    arena = validated(ArenaSettings, plain({"agents": agents, **settings}))
    if arena.records:
        raise InputError("records need a folder: give `run` a config with arena.records")
    compute = validated(ComputeSettings, {"workers": workers})
    loader = Loader()
    results = run_arena(make_contest(load_game(game, loader), arena, seed, loader), arena, compute)
    if results.failure:
        raise AgentFailedError(results.failure, results.to_dict())
    return results.to_dict()


def make_contest(game: AnyGame, settings: ArenaSettings, seed: int, loader: Loader) -> Contest:
    """The contest that the settings describe. It loads every agent, so a bad spec fails at once."""
    labels = labels_for(settings.agents)
    schedule = make_schedule(labels, game, settings.seating)
    judge = luck_judge(game, settings.table) if settings.wants_adjusting else None
    if judge is not None:
        load_agent(judge, game, loader)
    elif settings.adjust:
        raise InputError(f"arena.adjust: nothing can judge the luck in {game.name}")
    contest = Contest(
        game, settings.agents, labels, schedule, seed, loader, records=settings.records, judge=judge
    )
    contest.agents()
    return contest


def run_arena(
    contest: Contest,
    settings: ArenaSettings,
    compute: ComputeSettings,
    folder: Path | None = None,
    report: Report = silent,
    on_stop: Callable[[Callable[[Path], None]], None] = lambda save: None,
) -> ArenaResults:
    """Play a contest until its stopping rule is met, and return the results.

    If an agent fails, the results cover the earlier deals, and their `failure` says why. If the run
    is interrupted and has no `folder`, `on_stop` gets a function that saves it into a given folder.
    """
    totals = Totals(contest, is_sequential=settings.until_decided)
    checkpoint = None if folder is None else ArenaCheckpoint(folder, totals)
    totals.next_check = first_check(totals, settings)
    saved = totals.deals
    with (
        make_workers(compute, contest.loader) as workers,
        noting_interrupts(can_drop=lambda: totals.deals == saved) as interrupted,
    ):

        def save_progress(shard: Shard) -> None:
            is_stopping = interrupted.is_set()
            if checkpoint is not None:
                checkpoint.add(shard, must_save=is_stopping)
            elif is_stopping:
                on_stop(lambda path: ArenaCheckpoint(path, totals).save())
            if is_stopping:
                raise KeyboardInterrupt

        while True:
            deals = min(totals.next_check, settings.most_deals)
            play_deals(
                totals, deals, workers, report, save_progress, always_use_workers=compute.is_chosen
            )
            if totals.failure or totals.deals < totals.next_check:
                break
            totals.next_check = following_check(totals, settings)
            if totals.next_check <= totals.deals:
                break
    if checkpoint is not None:
        checkpoint.save()  # for `resume` to extend
    return _with_verdicts(arena_results(totals), totals, settings)


def _with_verdicts(results: ArenaResults, totals: Totals, settings: ArenaSettings) -> ArenaResults:
    """Adds whether the precision was reached, or the order decided, if that was asked for."""
    if settings.precision is not None:
        is_reached = deals_for_precision(totals, settings.precision) <= totals.deals
        return results.model_copy(update={"reached_precision": is_reached})
    if not settings.until_decided:
        return results
    differences = [
        each.model_copy(update={"verdict": verdict(each, settings.tolerance)})
        for each in results.differences
    ]
    decided = bool(differences) and all(each.verdict != OPEN for each in differences)
    return results.model_copy(
        update={"differences": differences, "decided": decided, "tolerance": settings.tolerance}
    )

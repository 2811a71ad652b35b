"""Evaluation of one agent: it plays each seat or team in turn, with one opponent in the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from folkzoo.agents import Agent
from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import Spec

from ..compute.workers import Workers
from ..progress import Report, silent
from ..results import CurvePoint, Evaluation, Margin, SnapshotRatings
from .contest import Contest
from .play import play_deals
from .schedule import labels_for, pairwise, round_robin
from .summary import arena_results, breakdown
from .totals import Totals

if TYPE_CHECKING:
    from folkzoo.agents.learning.trainer import Trainer

_MAX_RATED_SNAPSHOTS = 8


def contest_against(
    game: AnyGame,
    agent: Agent | Spec,
    opponent: Spec,
    seed: int,
    loader: Loader,
    purpose: str,
    judge: str | None = None,
) -> Contest:
    """A contest of `agent`, alone or with its partners, against copies of `opponent`."""
    labels, schedule = labels_for(["trained", opponent]), pairwise([(0, 1)], game)
    return Contest(game, [agent, opponent], labels, schedule, seed, loader, purpose, judge=judge)


def played(
    contest: Contest, deals: int, workers: Workers | None = None, report: Report = silent
) -> Totals:
    """Play `deals` deals and return their totals. Raises `InputError` if an agent fails."""
    totals = Totals(contest)
    play_deals(totals, deals, workers or Workers(), report)
    if totals.failure:
        raise InputError(totals.failure)
    return totals


def evaluate(contests: Sequence[Contest], deals: int) -> list[Evaluation]:
    """Play contests made by `contest_against`, and return the agent's result in each."""
    names = labels_for([contest.names_of(contest.agents())[1] for contest in contests])
    rows = []
    for name, contest in zip(names, contests):
        totals = played(contest, deals)
        rows.append(
            Evaluation(
                opponent=name,
                transferred_from=contest.agents()[1].transferred_from,
                deals=deals,
                games=deals * contest.schedule.games_per_deal,
                truncated=totals.truncated,
                breakdown=breakdown(totals, 0),
                **dict(totals.pairing(0)),
            )
        )
    return rows


def both_ways(contest: Contest) -> Contest:
    """A contest made by `contest_against`, and as its second pairing the reverse."""
    return replace(contest, schedule=pairwise([(0, 1), (1, 0)], contest.game))


def measure_margin(contest: Contest, deals: int) -> Margin:
    """Play a contest made by `contest_against` both ways round, on the same deals."""
    found = played(both_ways(contest), deals).margin(0, 1)
    return Margin(opponent=contest.names_of(contest.agents())[1], **dict(found))


def rate_snapshots(trainer: "Trainer", deals: int) -> SnapshotRatings | None:
    """Rate a run's snapshots by a round robin. Cycles and forgetting show as later ones losing."""
    game, snapshots = trainer.game, trainer.league.snapshots[1:]
    if deals < 2 or len(snapshots) < 2:
        return None
    places = np.unique(np.linspace(0, len(snapshots) - 1, _MAX_RATED_SNAPSHOTS).round())
    chosen = [snapshots[int(place)] for place in places]
    agents = [NetworkAgent(game, snapshot.model, trainer.threads) for snapshot in chosen]
    labels = [f"{snapshot.steps:,}" for snapshot in chosen]
    schedule = round_robin(len(labels), game)
    contest = Contest(game, agents, labels, schedule, trainer.seed, Loader(), "snapshots")
    results = arena_results(played(contest, deals))
    ratings = [
        CurvePoint(steps=snapshot.steps, **dict(entrant.standing))
        for snapshot, entrant in zip(chosen, results.agents)
    ]
    return SnapshotRatings(deals=deals, ratings=ratings, cross_play=results.cross_play)

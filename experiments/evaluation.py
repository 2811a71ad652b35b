"""One agent's results against opponents: alone at a table of each, in every seat."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from folkzoo.agents import Agent
from folkzoo.agents.network import NetworkAgent
from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame

from .arena.play import play_deals
from .arena.results import arena_results, breakdown
from .arena.schedule import labels_for, make_schedule, pairwise
from .arena.shard import Contest
from .arena.totals import Totals
from .progress import Report, silent
from .workers import Workers

if TYPE_CHECKING:
    from folkzoo.agents.learning.trainer import Trainer

_MAX_RATED_SNAPSHOTS = 8


def evaluate(
    game: AnyGame,
    agent: Agent,
    opponents: Sequence[str],
    deals: int,
    seed: int,
    purpose: str,
    report: Report = silent,
) -> list[dict[str, Any]]:
    results = []
    for opponent in opponents:
        entrants: list[str | Agent] = [agent, opponent]
        labels = labels_for(["trained", opponent])
        contest = Contest(game, entrants, labels, pairwise([(0, 1)], game.players), seed, purpose)
        totals = Totals(contest)
        play_deals(totals, deals, Workers(), report)
        if totals.failure:
            raise InputError(totals.failure)
        results.append(
            {
                "opponent": contest.names_of(contest.agents())[1],
                **totals.pairing(0),
                "deals": deals,
                "games": deals * contest.schedule.games_per_deal,
                "truncated": totals.truncated,
                "breakdown": breakdown(totals, 0),
            }
        )
    return results


def snapshot_cross_play(trainer: "Trainer", deals: int) -> dict[str, Any] | None:
    """A round robin of a run's snapshots. Cycles and forgetting show as later ones losing."""
    game, snapshots = trainer.game, trainer.league.snapshots[1:]
    if deals < 2 or len(snapshots) < 2:
        return None
    places = np.unique(np.linspace(0, len(snapshots) - 1, _MAX_RATED_SNAPSHOTS).round())
    chosen = [snapshots[int(place)] for place in places]
    agents = [NetworkAgent(game, snapshot.model, trainer.threads) for snapshot in chosen]
    labels = [f"{snapshot.steps:,}" for snapshot in chosen]
    schedule = make_schedule(labels, game.players, "alone")
    totals = Totals(Contest(game, agents, labels, schedule, trainer.seed, "snapshots"))
    play_deals(totals, deals, Workers())
    results = arena_results(totals)
    ratings = [
        {"steps": snapshot.steps, **agent["rating"]}
        for snapshot, agent in zip(chosen, results["agents"])
    ]
    return {"deals": deals, "ratings": ratings, "cross_play": results["cross_play"]}

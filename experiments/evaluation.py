"""One agent's results against opponents: alone at a table of each, in every seat."""

from collections.abc import Sequence
from typing import Any

from folkzoo.agents import Agent
from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame

from .arena.play import play_deals
from .arena.results import breakdown, shown_labels
from .arena.schedule import labels_for, pairwise
from .arena.shard import Contest
from .arena.totals import Totals
from .progress import Report, silent
from .workers import Workers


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
                "opponent": shown_labels(contest)[1],
                **totals.pairing(0),
                "deals": deals,
                "games": deals * contest.schedule.games_per_deal,
                "truncated": totals.truncated,
                "breakdown": breakdown(totals, 0),
            }
        )
    return results

"""A contest's totals as results: the leaderboard, cross-play, ratings and Nash averaging.

Ratings and Nash averaging both start from the *margin* of one agent over another: half the
difference between A's result against B and B's result against A. Unlike Elo, margins keep the size
of a win, and suit any number of seats. Nash averaging is from Balduzzi, Tuyls, Pérolat and Graepel,
"Re-evaluating evaluation" (2018).
"""

from itertools import combinations

import numpy as np

from folkzoo.agents import Agent, TextAgent
from folkzoo.agents.adapters.text_agent import AnswerCounts
from folkzoo.agents.solvers.matrix_games import max_entropy_nash

from ..results import (
    ArenaResults,
    BreakdownRow,
    CrossPlay,
    Difference,
    Entrant,
    Estimate,
    NashAverage,
)
from ..statistics import ratio_of
from .totals import Totals


def arena_results(totals: Totals) -> ArenaResults:
    """The results of the deals played so far. With fewer than two deals, they list no agents."""
    contest = totals.contest
    game, schedule, agents = contest.game, contest.schedule, contest.agents()
    names = contest.names_of(agents)
    entrants, differences, cross_play, margins = [], [], [], None
    if totals.deals >= 2:
        entrants = [_entrant(totals, *each) for each in zip(range(len(names)), names, agents)]
        differences = [
            Difference(agent=names[one], other=names[other], **dict(totals.difference(one, other)))
            for one, other in combinations(range(len(names)), 2)
        ]
    if entrants and schedule.seating != "mixed":
        cross_play = [
            CrossPlay(
                agent=names[one],
                opponent=names[other],
                duplicate_factor=totals.duplicate_factor(index),
                **dict(totals.pairing(index)),
            )
            for index, (one, other) in enumerate(schedule.pairings)
        ]
        margins = [
            Difference(agent=names[one], other=names[other], **dict(totals.margin(one, other)))
            for one, other in combinations(range(len(names)), 2)
        ]
        entrants = [
            entrant.model_copy(update={"rating": rating, "nash": nash})
            for entrant, rating, nash in zip(entrants, ratings(totals), nash_averages(totals))
        ]
    return ArenaResults(
        complete=totals.failure is None,
        game=str(game),
        unit=game.result_unit,
        seed=contest.seed,
        seating=schedule.seating,
        deals=totals.deals,
        games=totals.deals * schedule.games_per_deal,
        truncated=totals.truncated,
        failure=totals.failure,
        agents=entrants,
        differences=differences,
        cross_play=cross_play,
        margins=margins,
        seconds_per_move=dict(zip(names, (totals.seconds / totals.moves.clip(1)).tolist())),
    )


def _entrant(totals: Totals, index: int, name: str, agent: Agent) -> Entrant:
    counts = AnswerCounts(*totals.answers[index].tolist())._asdict()
    return Entrant(
        name=name,
        sees_all=agent.sees_all,
        transferred_from=agent.transferred_from,
        table_error=agent.table_error or None,
        breakdown=breakdown(totals, index),
        **dict(totals.entrant(index)),
        **(counts if isinstance(agent, TextAgent) else {}),
    )


def breakdown(totals: Totals, entrant: int) -> list[BreakdownRow]:
    """An entrant's result in each seat, then the game's own statistics over its counted seats."""
    game = totals.contest.game
    details = totals.group_details[totals.group_deals > 0, entrant]
    scores, games, counters = np.split(details, [game.players, 2 * game.players], axis=1)
    scores = scores / totals.contest.shard_score_per_unit
    rows = {
        f"result as player_{seat}": ratio_of(scores[:, seat], games[:, seat])
        for seat in range(game.players)
    }
    for statistic in game.statistics:
        amounts = counters[:, statistic.counter] / (
            game.score_per_unit if statistic.is_score else 1
        )
        bases = games.sum(axis=1) if statistic.per is None else counters[:, statistic.per]
        rows[statistic.label] = ratio_of(amounts, bases)
    counted = {statistic.label for statistic in game.statistics if not statistic.is_score}
    return [
        BreakdownRow(name=name, is_score=name not in counted, **dict(totals.widened(row)))
        for name, row in rows.items()
    ]


def ratings(totals: Totals) -> list[Estimate]:
    """The ratings whose differences fit the margins best, by least squares. They sum to zero.

    In a round robin, each is the agent's mean margin, with its margin over itself counted as 0.
    """
    entrants, pairings = len(totals.contest.labels), np.array(totals.contest.schedule.pairings)
    signs = ((pairings == entrant) @ [1.0, -1.0] for entrant in range(entrants))
    return [totals.combination(weights, 2 * entrants).best.bare() for weights in signs]


def nash_averages(totals: Totals) -> list[NashAverage]:
    """Each agent's weight in the maximum-entropy Nash mixture, and its margin over that mixture."""
    labels, pairings = totals.contest.labels, totals.contest.schedule.pairings
    results = np.zeros((len(labels), len(labels)))
    for index, pairing in enumerate(pairings):
        results[pairing] = totals.pairing(index).best.mean
    order = np.argsort(labels)  # so that the order of the entrants changes nothing
    margins = (results - results.T)[np.ix_(order, order)] / 2
    weights = max_entropy_nash(margins)
    rows = np.round([weights, margins @ weights], 6).T[np.argsort(order)] + 0.0
    return [NashAverage(weight=weight, margin=margin) for weight, margin in rows.tolist()]

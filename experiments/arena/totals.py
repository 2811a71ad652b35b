"""Running totals over deals, in constant memory, and the intervals that follow from them."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from folkzoo.agents.adapters.text_agent import AnswerCounts

from .shard import Contest, Shard

_FEWEST_ON_EACH_SIDE = 10
GROUPS = 1024
"""Deals are also summed in this many groups, for the bootstrap and for ratios."""


class Estimate(TypedDict):
    mean: float
    ci95: list[float]


def estimate(mean: float, variance_of_mean: float, samples: int) -> Estimate:
    """Student's t interval."""
    margin = float(stdtrit(max(samples - 1, 1), 0.975) * np.sqrt(max(variance_of_mean, 0)))
    return {"mean": float(mean) + 0.0, "ci95": [float(mean - margin), float(mean + margin)]}


def mean_of(samples: NDArray[np.float64]) -> Estimate:
    return estimate(samples.mean(), samples.var(ddof=1) / len(samples), len(samples))


def ratio_of(amounts: NDArray[np.float64], bases: NDArray[np.float64]) -> dict[str, Any]:
    """One sum over another, from independent groups, by the delta method.

    That interval is far too narrow for rare events, so with too few of them there is none.
    """
    groups, base = int(np.count_nonzero(bases)), bases.sum()
    if base == 0:
        return {"mean": None, "ci95": None}
    ratio = float(amounts.sum() / base)
    misses = np.round(amounts - ratio * bases, 9)
    if min((misses > 0).sum(), (misses < 0).sum()) < _FEWEST_ON_EACH_SIDE:
        return {"mean": ratio, "ci95": None}
    return dict(estimate(ratio, np.square(misses).sum() * groups / (groups - 1) / base**2, groups))


class Totals:
    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        pairings, entrants = len(contest.schedule.pairings), len(contest.labels)
        self.deals = self.truncated = 0
        self.failure: str | None = None
        self.products = np.zeros((pairings, pairings))
        self.squares = np.zeros(pairings)
        self.seconds, self.moves = np.zeros(entrants), np.zeros(entrants, np.int64)
        self.answers = np.zeros((entrants, len(AnswerCounts())), np.int64)
        self.group_deals = np.zeros(GROUPS)
        self.group_scores = np.zeros((GROUPS, pairings))
        columns = 2 * contest.game.players + contest.game.counters
        self.group_details = np.zeros((GROUPS, entrants, columns))

    def add(self, shard: Shard) -> None:
        self.deals += len(shard.deals)
        self.truncated += shard.truncated
        self.failure = shard.failure
        self.products += shard.scores.T @ shard.scores
        self.squares += shard.squares
        self.seconds += shard.seconds
        self.moves += shard.moves
        self.answers += shard.answers
        for first in range(0, len(shard.deals), GROUPS):
            part = slice(first, first + GROUPS)
            groups = np.array(shard.deals[part]) % GROUPS
            self.group_deals[groups] += 1
            self.group_scores[groups] += shard.scores[part]
            self.group_details[groups] += shard.details[part]

    @property
    def scale(self) -> int:
        """From a pairing's score on a deal to the mean reward of one seat in one game."""
        return self.contest.schedule.scores_per_pairing * self.contest.score_per_unit

    def pairings_of(self, entrant: int) -> NDArray[np.float64]:
        return np.array([float(own == entrant) for own, _ in self.contest.schedule.pairings])

    def combination(self, weights: NDArray[np.float64], divisor: float = 1) -> Estimate:
        """A sum of pairings' results with whole-number weights, paired deal by deal."""
        mean, variance = self._moments(weights)
        scale = self.scale * divisor
        return estimate(mean / scale, variance / self.deals / scale**2, self.deals)

    def pairing(self, index: int) -> Estimate:
        return self.combination(np.eye(len(self.squares))[index])

    def entrant(self, index: int) -> Estimate:
        return self.combination(self.pairings_of(index), self.pairings_of(index).sum())

    def duplicate_factor(self, pairing: int) -> float | None:
        """How many times as many games on fresh deals would give as narrow an interval."""
        games = self.contest.schedule.scores_per_pairing
        mean, variance = self._moments(np.eye(len(self.squares))[pairing])
        single = self.squares[pairing] / (self.deals * games) - (mean / games) ** 2
        is_defined = variance > 0 and self.contest.schedule.seating != "pairs"
        return float(games * single / variance) if is_defined else None

    def _moments(self, weights: NDArray[np.float64]) -> tuple[float, float]:
        total = float(self.group_scores.sum(axis=0) @ weights)
        spread = float(weights @ self.products @ weights) - total**2 / self.deals
        return total / self.deals, spread / (self.deals - 1)

"""Running totals over deals, in constant memory, and the intervals that follow from them."""

import math

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents.adapters.text_agent import AnswerCounts

from ..results import Adjusted, Estimate, Outcome
from ..statistics import (
    around,
    fitting_factor,
    sequence_quantile,
    t_quantile,
    unseen_variance,
    with_control_variates,
)
from .contest import Contest, Shard
from .luck import count_terms

GROUPS = 1024
"""Deals are also summed in this many groups, for ratio estimates and for control variates."""
_EXTREME_SPREADS = 40
_RARE_SPREADS = 4


class Totals:
    """The sums of all deals played so far.

    With `is_sequential`, the intervals are confidence sequences, valid however early play stops.
    `next_check` is the number of deals after which an arena next checks them.
    """

    def __init__(self, contest: Contest, *, is_sequential: bool = False) -> None:
        self.contest, self.is_sequential = contest, is_sequential
        pairings, entrants = len(contest.schedule.pairings), len(contest.labels)
        self.deals = self.truncated = 0
        self.next_check = 0
        self.failure: str | None = None
        self.products = np.zeros((pairings, pairings))
        self.squares = np.zeros(pairings)
        self.seconds, self.moves = np.zeros(entrants), np.zeros(entrants, np.int64)
        self.answers = np.zeros((entrants, len(AnswerCounts())), np.int64)
        self.group_deals = np.zeros(GROUPS)
        self.group_scores = np.zeros((GROUPS, pairings))
        self.group_luck = np.zeros((GROUPS, pairings, count_terms(contest.game)))
        self._adjusted: dict[int, NDArray[np.float64]] = {}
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
            if shard.luck is not None:
                self.group_luck[groups] += shard.luck[part]
            self.group_details[groups] += shard.details[part]

    @property
    def scale(self) -> int:
        """The divisor from a pairing's score on a deal to the mean reward of a seat in a game."""
        return self.contest.schedule.scores_per_pairing * self.contest.shard_score_per_unit

    @property
    def rare_result(self) -> float:
        """How far a rare event may move a pairing's score on a deal."""
        return self._extreme(_RARE_SPREADS, 2)

    @property
    def group_adjusted(self) -> NDArray[np.float64]:
        """`group_scores` adjusted for luck by control variates."""
        if self.deals not in self._adjusted:
            unit, luck = self.contest.shard_score_per_unit, self.group_luck.swapaxes(0, 1)
            columns = [
                with_control_variates(scores / unit - terms[:, 0], terms, self.group_deals)
                for scores, terms in zip(self.group_scores.T, luck)
            ]
            self._adjusted = {self.deals: np.column_stack(columns) * unit}
        return self._adjusted[self.deals]

    def pairings_of(self, entrant: int) -> NDArray[np.float64]:
        """[pairings]: 1 for the pairings that measure this entrant, and 0 for the rest."""
        return np.array([float(own == entrant) for own, _ in self.contest.schedule.pairings])

    def combination(self, weights: NDArray[np.float64], divisor: float = 1) -> Outcome:
        """Estimate an integer-weighted sum of pairings' results over `divisor`, paired by deal."""
        total_weight, scale = np.abs(weights).sum(), self.scale * divisor

        def interval(mean: float, variance: float, sums: NDArray[np.float64]) -> Estimate:
            if self.is_sequential:
                # One pseudo-deal, extreme in every game, allows for rare results not yet seen.
                variance += (total_weight * self._extreme(_EXTREME_SPREADS, 1)) ** 2 / self.deals
            elif not self.contest.is_self_play:
                variance += unseen_variance(sums, self.group_deals, total_weight * self.rare_result)
            return around(mean / scale, self._quantile * math.sqrt(variance / self.deals) / scale)

        raw_mean, raw_variance = self._moments(weights)
        adjusted = None
        if self.contest.judge:
            mean, variance = self._adjusted_moments(weights)
            factor = raw_variance / variance if variance > 0 else None
            adjusted = Adjusted(
                **dict(interval(mean, variance, self.group_adjusted @ weights)), factor=factor
            )
        raw = interval(raw_mean, raw_variance, self.group_scores @ weights)
        return Outcome(**dict(raw), adjusted=adjusted)

    def pairing(self, index: int) -> Outcome:
        """The mean result of one pairing's entrant against its opponent."""
        return self.combination(np.eye(len(self.squares))[index])

    def entrant(self, index: int) -> Outcome:
        """An entrant's mean result over all its opponents."""
        return self.combination(self.pairings_of(index), self.pairings_of(index).sum())

    def difference(self, first: int, second: int) -> Outcome:
        """The first entrant's mean result minus the second's, paired by deal."""
        weights = self.pairings_of(first) - self.pairings_of(second)
        return self.combination(weights, self.pairings_of(first).sum())

    def margin(self, first: int, second: int) -> Outcome:
        """Half of the first entrant's result against the second, less half of the reverse."""
        signs = {(first, second): 1.0, (second, first): -1.0}
        return self.combination(
            np.array([signs.get(p, 0) for p in self.contest.schedule.pairings]), 2
        )

    def widened(self, fixed: Estimate) -> Estimate:
        """An interval for a fixed number of deals, widened if the arena may stop early."""
        if not self.is_sequential or fixed.ci95 is None:
            return fixed
        mean, factor = fixed.mean, self._quantile / t_quantile(self.deals)
        return Estimate(mean=mean, ci95=[mean + factor * (end - mean) for end in fixed.ci95])

    def duplicate_factor(self, pairing: int) -> float | None:
        """The gain from duplicate deals: how many times more games independent ones would need."""
        games = self.contest.schedule.scores_per_pairing
        mean, variance = self._moments(np.eye(len(self.squares))[pairing])
        single = self.squares[pairing] / (self.deals * games) - (mean / games) ** 2
        is_defined = variance > 0 and self.contest.schedule.seating not in ("pairs", "teams")
        return float(games * single / variance) if is_defined else None

    @property
    def _quantile(self) -> float:
        pairs = math.comb(len(self.contest.labels), 2)
        return (
            sequence_quantile(self.deals, pairs) if self.is_sequential else t_quantile(self.deals)
        )

    def _extreme(self, spreads: float, returns: float) -> float:
        """An extreme score for a pairing on a deal.

        In each game it is `spreads` standard deviations, capped at `returns` times `max_return`.
        """
        games = self.contest.schedule.scores_per_pairing
        spread = games * math.sqrt(self.squares.mean() / (self.deals * games)) or self.scale
        return min(spreads * spread, returns * self.contest.game.max_return * self.scale)

    def _moments(self, weights: NDArray[np.float64]) -> tuple[float, float]:
        total = float(self.group_scores.sum(axis=0) @ weights)
        spread = float(weights @ self.products @ weights) - total**2 / self.deals
        return total / self.deals, max(spread, 0.0) / (self.deals - 1)

    def _adjusted_moments(self, weights: NDArray[np.float64]) -> tuple[float, float]:
        is_used = self.group_deals > 0
        sums, sizes = (self.group_adjusted @ weights)[is_used], self.group_deals[is_used]
        mean = float(sums.sum()) / self.deals
        spread = float(np.sum((sums - sizes * mean) ** 2 / sizes)) / (len(sizes) - 1)
        return mean, spread * fitting_factor(self.group_luck.shape[2], len(sizes))

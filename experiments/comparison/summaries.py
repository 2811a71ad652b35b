"""Summary statistics of groups of runs, with their intervals.

The interquartile mean and the probability of improvement follow Agarwal and others, "Deep
reinforcement learning at the edge of the statistical precipice" (2021). Their percentile bootstrap
is far too narrow for the usual three to five seeds, so here the resamples only scale an interval.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from ..results import Estimate
from ..statistics import around, crossed_sum, unseen_variance

RESAMPLES = 2000
BATCHES = 64
"""Deals are resampled in so many batches."""
_ROUNDING = 1e-12
Floats = NDArray[np.float64]


class FreshDeals(NamedTuple):
    """What `unseen_variance` needs, for a group that played afresh."""

    sums: Floats
    """For each batch of deals, averaged over the members."""
    sizes: Floats
    rare_result: float
    agents: frozenset[Hashable]

    def unseen_error(self, other: "FreshDeals | None" = None) -> float:
        """Of its mean, or of its difference from the other's. The same agents differ by nothing."""
        sums, rare_result = self.sums, self.rare_result
        if other is not None:
            sums = sums - other.sums
            rare_result = (rare_result + other.rare_result) * (self.agents != other.agents)
        return math.sqrt(unseen_variance(sums, self.sizes, rare_result) / self.sizes.sum())


@dataclass(frozen=True, eq=False)
class Scores:
    """One group's results on one measure."""

    results: Floats
    """[members, batches of deals]. Stored results are one batch; fresh ones share their deals."""
    seeds: tuple[int | None, ...]
    error: float = 0.0
    """For a single stored run: its standard error over deals."""
    fresh: FreshDeals | None = None

    def __len__(self) -> int:
        return len(self.results)

    @property
    def is_one_run(self) -> bool:
        """Whether it is a single seed, whose own figures cannot show how far seeds differ."""
        return len(self) == 1 and self.seeds[0] is not None

    @property
    def means(self) -> Floats:
        return np.asarray(self.results.mean(axis=1))


def batch_means(sums: Floats, sizes: Floats) -> Floats:
    """A result for each batch. Their sizes differ, and yet the plain mean is the whole result."""
    means = sums.sum(axis=-1, keepdims=True) / sizes.sum()
    return np.asarray(means + (sums - means * sizes) / sizes.mean())


def interquartile_mean(results: Floats) -> Floats:
    """Of the middle half. A quarter is rounded down, so with under four members it is the mean."""
    size = results.shape[-1]
    return np.asarray(np.sort(results)[..., size // 4 : size - size // 4].mean(axis=-1))


def mean_over_runs(scores: Scores) -> Estimate:
    """A group's mean, with an interval over its runs and any fresh deals."""
    unseen = scores.fresh.unseen_error() if scores.fresh else 0.0
    return _unless_blind(crossed_sum([scores.results], scores.error**2 + unseen**2), scores)


def difference(one: Scores, other: Scores) -> tuple[Estimate, list[str]]:
    """The estimate, and what it is paired by. Runs with one seed met the same deals."""
    by_seed = len(set(one.seeds) - {None}) == len(one) == len(other) > 1
    by_seed = by_seed and set(one.seeds) == set(other.seeds)
    tables = [one.results, -other.results]
    if by_seed:
        tables = [one.results - other.results[[other.seeds.index(seed) for seed in one.seeds]]]
    unseen = one.fresh.unseen_error(other.fresh) if one.fresh else 0.0
    variance = one.error**2 + other.error**2 + unseen**2
    found = crossed_sum(tables, variance, has_lone_run=one.is_one_run or other.is_one_run)
    pairing = ["seed"] * by_seed + ["deal"] * (one.results.shape[1] > 1)
    return _unless_blind(found, one, other), pairing


class Bootstrap:
    """All groups are resampled with the same batches of deals, which pairs them."""

    def __init__(self, rng: np.random.Generator, batches: int) -> None:
        self._rng, self._drawn = rng, dict[Scores, Floats]()
        self._batch_weights = rng.multinomial(batches, [1 / batches] * batches, RESAMPLES) / batches

    def middle(self, scores: Scores) -> Estimate:
        """The interquartile mean. The resamples say how its error compares with the mean's."""
        whole, drawn = mean_over_runs(scores), self._resampled(scores)
        if len(scores) < 4:
            return whole
        spread = drawn.mean(axis=-1).std()
        ratio = interquartile_mean(drawn).std() / spread if spread > _ROUNDING else 1
        return around(float(interquartile_mean(scores.means)), whole.margin * ratio)

    def improvement(self, one: Scores, other: Scores) -> Estimate | None:
        """The chance that a run of the one beats a run of the other.

        If every run does, so does every resample. So the bootstrap only says how many independent
        trials the pairs are worth, and the interval is Clopper and Pearson's for so many.
        """
        if (fewest := min(len(one), len(other))) < 2:
            return None
        chance = float(_share_ahead(one.means, other.means))
        variance = np.var([*map(_share_ahead, self._resampled(one), self._resampled(other))])
        variance *= fewest / (fewest - 1)
        trials = chance * (1 - chance) / variance if variance > 0 else fewest
        trials = np.clip(trials, fewest, len(one) + len(other))
        wins, losses = chance * trials, (1 - chance) * trials
        low = betaincinv(wins, losses + 1, 0.025) if wins else 0
        high = betaincinv(wins + 1, losses, 0.975) if losses else 1
        return Estimate(mean=chance, ci95=[float(low), float(high)])

    def _resampled(self, scores: Scores) -> Floats:
        """[resamples, members]"""
        if scores not in self._drawn:
            members = self._rng.integers(len(scores), size=(RESAMPLES, len(scores)))
            means = self._batch_weights @ scores.results.T
            self._drawn[scores] = np.take_along_axis(means, members, axis=1)
        return self._drawn[scores]


def _unless_blind(found: Estimate, *groups: Scores) -> Estimate:
    """An exact figure of a single seed has no interval. One of ±0 would claim too much."""
    if found.margin < _ROUNDING and any(each.is_one_run and not each.fresh for each in groups):
        return Estimate(mean=found.mean, ci95=None)
    return found


def _share_ahead(one: Floats, other: Floats) -> float:
    return float(np.sign(one[:, None] - other).mean() + 1) / 2

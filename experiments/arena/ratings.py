"""Ratings in the game's own money, and Nash averaging.

Both start from the margin of one agent over another: half the difference between its result against
the other and the other's against it. Unlike Elo, that keeps the size of a win, and suits any table.
"""

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents.solvers.matrix_games import max_entropy_nash
from folkzoo.envs.streams import root_key

from .intervals import Estimate
from .totals import Totals

_RESAMPLES = 2000


def _margins(totals: Totals, results: NDArray[np.float64]) -> NDArray[np.float64]:
    """[..., pairings] to [..., entrants, entrants]."""
    entrants = len(totals.contest.labels)
    matrix = np.zeros((*results.shape[:-1], entrants, entrants))
    rows, columns = np.array(totals.contest.schedule.pairings).T
    matrix[..., rows, columns] = results
    return np.asarray(matrix - matrix.swapaxes(-1, -2)) / 2


def rate(totals: Totals) -> list[Estimate]:
    """The ratings whose differences fit the margins best, by least squares. They sum to zero.

    The intervals are bootstrap percentiles, over groups of whole deals.
    """
    used = totals.group_deals > 0
    scores, deals = totals.group_scores[used], totals.group_deals[used]
    rng = np.random.default_rng(root_key(totals.contest.seed, "bootstrap") % 2**64)
    draws = rng.multinomial(len(deals), np.full(len(deals), 1 / len(deals)), _RESAMPLES)
    draws = np.vstack([np.ones(len(deals)), draws])
    # Whole numbers are summed before any division, so the entrants' order cannot round differently.
    sums = _margins(totals, draws @ scores).sum(axis=-1)
    ratings = sums / (draws @ deals)[:, None] / (totals.scale * sums.shape[1])
    bounds = np.percentile(ratings[1:], [2.5, 97.5], axis=0).T
    return [{"mean": float(mean), "ci95": pair.tolist()} for mean, pair in zip(ratings[0], bounds)]


def nash_average(totals: Totals) -> list[dict[str, float]]:
    """Each agent's weight in the best mixture of agents, and its margin over that mixture."""
    margins = _margins(totals, totals.group_scores.sum(axis=0) / (totals.deals * totals.scale))
    order = np.argsort(totals.contest.labels)
    margins = margins[np.ix_(order, order)]
    weights = max_entropy_nash(margins)
    rows = np.round([weights, margins @ weights], 6).T[np.argsort(order)] + 0.0
    return [{"weight": weight, "margin": margin} for weight, margin in rows.tolist()]

"""95% confidence intervals and confidence sequences, and control variates that narrow them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from .results import Estimate

NORMAL_QUANTILE = float(ndtri(0.975))
_FEWEST_ON_EACH_SIDE = 10
_FEWEST_GROUPS = 30
_RIDGE = 1.0  # shrinks the control variates' coefficients towards 0 while there are few deals
_ENOUGH_UNUSUAL = 30
_MIXTURE = 8 / 1000  # tunes the confidence sequence to be tightest near 1,000 samples


def t_quantile(samples: int) -> float:
    """The half-width of Student's 95% interval, in standard errors."""
    return float(stdtrit(max(samples - 1, 1), 0.975))


def sequence_quantile(samples: int, sequences: int) -> float:
    """The half-width of a 95% confidence sequence, in standard errors.

    The level is split (Bonferroni) so that `sequences` of them hold jointly, at all sample sizes.
    The bound is Robbins's normal mixture with an estimated variance, as in Waudby-Smith and others,
    "Time-uniform central limit theory and asymptotic confidence sequences" (2024).
    """
    grown = samples * _MIXTURE
    return math.sqrt(2 * (1 + 1 / grown) * math.log(math.sqrt(1 + grown) * sequences / 0.05))


def unseen_variance(
    sums: NDArray[np.float64], sizes: NDArray[np.float64], rare_result: float
) -> float:
    """A correction to add to the variance of one deal, when most deals gave the same result.

    The deals with other results are then too few to estimate the variance, and there may be none.
    So one pseudo-observation is added, `rare_result` away from the rest. Its weight falls to 0 as
    the number of unusual groups rises to 30. `sums` holds the total result of each group of deals,
    and `sizes` the number of deals in each.
    """
    means = sums[sizes > 0] / sizes[sizes > 0]
    unusual = np.count_nonzero(~np.isclose(means, np.median(means), rtol=1e-9, atol=1e-9))
    if 2 * unusual >= len(means):
        return 0.0
    return float(max(1 - unusual / _ENOUGH_UNUSUAL, 0) * rare_result**2 / sizes.sum())


def around(mean: float, margin: float) -> Estimate:
    """The estimate with the interval `mean` ± `margin`."""
    return Estimate(mean=float(mean) + 0.0, ci95=[float(mean - margin), float(mean + margin)])


def estimate(mean: float, variance_of_mean: float, samples: int) -> Estimate:
    """Student's t interval."""
    return around(mean, t_quantile(samples) * np.sqrt(max(variance_of_mean, 0)))


def mean_of(samples: NDArray[np.float64]) -> Estimate:
    """The sample mean, with Student's t interval."""
    return estimate(samples.mean(), samples.var(ddof=1) / len(samples), len(samples))


def mean_of_rare(samples: NDArray[np.float64], rare_result: float) -> Estimate:
    """`mean_of`, widened by `unseen_variance` where most samples are alike."""
    unseen = unseen_variance(samples, np.ones(len(samples)), rare_result)
    return estimate(samples.mean(), (samples.var(ddof=1) + unseen) / len(samples), len(samples))


def crossed_sum(
    tables: Sequence[NDArray[np.float64]],
    other_variance: float = 0.0,
    *,
    has_lone_run: bool = False,
) -> Estimate:
    """The sum of the means of tables of [runs, batches of deals], which share their batches.

    The runs and the deals are both random (a two-way random-effects model). Each source of error
    has its own Student's t (Banerjee, 1961), so few runs widen only their part of the interval.
    Satterthwaite's joint one covers only 87% with two runs. If one table `has_lone_run`, that is
    taken to vary by seed as the other's runs do.
    """
    batches, interactions, of_runs = tables[0].shape[1], 0.0, 0.0
    for table in (each for each in tables if len(each) > 1):
        by_run = table.mean(axis=1)
        variance = by_run.var(ddof=1) * (1 / len(table) + has_lone_run)
        of_runs += t_quantile(len(table)) ** 2 * variance
        rest = table - by_run[:, None] - table.mean(axis=0) + table.mean()
        interactions += np.square(rest).sum() / ((len(table) - 1) * table.size)
    by_batch = np.sum([table.mean(axis=0) for table in tables], axis=0)
    # A run's own luck on the deals is in the runs' part already.
    of_deals = max(by_batch.var() - interactions, 0) / max(batches - 1, 1)
    quantile = t_quantile(batches) if batches > 1 else NORMAL_QUANTILE
    return around(by_batch.mean(), math.sqrt(of_runs + quantile**2 * (of_deals + other_variance)))


def ratio_of(amounts: NDArray[np.float64], bases: NDArray[np.float64]) -> Estimate:
    """The ratio `sum(amounts) / sum(bases)` over independent groups, with a delta-method interval.

    Such an interval is far too narrow for rare events. So none is given unless at least 10 groups
    lie on each side of the ratio.
    """
    groups, base = int(np.count_nonzero(bases)), bases.sum()
    if base == 0:
        return Estimate(mean=math.nan, ci95=None)
    ratio = float(amounts.sum() / base)
    residuals = np.round(amounts - ratio * bases, 9)
    if min((residuals > 0).sum(), (residuals < 0).sum()) < _FEWEST_ON_EACH_SIDE:
        return Estimate(mean=ratio, ci95=None)
    return estimate(ratio, np.square(residuals).sum() * groups / (groups - 1) / base**2, groups)


def bounded_ratio(
    amounts: NDArray[np.float64],
    least: NDArray[np.float64],
    most: NDArray[np.float64],
    bases: NDArray[np.float64],
) -> Estimate:
    """`ratio_of`, widened because each true amount is only known to lie from `least` to `most`."""
    found = ratio_of(amounts, bases)
    interval = found.ci95 if amounts.any() else [0.0, 0.0]
    if interval is None or math.isnan(found.mean):
        return found
    shifts = (np.array([least.sum(), most.sum()]) - amounts.sum()) / bases.sum()
    return Estimate(mean=found.mean, ci95=(interval + shifts).tolist())


def with_control_variates(
    sums: NDArray[np.float64], terms: NDArray[np.float64], sizes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`sums` minus their regression on `terms`, which are control variates with a true mean of 0.

    Each row is a group of deals, and `sizes` holds the number of deals in each. A group's ridge
    coefficients are fitted to all the other groups (leave-one-out), so they add no bias.
    """
    if np.count_nonzero(sizes) < _FEWEST_GROUPS:
        return sums
    inputs = np.column_stack([terms, sizes])
    penalty = np.diag([_RIDGE] * terms.shape[1] + [0])
    pulls = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T).T
    weights = sums @ pulls
    residuals = (sums - inputs @ weights) / (1 - (inputs * pulls).sum(axis=1))
    without_own = weights - pulls * residuals[:, None]
    return np.asarray(sums - (terms * without_own[:, :-1]).sum(axis=1))


def fitting_factor(terms: int, groups: int) -> float:
    """The factor that inflates the variance, because fitted coefficients make the groups dependent.

    Each coefficient costs about one group. Without this factor, 95% intervals from 35 to 50 deals
    cover only 94%.
    """
    return 1 + terms / groups

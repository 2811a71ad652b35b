"""An arena's stopping rules: stop when the intervals are narrow enough, or the ranking is known."""

import math
from itertools import combinations

from ..results import Outcome
from .settings import ArenaSettings
from .totals import Totals

MIN_DEALS_FOR_PRECISION = 1000
_FIRST_CHECK = 50  # deals
_GROWTH = 1.2  # from one check to the next; fixed sizes keep results independent of the workers
OPEN = "open"


def first_check(totals: Totals, settings: ArenaSettings) -> int:
    """The number of deals after which the intervals are first checked. It may be past the limit.

    With the totals of a resumed arena, the checks come as if it had never been interrupted.
    """
    if not settings.until_decided:
        return settings.deals if settings.deals >= totals.deals else totals.next_check
    deals = _FIRST_CHECK
    while deals < totals.deals:
        deals = math.ceil(deals * _GROWTH)
    return deals


def following_check(totals: Totals, settings: ArenaSettings) -> int:
    """The number of deals at the next check, or the number already played if it is time to stop."""
    if settings.precision is not None:
        return deals_for_precision(totals, settings.precision)
    if settings.until_decided and not is_decided(totals, settings.tolerance):
        return math.ceil(totals.deals * _GROWTH)
    return totals.deals


def deals_for_precision(totals: Totals, precision: float) -> int:
    """The estimated number of deals needed for `precision`, or the number played if it is reached.

    This is Chow and Robbins's fixed-width sequential interval. The rule reads only the widths of
    the intervals, never their positions, so it does not wait for any particular result.
    """
    if totals.deals < MIN_DEALS_FOR_PRECISION:
        return MIN_DEALS_FOR_PRECISION
    results = map(totals.entrant, range(len(totals.contest.labels)))
    margin = max(each.best.margin for each in results)
    if margin <= precision:
        return totals.deals
    return math.ceil(totals.deals * min(1.05 * min(margin / precision, 4) ** 2, 8))


def is_decided(totals: Totals, tolerance: float) -> bool:
    """Whether every pair of entrants has a verdict other than `OPEN`."""
    pairs = combinations(range(len(totals.contest.labels)), 2)
    return all(verdict(totals.difference(*pair), tolerance) != OPEN for pair in pairs)


def verdict(difference: Outcome, tolerance: float) -> str:
    """What a difference's interval shows: ahead, behind, level (within `tolerance`) or open."""
    low, high = difference.best.low, difference.best.high
    if low > 0 or high < 0:
        return "ahead" if low > 0 else "behind"
    return "level" if -tolerance <= low and high <= tolerance else OPEN

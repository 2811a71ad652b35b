"""Splitting a contest into shards, and playing them in this process or on workers."""

import math
import time
from collections.abc import Callable

from ..compute.workers import Workers
from ..progress import Report, silent
from .contest import Shard, play_shard
from .totals import Totals

MAX_GAMES_IN_SHARD = 8192
_SECONDS_IN_SHARD = 2.0
_SECONDS_WORTH_WORKERS = 6.0


def play_deals(
    totals: Totals,
    deals: int,
    workers: Workers,
    report: Report = silent,
    on_shard: Callable[[Shard], None] = lambda shard: None,
    *,
    always_use_workers: bool = False,
) -> None:
    """Play until `totals` holds `deals` deals, or an agent fails.

    The first shards are small and played in this process. That compiles the kernels once, exposes a
    broken agent early, and measures how large a shard should be.
    """
    contest = totals.contest
    largest = max(1, MAX_GAMES_IN_SHARD // contest.schedule.games_per_deal)

    def take(shard: Shard) -> None:
        totals.add(shard)
        on_shard(shard)
        report(totals.deals / deals, f"{totals.deals:,} of {deals:,} deals")

    size, seconds_per_deal = 1, 0.0
    while totals.deals < deals and not totals.failure:
        started = time.perf_counter()
        take(play_shard((contest, range(totals.deals, min(totals.deals + size, deals)))))
        seconds_per_deal = (time.perf_counter() - started) / size
        is_sized = size == largest or (size > 1 and seconds_per_deal * size > _SECONDS_IN_SHARD / 2)
        if is_sized or (always_use_workers and size > 1):
            break
        size = min(4 * size, largest)
    if totals.failure or totals.deals >= deals:
        return

    left = deals - totals.deals
    if not always_use_workers and seconds_per_deal * left < _SECONDS_WORTH_WORKERS:
        workers = Workers()
    size = min(largest, math.ceil(_SECONDS_IN_SHARD / seconds_per_deal), -(-left // workers.count))
    starts = range(totals.deals, deals, size)
    tasks = ((contest, range(start, min(start + size, deals))) for start in starts)
    for shard in workers.map(play_shard, tasks):
        take(shard)
        if totals.failure:
            return

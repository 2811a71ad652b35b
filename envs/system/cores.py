"""Running kernels, which release the GIL, over slices of a batch."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import TypeVar

from .limits import core_limits

T = TypeVar("T")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *core_limits()])


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Threads do not survive a fork, so each process has its own pools.
    return ThreadPoolExecutor(workers, thread_name_prefix="folkzoo")


def over_slices(work: Callable[[int, int], T], size: int, threads: int) -> list[T]:
    """Call `work(begin, end)` on consecutive slices of `range(size)`, one for each thread."""
    threads = min(threads, size)
    if threads <= 1:
        return [work(0, size)]
    edges = [size * part // threads for part in range(threads + 1)]
    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work, begin, end) for begin, end in pairwise(edges[1:])]
    try:
        first = work(0, edges[1])
    finally:
        wait(others)
    return [first, *(other.result() for other in others)]

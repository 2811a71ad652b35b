"""Running kernels, which release the GIL, over slices of a batch."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Generic, TypeVar

from .limits import core_limits

T = TypeVar("T")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *core_limits()])


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Threads do not survive a fork, so each process has its own pools.
    return ThreadPoolExecutor(workers, thread_name_prefix="folkzoo")


class Slices(Generic[T]):
    """Calls of `work(begin, end)` between the edges, which `helpers` threads begin at once."""

    def __init__(self, work: Callable[[int, int], T], edges: Sequence[int], helpers: int) -> None:
        self._work, self._ranges = work, list(pairwise(edges))
        pool = _pool(helpers, os.getpid())
        self._calls = [pool.submit(work, *each) for each in self._ranges]

    def finish(self) -> None:
        """Make the calls that no helper has begun, and wait for the others."""
        for index in reversed(range(len(self._calls))):
            if self._calls[index].cancel():
                outcome = Future[T]()
                try:
                    outcome.set_result(self._work(*self._ranges[index]))
                except Exception as error:  # so that the earliest slice's error is the one raised
                    outcome.set_exception(error)
                self._calls[index] = outcome
        wait(self._calls)

    def results(self) -> list[T]:
        self.finish()
        return [call.result() for call in self._calls]


def even_edges(size: int, parts: int) -> list[int]:
    parts = min(parts, size)
    return [size * part // parts for part in range(parts + 1)]


def over_slices(work: Callable[[int, int], T], size: int, threads: int) -> list[T]:
    """Call `work(begin, end)` on consecutive slices of `range(size)`, one for each thread."""
    if min(threads, size) <= 1:
        return [work(0, size)]
    edges = even_edges(size, threads)
    others = Slices(work, edges[1:], len(edges) - 2)
    try:
        first = work(0, edges[1])
    finally:
        others.finish()
    return [first, *others.results()]

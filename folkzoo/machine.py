"""The cores and the memory that this process may use, and threads over those cores."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

import loky
import psutil

from .errors import InputError

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def memory_limits() -> Iterator[int]:
    """In bytes."""
    for folder in _cgroups("memory"):
        yield from _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        yield megabytes << 20


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's, and those above it, in either version of cgroups."""
    with suppress(OSError, ValueError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(name.lstrip("/"))
                yield from (_CGROUPS / controllers / each for each in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """None if a file is missing, or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []


def _slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def require_memory(size: int, what: str) -> None:
    total = psutil.virtual_memory().total
    if size > (allowed := min([total, *memory_limits()])):
        limit = "this machine has" if allowed == total else "this job is limited to"
        raise InputError(
            f"{what} needs {size_text(size)} of memory, and {limit} {size_text(allowed)}"
        )


T = TypeVar("T")


def usable_cores() -> int:
    """Those that the machine, the container and the Slurm job all allow."""
    cores: int = loky.cpu_count()
    return min(cores, _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or cores)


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

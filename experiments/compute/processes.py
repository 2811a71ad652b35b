"""Tasks in worker processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from .workers import MAX_RETRIES, R, T, WorkerLostError, Workers


class Processes(Workers):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ProcessPoolExecutor | None = None

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        running: deque[tuple[T, Future[R]]] = deque()
        for task in tasks:
            running.append((task, self._submit(function, task)))
            if len(running) >= 2 * self.count:
                yield self._next_result(function, running)
        while running:
            yield self._next_result(function, running)

    def close(self) -> None:
        if self._pool is not None:
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _submit(self, function: Callable[[T], R], task: T) -> Future[R]:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self.count, context, initializer=_prepare_worker)
        try:
            return self._pool.submit(function, task)
        except BrokenProcessPool as error:
            lost: Future[R] = Future()
            lost.set_exception(error)
            return lost

    def _next_result(self, function: Callable[[T], R], running: deque[tuple[T, Future[R]]]) -> R:
        for _ in range(1 + MAX_RETRIES):
            if not _is_lost(running[0][1]):
                return running.popleft()[1].result()
            unfinished = [index for index, (_, future) in enumerate(running) if _is_lost(future)]
            self.close()
            for index in unfinished:
                task = running[index][0]
                running[index] = task, self._submit(function, task)
        raise WorkerLostError(f"a worker process died {1 + MAX_RETRIES} times on the same task")


def _is_lost(future: Future[Any]) -> bool:
    return isinstance(future.exception(), BrokenProcessPool)


def _prepare_worker() -> None:
    # Ctrl-C is for the parent, which ends its workers. If it is killed, they end themselves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # standard output is for the parent's results
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

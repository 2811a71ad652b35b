"""Tasks in worker processes on this machine."""

import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing import current_process
from typing import Any

import loky
import psutil

from folkzoo.loader import Loader
from folkzoo.signals import STOP_SIGNALS, let_work_save

from .shipping import Bundle, run_packed
from .workers import MAX_RETRIES, SECONDS_TO_SAVE, RemoteWorkers, WorkerLostError

_MOST_ON_WINDOWS = 60


class Processes(RemoteWorkers):
    """A loky pool. Its workers do not run the user's script again, so that needs no main guard."""

    def __init__(self, count: int, loader: Loader) -> None:
        super().__init__(loader)
        self.count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        self._pool: Any = None

    def _let_tasks_save(self) -> None:
        if self._pool is not None:
            deadline = time.monotonic() + SECONDS_TO_SAVE
            for _ in range(self.count):
                self._stop.release()
            for _ in range(self.count):
                self._saved.acquire(timeout=max(deadline - time.monotonic(), 0))

    def _map_packed(self, bundle: Bundle, tasks: Iterable[bytes]) -> Iterator[bytes]:
        running: deque[tuple[bytes, Future[bytes]]] = deque()
        for task in tasks:
            running.append((task, self._submit(bundle, task)))
            if len(running) >= self.tasks_each * self.count:
                yield self._next_result(bundle, running)
        while running:
            yield self._next_result(bundle, running)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _submit(self, bundle: Bundle, task: bytes) -> Future[bytes]:
        if self._pool is None:
            self._stop, self._saved = (loky.backend.get_context().Semaphore(0) for _ in range(2))
            arguments = bundle, os.getpid(), self._stop, self._saved
            self._pool = loky.ProcessPoolExecutor(
                self.count, initializer=_start_worker, initargs=arguments
            )
        try:
            future: Future[bytes] = self._pool.submit(_run, task)
        except BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        return future

    def _next_result(self, bundle: Bundle, running: deque[tuple[bytes, Future[bytes]]]) -> bytes:
        for _ in range(1 + MAX_RETRIES):
            if not _is_lost(running[0][1]):
                return running.popleft()[1].result()
            unfinished = [index for index, (_, future) in enumerate(running) if _is_lost(future)]
            self.close()
            for index in unfinished:
                task = running[index][0]
                running[index] = task, self._submit(bundle, task)
        raise WorkerLostError(f"a worker process died {1 + MAX_RETRIES} times on the same task")


def _is_lost(future: Future[bytes]) -> bool:
    return isinstance(future.exception(), BrokenProcessPool)


def _run(task: bytes) -> bytes:
    return run_packed(vars(current_process())["bundle"], task)


def _start_worker(bundle: Bundle, parent: int, stop: Any, saved: Any) -> None:
    vars(current_process())["bundle"] = bundle
    # loky restarts a worker that grows by 300 MB, as one that maps a solved table does.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    # Signals are for the parent, which ends its workers. If it is killed, they end themselves.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.stdout = sys.stderr  # standard output is for the parent's results
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    threading.Thread(target=_save_when_asked, args=(stop, saved), daemon=True).start()


def _save_when_asked(stop: Any, saved: Any) -> None:
    stop.acquire()
    let_work_save()
    saved.release()


def _exit_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)

"""Tasks in worker processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import wait
from multiprocessing.context import SpawnContext, SpawnProcess
from multiprocessing.synchronize import Semaphore
from types import ModuleType

from folkzoo.envs.system.signals import STOP_SIGNALS, let_work_save

from .shipping import Cargo, run_packed
from .workers import MAX_RETRIES, SECONDS_TO_SAVE, RemoteWorkers, WorkerLostError

_MOST_ON_WINDOWS = 61
_cargo_here: list[Cargo] = []


class Processes(RemoteWorkers):
    def __init__(self, count: int) -> None:
        self.count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        self._pool: ProcessPoolExecutor | None = None

    def _let_tasks_save(self) -> None:
        processes = [] if self._pool is None else list(self._pool._processes.values())
        for _ in processes:
            self._stop.release()
        deadline = time.monotonic() + SECONDS_TO_SAVE
        for process in processes:
            wait([process.sentinel], deadline - time.monotonic())

    def _map_packed(self, cargo: Cargo, tasks: Iterable[bytes]) -> Iterator[bytes]:
        running: deque[tuple[bytes, Future[bytes]]] = deque()
        for task in tasks:
            running.append((task, self._submit(cargo, task)))
            if len(running) >= 2 * self.count:
                yield self._next_result(cargo, running)
        while running:
            yield self._next_result(cargo, running)

    def close(self) -> None:
        if self._pool is not None:
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _submit(self, cargo: Cargo, task: bytes) -> Future[bytes]:
        if self._pool is None:
            self._stop = _Context().Semaphore(0)
            arguments = cargo, self._stop
            self._pool = ProcessPoolExecutor(self.count, _Context(), _prepare_worker, arguments)
        try:
            return self._pool.submit(_run, task)
        except BrokenProcessPool as error:
            lost: Future[bytes] = Future()
            lost.set_exception(error)
            return lost

    def _next_result(self, cargo: Cargo, running: deque[tuple[bytes, Future[bytes]]]) -> bytes:
        for _ in range(1 + MAX_RETRIES):
            if not _is_lost(running[0][1]):
                return running.popleft()[1].result()
            unfinished = [index for index, (_, future) in enumerate(running) if _is_lost(future)]
            self.close()
            for index in unfinished:
                task = running[index][0]
                running[index] = task, self._submit(cargo, task)
        raise WorkerLostError(f"a worker process died {1 + MAX_RETRIES} times on the same task")


class _Process(SpawnProcess):
    """It does not run the user's script again, so a script needs no main guard."""

    def start(self) -> None:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _Context(SpawnContext):
    Process = _Process


def _is_lost(future: Future[bytes]) -> bool:
    return isinstance(future.exception(), BrokenProcessPool)


def _run(task: bytes) -> bytes:
    return run_packed(_cargo_here[0], task)


def _prepare_worker(cargo: Cargo, stop: Semaphore) -> None:
    _cargo_here.append(cargo)
    # Signals are for the parent, which ends its workers. If it is killed, they end themselves.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.stdout = sys.stderr  # standard output is for the parent's results
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threading.Thread(target=_exit_when_asked, args=(stop,), daemon=True).start()


def _exit_when_asked(stop: Semaphore) -> None:
    stop.acquire()
    let_work_save()
    os._exit(1)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

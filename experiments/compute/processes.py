"""Tasks in worker processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

from .shipping import Cargo, run_packed
from .workers import MAX_RETRIES, RemoteWorkers, WorkerLostError

_cargo_here: list[Cargo] = []


class Processes(RemoteWorkers):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ProcessPoolExecutor | None = None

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
            self._pool = ProcessPoolExecutor(self.count, _Context(), _prepare_worker, (cargo,))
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


def _prepare_worker(cargo: Cargo) -> None:
    _cargo_here.append(cargo)
    # Ctrl-C is for the parent, which ends its workers. If it is killed, they end themselves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # standard output is for the parent's results
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

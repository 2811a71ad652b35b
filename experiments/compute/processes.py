"""Tasks in worker processes on this machine."""

import itertools
import math
import os
import signal
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing import current_process
from typing import Any

import loky
import psutil

from folkzoo.loader import Loader
from folkzoo.signals import STOP_SIGNALS, let_work_save

from .shipping import Bundle, run_packed
from .workers import MAX_RETRIES, SECONDS_TO_SAVE, Packed, RemoteWorkers, WorkerLostError


class Processes(RemoteWorkers):
    """loky's processes, which do not run the user's script again, so that needs no main guard.

    Each is a pool of its own, served by a thread. In a shared pool, one death would end every task.
    With `gpus`, each process is shown only one of those, in turn.
    """

    def __init__(self, count: int, loader: Loader, gpus: Sequence[str] = ()) -> None:
        super().__init__(loader)
        self.count = count
        environments = itertools.cycle([{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus] or [{}])
        self._environments: dict[int, dict[str, str]] = defaultdict(environments.__next__)
        """By thread, so that a process that is started again keeps its GPU."""
        self._threads: ThreadPoolExecutor | None = None
        self._pools: dict[int, Any] = {}
        """By the thread that serves it."""
        self._starting = threading.Lock()

    def _let_tasks_save(self) -> None:
        with self._starting:  # so that no new process begins
            deadline = time.monotonic() + SECONDS_TO_SAVE
            for _ in self._pools:
                self._stop.release()
            for _ in self._pools:
                self._saved.acquire(timeout=max(deadline - time.monotonic(), 0))

    def _map_packed(self, bundle: Bundle, tasks: Iterable[bytes]) -> Iterator[Packed]:
        if self._threads is None:
            self._stop, self._saved = (loky.backend.get_context().Semaphore(0) for _ in range(2))
            self._threads = ThreadPoolExecutor(self.count)
        running: deque[Future[Packed]] = deque()
        for task in tasks:
            running.append(self._threads.submit(self._run_with_retries, bundle, task))
            if len(running) >= self.tasks_each * self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def close(self) -> None:
        with self._starting:
            threads, self._threads = self._threads, None
            while self._pools:
                self._pools.popitem()[1].shutdown(kill_workers=True)
        if threads is not None:
            threads.shutdown(cancel_futures=True)

    def _run_with_retries(self, bundle: Bundle, task: bytes) -> Packed:
        thread = threading.get_ident()
        for _ in range(1 + MAX_RETRIES):
            try:
                with self._starting:
                    if self._threads is None:
                        raise CancelledError
                    if thread not in self._pools:
                        arguments = bundle, os.getpid(), self._stop, self._saved
                        self._pools[thread] = loky.ProcessPoolExecutor(
                            1,
                            initializer=_start_worker,
                            initargs=arguments,
                            env=self._environments[thread],
                        )
                    future: Future[bytes] = self._pools[thread].submit(_run, task)
                return future.result()
            except BrokenProcessPool:
                with self._starting:
                    if broken := self._pools.pop(thread, None):
                        broken.shutdown(kill_workers=True)
        return WorkerLostError(f"a worker process died {1 + MAX_RETRIES} times on the same task")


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

"""Slow work in the background, so that no request waits long for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from folkzoo.envs.specs.source_files import FAILURES

_SECONDS_TO_WAIT = 0.4


class Thinker:
    """Does one piece of work at a time, since an agent need not be safe on two threads."""

    def __init__(self, may_start: threading.Event) -> None:
        self._may_start, self._busy = may_start, threading.Lock()
        self._latest: tuple[object, Future[Any]] | None = None

    def think(self, about: object, work: Callable[[], Any]) -> Future[Any]:
        """Start the work, unless that about the same thing has been started, and has not failed."""
        if self._latest is None or self._latest[0] != about:
            self._latest = about, Future()
            threading.Thread(target=self._run, args=(work, self._latest[1]), daemon=True).start()
        future = self._latest[1]
        if future.done() and future.exception() is not None:
            self._latest = None
        return future

    def _run(self, work: Callable[[], Any], future: Future[Any]) -> None:
        self._may_start.wait()
        with self._busy:
            try:
                future.set_result(work())
            except FAILURES as error:
                future.set_exception(error)


def is_ready_soon(future: Future[Any]) -> bool:
    return bool(wait([future], _SECONDS_TO_WAIT).done)

"""Keeping count of the time that goes to compiling, and telling the user about it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.compiler_lock import global_compiler_lock

_SECONDS_BETWEEN_NOTICES = 5


class _Clock:
    spent = 0.0
    cpu_spent = 0.0
    started: float | None = None
    last_notice: float | None = None


_clock = _Clock()


@contextmanager
def counted_as_compiling() -> Iterator[None]:
    with global_compiler_lock:  # so that a thread that waits for another is not counted too
        _clock.started = started = time.perf_counter()
        cpu_started = time.thread_time()
        try:
            yield
        finally:
            _clock.spent += time.perf_counter() - started
            _clock.cpu_spent += time.thread_time() - cpu_started
            _clock.started = None


def seconds_compiling() -> float:
    """How long this process has spent on compiling kernels, and on loading them from the cache."""
    return _clock.spent


def working_clock() -> float:
    """In seconds. It stands still for the time that goes to compiling."""
    return time.perf_counter() - seconds_compiling()


def cpu_clock() -> float:
    """The CPU seconds of all of this process's threads, less those that went to compiling."""
    return time.process_time() - _clock.cpu_spent


def show_progress() -> None:
    """Say that compiling has begun. In a terminal, add a line every few seconds."""
    if _clock.started is None:
        return
    spent = _clock.spent + time.perf_counter() - _clock.started
    if _clock.last_notice is None:
        notice = "compiling for this machine; later runs start faster"
    elif spent >= _clock.last_notice + _SECONDS_BETWEEN_NOTICES and _is_in_terminal():
        notice = f"still compiling, {spent:.0f} s so far"
    else:
        return
    _clock.last_notice = spent
    print(f"folkzoo: {notice}", file=sys.stderr)


def _is_in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()

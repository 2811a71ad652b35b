"""Telling the user that kernels are being compiled."""

import functools
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_NOTICES = 5

_thread = threading.local()
_seconds = {"spent": 0.0, "told": 0.0}  # numba compiles in one thread at a time


def _is_compiling() -> bool:
    return getattr(_thread, "since", None) is not None


@contextmanager
def compiling() -> Iterator[None]:
    if _is_compiling():  # a kernel that another calls
        yield
        return
    _announce()
    _thread.since = time.monotonic()
    try:
        yield
    finally:
        _seconds["spent"] += time.monotonic() - _thread.since
        _thread.since = None


def show_progress() -> None:
    """In a terminal, a line for every few seconds of compiling."""
    if _is_compiling() and sys.stderr is not None and sys.stderr.isatty():
        spent = _seconds["spent"] + time.monotonic() - _thread.since
        if spent >= _seconds["told"] + _SECONDS_BETWEEN_NOTICES:
            _seconds["told"] = spent
            print(f"folkzoo: still compiling, {spent:.0f} s so far", file=sys.stderr)


@functools.cache
def _announce() -> None:
    print("folkzoo: compiling for this machine; later runs start faster", file=sys.stderr)

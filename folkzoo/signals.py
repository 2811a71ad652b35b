"""Stopping long work. A hang-up, SIGTERM and Slurm's SIGUSR1 all count as Ctrl-C."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGBREAK")
    if hasattr(signal, name)
]
_SECONDS_OF_ECHO = 2  # a shell or `timeout` passes on a signal that we have had already


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int = signal.SIGINT) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Stopped, (self.number,)


def exit_status(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.number if isinstance(interrupt, Stopped) else signal.SIGINT)


class _Handler:
    def __init__(self, on_first: Callable[[], None] | None) -> None:
        self.on_first, self.number, self.since = on_first, 0, 0.0

    def __call__(self, number: int, frame: object) -> None:
        _silence_lost_terminal()
        if not self.number:
            self.number, self.since = number, time.monotonic()
            if self.on_first is not None:
                return self.on_first()
        elif number != signal.SIGINT and time.monotonic() - self.since < _SECONDS_OF_ECHO:
            return None
        raise Stopped(number)


@contextmanager
def _handled_by(handler: _Handler) -> Iterator[None]:
    """A signal that is ignored stays so, as under nohup. A program's own handler stays too."""
    replaced = {}
    for number in STOP_SIGNALS if _is_main_thread() else []:
        before = signal.getsignal(number)
        is_ctrl_c = number == signal.SIGINT and callable(before)
        if is_ctrl_c or before == signal.SIG_DFL or isinstance(before, _Handler):
            replaced[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, before in replaced.items():
            if handler.number and isinstance(before, _Handler):
                before.number, before.since = handler.number, time.monotonic()
            signal.signal(number, before)


@contextmanager
def raising_interrupts() -> Iterator[None]:
    """Each of the signals raises `Stopped`, which is a `KeyboardInterrupt`."""
    with _handled_by(_Handler(None)):
        yield


_held: list[Callable[[], object]] = []


@contextmanager
def holding_interrupts() -> Iterator[None]:
    """For compiling: signals wait for `allow_interrupts`, or for the end.

    LLVM calls back into Python, and what a handler raised there would be lost.
    """
    replaced: dict[int, Any] = {}

    def hold(number: int, frame: object) -> None:
        _held.append(partial(replaced[number], number, frame))

    try:
        for number in STOP_SIGNALS if _is_main_thread() else []:
            if callable(handler := signal.getsignal(number)):
                replaced[number] = handler
                signal.signal(number, hold)
        yield
    finally:
        for number, before in replaced.items():
            signal.signal(number, before)
        _handle_held()


def _handle_held() -> None:
    if _is_main_thread():
        handlers, _held[:] = _held[:], []  # so that none is left for later if one raises
        for handler in handlers:
            handler()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@dataclass
class _Work:
    can_drop: Callable[[], bool]
    interrupted: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


_under_way: list[_Work] = []


@contextmanager
def noting_interrupts(can_drop: Callable[[], bool] = lambda: False) -> Iterator[threading.Event]:
    """The first signal sets the event, so that the work can save itself. A second stops at once.

    `can_drop` tells `allow_interrupts` whether there is nothing to save yet.
    """
    work, notes = _Work(can_drop), list[str]()
    handler = _Handler(work.interrupted.set)
    _under_way.append(work)
    try:
        with _handled_by(handler):
            try:
                yield work.interrupted
            except KeyboardInterrupt as interrupt:
                if not work.interrupted.is_set():
                    raise
                notes = getattr(interrupt, "__notes__", [])
    finally:
        _under_way.remove(work)
        work.ended.set()
    if work.interrupted.is_set():
        stopped = Stopped(handler.number or signal.SIGINT)
        stopped.__notes__ = notes
        raise stopped


def allow_interrupts() -> None:
    """Handle the signals that were held, and end interrupted work that would lose nothing."""
    _handle_held()
    works = _under_way if _is_main_thread() else []
    if works and all(work.interrupted.is_set() and work.can_drop() for work in works):
        raise KeyboardInterrupt


def let_work_save() -> None:
    """From another thread: interrupt whatever can save itself, and wait until it has."""
    for work in list(_under_way):
        work.interrupted.set()
        work.ended.wait()


def _silence_lost_terminal() -> None:
    """Otherwise the next print would fail before the work is saved."""
    for stream in (1, 2):
        try:
            os.write(stream, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

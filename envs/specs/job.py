"""One job, such as a run or an arena, looks up each piece of code once and builds each agent once.

So a file that is edited meanwhile changes nothing, and the next job runs the new code.
"""

import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Job:
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    pinned: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """The classes, functions and objects in use. Workers are sent these."""
    built: dict[Hashable, Any] = field(default_factory=dict)
    """What each process makes for itself."""


_current = ContextVar[Job | None]("job", default=None)


@contextmanager
def job(otherwise: Job | None = None) -> Iterator[Job]:
    """Join the job that is under way. If there is none, enter the given one or a new one."""
    joined = _current.get() or otherwise or Job()
    token = _current.set(joined)
    try:
        yield joined
    finally:
        _current.reset(token)


def pinned(key: tuple[Any, ...], find: Callable[[], T]) -> T:
    with job() as current:
        return _once(current.pinned, key, find)


def built_once(key: Hashable, build: Callable[[], T]) -> T:
    with job() as current:
        return _once(current.built, key, build)


def _once(table: dict[Any, Any], key: Hashable, make: Callable[[], T]) -> T:
    if key not in table:
        table[key] = make()
    found: T = table[key]
    return found

"""What runs tasks. A task's result never depends on where it ran."""

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

from folkzoo.envs import InputError

T = TypeVar("T")
R = TypeVar("R")

MAX_RETRIES = 3


class WorkerLostError(InputError):
    """Workers kept dying on the same task."""


class Workers:
    """Runs tasks in this process. Subclasses run them elsewhere."""

    count = 1

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """The results in order. Only a few tasks are taken ahead, so memory stays flat."""
        return map(function, tasks)

    def close(self) -> None:
        """End whatever is still running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

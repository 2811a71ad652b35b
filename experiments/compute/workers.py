"""What runs tasks. A task's result never depends on where it ran."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NoReturn, Self, TypeVar

from folkzoo.envs.compiling.status import cpu_clock, seconds_compiling, working_clock
from folkzoo.errors import InputError
from folkzoo.loader import Loader

from .shipping import Bundle, CannotShipError, Shipment

T = TypeVar("T")
R = TypeVar("R")

MAX_RETRIES = 3
SECONDS_TO_SAVE = 20  # Slurm and Kubernetes allow 30


class WorkerLostError(InputError):
    """Workers kept dying on the same task."""


IfLost = Callable[[WorkerLostError], R]
Packed = bytes | WorkerLostError


def _raise(error: WorkerLostError) -> NoReturn:
    raise error


class Workers:
    """Runs tasks in this process. Subclasses run them elsewhere."""

    count = 1
    tasks_each = 2
    """How many tasks are taken for each worker. With two, none waits for its next."""
    may_be_far = False
    """Whether tasks may run on machines that share no folder with this one."""

    def map(
        self, function: Callable[[T], R], tasks: Iterable[T], if_lost: IfLost[R] = _raise
    ) -> Iterator[R]:
        """The results in order. Only a few tasks are taken ahead, so memory stays flat.

        `if_lost` gives the result of a task whose worker kept dying.
        """
        return map(function, tasks)

    def close(self) -> None:
        """End whatever is still running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class RemoteWorkers(Workers, ABC):
    """Runs tasks in other processes, which are sent the loader as it stands at the first task."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._must_stay = loader, False
        self._shipment: Shipment | None = None

    def map(
        self, function: Callable[[T], R], tasks: Iterable[T], if_lost: IfLost[R] = _raise
    ) -> Iterator[R]:
        if self._shipment is None and not self._must_stay:
            try:
                self._shipment = Shipment(self._loader, self.may_be_far)
            except CannotShipError as error:
                self._must_stay = True
                warnings.warn(f"{error}, so it runs in this process alone", stacklevel=2)
        if (shipment := self._shipment) is None:
            return map(function, tasks)
        packed = (shipment.pack(function, task) for task in tasks)
        return (
            if_lost(each) if isinstance(each, WorkerLostError) else shipment.unpack(each)
            for each in self._map_packed(shipment.bundle, packed)
        )

    def __exit__(self, *exception: object) -> None:
        try:
            if isinstance(exception[1], KeyboardInterrupt):
                self._let_tasks_save()
        finally:
            self.close()

    @abstractmethod
    def _let_tasks_save(self) -> None:
        """Interrupt the running tasks, and wait for them for up to `SECONDS_TO_SAVE`."""

    @abstractmethod
    def _map_packed(self, bundle: Bundle, tasks: Iterable[bytes]) -> Iterator[Packed]:
        """`run_packed` for each task, in order."""


class Stopwatch:
    """Times work that hands tasks to `map`, less what went to compiling here or in a worker."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._started, self._cpu_started = workers, working_clock(), cpu_clock()

    @property
    def seconds(self) -> float:
        return max(working_clock() - self._started, 0.0)

    @property
    def cpu_seconds(self) -> float:
        """Those of the tasks count wherever they ran, and those of shipping them do not."""
        return max(cpu_clock() - self._cpu_started, 0.0)

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """A worker that compiles has usually just started too, so then only its work counts."""
        began, cpu_began = working_clock(), cpu_clock()
        timed = self._workers.map(partial(_timed, function), tasks)
        results, seconds, cpu_seconds, compiling = zip(*timed)
        self._cpu_started += cpu_clock() - cpu_began - sum(cpu_seconds)
        if any(compiling):
            self._started += working_clock() - began - max(seconds)
        return iter(results)


def _timed(function: Callable[[T], R], task: T) -> tuple[R, float, float, float]:
    began, cpu_began, compiling = working_clock(), cpu_clock(), seconds_compiling()
    result = function(task)
    return result, working_clock() - began, cpu_clock() - cpu_began, seconds_compiling() - compiling

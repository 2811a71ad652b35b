"""Memories of many decisions: a replay buffer of the latest, and reservoirs of a fair sample."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.validation import require_whole
from folkzoo.errors import InputError
from folkzoo.machine import require_memory

from ..networks.modules import as_array

Columns = Mapping[str, Tensor | NDArray[Any]]

_REST_OF_THE_PROCESS = 600 * 10**6  # bytes, mostly torch's and numba's
_COPIES = 3  # while a checkpoint is written or read: the buffer, its arrays, and the file's bytes


class Buffer(ABC):
    """Up to `capacity` rows of named columns, kept on the CPU as one array for each column.

    Make it in an algorithm's `__init__`, and checkpoints hold it.
    """

    def __init__(self, capacity: int) -> None:
        require_whole("a buffer's capacity", capacity, 1)
        self.capacity, self.added, self.bytes_when_full = capacity, 0, 0
        self._columns: dict[str, NDArray[Any]] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, columns: Columns, rng: np.random.Generator) -> None:
        """Offer it some rows. Every call must have the same columns."""
        arrays = self._checked(columns)
        numbers = self.added + np.arange(len(next(iter(arrays.values()))))
        places = self._places(numbers, rng)
        # Of rows that land in one place, the last stays.
        taken, from_the_end = np.unique(places[::-1], return_index=True)
        rows = (len(places) - 1 - from_the_end)[taken < self.capacity]
        for name, each in arrays.items():
            self._columns[name][places[rows]] = each[rows]
        self.added += len(numbers)

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """So many rows, drawn uniformly and with replacement."""
        if not len(self):
            raise InputError("this buffer is empty")
        rows = rng.integers(len(self), size=size)
        return {name: torch.from_numpy(each.take(rows, 0)) for name, each in self._columns.items()}

    def state_dict(self) -> dict[str, Any]:
        """The rows that it holds, without a copy."""
        columns = {name: each[: len(self)] for name, each in self._columns.items()}
        return {"added": self.added, "columns": columns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        self.added = state["added"]
        self._allocate(state["columns"])
        for name, each in state["columns"].items():
            self._columns[name][: len(each)] = each

    @abstractmethod
    def _places(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """Where the rows with these running numbers go. From `capacity` on, they are dropped."""

    def _checked(self, columns: Columns) -> dict[str, NDArray[Any]]:
        arrays = {
            name: as_array(each) if isinstance(each, Tensor) else np.asarray(each)
            for name, each in columns.items()
        }
        if len(sizes := {each.shape[:1] for each in arrays.values()}) != 1 or () in sizes:
            raise InputError("a buffer takes columns that all have the same number of rows")
        if not self._columns:
            self._allocate(arrays)
        if (given := _described(arrays)) != (held := _described(self._columns)):
            raise InputError(f"this buffer holds {held}, and not {given}")
        return arrays

    def _allocate(self, examples: Mapping[str, NDArray[Any]]) -> None:
        row = sum(each.itemsize * int(np.prod(each.shape[1:])) for each in examples.values())
        self.bytes_when_full = self.capacity * row
        require_room([self])
        self._columns = {
            name: np.zeros((self.capacity, *each.shape[1:]), each.dtype)
            for name, each in examples.items()
        }


class ReplayBuffer(Buffer):
    """The latest `capacity` rows."""

    def _places(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return numbers % self.capacity


class ReservoirBuffer(Buffer):
    """A uniform sample of all rows so far: Vitter, "Random sampling with a reservoir" (1985)."""

    def _places(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1))


class SummingReservoir(ReservoirBuffer):
    """A reservoir with one row for each distinct value in its column `keys`.

    A row whose key it already holds is added onto that row, in the columns named by `summed`.
    """

    def __init__(self, capacity: int, summed: Sequence[str]) -> None:
        super().__init__(capacity)
        self.summed = tuple(summed)

    def add(self, columns: Columns, rng: np.random.Generator) -> None:
        """Offer it some rows. Every call must have the same columns."""
        arrays = self._checked(columns)
        if lacking := sorted({"keys", *self.summed} - arrays.keys()):
            raise InputError(f"this buffer needs the column {lacking[0]}")
        if not len(arrays["keys"]):
            return
        order = np.argsort(arrays["keys"], kind="stable")
        keys, starts = np.unique(arrays["keys"][order], return_index=True)
        distinct = {
            name: np.add.reduceat(each[order], starts)
            if name in self.summed
            else each[order[starts]]
            for name, each in arrays.items()
        }
        held = self._columns["keys"][: len(self)]
        places = np.searchsorted(keys, held).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[places] == held)
        for name in self.summed:
            self._columns[name][rows] += distinct[name][places[rows]]
        super().add(
            {name: np.delete(each, places[rows], 0) for name, each in distinct.items()}, rng
        )


def require_room(buffers: Sequence[Buffer]) -> None:
    """Refuse buffers that would not fit in memory once they are full."""
    if buffers:
        sizes = " rows and one of ".join(f"{each.capacity:,}" for each in buffers)
        total = _REST_OF_THE_PROCESS + _COPIES * sum(each.bytes_when_full for each in buffers)
        require_memory(total, f"a run with a buffer of {sizes} rows")


def _described(columns: Mapping[str, NDArray[Any]]) -> str:
    return ", ".join(
        f"{name}: {each.dtype}{list(each.shape[1:]) or ''}"
        for name, each in sorted(columns.items())
    )

"""An update's labels, which other threads work out while the learner goes on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.system.cores import Slices, even_edges

Columns = dict[str, NDArray[Any]]

_SLICES_A_THREAD = 2  # so that the learner's thread can take over what is left


class Labels:
    """Arrays with a row for each decision. They do not depend on who worked them out, or when."""

    def __init__(self) -> None:
        self._columns: Columns = {}
        self._slices: Slices[Columns] | None = None

    @staticmethod
    def begin(work: Callable[[int, int], Columns], size: int, threads: int) -> "Labels":
        labels = Labels()
        if threads == 1:
            labels._columns = work(0, size)
        else:
            edges = even_edges(size, _SLICES_A_THREAD * threads)
            labels._slices = Slices(work, edges, threads - 1)
        return labels

    def columns(self) -> Columns:
        if self._slices is not None:
            parts = self._slices.results()
            self._columns = {key: np.concatenate([each[key] for each in parts]) for key in parts[0]}
            self._slices = None
        return self._columns

    def state_dict(self) -> Columns:
        """A checkpoint waits for the work."""
        return self.columns()

    def load_state_dict(self, columns: Columns) -> None:
        self._columns, self._slices = columns, None

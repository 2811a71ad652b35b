"""A training run's metrics, as JSON Lines and for TensorBoard."""

import json
import warnings
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from folkzoo.files import atomic_path, retried


class MetricsLog:
    """Lines after the first `updates` are dropped, since a resumed run is about to repeat them."""

    def __init__(self, folder: Path, updates: int, steps: int) -> None:
        path = folder / "metrics.jsonl"
        path.touch()
        with atomic_path(path) as draft, path.open("rb") as old, draft.open("wb") as new:
            new.writelines(line for line in islice(old, updates) if line.endswith(b"\n"))
        self._lines = retried(lambda: path.open("a", encoding="utf-8"))
        self._board: SummaryWriter | None = None
        try:
            self._board = SummaryWriter(folder / "tensorboard", purge_step=steps + 1)
        except UnicodeEncodeError:
            warnings.warn("TensorBoard gets no log: it needs a path in UTF-8", stacklevel=2)

    def write(self, metrics: Mapping[str, float]) -> None:
        print(json.dumps(metrics), file=self._lines, flush=True)
        for name, value in metrics.items():
            if name != "steps" and self._board is not None:
                self._board.add_scalar(name, value, metrics["steps"])

    def close(self) -> None:
        self._lines.close()
        if self._board is not None:
            self._board.close()

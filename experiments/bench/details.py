"""Measurements that are not rates: where time and memory go."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from folkzoo.envs import make_batch, make_game

from .ours import NORMAL_GAME
from .timing import Spread, spread

_FIRST_ANSWERS = {
    "advice in Grasobern": "advise grasobern --seat 0 --dealer 3 --history pass "
    "--hand 'E7 EA G7 GO H7 HA S7 SA'",
    "a Grasobern arena": "arena grasobern champion heuristic --deals 100",
    "a Senet arena": "arena senet champion heuristic --deals 20",
}


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def start_up(rounds: int) -> dict[str, Spread]:
    """Whole commands, each with a compile cache of its own that is empty at first."""

    def seconds_for(arguments: str, cache: str) -> float:
        command = [sys.executable, "-m", "folkzoo.experiments", *shlex.split(arguments)]
        options: Any = {"env": os.environ | {"FOLKZOO_CACHE_DIR": cache}, "cwd": cache}
        return seconds_of(
            lambda: subprocess.run(command, capture_output=True, check=True, **options)
        )

    found = {}
    for name, arguments in (_FIRST_ANSWERS | {"folkzoo --help": "--help"}).items():
        with tempfile.TemporaryDirectory() as cache:
            if name in _FIRST_ANSWERS:
                found[f"{name}, compiling"] = spread([seconds_for(arguments, cache)])
            found[name] = spread([seconds_for(arguments, cache) for _ in range(rounds)])
    return found


def training_shares(updates: int, threads: int) -> dict[str, float]:
    from folkzoo.agents.learning.settings import TrainSettings
    from folkzoo.agents.learning.trainer import Trainer

    trainer = Trainer(make_game(NORMAL_GAME), TrainSettings(steps=10**12, games=1024), 0, threads)
    trainer.update()
    spent = {"playing games": 0.0, "observations and targets": 0.0}

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            spent[name] += time.perf_counter() - started
            return result

        return call

    def timed_map(function: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
        return map(timed("playing games", function), tasks)

    trainer.algorithm.prepare = timed("observations and targets", trainer.algorithm.prepare)  # type: ignore[method-assign]
    total = sum(seconds_of(lambda: trainer.update(timed_map)) for _ in range(updates))
    spent["gradient steps"] = total - sum(spent.values())
    return {name: seconds / total for name, seconds in spent.items()}


def bytes_per_game(game: str, size: int = 100_000) -> float:
    """The most that a large batch allocates, one step's arrays included."""
    tracemalloc.start()
    try:
        batch = make_batch(game, size=size, seed=0)
        step = batch.reset()
        batch.step(batch.random_actions(), out=step)
        return tracemalloc.get_traced_memory()[1] / size
    finally:
        tracemalloc.stop()

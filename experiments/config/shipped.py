"""The configs that come with folkzoo, and which of them a name means."""

import json
from importlib import resources
from pathlib import Path
from typing import Any

from folkzoo.loader import Loader
from folkzoo.specs import normal_name

from ..tasks import TASKS, Task

FOLDER = Path(str(resources.files("folkzoo.configs")))
_DEFAULT_ALGORITHM = "ppo"


def shipped_configs() -> dict[str, Path]:
    """The file of each config that comes with folkzoo, by its name, such as `senet/ppo`."""
    paths = sorted(FOLDER.rglob("*.yaml"))
    return {path.relative_to(FOLDER).with_suffix("").as_posix(): path for path in paths}


def reference_files(task: Task) -> dict[str, Path]:
    """The reference results of a task's tuned configs, by the config's name. The best is first."""
    paths = {name: FOLDER / task.name / f"{name}.json" for name in task.algorithms}
    scores = {
        name: json.loads(path.read_bytes())["score"]["mean"]
        for name, path in paths.items()
        if path.exists()
    }
    ranked = sorted(scores, key=lambda name: task.sort_key(scores[name]))
    return {f"{task.name}/{name}": paths[name] for name in ranked}


def find_shipped(name: str | Path, algorithm: Any, loader: Loader) -> Path | None:
    """A task's name alone means its best config, or with an `algorithm` the one for that.

    For a user's algorithm it is the config of the class that it extends. PPO's serves all others.
    """
    name, shipped = normal_name(Path(name).as_posix()), shipped_configs()
    wanted = [name]
    if name in TASKS and algorithm is None:
        wanted += reference_files(TASKS[name])
    elif name in TASKS:
        from folkzoo.agents.learning.algorithms import built_in_ancestors  # it imports torch

        wanted += [f"{name}/{each}" for each in built_in_ancestors(algorithm, loader)]
    wanted.append(f"{name}/{_DEFAULT_ALGORITHM}")
    return next((shipped[each] for each in wanted if each in shipped), None)

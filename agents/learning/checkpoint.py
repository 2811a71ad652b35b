"""All that a trainer needs to carry on exactly, in one file that is replaced atomically."""

from pathlib import Path
from typing import Any

import torch

from folkzoo.envs import InputError
from folkzoo.envs.system.stored_formats import Tensors, header, load_tensors, save_tensors

from ..networks.model_file import Model
from .league import Snapshot
from .trainer import Trainer

FORMAT_VERSION = 1
FILE_NAME = "checkpoint.safetensors"


def save_checkpoint(path: Path, trainer: Trainer, notes: dict[str, Any]) -> None:
    learner, snapshots = trainer.learner, trainer.league.snapshots
    groups: dict[str, dict[str, Any]] = {"networks": learner.trained.state_dict()}
    for index, moments in learner.optimiser.state_dict()["state"].items():
        groups[f"optimiser{index}"] = moments
    for index, snapshot in enumerate(snapshots):
        groups[f"snapshot{index}"] = snapshot.model.tensors
    tensors = {
        f"{group}/{name}": torch.as_tensor(value).cpu().numpy()
        for group, values in groups.items()
        for name, value in values.items()
    }
    about = {
        "game": trainer.game.identity,
        "steps": trainer.steps,
        "updates": trainer.updates,
        "learner_updates": learner.updates,
        "threads": trainer.threads,
        "snapshots": [[each.steps, each.model.kind, each.wins, each.games] for each in snapshots],
        "notes": notes,
    }
    save_tensors(path, tensors, header("checkpoint", FORMAT_VERSION, **about))


def load_checkpoint(path: Path, trainer: Trainer) -> dict[str, Any]:
    """Restore a new trainer, and return the notes that were saved with it."""
    tensors, about = load_tensors(path, "checkpoint", FORMAT_VERSION)
    groups: dict[str, Tensors] = {}
    for key, value in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    try:
        if difference := trainer.game.difference_from(about["game"]):
            raise InputError(f"{path} was trained for {difference}")
        _restore(trainer, groups, about)
        return dict(about["notes"])
    except (KeyError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged, or does not fit config.yaml: {cause}") from None


def _restore(trainer: Trainer, groups: dict[str, Tensors], about: dict[str, Any]) -> None:
    def as_torch(group: str) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(value) for name, value in groups[group].items()}

    trainer.steps, trainer.updates = about["steps"], about["updates"]
    trainer.threads = about["threads"]  # sums round differently on another number of threads
    learner = trainer.learner = trainer.new_learner()
    learner.updates = about["learner_updates"]
    learner.trained.load_state_dict(as_torch("networks"))
    numbers = [int(name.removeprefix("optimiser")) for name in groups if name.startswith("opt")]
    moments = {number: as_torch(f"optimiser{number}") for number in numbers}
    learner.optimiser.load_state_dict({**learner.optimiser.state_dict(), "state": moments})
    temperature = trainer.settings.play_temperature
    trainer.league.snapshots = [
        Snapshot(steps, Model(kind, groups[f"snapshot{index}"], temperature), wins, games)
        for index, (steps, kind, wins, games) in enumerate(about["snapshots"])
    ]

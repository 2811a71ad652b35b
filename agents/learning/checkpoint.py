"""All that a trainer needs to carry on exactly, in one file that is replaced atomically."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from folkzoo.envs import InputError
from folkzoo.envs.system.stored_formats import Tensors, header, load_tensors, save_tensors

from .league import Snapshot
from .own_state import pack_attributes, unpack_attributes
from .trainer import Trainer

FORMAT_VERSION = 1
FILE_NAME = "checkpoint.safetensors"


def save_checkpoint(path: Path, trainer: Trainer, notes: dict[str, Any]) -> None:
    algorithm, snapshots = trainer.algorithm, trainer.league.snapshots
    groups: dict[str, dict[str, Any]] = {"networks": algorithm.trained.state_dict()}
    for index, moments in algorithm.optimiser.state_dict()["state"].items():
        groups[f"optimiser{index}"] = moments
    for index, snapshot in enumerate(snapshots):
        groups[f"snapshot{index}"] = snapshot.model.tensors
    attributes = pack_attributes(algorithm, groups.setdefault("attributes", {}))
    tensors = {
        f"{group}/{name}": torch.as_tensor(value).cpu().numpy()
        for group, values in groups.items()
        for name, value in values.items()
        if value is not None
    }
    about = {
        "game": trainer.game.identity,
        "steps": trainer.steps,
        "updates": trainer.updates,
        "learner_updates": algorithm.updates,
        "threads": trainer.threads,
        "snapshots": [
            [each.steps, each.model.kind, each.wins, each.games, each.margins] for each in snapshots
        ],
        "attributes": attributes,
        "transferred_from": trainer.transferred_from,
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
    trainer.transferred_from = about.get("transferred_from")
    algorithm = trainer.algorithm = trainer._new_algorithm()
    algorithm.updates = about["learner_updates"]
    algorithm.trained.load_state_dict(as_torch("networks"))
    numbers = [int(name.removeprefix("optimiser")) for name in groups if name.startswith("opt")]
    moments = {number: as_torch(f"optimiser{number}") for number in numbers}
    algorithm.optimiser.load_state_dict({**algorithm.optimiser.state_dict(), "state": moments})
    unpack_attributes(algorithm, about.get("attributes", {}), groups.get("attributes", {}))
    model = algorithm.model()
    trainer.league.snapshots = [
        Snapshot(steps, replace(model, kind=kind, tensors=groups[f"snapshot{index}"]), *record)
        for index, (steps, kind, *record) in enumerate(about["snapshots"])
    ]

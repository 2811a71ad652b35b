"""All that a trainer needs to carry on exactly, in one file that is replaced atomically."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from folkzoo.errors import InputError
from folkzoo.formats import Tensors, header, save_tensors

from ..networks.modules import as_array
from .league import Snapshot
from .state import Packer, Unpacker, UnsavableError
from .trainer import Trainer

FORMAT_VERSION = 2
FILE_NAME = "checkpoint.safetensors"


class Checkpoint:
    """The file of one trainer. It must be made before that trainer's first update."""

    def __init__(self, path: Path, trainer: Trainer) -> None:
        self.path, self.trainer = path, trainer
        self._doubts_closures = False
        self._watch_new_parts()

    def after_update(self) -> None:
        """Refuse at an algorithm's first update, and not hours later, what cannot be saved."""
        if self._doubts_closures:
            self._doubts_closures = False
            self._refuse_closures(self._closures_with_state())
        if self._algorithm is not self.trainer.algorithm:  # a warm start has ended
            self._watch_new_parts()
        elif self._algorithm.updates == 1:
            self._packed_states()
            self._parameter_groups()

    def save(self, notes: dict[str, Any]) -> None:
        """`notes` is anything else that JSON can hold, which `restore` returns."""
        trainer, algorithm = self.trainer, self.trainer.algorithm
        groups = self._packed_states()
        groups["networks"] = {k: as_array(v) for k, v in algorithm.trained.state_dict().items()}
        for index, snapshot in enumerate(trainer.league.snapshots):
            groups[f"snapshot{index}"] = snapshot.model.tensors
        about = {
            "game": trainer.game.identity,
            "steps": trainer.steps,
            "updates": trainer.updates,
            "learner_updates": algorithm.updates,
            "threads": trainer.threads,
            "device": algorithm.device.type,
            "snapshots": [
                [each.steps, each.model.kind, each.wins, each.games, each.margins]
                for each in trainer.league.snapshots
            ],
            "frozen": [k for k, v in algorithm.trained.named_parameters() if not v.requires_grad],
            "in_eval_mode": [k for k, v in algorithm.trained.named_modules() if not v.training],
            "optimised": self._parameter_groups(),
            "transferred_from": trainer.transferred_from,
            "closures_with_state": self._closures_with_state(),
            "notes": notes,
        }
        tensors = {f"{g}/{name}": v for g, group in groups.items() for name, v in group.items()}
        save_tensors(self.path, tensors, header("checkpoint", FORMAT_VERSION, **about))

    def restore(
        self, tensors: Tensors, about: dict[str, Any], *, may_lose_state: bool = False
    ) -> dict[str, Any]:
        """Put the file's contents into the trainer, and return the notes."""
        if not may_lose_state:
            self._refuse_closures(about.get("closures_with_state", []))
            # An earlier release did not note them, so the next update has to show.
            self._doubts_closures = "closures_with_state" not in about
        groups: dict[str, Tensors] = {}
        for key, value in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        try:
            if difference := self.trainer.game.difference_from(about["game"]):
                raise InputError(f"it was trained for {difference}")
            self._restore(groups, about)
            return dict(about["notes"])
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{self.path} is damaged, or does not fit config.yaml: {cause}"
            ) from None

    def _restore(self, groups: dict[str, Tensors], about: dict[str, Any]) -> None:
        trainer = self.trainer
        trainer.steps, trainer.updates = about["steps"], about["updates"]
        trainer.threads = about["threads"]  # sums round differently on another number of threads
        trainer.transferred_from = about.get("transferred_from")
        trainer.renew_algorithm()
        self._watch_new_parts()
        algorithm, trained = trainer.algorithm, trainer.algorithm.trained
        algorithm.updates = about["learner_updates"]
        trained.load_state_dict({k: torch.tensor(v) for k, v in groups["networks"].items()})
        if "frozen" in about:
            for name, parameter in trained.named_parameters():
                parameter.requires_grad_(name not in about["frozen"])
            for name, module in trained.named_modules():
                module.training = name not in about["in_eval_mode"]
        parameters = self._named_parameters()
        for names in about.get("optimised", [])[self._first_groups :]:
            algorithm.optimiser.add_param_group({"params": [parameters[name] for name in names]})
        was_on_cpu = about.get("device") == "cpu"
        for part in filter(groups.__contains__, self._packers):
            owner, fresh = self._part(part)
            unpacker = Unpacker(
                owner, groups[part], algorithm.device, trainer.game.dtype, was_on_cpu
            )
            state = unpacker.unpack(json.loads(groups[part]["layout"].tobytes()), fresh)
            if part != "shaping":  # which is filled in place
                owner.load_state_dict(
                    {**owner.state_dict(), **state} if part == "optimiser" else state
                )
        model = algorithm.model()
        trainer.league.snapshots = [
            Snapshot(steps, replace(model, kind=kind, tensors=groups[f"snapshot{index}"]), *record)
            for index, (steps, kind, *record) in enumerate(about["snapshots"])
        ]

    def _closures_with_state(self) -> list[str]:
        return [name for packer in self._packers.values() for name in packer.closures_with_state()]

    def _refuse_closures(self, names: list[str]) -> None:
        if names:
            raise InputError(
                f"{names[0]} is a closure that keeps state, which {self.path} cannot restore: "
                "write it as a class with __call__. To resume all the same, with the closure as it "
                "is now, pass --changed-code (changed_code=True)"
            )

    def _parameter_groups(self) -> list[list[str | None]]:
        """By name, since an algorithm may add a group while it trains."""
        names = {id(parameter): name for name, parameter in self._named_parameters().items()}
        groups = [
            [names.get(id(each)) for each in group["params"]]
            for group in self.trainer.algorithm.optimiser.param_groups
        ]
        if any(None in group for group in groups[self._first_groups :]):
            raise InputError(
                "a checkpoint cannot restore the parameters that were added to the optimiser; "
                "return their module from other_networks(), or keep it in an attribute"
            )
        return groups

    def _named_parameters(self) -> dict[str, nn.Parameter]:
        """Those of the trained networks, and those in the algorithm's other attributes."""
        algorithm = self.trainer.algorithm
        parameters: dict[str, nn.Parameter] = {}
        for name, value in vars(algorithm).items():
            if isinstance(value, nn.Module):
                parameters |= dict(value.named_parameters(f"self.{name}"))
            elif isinstance(value, nn.Parameter):
                parameters[f"self.{name}"] = value
        return parameters | dict(algorithm.trained.named_parameters())

    def _part(self, name: str) -> tuple[Any, Any]:
        """Its owner and its state."""
        if name == "shaping":
            function = self.trainer.shaping and self.trainer.shaping.function
            return function, function
        algorithm = self.trainer.algorithm
        owner: Any = {
            "optimiser": algorithm.optimiser,
            "schedule": self.trainer.schedule,
            "bids": algorithm.bid_bonuses,
            "algorithm": algorithm,
        }[name]
        return owner, owner.state_dict()

    def _watch_new_parts(self) -> None:
        self._algorithm = algorithm = self.trainer.algorithm
        self._first_groups = len(algorithm.optimiser.param_groups)
        trained = algorithm.trained
        elsewhere = algorithm, algorithm.optimiser, *trained.modules(), *trained.parameters()
        self._packers = {
            name: Packer(self._part(name)[0], elsewhere)
            for name in ("optimiser", "schedule", "bids", "algorithm", "shaping")
        }
        self._packed_states()

    def _packed_states(self) -> dict[str, Tensors]:
        groups = {}
        for part, pack in self._packers.items():
            owner, state = self._part(part)
            try:
                layout, arrays = pack(state, getattr(owner, "__name__", type(owner).__name__))
            except UnsavableError as error:
                raise InputError(
                    f"{error}, which a checkpoint cannot restore; define state_dict() and "
                    "load_state_dict() to say what a resumed run needs"
                ) from None
            groups[part] = arrays | {"layout": np.frombuffer(json.dumps(layout).encode(), np.uint8)}
        return groups

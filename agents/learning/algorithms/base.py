"""What all learners share: a network, an optimiser and the passes over one update's data."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame

from ...networks.mlp import MLP, input_scale
from ...networks.model_file import Kind, Model
from ..experience import Experience
from ..settings import TrainSettings

Metrics = dict[str, float]
Loss = Callable[[Tensor], tuple[Tensor, dict[str, Tensor]]]
"""From the rows of a minibatch to its loss and the figures to log."""


class DivergedError(InputError):
    """Training produced a NaN or an infinity."""


class Algorithm(ABC):
    kind: ClassVar[Kind]

    def __init__(self, game: AnyGame, settings: TrainSettings, rng: np.random.Generator) -> None:
        self.game, self.settings = game, settings
        self.updates = 0
        self.device = find_device(settings.device)
        scale = input_scale(game)
        self.network = MLP(scale, settings.hidden, game.num_actions, game.players, rng)
        self.trained = nn.ModuleDict({"network": self.network, **self.other_networks(rng)})
        self.trained.to(self.device)
        self.optimiser = torch.optim.Adam(self.trained.parameters(), eps=1e-5, fused=True)

    def other_networks(self, rng: np.random.Generator) -> dict[str, nn.Module]:
        return {}

    @abstractmethod
    def loss_for(self, experience: Experience, progress: float) -> Loss:
        """Work out this update's targets. `progress` runs from 0 to 1 over the training."""

    def update(self, experience: Experience, progress: float, rng: np.random.Generator) -> Metrics:
        settings = self.settings
        loss_of = self.loss_for(experience, progress)
        learning_rate = settings.learning_rate * (1 - progress)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        minibatches = -(-len(experience) // settings.minibatch)
        logged = defaultdict(list)
        for _ in range(settings.epochs):
            for rows in self.tensor(rng.permutation(len(experience))).tensor_split(minibatches):
                loss, figures = loss_of(rows)
                self.optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                norm = nn.utils.clip_grad_norm_(self.trained.parameters(), settings.max_grad_norm)
                self.optimiser.step()
                for name, figure in {**figures, "grad_norm": norm}.items():
                    logged[name].append(figure.detach())
        metrics = {name: torch.stack(figures).mean().item() for name, figures in logged.items()}
        weights_are_finite = all(weight.isfinite().all() for weight in self.trained.parameters())
        if not (weights_are_finite and np.isfinite(list(metrics.values())).all()):
            raise DivergedError(
                "training diverged: the network's logits or values are NaN or infinite; "
                "try a lower train.learning_rate"
            )
        self.updates += 1
        return {**metrics, "learning_rate": learning_rate}

    def model(self) -> Model:
        return Model(self.kind, self.network.tensors(), self.settings.play_temperature)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @torch.no_grad()
    def predict(self, network: nn.Module, observations: Tensor) -> tuple[Tensor, Tensor]:
        """In pieces that fit the processor's cache."""
        scores, values = zip(*map(network, torch.split(observations, 2048)))
        return torch.cat(scores), torch.cat(values)


def masked_log_softmax(scores: Tensor, masks: Tensor) -> Tensor:
    # A large finite number, so that 0 × log 0 comes out as 0.
    return torch.where(masks, scores, -1e9).log_softmax(dim=1)


def find_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("train.device is cuda, but torch finds no CUDA device; use auto or cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")

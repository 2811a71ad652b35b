"""The trainable twin of `Model`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs.game import AnyGame
from folkzoo.envs.system.stored_formats import Tensors

from .model_file import MAX_WIDTH
from .sparse_layer import SparseLayer


def input_scale(game: AnyGame) -> NDArray[np.float32]:
    """Brings each entry within ±1, and hides the fields that have no bearing on this deal."""
    fields = game.layout.fields
    scales = [0 if field.spans_deals else 1 / max(field.high, -field.low) for field in fields]
    return np.repeat(scales, [field.size for field in fields]).astype(np.float32)


def private_entries(game: AnyGame) -> NDArray[np.bool_]:
    fields = game.layout.fields
    return np.repeat([field.is_private for field in fields], [field.size for field in fields])


class MLP(nn.Module):
    """From an observation to a score for each action and a value for each seat."""

    input_scale: Tensor

    def __init__(
        self,
        scale: NDArray[np.float32],
        hidden: Sequence[int],
        actions: int,
        seats: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.outputs = [actions, seats]
        self.register_buffer("input_scale", torch.from_numpy(scale))
        self.layers = nn.ModuleList()
        for index, (before, after) in enumerate(pairwise([len(scale), *hidden, actions + seats])):
            # skip_init and our own generator leave torch's global one alone.
            layer = nn.utils.skip_init(nn.Linear, before, after)  # type: ignore[no-untyped-call]
            gain = 0.01 if index == len(hidden) else 2**0.5
            weight = rng.normal(0, gain / before**0.5, (after, before)).astype(np.float32)
            layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.zeros(after)})
            self.layers.append(layer)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        first, *later = cast(list[nn.Linear], self.layers)
        if observations.is_cpu and len(self.input_scale) <= MAX_WIDTH:
            parameters = torch.cat([first.bias[None], (first.weight * self.input_scale).T])
            features = SparseLayer.apply(observations, parameters)  # type: ignore[no-untyped-call]
        else:
            features = first(observations * self.input_scale)
        for layer in later:
            features = layer(features.relu())
        scores, values = features.split(self.outputs, dim=1)
        return scores, values

    def tensors(self) -> Tensors:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load(self, tensors: Tensors) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})

"""The default network: a multilayer perceptron, which also plays in compiled code."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs.game import AnyGame

from .model import Activation
from .sparse_linear import aligned_linear, sparse_linear


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return aligned_linear(input, self.weight, self.bias)
        # At our sizes this is faster than `addmm`, which first copies the bias into every row.
        return (input @ self.weight.T).add_(self.bias)


class MLP(nn.Module):
    """From `inputs` features to a score for each action and a value for each seat.

    `hidden` has the widths of the layers between. Inputs are multiplied by `scale`, if one is
    given. Weights are drawn from `rng`, or else from torch's generator. With `has_scores=False`
    it is a critic, whose scores have no columns.
    """

    input_scale: Tensor
    """A factor for each input."""

    def __init__(
        self,
        game: AnyGame,
        inputs: int,
        hidden: Sequence[int] = (128, 128),
        *,
        activation: Activation = "relu",
        scale: NDArray[np.float32] | None = None,
        has_scores: bool = True,
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__()
        self.outputs = [game.num_actions * has_scores, game.players]
        self.activate = torch.tanh_ if activation == "tanh" else torch.relu_
        self.register_buffer(
            "input_scale", torch.ones(inputs) if scale is None else torch.tensor(scale)
        )
        rng = rng or np.random.default_rng(int(torch.randint(2**62, ())))
        self.layers = nn.ModuleList()
        for index, (before, after) in enumerate(pairwise([inputs, *hidden, sum(self.outputs)])):
            # skip_init and our own generator leave torch's global one alone.
            layer = nn.utils.skip_init(_Linear, before, after)  # type: ignore[no-untyped-call]
            gain = 0.01 if index == len(hidden) else 2**0.5
            weight = rng.normal(0, gain / before**0.5, (after, before)).astype(np.float32)
            layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.zeros(after)})
            self.layers.append(layer)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """[rows, inputs] to [rows, actions] and [rows, seats]. int8 inputs take a quicker way."""
        first, *later = cast(list[nn.Linear], self.layers)
        features = sparse_linear(inputs, first.weight * self.input_scale, first.bias)
        for layer in later:
            features = layer(self.activate(features))
        scores, values = torch.split(features, self.outputs, dim=1)
        return scores.clone(), values.clone()  # contiguous, and free to be changed in place


class ClampedMLP(MLP):
    """For a model with an `input_range`."""

    input_range: Tensor

    def __init__(self, game: AnyGame, inputs: int, *arguments: Any, **keywords: Any) -> None:
        super().__init__(game, inputs, *arguments, **keywords)
        self.register_buffer("input_range", torch.zeros(2, inputs))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        low, high = self.input_range
        return super().forward(inputs.float().clamp(low, high) - (0 * low).clamp(low, high))

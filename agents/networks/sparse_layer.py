"""The first layer on the CPU. Most of an observation is zeros, so skipping them beats a product."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.compiling import kernel, scratch

from .inference import Floats, add_rows, apply_layer

_ROWS = 64


class SparseLayer(torch.autograd.Function):
    """`SparseLayer.apply(observations, parameters)`, with parameters laid out as in `Network`."""

    @staticmethod
    def forward(context: Any, observations: Tensor, parameters: Tensor) -> Tensor:
        context.observations = observations.contiguous().numpy()
        out = torch.empty(len(observations), parameters.shape[1])
        _forward(context.observations, parameters.detach().numpy().ravel(), out.numpy())
        return out

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        by_output = gradients[0].contiguous()
        by_parameter = torch.zeros(1 + context.observations.shape[1], by_output.shape[1])
        by_parameter[0] = by_output.sum(dim=0)
        _backward(context.observations, by_output.numpy().ravel(), by_parameter[1:].numpy())
        return None, by_parameter


@kernel
def _forward(observations: NDArray[np.int8], parameters: Floats, out: Floats) -> None:
    for row in range(len(observations)):
        apply_layer(parameters, observations[row], out[row])


@kernel
def _backward(observations: NDArray[np.int8], by_output: Floats, by_weight: Floats) -> None:
    # A few rows at a time, so that their gradients stay in the cache while each input
    # gathers its own from them, exactly as a layer gathers its weights.
    column, width = scratch(_ROWS, np.int8), by_weight.shape[1]
    for first in range(0, len(observations), _ROWS):
        rows = min(_ROWS, len(observations) - first)
        for entry in range(observations.shape[1]):
            for row in range(rows):
                column[row] = observations[first + row, entry]
            add_rows(by_output[first * width :], column[:rows], by_weight[entry])

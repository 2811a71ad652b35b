"""The first layer in training. An observation is mostly zeros, and skipping them is quick."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.compiling import kernel, large_rule, scratch
from folkzoo.envs.compiling.lanes import Floats

from .model import MAX_WIDTH

_ROWS = 64


class SparseLayer(torch.autograd.Function):
    """`SparseLayer.apply(observations, parameters)`, the biases and then a row for each input."""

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
        for unit in range(out.shape[1]):
            out[row, unit] = parameters[unit]
        _add_rows(parameters[out.shape[1] :], observations[row], out[row])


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
            _add_rows(by_output[first * width :], column[:rows], by_weight[entry])


@large_rule
def _add_rows(rows: Floats, factors: NDArray[Any], total: Floats) -> None:
    """Add to `total` each of the rows, laid end to end, times its factor."""
    width = len(total)
    active, found = scratch(MAX_WIDTH, np.int16), 0
    for index in range(len(factors)):
        active[found] = index
        found += factors[index] != 0
    # Four rows at a time, so that the total is loaded and stored a quarter as often.
    for first in range(0, found - 3, 4):
        a, b, c, d = active[first], active[first + 1], active[first + 2], active[first + 3]
        row_a, row_b, row_c, row_d = (
            rows[a * width :],
            rows[b * width :],
            rows[c * width :],
            rows[d * width :],
        )
        by_a, by_b = np.float32(factors[a]), np.float32(factors[b])
        by_c, by_d = np.float32(factors[c]), np.float32(factors[d])
        for unit in range(width):
            total[unit] += (
                by_a * row_a[unit] + by_b * row_b[unit] + by_c * row_c[unit] + by_d * row_d[unit]
            )
    for index in active[found - found % 4 : found]:
        row, factor = rows[index * width :], np.float32(factors[index])
        for unit in range(width):
            total[unit] += factor * row[unit]

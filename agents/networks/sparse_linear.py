"""A linear layer for training on observations, which skips their many zeros."""

from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from folkzoo.envs.compiling import bit, kernel, lowest, rule
from folkzoo.envs.compiling.lanes import LANES, Floats, add_times, load

from .layers import SET_SIZE, TILE, store_two

Entries = NDArray[np.int8]
Bits = NDArray[np.int64]


def sparse_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, which is quicker for int8 inputs on the CPU."""
    if not inputs.is_cpu:
        return aligned_linear(inputs, weight, bias)
    if inputs.dtype != torch.int8 or numba.config.DISABLE_JIT or len(weight) % TILE:
        return functional.linear(inputs.to(weight.dtype), weight, bias)
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return _SparseLinear.apply(inputs, weight, bias)  # type: ignore[no-any-return, no-untyped-call]


def aligned_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same on a GPU, whose tensor cores want widths that are multiples of 8."""
    outputs, kind = len(weight), inputs.device.type
    more_outputs, more_inputs = (-size % 8 for size in weight.shape)
    if more_inputs:
        inputs = functional.pad(inputs, (0, more_inputs))
    if more_inputs or more_outputs:
        weight = functional.pad(weight, (0, more_inputs, 0, more_outputs))
        bias = None if bias is None else functional.pad(bias, (0, more_outputs))
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
    product = functional.linear(inputs.to(dtype), weight, bias)
    return product[..., :outputs] if more_outputs else product


class _SparseLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, observations: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        entries = observations.contiguous().numpy()
        octets = np.packbits(entries, axis=1, bitorder="little")
        live = np.zeros((len(entries), -(-entries.shape[1] // SET_SIZE)), np.int64)
        live.view(np.uint8)[:, : octets.shape[1]] = octets
        context.inputs, out = (entries, live), torch.empty(len(entries), len(bias))
        _forward(entries, live, _flat(weight.T), _flat(bias), out.numpy())
        return out

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor]:
        (entries, live), by_output = context.inputs, gradients[0]
        by_weight = torch.zeros(entries.shape[1], by_output.shape[1])
        live_rows = np.zeros(entries.shape[1], np.int64)
        _backward(entries, live, _flat(by_output), live_rows, by_weight.numpy())
        return None, by_weight.T, by_output.sum(dim=0)


def _flat(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy().ravel()


@kernel
def _forward(entries: Entries, live: Bits, weights: Floats, biases: Floats, out: Floats) -> None:
    """`live` has bit sets of each row's entries that are not 0. `weights` has a row for each."""
    for row in range(len(entries)):
        for unit in range(len(biases)):
            out[row, unit] = biases[unit]
        for word in range(live.shape[1]):
            first = word * SET_SIZE
            rows = weights[first * len(biases) :]
            _add_rows(rows, live[row, word], entries[row, first:], out[row])


@kernel
def _backward(
    entries: Entries, live: Bits, by_output: Floats, live_rows: Bits, by_weight: Floats
) -> None:
    """It takes 64 rows at a time, whose gradients stay in the cache while each input adds them."""
    for first in range(0, len(entries), SET_SIZE):
        for row in range(first, min(first + SET_SIZE, len(entries))):
            for word in range(live.shape[1]):
                rest = live[row, word]
                while rest:
                    live_rows[word * SET_SIZE + lowest(rest)] |= bit(row - first)
                    rest &= rest - 1
        rows = by_output[first * by_weight.shape[1] :]
        for column in range(len(by_weight)):
            _add_rows(rows, live_rows[column], entries[first:, column], by_weight[column])
            live_rows[column] = 0


@rule
def _add_rows(rows: Floats, live: int, factors: Entries, total: Floats) -> None:
    """Add to `total` each live one of the rows, which lie end to end, times its factor."""
    width = len(total) if live else 0
    for unit in range(0, width - 4 * LANES + 1, 4 * LANES):
        a, b = load(total, unit), load(total, unit + LANES)
        c, d = load(total, unit + 2 * LANES), load(total, unit + 3 * LANES)
        rest = live
        while rest:
            index, rest = lowest(rest), rest & rest - 1
            row, factor = index * width + unit, np.float32(factors[np.uint64(index)])
            a = add_times(a, load(rows, row), factor)
            b = add_times(b, load(rows, row + LANES), factor)
            c = add_times(c, load(rows, row + 2 * LANES), factor)
            d = add_times(d, load(rows, row + 3 * LANES), factor)
        store_two(total, unit, a, b)
        store_two(total, unit + 2 * LANES, c, d)
    if width % (4 * LANES):
        unit = width - 2 * LANES
        a, b = load(total, unit), load(total, unit + LANES)
        while live:
            index, live = lowest(live), live & live - 1
            row, factor = index * width + unit, np.float32(factors[np.uint64(index)])
            a = add_times(a, load(rows, row), factor)
            b = add_times(b, load(rows, row + LANES), factor)
        store_two(total, unit, a, b)

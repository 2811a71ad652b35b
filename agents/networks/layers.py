"""One row through a layer, in compiled code. Most inputs are zeros, and those are skipped."""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import rule, scratch
from folkzoo.envs.compiling.lanes import LANES, Floats, add_times, load, plus, relu, store

TILE = 32
"""A layer's width is a multiple of this."""


@rule
def in_whole_tiles(width: int) -> int:
    return (width + TILE - 1) // TILE * TILE


@rule
def apply_layer(
    layer: Floats,
    inputs: Floats,
    size: int,
    width: int,
    out: Floats,
    room: tuple[NDArray[np.int32], Floats],
) -> None:
    """`layer` begins with its biases. `room` has a place more than there are inputs."""
    places, factors = room
    count = 0
    for index in range(size):
        places[np.uint64(count)], factors[np.uint64(count)] = (1 + index) * width, inputs[index]
        count += inputs[index] != 0
    places[count], factors[count] = 0, 0  # to make the last pair whole
    zeros = scratch(LANES, np.float32)
    for unit in range(0, width, 2 * LANES):
        # Two sums for each unit, since an addition has to wait for the one before it.
        left, right = load(layer, unit), load(layer, unit + LANES)
        odd_left = odd_right = load(zeros, 0)
        for index in range(0, count, 2):
            even, odd = places[np.uint64(index)] + unit, places[np.uint64(index + 1)] + unit
            by_even, by_odd = factors[np.uint64(index)], factors[np.uint64(index + 1)]
            left = add_times(left, load(layer, even), by_even)
            right = add_times(right, load(layer, even + LANES), by_even)
            odd_left = add_times(odd_left, load(layer, odd), by_odd)
            odd_right = add_times(odd_right, load(layer, odd + LANES), by_odd)
        store(out, unit, plus(left, odd_left))
        store(out, unit + LANES, plus(right, odd_right))


@rule
def apply_relu(units: Floats, size: int) -> None:
    for unit in range(0, size, LANES):
        store(units, unit, relu(load(units, unit)))

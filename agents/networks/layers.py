"""One row through a layer, in compiled code. Most inputs are zeros, and those are skipped."""

import numpy as np

from folkzoo.envs.compiling import lowest, rule
from folkzoo.envs.compiling.lanes import LANES, Floats, Lanes, add_times, load, nonzero, relu, store

TILE = 32
"""A layer's width is a multiple of this."""
SET_SIZE = 64


@rule
def in_whole_tiles(width: int) -> int:
    return (width + TILE - 1) // TILE * TILE


@rule
def apply_layer(layer: Floats, inputs: Floats, size: int, width: int, out: Floats) -> None:
    """`layer` begins with its biases. `inputs` has room for whole tiles.

    An addition has to wait for the one before it, so four sums are kept going where they fit.
    """
    for unit in range(0, width - 4 * LANES + 1, 4 * LANES):
        a, b = load(layer, unit), load(layer, unit + LANES)
        c, d = load(layer, unit + 2 * LANES), load(layer, unit + 3 * LANES)
        for first in range(0, size, SET_SIZE):
            live = _live_inputs(inputs, first, size)
            while live:
                index, live = first + lowest(live), live & live - 1
                row, factor = (1 + index) * width + unit, inputs[np.uint64(index)]
                a = add_times(a, load(layer, row), factor)
                b = add_times(b, load(layer, row + LANES), factor)
                c = add_times(c, load(layer, row + 2 * LANES), factor)
                d = add_times(d, load(layer, row + 3 * LANES), factor)
        store_two(out, unit, a, b)
        store_two(out, unit + 2 * LANES, c, d)
    if width % (4 * LANES):
        unit = width - 2 * LANES
        a, b = load(layer, unit), load(layer, unit + LANES)
        for first in range(0, size, SET_SIZE):
            live = _live_inputs(inputs, first, size)
            while live:
                index, live = first + lowest(live), live & live - 1
                row, factor = (1 + index) * width + unit, inputs[np.uint64(index)]
                a = add_times(a, load(layer, row), factor)
                b = add_times(b, load(layer, row + LANES), factor)
        store_two(out, unit, a, b)


@rule
def _live_inputs(inputs: Floats, first: int, size: int) -> int:
    live, left = 0, size - first
    for lane in range(0, min(left, SET_SIZE), LANES):
        live |= nonzero(load(inputs, first + lane)) << lane
    # What fills up a tile has no weights, and after an overflow it is not 0.
    return live if left >= SET_SIZE else live & ~(-1 << left)


@rule
def store_two(out: Floats, first: int, left: Lanes, right: Lanes) -> None:
    store(out, first, left)
    store(out, first + LANES, right)


@rule
def apply_relu(units: Floats, size: int) -> None:
    for unit in range(0, size, LANES):
        store(units, unit, relu(load(units, unit)))

"""The arrays of a `suits` network, and their order in compiled code."""

from typing import Annotated

import numpy as np
from pydantic import Field

from folkzoo.envs.compiling.lanes import Floats, aligned
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Settings, Whole
from folkzoo.formats import Tensors

from ..layers import TILE
from .features import Sizes, sizes_in, write_facts

MAX_WIDTH = 256
MAX_BLOCKS = 8
GIVES_LOGITS = "gives_logits"
"""The name of an array that only a policy has. Without it, scores are scaled by the stake."""


class SuitsSettings(Settings):
    width: Annotated[Whole, Field(ge=TILE, le=MAX_WIDTH, multiple_of=TILE)] = 64
    """Units for each suit: a multiple of 32, up to 256."""
    blocks: Annotated[Whole, Field(ge=1, le=MAX_BLOCKS)] = 3
    """Residual blocks, up to 8."""


def head_size(sizes: Sizes) -> int:
    """The calls, and then the seats' values."""
    return min(sizes.calls + 8, TILE)


def size_of(tensors: Tensors) -> tuple[int, int]:
    """The width, and the number of blocks."""
    return tensors["table.bias"].size, sum(name.startswith("own.") for name in tensors)


def has_right_shapes(tensors: Tensors, game: AnyGame) -> bool:
    if "table.bias" not in tensors or not write_facts.supports(game.dtype):
        return False
    width, blocks = size_of(tensors)
    wanted: dict[str, tuple[int, ...]] = {GIVES_LOGITS: (1,)} if GIVES_LOGITS in tensors else {}
    for name, (inputs, outputs, has_bias) in _layers(width, blocks, sizes_in(game)).items():
        wanted[f"{name}.weight"] = outputs, inputs
        wanted |= {f"{name}.bias": (outputs,)} if has_bias else {}
    is_allowed = 0 < width <= MAX_WIDTH and width % TILE == 0 and 0 < blocks <= MAX_BLOCKS
    return is_allowed and wanted == {name: array.shape for name, array in tensors.items()}


def packed(tensors: Tensors, game: AnyGame) -> Floats:
    """For each layer in turn, any row of biases, and then a row of weights for each input."""
    parts = []
    for name, (_, outputs, has_bias) in _layers(*size_of(tensors), sizes_in(game)).items():
        biases = [tensors[f"{name}.bias"]] if has_bias else []
        rows = np.vstack([*biases, tensors[f"{name}.weight"].T])
        parts.append(np.pad(rows, ((0, 0), (0, -outputs % TILE))).ravel())
    return aligned(np.concatenate(parts))


def for_players(tensors: Tensors, game: AnyGame) -> Tensors:
    """A seat more gets zeros for its cards, and a seat fewer is left out."""
    weight, size = tensors["suit.weight"], sizes_in(game).suit
    return tensors | {"suit.weight": np.pad(weight, ((0, 0), (0, size)))[:, :size].copy()}


def _layers(width: int, blocks: int, sizes: Sizes) -> dict[str, tuple[int, int, bool]]:
    """The inputs, the outputs, and whether there are biases, in the order in which they run."""
    layers = {"table": (sizes.table, width, True), "suit": (sizes.suit, width, False)}
    for block in range(blocks):
        layers[f"pool.{block}"] = width, 2 * width, True
        layers[f"back.{block}"] = 2 * width, width, True
        layers[f"own.{block}"] = width, width, False
    layers[f"pool.{blocks}"] = width, 2 * width, True
    return layers | {
        "head": (2 * width, head_size(sizes), True),
        "cards": (width, sizes.slots, True),
    }

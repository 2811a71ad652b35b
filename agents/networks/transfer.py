"""Fitting a model to other options of its game."""

from dataclasses import replace

import numpy as np

from folkzoo.envs.game import AnyGame

from .inputs import input_scale
from .model import Model
from .suits.shapes import for_players


def transferred(model: Model, source: AnyGame, game: AnyGame) -> Model:
    """The MLP keeps its weights for the fields that both observations have; new ones get zeros.

    A seat more is valued like the last. A user's network is left as it is, so its sizes must fit.
    """
    if model.architecture == "suits":
        return replace(
            model, tensors=for_players(model.tensors, game), transferred_from=str(source)
        )
    tensors = dict(model.tensors)
    if model.network is None:
        last = f"layers.{len(model.layers) - 1}"
        outputs = np.minimum(_outputs_in_source(source, game), len(tensors[f"{last}.bias"]) - 1)
        for name in (f"{last}.weight", f"{last}.bias"):
            tensors[name] = tensors[name][outputs]
    if not model.needs_users_code:
        entries = _entries_in_source(source, game)
        is_known = entries >= 0
        tensors["layers.0.weight"] = tensors["layers.0.weight"][:, entries] * is_known
        tensors["input_scale"] = np.where(
            is_known, tensors["input_scale"][entries], input_scale(game)
        )
        if "input_range" in tensors:
            tensors["input_range"] = tensors["input_range"][:, entries]
        else:
            shifts = _shifts(source, game) * tensors["input_scale"]
            # Summed in a fixed order, so that it is the same on any CPU.
            gains = (tensors["layers.0.weight"] * shifts).cumsum(axis=1)[:, -1]
            tensors["layers.0.bias"] = tensors["layers.0.bias"] + gains
    return replace(model, tensors=tensors, transferred_from=str(source))


def _outputs_in_source(source: AnyGame, game: AnyGame) -> list[int]:
    """For each action and each seat, its output there. A new action is like the one before it."""
    numbers = {source.action_name(action): action for action in range(source.num_actions)}
    outputs = [0]
    for action in range(game.num_actions):
        outputs.append(numbers.get(game.action_name(action), outputs[-1]))
    return outputs[1:] + [source.num_actions + seat for seat in range(game.players)]


def _entries_in_source(source: AnyGame, game: AnyGame) -> np.typing.NDArray[np.int64]:
    """For each entry of the game's observation, its place in the source's, or -1."""
    starts = {(field.name, field.size): field.start for field in source.layout.fields}
    entries = np.full(game.observation_size, -1)
    for field in game.layout.fields:
        if (start := starts.get((field.name, field.size))) is not None:
            entries[field.start : field.start + field.size] = range(start, start + field.size)
    return entries


def _shifts(source: AnyGame, game: AnyGame) -> np.typing.NDArray[np.float32]:
    by_name, fields = game.shifts_from(source), game.layout.fields
    shifts = np.array([by_name.get(field.name, 0) for field in fields], np.float32)
    return np.repeat(shifts, [field.size for field in fields])

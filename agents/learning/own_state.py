"""What a user's algorithm keeps in its attributes, as JSON and arrays for a checkpoint."""

import warnings
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor

from folkzoo.envs.system.stored_formats import Tensors

from .algorithms.base import Algorithm

_OF_THE_BASE = {"game", "config", "settings", "rng", "updates", "progress", "device", "_inputs"}
_OF_THE_BASE |= {"_logged", "network", "trained", "optimiser", "threads"}
_SEQUENCES = {"list": list, "tuple": tuple, "set": set}


def pack_attributes(algorithm: Algorithm, arrays: Tensors) -> dict[str, Any]:
    """The arrays among them are added to `arrays`."""
    packed, saved_already = {}, set(map(id, algorithm.trained.modules()))
    for name, value in vars(algorithm).items():
        if name in _OF_THE_BASE or id(value) in saved_already:
            continue
        try:
            packed[name] = _pack(value, arrays)
        except TypeError as error:
            if not callable(value):
                cause = f"{type(algorithm).__name__}.{name} cannot be checkpointed ({error})"
                warnings.warn(f"{cause}, so a resumed run begins it anew", stacklevel=1)
    return packed


def unpack_attributes(algorithm: Algorithm, packed: dict[str, Any], arrays: Tensors) -> None:
    for name, value in packed.items():
        setattr(
            algorithm,
            name,
            _unpack(value, getattr(algorithm, name, None), arrays, algorithm.device),
        )


def _pack(value: Any, arrays: Tensors) -> Any:
    if isinstance(value, Tensor | np.ndarray | np.generic):
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"an array of {array.dtype}")
        arrays[name := str(len(arrays))] = array
        return ["tensor" if isinstance(value, Tensor) else "array", name]
    if value is None or type(value) in (bool, int, float, str):
        return ["plain", value]
    if hasattr(value, "state_dict"):
        return ["state", _pack(dict(value.state_dict()), arrays)]
    if isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    if isinstance(value, dict):
        return ["dict", [_pack(pair, arrays) for pair in value.items()]]
    if isinstance(value, deque):
        return ["deque", [value.maxlen, _pack(list(value), arrays)]]
    if type(value) in _SEQUENCES.values():
        return [type(value).__name__, [_pack(item, arrays) for item in value]]
    raise TypeError(f"a {type(value).__name__}")


def _unpack(packed: Any, fresh: Any, arrays: Tensors, device: torch.device) -> Any:
    """`fresh` is what `__init__` made in its place. Modules and parameters are filled."""
    kind, content = packed
    if kind == "tensor" and isinstance(fresh, Tensor) and fresh.requires_grad:
        fresh.detach().copy_(torch.tensor(arrays[content]))
        return fresh
    if kind == "tensor":
        return torch.tensor(
            arrays[content], device=fresh.device if isinstance(fresh, Tensor) else device
        )
    if kind == "array":
        return arrays[content].copy()[()]
    if kind == "state":
        if not hasattr(fresh, "load_state_dict"):
            raise RuntimeError("a module or an optimiser must be made in __init__ to be restored")
        fresh.load_state_dict(_unpack(content, None, arrays, device))
        return fresh
    if kind == "generator":
        generator = np.random.Generator(getattr(np.random, content["bit_generator"])())
        generator.bit_generator.state = content
        return generator
    if kind == "deque":
        return deque(_unpack(content[1], None, arrays, device), content[0])
    if kind == "dict":
        result = fresh if isinstance(fresh, dict) else {}
        olds = dict(result)
        result.clear()
        for _, (key, value) in content:
            name = _unpack(key, None, arrays, device)
            result[name] = _unpack(value, olds.get(name), arrays, device)
        return result
    if kind in _SEQUENCES:
        olds_in_order = [
            *(fresh if isinstance(fresh, list | tuple) else ()),
            *[None] * len(content),
        ]
        return _SEQUENCES[kind](
            _unpack(a, b, arrays, device) for a, b in zip(content, olds_in_order)
        )
    return content

"""Comparing a device's results with the CPU's, once in each process."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from folkzoo.errors import InputError

from .arrays import Array, Device, is_gpu, moved

Trial = Callable[[Device], Iterable[Sequence[Array]]]
"""Plays seeded games on a device, or for `None` on the host, and gives some arrays at each step."""

_trusted: set[tuple[Any, ...]] = set()


def require_same(trial: Trial, device: Device, what: str, start: np.ndarray[Any, Any]) -> None:
    """Refuse a GPU on which the trial comes out otherwise. `what` and `start` tell trials apart."""
    key = what, device, start.dtype, start.tobytes()
    if not is_gpu(device) or key in _trusted:
        return
    # The CPU goes first, since it can say why a rule raises.
    for step, (expected, found) in enumerate(zip(trial(None), trial(device))):
        for theirs, ours in zip(found, expected):
            if moved(theirs, None).tobytes() != ours.tobytes():
                raise InputError(
                    f"{what} goes otherwise on {device} than on the CPU, from step {step} on: "
                    "either a rule reads outside an array, or this device computes wrongly"
                )
    _trusted.add(key)

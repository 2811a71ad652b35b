"""Checking the actions that callers pass, and drawing random ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, has, kernel
from ..compiling.target import own_rows
from ..contract import MAX_ACTIONS
from ..devices.arrays import Device, as_type, device_of, empty, is_gpu, library_of, moved
from ..devices.launch import launch
from ..game import AnyGame
from ..streams import draw_member
from ..validation import IllegalActionError


@kernel
def _first_illegal(legal: NDArray[np.int64], actions: NDArray[np.int64]) -> int:
    """The first row whose action is not in its bit set, or -1."""
    for row in range(len(legal)):
        if not (0 <= actions[row] < MAX_ACTIONS and has(legal[row], actions[row])):
            return row
    return -1


def as_actions(actions: object, size: int) -> NDArray[np.int64]:
    """One whole number for each game, in the form that kernels take."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise IllegalActionError(f"actions must be an array of integers: {error}") from None
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be integers, not {array.dtype}")
    if array.shape != (size,):
        raise IllegalActionError(f"actions must have the shape ({size},), not {array.shape}")
    return array.astype(np.int64)


def _as_tensor(actions: Any, size: int, device: Device) -> NDArray[np.int64]:
    """`as_actions` on a device. Of a tensor only the dtype and the shape are looked at."""
    if device_of(actions) is None:
        actions = as_actions(actions, size)
    elif not str(actions.dtype).startswith(("torch.int", "torch.uint")):
        raise IllegalActionError(f"actions must be integers, not {actions.dtype}")
    elif actions.shape != (size,):
        raise IllegalActionError(f"actions must have the shape ({size},), not {(*actions.shape,)}")
    return as_type(moved(actions, device), np.int64)


def checked_actions(
    game: AnyGame,
    actions: object,
    legal: NDArray[np.int64],
    states: Rows,
    rows: NDArray[np.intp] | None = None,
    *,
    names_row: bool = False,
) -> NDArray[np.int64]:
    """`as_actions`, if each is legal in its row. Otherwise the error for the first that is not.

    The actions are for `states[rows]`, or for all of the states.
    """
    if (device := device_of(legal)) is not None:
        tensor = _as_tensor(actions, len(legal), device)
        if is_gpu(device):
            # To raise here, the host would have to wait for the GPU at every step.
            library_of(legal)._assert_async((legal >> tensor & 1).all(), "an action is not legal")
            return tensor
        on_host = (moved(each, None) for each in (tensor, legal, states, rows))
        checked_actions(game, *on_host, names_row=names_row)
        return tensor
    checked = as_actions(actions, len(legal))
    row = _first_illegal(legal, checked)
    if row >= 0:
        where = f"game {row}: " if names_row else ""
        state = states[row if rows is None else rows[row]]
        raise game.illegal(int(checked[row]), state.player, legal[row], where, state)
    return checked


def draw_actions(legal: NDArray[np.int64], streams: Rows) -> NDArray[np.int64]:
    """A uniformly random member of each bit set."""
    actions = empty(len(legal), np.int64, device_of(legal))
    launch(_random_actions, legal, streams, actions)
    return actions


@kernel
def _random_actions(legal: NDArray[np.int64], streams: Rows, actions: NDArray[np.int64]) -> None:
    for row in own_rows(len(legal)):
        actions[row] = draw_member(streams[row], legal[row])

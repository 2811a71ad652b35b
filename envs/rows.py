"""Arrays of states: copying them, hiding what a seat cannot see, and observing them."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from folkzoo.errors import InputError

from .compiling import Rows, kernel
from .compiling.target import own_rows
from .contract import MAX_SEATS, conceal, observe, sample_worlds
from .devices.arrays import DeviceRows, device_of, numbered, zeros
from .devices.launch import launch
from .streams import make_streams


class Playable(Protocol):
    """The part of a `Game` that the modules below it need."""

    dtype: np.dtype[Any]

    @property
    def observation_size(self) -> int: ...

    def initial_state(self) -> Rows: ...

    def owns(self, states: Rows) -> NDArray[np.bool_]: ...


def take_rows(states: Rows, rows: slice | NDArray[np.intp]) -> Rows:
    """A copy of some rows. numpy would copy them field by field, which is many times slower."""
    if isinstance(states, DeviceRows):
        return states[numbered(len(states), states.device)[rows] if type(rows) is slice else rows]
    return np.array(states.view(f"V{states.itemsize}")[rows]).view(states.dtype)


def concealed(states: Rows, seat: int) -> Rows:
    """A copy of the states as one seat sees them, whoever is to move."""
    seats = states["seats"].min(initial=MAX_SEATS)
    if not isinstance(seat, int | np.integer) or not 0 <= seat < seats:
        raise InputError(f"a seat is a number from 0 to {seats - 1}, not {seat!r}")
    views = take_rows(states, slice(None))
    _conceal_all(views, int(seat))
    return views


def sampled_worlds(states: Rows, seat: int, keys: ArrayLike, count: int) -> Rows:
    """[states, count]: whole states that the seat cannot tell from each of these."""
    worlds, seats = np.zeros((len(states), count), states.dtype), np.full(len(states), seat)
    sample_all(concealed(states, seat), seats, make_streams(keys), worlds)
    return worlds


def observations(game: Playable, states: Rows, seats: NDArray[np.int64]) -> NDArray[np.int8]:
    out = zeros((len(states), game.observation_size), np.int8, device_of(states))
    launch(_observe_all, states, seats, out)
    return out


@kernel
def _conceal_all(states: Rows, seat: int) -> None:
    for row in range(len(states)):
        conceal(states[row], seat)


@kernel
def _observe_all(states: Rows, seats: NDArray[np.int64], out: NDArray[np.int8]) -> None:
    for row in own_rows(len(states)):
        observe(states[row], seats[row], out[row])


@kernel
def sample_all(views: Rows, seats: NDArray[np.int64], streams: Rows, worlds: Rows) -> None:
    for row in range(len(views)):
        sample_worlds(views[row], seats[row], streams[row], worlds[row])

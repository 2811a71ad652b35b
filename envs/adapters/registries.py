"""Every game in PettingZoo's and Gymnasium's registries."""

import functools

import gymnasium
import pettingzoo

from .aec import make_env

_SEAT_ENV = "folkzoo.agents.adapters.seat_env:SeatEnv"
_SEAT_VECTOR_ENV = "folkzoo.agents.adapters.vector_env:SeatVectorEnv"


def register_everywhere(name: str, version: int) -> None:
    """The Gymnasium entries are names, so the agents are imported only when one is made."""
    env_id = f"folkzoo/{name}-v{version}"
    pettingzoo.register("aec", env_id, functools.partial(make_env, name))
    gymnasium.register(
        env_id, _SEAT_ENV, vector_entry_point=_SEAT_VECTOR_ENV, kwargs={"game": name}
    )

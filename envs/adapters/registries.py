"""Every game in PettingZoo's and Gymnasium's registries."""

import gymnasium
import pettingzoo

_AEC_ENV = "folkzoo.envs.adapters.aec:registered_env"
_SEAT_ENV = "folkzoo.agents.adapters.seat_env:SeatEnv"
_SEAT_VECTOR_ENV = "folkzoo.agents.adapters.vector_env:SeatVectorEnv"


def register_everywhere(name: str, version: int) -> None:
    """The entries are import paths, so an adapter is imported only when an env is made."""
    env_id, game = f"folkzoo/{name}-v{version}", {"game": f"{name}_v{version}"}
    pettingzoo.register("aec", env_id, _AEC_ENV, kwargs=game)
    gymnasium.register(env_id, _SEAT_ENV, vector_entry_point=_SEAT_VECTOR_ENV, kwargs=game)

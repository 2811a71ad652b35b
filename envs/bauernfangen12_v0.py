"""One deal of Bauernfangen with twelve cards, as a PettingZoo environment."""

from typing import Any

from .adapters.aec import GameEnv, make_env

__all__ = ["env", "raw_env"]


def env(**options: Any) -> GameEnv:
    """The keywords are the game's options and those of `make_env`."""
    return make_env("bauernfangen12_v0", **options)


raw_env = env

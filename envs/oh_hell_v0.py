"""Oh Hell as a PettingZoo environment."""

from functools import partial

from .adapters.aec import make_env

__all__ = ["env", "raw_env"]

env = raw_env = partial(make_env, "oh_hell_v0")
"""The keywords are the game's options and those of `make_env`."""

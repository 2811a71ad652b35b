"""A user's rewards for training, in place of the game's."""

import copy
import pickle
from dataclasses import replace
from typing import Any

import numpy as np

from folkzoo.errors import InputError
from folkzoo.loader import Code, Loader
from folkzoo.user_code import FAILURES, describe_failure

from .closures import is_closure, snapshot
from .experience import Experience


class Shaping:
    """Each run starts from the state that an object or a closure was given with."""

    def __init__(self, code: Code, loader: Loader) -> None:
        self.spec = code
        try:
            if not isinstance(code.target, type):
                code = replace(code, target=_unused(code.target, loader))
            self.function = code.as_function()
        except FAILURES as error:
            raise InputError(f"the shaping {code} failed: {describe_failure(error)}") from error

    def __call__(self, experience: Experience) -> Experience:
        """Only `rewards` change. The payoffs, by which all else is judged, stay the game's."""
        rewards = experience.rewards.copy()
        try:
            shaped = np.asarray(
                self.function(replace(experience, rewards=rewards.copy())), np.float32
            )
        except FAILURES as error:
            raise InputError(
                f"the shaping {self.spec} failed: {describe_failure(error)}"
            ) from error
        if shaped.shape not in (rewards.shape, rewards.shape[:1]):
            raise InputError(
                f"the shaping {self.spec} must return the movers' rewards, [{len(rewards)}], or "
                f"every seat's, {list(rewards.shape)}, and not {list(shaped.shape)}"
            )
        if not np.isfinite(shaped).all():
            raise InputError(f"the shaping {self.spec} returned a NaN or an infinity")
        rewards[:, 0 if shaped.ndim == 1 else slice(None)] = shaped
        return replace(experience, rewards=rewards)


def _unused(shaping: Any, loader: Loader) -> Any:
    """A copy of an object. A closure is copied only if an earlier run of its sweep changed it."""
    if not is_closure(shaping):
        return copy.deepcopy(shaping)
    now = snapshot(shaping)
    first = loader.once((Shaping, shaping), lambda: now)
    return shaping if first is None or now == first else pickle.loads(first)

"""Telling whether a closure has state, by whether it still pickles as it did."""

import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import cloudpickle


def is_closure(value: Any) -> bool:
    """Whether it is a lambda, or a function that was defined inside another."""
    return isinstance(value, FunctionType) and "<" in value.__qualname__


def snapshot(closure: Any, is_left_out: Callable[[Any], bool] = lambda _: False) -> bytes | None:
    """The closure with all that it holds, or `None` if some of that cannot be pickled."""

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            return 0 if value is not closure and is_left_out(value) else None

    with suppress(pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError):
        Pickler(out := io.BytesIO()).dump(closure)
        return out.getvalue()
    return None

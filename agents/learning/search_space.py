"""The values that `folkzoo tune` tries for a setting."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import model_validator

from folkzoo.envs.validation import Real, Settings


class Range(Settings):
    """The numbers from `low` to `high`. With `log`, each factor of two is equally likely."""

    low: Real
    high: Real
    log: bool = False

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low must be below high, not {self.low:g} and {self.high:g}")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above 0")
        return self


SearchSpace = dict[str, Range | Sequence[Any]]
"""A range or a list of choices for each key under `train`, such as `entropy` or `network.width`."""


def around(value: float, factor: float, most: float = 1e9) -> Range:
    """From `value` divided by `factor` to `value` times it. A whole number gets whole bounds."""
    low, high = value / factor, min(value * factor, most)
    if isinstance(value, int):
        low, high = max(round(low), 1), round(high)
    return Range(low=low, high=high, log=True) if value else Range(low=0, high=min(most, 0.1))

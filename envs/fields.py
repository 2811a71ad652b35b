"""Named fields in a flat observation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Field:
    """A run of entries in an observation."""

    name: str
    """Its key in `Layout.split`."""
    start: int
    """The index of its first entry."""
    size: int
    """How many entries it has."""
    meaning: str
    """What it holds, for the game's page."""
    low: int = 0
    """The least value of an entry."""
    high: int = 1
    """The greatest value of an entry."""
    spans_deals: bool = False
    """It tells of the match around the current deal, so it has no bearing on the best move."""
    is_private: bool = False
    """It is what the other seats cannot see, and what an all-seeing critic is shown of them."""


@dataclass
class Layout:
    """Fields laid end to end."""

    fields: list[Field] = field(default_factory=list)
    """In the order in which they were added."""

    def add(self, name: str, size: int, meaning: str, **traits: Any) -> int:
        """Returns the offset that compiled code writes to. The traits are those of `Field`."""
        start = self.size
        self.fields.append(Field(name, start, size, meaning, **traits))
        return start

    def before(self, offset: int) -> "Layout":
        """The leading fields, for a variant that has no use for the rest."""
        return Layout([field for field in self.fields if field.start < offset])

    @property
    def size(self) -> int:
        """The number of entries in all fields."""
        return sum(field.size for field in self.fields)

    def bounds(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The lowest and the highest value of each entry."""
        limits = np.array([(field.low, field.high) for field in self.fields], np.float32)
        low, high = np.repeat(limits, [field.size for field in self.fields], axis=0).T
        return low.copy(), high.copy()

    def split(self, observation: NDArray[np.generic]) -> dict[str, NDArray[np.generic]]:
        """One observation, or a batch of them, by field name."""
        return {
            field.name: observation[..., field.start : field.start + field.size]
            for field in self.fields
        }

"""What the browser's table is drawn from. It lays the parts out itself, to fit any screen."""

from typing import Any, NamedTuple

from .scene import Scene

Tabletop = dict[str, Any]
"""Plain JSON. Its `kind` says which of the page's drawings takes it: cards, board or text."""


class Props(NamedTuple):
    pictures: dict[str, Scene]
    """Of cards, pieces and houses, by the names that a `Tabletop` uses."""
    legend: list[tuple[str, str]]
    """The name of a picture, and what it means."""

"""Pictures of games. A game describes a scene once, and it is drawn as SVG or as pixels."""

from .cards import Suits
from .scene import Scene

__all__ = ["Scene", "Suits"]

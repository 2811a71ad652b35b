"""OpenSpiel's small games as compiled games. Each tree is walked once, and a state is a node."""

from .game import OpenSpielGame

__all__ = ["OpenSpielGame"]

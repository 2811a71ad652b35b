"""Bauernfangen: dodge the four Unters for one leg, then catch them in the next."""

from .game import Bauernfangen

__all__ = ["Bauernfangen"]

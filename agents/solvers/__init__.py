"""Exact solutions: of small games, of deals with open cards, and of Senet."""

from .benchmark import exact_positions
from .senet import positions as _positions  # noqa: F401  # it registers Senet's

__all__ = ["exact_positions"]

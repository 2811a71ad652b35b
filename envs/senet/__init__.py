"""Senet: a race over thirty squares, moved by four throwing sticks."""

from .game import Senet

__all__ = ["Senet"]

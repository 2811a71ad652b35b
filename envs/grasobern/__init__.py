"""Grasobern: avoid the first trick, the last trick and the Grasober, or bid a contract."""

from .game import Grasobern

__all__ = ["Grasobern"]

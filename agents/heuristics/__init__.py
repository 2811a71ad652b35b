"""Rules of thumb for each game. They are baselines, and search uses them to play games out."""

from . import bauernfangen, grasobern, kuhn_poker, senet, tricks
from .contract import heuristic_action

__all__ = ["bauernfangen", "grasobern", "heuristic_action", "kuhn_poker", "senet", "tricks"]

"""Rules of thumb for each game. They are baselines, and search uses them to play games out."""

from . import bauernfangen, grasobern, hearts, kuhn_poker, oh_hell, senet, tricks
from .contract import heuristic_action
from .tricks import plain_trick_action

__all__ = [
    "bauernfangen",
    "grasobern",
    "hearts",
    "heuristic_action",
    "kuhn_poker",
    "oh_hell",
    "plain_trick_action",
    "senet",
    "tricks",
]

"""Exact values of a deal with every card face up."""

from . import bauernfangen, grasobern  # noqa: F401  (they register their pruning)

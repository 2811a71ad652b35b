"""Agents that look ahead, and exact solvers."""

from ..solvers.open_cards.solver import solve_open_cards
from ..solvers.senet.solver import solve as solve_senet

__all__ = ["solve_open_cards", "solve_senet"]

"""Agents that look ahead, and exact solvers."""

from .open_cards import solve_open_cards
from .senet.solver import solve as solve_senet

__all__ = ["solve_open_cards", "solve_senet"]

"""Kuhn poker: three cards and one bet. Its known values calibrate the tools that measure agents."""

from .game import KuhnPoker

__all__ = ["KuhnPoker"]

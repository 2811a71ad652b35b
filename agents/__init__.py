"""Agents: baselines, search, trained networks, and the base classes for your own."""

from .adapters.seat_env import SeatEnv
from .adapters.text_agent import TextAgent, TextSettings
from .adapters.vector_env import SeatVectorEnv
from .base import Agent, Analysis, Decision, SimpleAgent, sample_actions
from .bot import Bot, make_bot
from .registry import make_agent

__all__ = [
    "Agent",
    "Analysis",
    "Bot",
    "Decision",
    "SeatEnv",
    "SeatVectorEnv",
    "SimpleAgent",
    "TextAgent",
    "TextSettings",
    "make_agent",
    "make_bot",
    "sample_actions",
]

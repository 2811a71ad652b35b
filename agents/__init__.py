"""Agents: baselines, search, trained networks, and the base classes for your own."""

from .base import Agent, Decision, SimpleAgent
from .bot import Bot, make_bot
from .specs import make_agent

__all__ = ["Agent", "Bot", "Decision", "SimpleAgent", "make_agent", "make_bot"]

"""Exact analysis of games whose whole tree fits in memory."""

"""Solving Senet, and searching it to a depth."""

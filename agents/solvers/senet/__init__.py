"""Solving Senet, and playing from the solved table."""

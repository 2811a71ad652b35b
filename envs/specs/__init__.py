"""Specs: their grammar, and the users' code that they can name."""

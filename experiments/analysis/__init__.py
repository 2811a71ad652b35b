"""Judging moves: advice, reviews and grades."""

"""Letting agents play: whose turn it is, and whether an answer keeps to the rules."""

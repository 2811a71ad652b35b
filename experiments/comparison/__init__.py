"""Runs, sweeps and groups of agents side by side."""

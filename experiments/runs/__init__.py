"""Carrying out a config, and the folder that holds the run."""

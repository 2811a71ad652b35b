"""Game AI research on Grasobern, Bauernfangen and Senet."""

# The checkout has no folder for `folkzoo` itself, so pyproject.toml installs this one as it.

__all__ = ["__version__"]

__version__ = "0.2.0"

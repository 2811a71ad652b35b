"""Game AI research on Grasobern, Bauernfangen and Senet."""

__all__ = ["__version__"]

__version__ = "0.2.0"

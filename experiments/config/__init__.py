"""Typed experiment configs, read from YAML."""

from .loading import load_config, shipped_configs
from .schema import Config

__all__ = ["Config", "load_config", "shipped_configs"]

"""Typed experiment configs, read from YAML."""

from .loading import load_config
from .schema import Config
from .shipped import shipped_configs

__all__ = ["Config", "load_config", "shipped_configs"]

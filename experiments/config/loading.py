"""From a file or a shipped name, and `key=value` overrides, to a checked config."""

from collections.abc import Mapping, Sequence
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any

from folkzoo.envs import InputError
from folkzoo.envs.specs.job import job
from folkzoo.envs.system.paths import user_path
from folkzoo.envs.system.text_files import read_text
from folkzoo.envs.validation import SettingError, normal_name, unknown, validated

from .overrides import key_path, with_value
from .schema import Config
from .yaml_text import MAX_BYTES, line_of, parse_yaml

ConfigLike = Config | Mapping[str, Any] | str | Path
Overrides = Sequence[str] | Mapping[str, Any]


def shipped_configs() -> dict[str, Path]:
    """The file of each config that comes with folkzoo, by its name."""
    folder = Path(str(resources.files("folkzoo.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(source: ConfigLike, overrides: Overrides = ()) -> Config:
    """The checked config for a YAML file, a shipped name or a dict.

    `overrides` are texts such as `train.steps=1e6`, or a dict from such keys to values. In a dict,
    a class or an object does as well as a spec.
    """
    if isinstance(source, Config) and not overrides:
        return source
    data, text = (source, "") if isinstance(source, Config | Mapping) else read_config(source)
    data, overridden = dict(data), {}
    for keys, value, shown in parse_overrides(overrides):
        data, overridden[keys] = with_value(data, keys, value), shown
    try:
        with job():
            config = validated(Config, data)
    except SettingError as error:
        place = tuple(map(normal_name, error.path))
        for keys, override in overridden.items():
            if place and keys[: len(place)] == place[: len(keys)]:
                raise InputError(f"{override}: {error}") from None
        if not text:
            raise
        line = line_of(text, error.path)
        raise InputError(
            f"{source}, line {line}: {error}" if line else f"{source}: {error}"
        ) from None
    if config.sweep is not None:
        swept = [*map(key_path, config.sweep.grid), *([("seed",)] if config.sweep.seeds else [])]
        for keys in set(swept) & set(overridden):
            raise InputError(f"{overridden[keys]}: the sweep varies this key; set it under sweep")
    return config


def read_config(source: str | Path) -> tuple[dict[str, Any], str]:
    """A file's data, unchecked, and its text."""
    if not isinstance(source, str | PathLike):
        raise InputError(f"a config is a file, a shipped name or a dict, not {source!r:.80}")
    text = read_text(_find(source), MAX_BYTES)
    data = parse_yaml(text, str(source))
    if data is None:
        raise InputError(f"{source}, line 1: the file is empty; a config needs at least a game")
    if not isinstance(data, dict):
        raise InputError(f"{source}, line 1: a config is made of `key: value` lines")
    return data, text


def parse_overrides(overrides: Overrides) -> list[tuple[tuple[str, ...], Any, str]]:
    """For each, its keys, its value, and how to show it in a message."""
    if isinstance(overrides, Mapping):
        return [(key_path(key), value, key) for key, value in overrides.items()]
    texts = [overrides] if isinstance(overrides, str) else overrides
    return [(*_parse_override(text), text) for text in texts]


def _find(source: str | Path) -> Path:
    path, shipped = user_path(source), shipped_configs()
    if path.is_file() or path.is_fifo():
        return path
    if normal_name(str(source)) in shipped:
        return shipped[normal_name(str(source))]
    if path.is_dir():
        raise InputError(
            f"{source} is a folder; name a config file, such as {path / 'config.yaml'}"
        )
    raise InputError(
        f"there is no file {source}, and it is an {unknown('config', str(source), shipped)}"
    )


def _parse_override(override: str) -> tuple[tuple[str, ...], Any]:
    key, equals, value = override.partition("=")
    if not equals or not all(key.split(".")):
        raise InputError(f"an override reads key=value, such as train.steps=1e6, not {override!r}")
    return key_path(key), parse_yaml(value, override)

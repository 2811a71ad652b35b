"""From a file or a shipped name, and `key=value` overrides, to a checked config."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from folkzoo.envs.registry import load_game
from folkzoo.errors import InputError, SettingError, unknown
from folkzoo.files import read_text, user_path
from folkzoo.loader import Loader
from folkzoo.specs import normal_name, plain

from .. import migrations
from ..tasks import TASKS, Task
from .overrides import KeyPath, key_path, overlap, with_value
from .schema import Config, Origin, checked_config
from .shipped import find_shipped, shipped_configs
from .varying import by_dotted_key
from .yaml_text import MAX_BYTES, line_of, parse_yaml

ConfigLike = Config | Mapping[str, Any] | str | Path
Overrides = Sequence[str] | Mapping[str, Any]
Change = tuple[KeyPath, Any, str]
"""An override's keys, its value, and how to show it in a message."""

_ONLY_FOR_THE_TASKS_RULES = {"evaluation.margin_over": None, "evaluation.grade": False}


def load_config(source: ConfigLike, overrides: Overrides = ()) -> Config:
    """The checked config for a YAML file, a shipped name or a dict.

    `overrides` are texts such as `train.steps=1e6`, or a dict from such keys to values. In a dict,
    a class or an object does as well as a spec.
    """
    if isinstance(source, Config) and not overrides:
        return source
    return load_with(Loader(), source, overrides)


def load_with(
    loader: Loader, source: ConfigLike, overrides: Overrides = (), origin: Origin = Origin.WRITTEN
) -> Config:
    """`load_config` for the experiment that the loader serves: read, migrate, override, check."""
    changes, path, text = parse_overrides(overrides), None, ""
    if isinstance(source, Config | Mapping):
        data = plain(source.as_given() if isinstance(source, Config) else source)
    else:
        data, text = read_config(path := _find(source, changes, loader), str(source))
    is_shipped = path in shipped_configs().values()
    if migrations.is_old_config(data):  # version 1 wrote every key, whatever its effect
        origin = Origin.STORED
    elif is_shipped or isinstance(source, Config):
        origin = Origin.ACCEPTED

    data, overridden = migrations.from_version_1(data), {}
    for keys, value, shown in changes:
        data, overridden[keys] = with_value(data, keys, value), shown
    data = migrations.from_version_2(data)  # whose defaults depend on the algorithm
    try:
        config = checked_config(data, loader, origin, overridden)
    except SettingError as error:
        place = tuple(map(normal_name, error.path))
        for keys, override in overridden.items():
            if place and overlap(keys, place):
                raise InputError(f"{override}: {error}") from None
        if not text:
            raise
        line = line_of(text, error.path)
        raise InputError(
            f"{source}, line {line}: {error}" if line else f"{source}: {error}"
        ) from None
    if config.sweep is not None:
        swept = [*config.sweep.varied, *([("seed",)] if config.sweep.seeds else [])]
        if both := set(swept) & set(overridden):
            cause = "the sweep varies this key; set it under sweep"
            raise InputError(f"{overridden[min(both)]}: {cause}")
    if is_shipped and path and (task := TASKS.get(path.parent.name)) and task.metric != "nash_conv":
        config = _for_its_rules(config, task, changes, loader)
    return config if origin == Origin.STORED else _without_searching(config, changes, loader)


def load_for_tuning(
    loader: Loader, source: ConfigLike, overrides: Overrides, trials: int | None
) -> Config:
    """`load_with`, with a `tune` section even if the config has none."""
    config, changes = load_with(loader, source, overrides), parse_overrides(overrides)
    if trials is not None and "tune.trials" in _keys_set_by(changes):
        raise InputError("give the trials once: as --trials or as tune.trials")
    tune = dict(config.tune or {}) | ({} if trials is None else {"trials": trials})
    return _without_searching(load_with(loader, config, {"tune": tune}), changes, loader)


def _for_its_rules(config: Config, task: Task, changes: list[Change], loader: Loader) -> Config:
    """Under other rules than the task's, no champion and no solved positions ship."""
    points = [runs[0] for _, runs in config.sweep_points()] if config.sweep else [config]
    if {str(each.game.make(loader)) for each in points} == {str(load_game(task.game, loader))}:
        return config
    given = _keys_set_by(changes)
    off = {key: value for key, value in _ONLY_FOR_THE_TASKS_RULES.items() if key not in given}
    return load_with(loader, config, off)


def _without_searching(config: Config, changes: list[Change], loader: Loader) -> Config:
    """A tuning leaves alone what the overrides set, unless they also say how to search it."""
    if config.tune is None or config.train is None:
        return config
    given = _keys_set_by(changes)
    if config.tune.seconds and "train.steps" in given and not config.train.warm_start_steps:
        raise InputError("train.steps would have no effect: tune.seconds sets the steps")

    def is_fixed(key: str) -> bool:
        # A network's spec fixes its settings. Those in an algorithm's are where the search starts.
        is_set = key in given or (key.startswith("train.network.") and "train.network" in given)
        return is_set and f"tune.space.{key}" not in given

    own = config.train.algorithm_class.search_space(config.game.make(loader), config.train)
    space = {key: each for key, each in config.tune.space.items() if not is_fixed(key)}
    space |= dict.fromkeys(filter(is_fixed, (f"train.{key}" for key in own)))
    return config.model_copy(update={"tune": config.tune.model_copy(update={"space": space})})


def _keys_set_by(changes: list[Change]) -> set[str]:
    nested = by_dotted_key({".".join(keys): value for keys, value, _ in changes})
    return {".".join(key_path(key)) for key in nested}


def read_config(path: Path, shown_as: str | None = None) -> tuple[dict[str, Any], str]:
    """A file's data, unchecked, and its text."""
    source, text = shown_as or str(path), read_text(path, MAX_BYTES)
    data = parse_yaml(text, source)
    if data is None:
        raise InputError(f"{source}, line 1: the file is empty; a config needs at least a game")
    if not isinstance(data, dict):
        raise InputError(f"{source}, line 1: a config is made of `key: value` lines")
    return data, text


def parse_overrides(overrides: Overrides) -> list[Change]:
    if isinstance(overrides, Mapping):
        return [(key_path(key), value, key) for key, value in plain(overrides).items()]
    texts = [overrides] if isinstance(overrides, str) else overrides
    return [(*_parse_override(text), text) for text in texts]


def _find(source: str | Path, changes: list[Change], loader: Loader) -> Path:
    if not isinstance(source, str | PathLike):
        raise InputError(f"a config is a file, a shipped name or a dict, not {source!r:.80}")
    path, shipped, changed = user_path(source), shipped_configs(), dict[str, Any]()
    if path.is_file() or path.is_fifo():
        return path
    for keys, value, _ in changes:
        changed = with_value(changed, keys, value)
    train = changed.get("train")
    algorithm = train.get("algorithm") if isinstance(train, Mapping) else None
    if found := find_shipped(source, algorithm, loader):
        return found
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

"""From a file or a shipped name, and `key=value` overrides, to a checked config."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from folkzoo.envs.validation import validated
from folkzoo.errors import InputError, SettingError, unknown
from folkzoo.files import read_text, user_path
from folkzoo.loader import Loader
from folkzoo.specs import normal_name, plain

from .. import migrations
from ..tasks import TASKS
from .overrides import KeyPath, key_path, with_value
from .schema import Config, checked_config
from .shipped import find_shipped, shipped_configs
from .varying import SweepSettings, TuneSettings
from .yaml_text import MAX_BYTES, line_of, parse_yaml

ConfigLike = Config | Mapping[str, Any] | str | Path
Overrides = Sequence[str] | Mapping[str, Any]
Change = tuple[KeyPath, Any, str]
"""An override's keys, its value, and how to show it in a message."""

_TASK_MEASURES = ("margin_over", "grade", "exploitability")


def load_config(source: ConfigLike, overrides: Overrides = ()) -> Config:
    """The checked config for a YAML file, a shipped name or a dict.

    `overrides` are texts such as `train.steps=1e6`, or a dict from such keys to values. In a dict,
    a class or an object does as well as a spec.
    """
    if isinstance(source, Config) and not overrides:
        return source
    return load_with(Loader(), source, overrides)


def load_with(
    loader: Loader, source: ConfigLike, overrides: Overrides = (), *, is_stored: bool = False
) -> Config:
    """`load_config` for the experiment that the loader serves.

    Users cannot edit a shipped config, and a stored or loaded one has been accepted. So their
    keys are left out where they have no effect, and only those of the overrides are refused.
    """
    changes, path, text = parse_overrides(overrides), None, ""
    if isinstance(source, Config | Mapping):
        data = plain(source.as_given() if isinstance(source, Config) else source)
    else:
        data, text = read_config(path := _find(source, changes, loader), str(source))
    is_shipped = path in shipped_configs().values()
    is_settled = is_shipped or isinstance(source, Config)
    is_stored = is_stored or migrations.is_old_config(data)
    data, overridden = migrations.upgraded_config(data), {}
    if (
        path
        and is_shipped
        and path.parent.name in TASKS
        and any(_changes_rules(k, v) for k, v, _ in changes)
    ):
        # A task's measure is for its own rules: no champion or solved positions ship for others.
        evaluation = data.get("evaluation", {})
        data["evaluation"] = {k: v for k, v in evaluation.items() if k not in _TASK_MEASURES}
    for keys, value, shown in changes:
        data, overridden[keys] = with_value(data, keys, value), shown

    def is_optional(keys: tuple[str, ...]) -> bool:
        return (is_stored or is_settled) and not any(_overlap(keys, each) for each in overridden)

    try:
        if is_stored:
            migrations.allow_stored_keys(data, loader)
        config = checked_config(data, loader, is_optional, is_stored=is_stored)
    except SettingError as error:
        place = tuple(map(normal_name, error.path))
        for keys, override in overridden.items():
            if place and _overlap(keys, place):
                raise InputError(f"{override}: {error}") from None
        if not text:
            raise
        line = line_of(text, error.path)
        raise InputError(
            f"{source}, line {line}: {error}" if line else f"{source}: {error}"
        ) from None
    if config.sweep is not None:
        swept = [*config.sweep.varied, *([("seed",)] if config.sweep.seeds else [])]
        for keys in set(swept) & set(overridden):
            raise InputError(f"{overridden[keys]}: the sweep varies this key; set it under sweep")
    return config


def load_for_tuning(
    loader: Loader, source: ConfigLike, overrides: Overrides, trials: int | None
) -> Config:
    """`load_with`, with a `tune` section whose space leaves out what the overrides set."""
    config = load_with(loader, source, overrides)
    given = {".".join(keys) for keys, _, _ in parse_overrides(overrides)}
    if trials is not None and "tune.trials" in given:
        raise InputError("give the trials once: as --trials or as tune.trials")
    tune = dict(config.tune or TuneSettings())

    def is_fixed(key: str) -> bool:
        """A network's spec fixes its settings. Those in an algorithm's are where it starts."""
        is_set = key in given or (key.startswith("train.network.") and "train.network" in given)
        return is_set and f"tune.space.{key}" not in given

    if (train := config.train) is not None:
        own = train.algorithm_class.search_space(config.game.make(loader), train)
        space = {key: each for key, each in tune["space"].items() if not is_fixed(key)}
        tune["space"] = space | dict.fromkeys(filter(is_fixed, (f"train.{key}" for key in own)))
    tune |= {} if trials is None else {"trials": trials}
    return load_with(loader, config, {"tune": tune})


def _overlap(keys: tuple[Any, ...], others: tuple[Any, ...]) -> bool:
    return keys[: len(others)] == others[: len(keys)]


def _changes_rules(keys: KeyPath, value: Any) -> bool:
    """Whether this override sets a key of the game, or has a sweep vary one."""
    if keys[0] != "sweep":
        return keys[0] == "game"
    with suppress(SettingError):  # the check of the whole config says what is wrong
        sweep = validated(SweepSettings, with_value({}, keys[1:], value, keys[:1]))
        return any(path[0] == "game" for path in sweep.varied)
    return False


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

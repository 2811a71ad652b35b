"""Setting one nested value in a config's data."""

from collections.abc import Mapping, Sequence
from typing import Any

from folkzoo.agents.learning.settings import TrainSettings
from folkzoo.envs import Game
from folkzoo.envs.validation import Settings, normal_name


def key_path(dotted: str) -> tuple[str, ...]:
    """The keys that a dotted key leads through, each under its usual name."""
    keys, path = dotted.split("."), list[str]()
    for depth, key in enumerate(keys):
        if path[-1:] in (["grid"], ["baselines"]):  # their own keys hold dots
            return (*path, ".".join(keys[depth:]))
        path.append(usual_name(key, path))
    return tuple(path)


def usual_name(key: Any, above: Sequence[Any]) -> Any:
    """A key in any spelling, or an alias of it, under the name that a run's config.yaml has."""
    name = normal_name(key)
    if list(above[-1:]) == ["baselines"]:
        return key
    if list(above) == ["sweep", "grid"] and isinstance(key, str):
        return ".".join(key_path(key))
    return TrainSettings.key_aliases.get(name, name) if list(above) == ["train"] else name


def with_value(data: Any, keys: Sequence[str], value: Any, above: Sequence[str] = ()) -> Any:
    """A copy with `value` under the keys. The original stays, since YAML aliases may share it."""
    if not keys:
        return value
    if isinstance(data, Game):
        data = data.identity | {"name": type(data)}
    if isinstance(data, str) or callable(data):
        data = {"name": data}  # the short form of a spec, as in `game: senet`
    section = dict(data) if isinstance(data, Mapping | Settings) else {}
    wanted = usual_name(keys[0], above)
    key = next((key for key in section if usual_name(key, above) == wanted), keys[0])
    section[key] = with_value(section.get(key), keys[1:], value, [*above, wanted])
    return section

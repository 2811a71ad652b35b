"""Setting one nested value in a config's data."""

from collections.abc import Mapping, Sequence
from typing import Any

from folkzoo.envs import Game
from folkzoo.envs.validation import Settings
from folkzoo.specs import Spec, normal_name

KeyPath = tuple[str, ...]

_BY_DOTTED_KEY = ["sweep", "grid"], ["tune", "space"]


def key_path(dotted: str) -> KeyPath:
    """The keys that a dotted key leads through, each under its usual name."""
    keys, path = dotted.split("."), list[str]()
    for depth, key in enumerate(keys):
        if path in _BY_DOTTED_KEY or path[-1:] == ["baselines"]:  # their own keys hold dots
            return (*path, ".".join(keys[depth:]))
        path.append(usual_name(key, path))
    return tuple(path)


def overlap(keys: tuple[Any, ...], others: tuple[Any, ...]) -> bool:
    """Whether one path is the start of the other."""
    return keys[: len(others)] == others[: len(keys)]


def usual_name(key: Any, above: Sequence[Any]) -> Any:
    """A key in any spelling, under the name that a run's config.yaml has."""
    name = normal_name(key)
    if list(above[-1:]) == ["baselines"]:
        return key
    if list(above) in _BY_DOTTED_KEY and isinstance(key, str):
        return ".".join(key_path(key))
    return name


def with_value(data: Any, keys: Sequence[str], value: Any, above: Sequence[str] = ()) -> Any:
    """A copy with `value` under the keys. The original stays, since YAML aliases may share it."""
    if not keys:
        return value
    if isinstance(data, Game):
        data = data.identity | {"name": type(data)}
    if isinstance(data, str | Spec) or callable(data):
        data = {"name": data}  # the short form of a spec, as in `game: senet`
    section = _as_dict(data)
    wanted = usual_name(keys[0], above)
    key = next((key for key in section if usual_name(key, above) == wanted), keys[0])
    section[key] = with_value(section.get(key), keys[1:], value, [*above, wanted])
    return section


def _as_dict(data: Any) -> dict[str, Any]:
    if isinstance(data, Settings):
        return {key: value for key, value in data if key in data.model_fields_set}
    return dict(data) if isinstance(data, Mapping) else {}

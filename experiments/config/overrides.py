"""Setting one nested value in a config's data."""

from collections.abc import Sequence
from typing import Any

from folkzoo.envs.validation import normal_name


def key_path(dotted: str) -> tuple[str, ...]:
    keys = dotted.split(".")
    for depth, key in enumerate(map(normal_name, keys[:-1]), 1):
        if key in ("grid", "baselines"):  # their own keys hold dots, and are taken as they are
            return (*map(normal_name, keys[:depth]), ".".join(keys[depth:]))
    return tuple(map(normal_name, keys))


def with_value(data: Any, keys: Sequence[str], value: Any) -> Any:
    """A copy with `value` under the keys. The original stays, since aliases may share it."""
    if not keys:
        return value
    if isinstance(data, str):
        data = {"name": data}  # the short form `game: senet`
    section = dict(data) if isinstance(data, dict) else {}
    key = next((key for key in section if keys[0] in (key, normal_name(key))), keys[0])
    section[key] = with_value(section.get(key), keys[1:], value)
    return section

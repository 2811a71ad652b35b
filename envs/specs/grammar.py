"""Specs such as `pimc:worlds=40` or `senet:pieces=3,extra_throws=[1,4]`: a name with settings."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ..validation import POINTED_THOUSANDS, InputError, PointedThousands
from .used_files import is_known_path

_MAX_LENGTH = 4096
_MAX_DEPTH = 8
_SPECIAL = set(',"[]{}')
_SETTINGS_START = re.compile(r":\s*(?=[\w.-]+\s*=)")


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Values are read as JSON, or else as text. A dotted key sets a nested one."""
    if len(spec) > _MAX_LENGTH:
        raise InputError(f"a spec has at most {_MAX_LENGTH} characters, not {len(spec)}")
    name, *rest = _name_and_settings(spec)
    settings: dict[str, Any] = {}
    for item in _split_at_commas(rest[0]) if rest else []:
        path, equals, text = (part.strip() for part in item.partition("="))
        if not equals or not path:
            raise InputError(f"in {spec!r}, {item!r} should read key=value; decimals take a point")
        *parents, key = path.split(".", _MAX_DEPTH)
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {}) if isinstance(section, dict) else section
        if not isinstance(section, dict) or key in section:
            raise InputError(f"in {spec!r}, {path} is given twice")
        section[key] = _value(text)
    return name.strip(), settings


def _name_and_settings(spec: str) -> list[str]:
    """A path such as `runs/ppo:lr=0.1` looks like a name with settings, unless it is there."""
    starts = list(_SETTINGS_START.finditer(spec))
    if starts and re.search(r"[/\\]", spec[: starts[0].start()]):
        if is_known_path(spec):
            return [spec]
        starts = [each for each in starts if is_known_path(spec[: each.start()])][-1:] or starts
    return [spec[: starts[0].start()], spec[starts[0].end() :]] if starts else [spec]


def write_spec(name: str, settings: Mapping[str, Any]) -> str:
    items = ",".join(f"{key}={spec_value(value)}" for key, value in settings.items())
    return f"{name}:{items}" if items else name


def spec_value(value: Any) -> str:
    """The text that `parse_spec` reads back as this value."""
    if isinstance(value, PointedThousands):
        return f"{value:.3f}"
    if (
        isinstance(value, str)
        and _value(value) == value == value.strip()
        and not _SPECIAL & {*value}
    ):
        return value
    try:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    except (TypeError, ValueError):
        raise InputError(f"a setting holds numbers, text and lists, not {value!r:.80}") from None


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_decimal)
    except ValueError:
        return text


def _decimal(text: str) -> float:
    return PointedThousands(text) if POINTED_THOUSANDS.fullmatch(text) else float(text)


def _split_at_commas(text: str) -> list[str]:
    items, depth, is_quoted = [""], 0, False
    for character in text:
        is_quoted ^= character == '"'
        if not is_quoted:
            depth += (character in "[{") - (character in "]}")
        if depth > _MAX_DEPTH:
            raise InputError(f"brackets in a spec nest at most {_MAX_DEPTH} deep")
        if character == "," and depth == 0 and not is_quoted:
            items.append("")
        else:
            items[-1] += character
    return items

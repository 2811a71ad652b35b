"""Specs such as `pimc:worlds=40` or `senet:pieces=3,extra_throws=[1,4]`: a name with settings."""

import functools
import json
import os
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .errors import InputError
from .files import is_there
from .user_code import name_of

_MAX_LENGTH = 4096
_MAX_DEPTH = 8
_SPECIAL = set(',"[]{}')
_SETTINGS_START = re.compile(r":\s*(?=[\w.-]+\s*=)")
_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"', re.DOTALL)
# A quote opens a text only where a value can begin, so 13" in a folder's name opens none.
_TOKEN = re.compile(rf"(?<![^=:,\[{{\s]){_QUOTED.pattern}|.", re.DOTALL)
POINTED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.000")


class PointedThousands(float):
    """A number that was typed like 2.000, which is 2 for some people and 2000 for others."""


@dataclass(frozen=True, eq=False)
class Spec:
    """A game, an agent or a part, by name and settings."""

    text: str
    """How results and files show it."""
    name: str
    settings: Mapping[str, Any]
    given: Any = None
    """The class, function or object that was passed in Python in place of a name."""

    @staticmethod
    def of(source: Any, known_paths: Container[str] = ()) -> "Spec":
        """From text, a path, a class, a function, an object, or a mapping with a `name`.

        `known_paths` count as files even if they cannot be found from the working folder.
        """
        if isinstance(source, Spec):
            return source
        if isinstance(source, str | os.PathLike):
            text = str(os.fspath(source))
            return Spec(text, *_parse(text, known_paths))
        if isinstance(source, Mapping):
            if "name" not in source:
                raise InputError("a spec that is written as a section needs a `name`")
            settings = {key: source[key] for key in source if key != "name"}
            return Spec.of(source["name"], known_paths).with_settings(settings)
        if isinstance(source, functools.partial) and not source.args:
            return Spec.of(source.func).with_settings(source.keywords)
        if hasattr(source, "__qualname__"):
            return Spec(name_of(source), name_of(source), {}, source)
        if is_object(source):
            text = getattr(source, "spec_text", None) or name_of(type(source))
            return Spec(text, *_parse(text, ()), source)
        raise InputError(
            f"a spec is text, a class, a function or one of their objects, not {source!r:.80}"
        )

    @property
    def keyword(self) -> str | None:
        """Its name as built-in names are spelled, or `None` if an object was given."""
        return normal_name(self.name) if self.given is None else None

    @property
    def objects(self) -> list["Spec"]:
        """Those among itself and its settings that were passed in Python, and not as a name."""
        specs = (each for each in self.settings.values() if isinstance(each, Spec))
        inner = [found for each in specs for found in each.objects]
        return inner if self.given is None else [self, *inner]

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """With these settings in place of, or after, its own."""
        merged = {**self.settings}
        for key, value in plain(settings).items():
            merged[key] = Spec.of(value) if is_object(value) else value
        return replace(self, text=write_spec(self.name, merged), settings=merged)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Spec({self.text!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spec) or self.text != other.text:
            return False
        own, others = ([id(each.given) for each in spec.objects] for spec in (self, other))
        return own == others

    def __hash__(self) -> int:
        return hash(self.text)


def is_object(value: Any) -> bool:
    """Whether it can stand for a spec: a class, a function, a module, an agent or a trainer."""
    return callable(value) or hasattr(value, "spec_text")


def normal_name(name: Any) -> Any:
    """A name or a key in lower case and with underscores. Anything but text stays as it is."""
    return name.strip().lower().replace("-", "_") if isinstance(name, str) else name


def plain(value: Any) -> Any:
    """With OmegaConf's containers, numpy's values and paths as dicts, lists, numbers and text."""
    if isinstance(value, Mapping):
        for key in value:
            if isinstance(key, tuple):
                raise InputError(f"a key is a name, and not a list such as {list(key)}")
        return {plain(key): plain(value[key]) for key in value}
    if isinstance(value, np.floating):
        return float(str(value))  # float32's 0.1 stays 0.1
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return plain(list(value) if value.ndim else value[()])
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def write_spec(name: str, settings: Mapping[str, Any]) -> str:
    """The text of a spec."""
    items = ",".join(f"{key}={spec_value(value)}" for key, value in settings.items())
    return f"{name}:{items}" if items else name


def spec_value(value: Any) -> str:
    """The text that is read back as this value of a setting."""
    if isinstance(value, PointedThousands):
        return f"{value:.3f}"
    if isinstance(value, Spec):
        value = value.text
    is_bare = isinstance(value, str) and _value(value) == value == value.strip()
    if is_bare and not _SPECIAL & {*value} and value.count("(") == value.count(")"):
        return str(value)
    try:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=_text_of)
    except (TypeError, ValueError):
        raise InputError(f"a setting holds numbers, text and lists, not {value!r:.80}") from None


def read_decimal(text: str) -> float:
    return PointedThousands(text) if POINTED_THOUSANDS.fullmatch(text) else float(text)


def _text_of(value: Any) -> str:
    if not isinstance(value, Spec):
        raise TypeError
    return value.text


def _parse(text: str, known_paths: Container[str]) -> tuple[str, dict[str, Any]]:
    """Values are read as JSON, or else as text. A dotted key sets a nested one."""
    if len(text) > _MAX_LENGTH:
        raise InputError(f"a spec has at most {_MAX_LENGTH} characters, not {len(text)}")
    name, *rest = _name_and_settings(text, known_paths)
    settings: dict[str, Any] = {}
    for item in split_at_commas(rest[0]) if rest else []:
        path, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not path:
            raise InputError(f"in {text!r}, {item!r} should read key=value; decimals take a point")
        *parents, key = path.split(".", _MAX_DEPTH)
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {}) if isinstance(section, dict) else section
        if not isinstance(section, dict) or key in section:
            raise InputError(f"in {text!r}, {path} is given twice")
        section[key] = _value(value)
    return name.strip(), settings


def _name_and_settings(text: str, known_paths: Container[str]) -> list[str]:
    """A path such as `runs/ppo:lr=0.1` looks like a name with settings, unless it exists."""

    def is_path(name: str) -> bool:
        return name in known_paths or is_there(name)

    starts = list(_SETTINGS_START.finditer(text))
    if starts and re.search(r"[/\\]", text[: starts[0].start()]):
        if is_path(text):
            return [text]
        starts = [each for each in starts if is_path(text[: each.start()])][-1:] or starts
    return [text[: starts[0].start()], text[starts[0].end() :]] if starts else [text]


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_float=read_decimal)
    except ValueError:  # such as "C:\my,runs", whose backslash is no escape of JSON
        return text[1:-1] if _QUOTED.fullmatch(text) else text


def split_at_commas(text: str) -> list[str]:
    """At each comma that is outside all quotes and brackets."""
    items, depth, tokens = [""], 0, _TOKEN.findall(text)
    # Round brackets nest too, as in OpenSpiel's names, unless one stands alone in a file's name.
    opening, closing = ("[{(", "]})") if tokens.count("(") == tokens.count(")") else ("[{", "]}")
    for token in tokens:
        depth += (token in opening) - (token in closing)
        if depth > _MAX_DEPTH:
            raise InputError(f"brackets in a spec nest at most {_MAX_DEPTH} deep")
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return items

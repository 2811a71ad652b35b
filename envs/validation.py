"""Checked settings, with errors that name the cause in a user's terms."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, get_args

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from folkzoo.errors import InputError as InputError
from folkzoo.errors import NoEffectError, SettingError, UnknownKeyError, unknown
from folkzoo.loader import Loader
from folkzoo.specs import POINTED_THOUSANDS, PointedThousands, Spec, normal_name


class IllegalActionError(InputError):
    """An action that the rules forbid. The game is unchanged."""


def _number(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"expected a number, not {value!r}")
    if isinstance(value, str) and "," in value and not value.strip("0123456789,.-eE"):
        raise ValueError(f"{value!r} has a comma: write decimals as 0.5 and thousands as 1_000")
    return value.item() if isinstance(value, np.number) else value


def _pointed_thousands_in(value: Any) -> Iterator[str]:
    if isinstance(value, PointedThousands):
        yield f"{value:.3f}"
    elif isinstance(value, str) and POINTED_THOUSANDS.fullmatch(value.strip()):
        yield value.strip()
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _pointed_thousands_in(item)


def kinds_in(annotation: Any) -> list[Any]:
    return [annotation, *(kind for part in get_args(annotation) for kind in kinds_in(part))]


Whole = Annotated[int, BeforeValidator(_number)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_number)]
AnyCase = BeforeValidator(normal_name)


class IdleKey(NamedTuple):
    """A key that was set, and would have no effect."""

    value: Any
    error: NoEffectError


IdleKeys = dict[tuple[str, ...], IdleKey]
"""By their paths in a config."""

Reasons = Iterator[tuple[str, str]]
"""Keys that have no effect, each with the reason."""


class _Context(NamedTuple):
    loader: Loader | None
    idle: IdleKeys | None


def loader_in(info: ValidationInfo) -> Loader:
    """The one that was passed to `validated`, or else a new one."""
    return (info.context and info.context.loader) or Loader()


def idle_keys_in(info: ValidationInfo) -> IdleKeys | None:
    """Where `validated` was asked to collect idle keys, if it was."""
    return info.context.idle if info.context else None


SpecField = Annotated[
    Spec,
    PlainValidator(
        lambda given, info: Spec.of(given, loader_in(info).files), json_schema_input_type=str
    ),
    PlainSerializer(
        lambda spec, info: str(spec) if info.mode_is_json() or spec.given is None else spec,
        return_type=Any,
    ),
]
"""The type of a setting that takes a spec, or an object in its place."""


class Settings(BaseModel):
    """A frozen set of named settings. Keys may come in any case; unknown ones are errors."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    _section: ClassVar[tuple[str, ...]] = ()  # where it stands in a config

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return given
        settings = {}
        for key, value in given.items():
            if (name := normal_name(key)) not in cls.model_fields:
                cls._set_aside(name, value, cls._unknown_key(key), idle_keys_in(info))
                continue
            if name in settings:
                raise SettingError("this key is given twice", (key,))
            for text in _pointed_thousands_in(value):
                if int in kinds_in(cls.model_fields[name].annotation):
                    readings = f"{text.removesuffix('.000')} or {text.replace('.', '_')}"
                    raise SettingError(f"{text} could be {readings}; write one", (key,))
            settings[name] = value
        return settings

    @classmethod
    def _unknown_key(cls, key: Any) -> SettingError:
        return UnknownKeyError(unknown("key", key, cls.model_fields), (key,))

    @model_validator(mode="after")
    def _has_no_idle_keys(self, info: ValidationInfo) -> Self:
        return self.without(type(self).idle_keys, idle_keys_in(info))

    def idle_keys(self) -> Reasons:
        """The keys that have no effect, given the others."""
        return iter(())

    def without(self, idle_keys: Callable[[Self], Reasons], idle: IdleKeys | None) -> Self:
        """With those keys at their defaults. One that was not is moved to `idle`, or refused."""
        for key, reason in idle_keys(self):
            default = type(self).model_fields[key].get_default(call_default_factory=True)
            if (value := getattr(self, key)) != default:
                error = NoEffectError(f"this would have no effect: {reason}", (key,))
                self._set_aside(key, value, error, idle)
                values = dict(self) | {key: default}
                rest = self.model_construct(self.model_fields_set - {key}, **values)
                return rest.without(idle_keys, idle)  # others may have depended on it
        return self

    def refuse_if_changed(self, key: str, reason: str) -> None:
        """For a key that has no effect here: raise, unless it has its default."""
        self.without(lambda _: iter([(key, reason)]), None)

    @classmethod
    def _set_aside(cls, key: str, value: Any, error: SettingError, idle: IdleKeys | None) -> None:
        if idle is None or not isinstance(error, NoEffectError):
            raise error
        in_config = NoEffectError(error.cause, (*cls._section, *error.path))
        idle[*cls._section, key] = IdleKey(value, in_config)


S = TypeVar("S", bound=BaseModel)

# By the first word of pydantic's type of error.
_PLAIN_TYPES = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    **dict.fromkeys(("list", "tuple", "set"), "a list, such as [1, 2]"),
    **dict.fromkeys(("model", "dict"), "a section of keys and values"),
}


def validated(
    model: type[S], given: Any, loader: Loader | None = None, idle: IdleKeys | None = None
) -> S:
    """Build `model`, or raise a `SettingError` for the first thing that is wrong.

    With `idle`, keys that would have no effect are moved there. Otherwise they are refused.
    """
    try:
        return model.model_validate(given, context=_Context(loader, idle))
    except ValidationError as error:
        problem = error.errors()[0]
        path, cause = tuple(problem["loc"]), problem.get("ctx", {}).get("error")
        if isinstance(cause, SettingError):
            raise type(cause)(cause.cause, path + cause.path) from None
        if cause is not None:
            raise SettingError(str(cause), path) from None
        if problem["type"] == "missing":
            raise SettingError("this key is required", path) from None
        plain = _PLAIN_TYPES.get(problem["type"].partition("_")[0])
        wanted = f"should be {plain}" if plain else problem["msg"].replace("Input should", "should")
        if problem["type"] == "literal_error":
            choices = re.findall("'(.*?)'", problem["ctx"]["expected"])
            raise SettingError(unknown("value", problem["input"], choices), path) from None
        if problem["type"] in ("too_short", "too_long"):
            side, key = ("least", "min") if problem["type"] == "too_short" else ("most", "max")
            wanted = f"should list at {side} {problem['ctx'][f'{key}_length']}"
        given = "empty" if problem["input"] is None else f"{problem['input']!r:.80}"
        raise SettingError(f"{wanted}, not {given}", path) from None


def require_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} is a whole number from {least} up, not {value!r}")

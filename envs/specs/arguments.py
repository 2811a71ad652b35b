"""A spec's settings as the keyword arguments of a user's function or class."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from ..validation import InputError, SettingError, unknown
from .grammar import parse_spec
from .objects import code_of, with_settings


def with_defaults(spec: str, *leading: str) -> str:
    """Check the settings, and add the defaults, so that what is stored outlives a change to them.

    `leading` names the arguments that we pass, ahead of the settings.
    """
    code, (name, given) = code_of(spec), parse_spec(spec)
    if not hasattr(code, "__qualname__") and callable(code):
        if given:
            raise InputError(f"{name} is an object that is already built, so it takes no settings")
        return spec
    if not callable(code):
        raise InputError(f"{name} is neither a function nor a class")
    signature = inspect.signature(code)
    named = [p for p in signature.parameters.values() if p.kind not in _COLLECTING]
    settings = {parameter.name: parameter.default for parameter in named[len(leading) :]}
    takes_any = any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())
    for key in given.keys() - settings.keys() if not takes_any else ():
        raise SettingError(unknown("setting", key, settings))
    try:
        signature.bind(*leading, **given)
    except TypeError as error:
        raise InputError(f"{name} is called with ({', '.join(leading)}): {error}") from None
    defaults = {key: value for key, value in settings.items() if _survives_json(value)}
    return with_settings(spec, defaults | given)


def function_of(spec: str) -> Callable[..., Any]:
    """The function with its settings, or the callable object that a class makes of them."""
    code, settings = code_of(spec), parse_spec(spec)[1]
    return code(**settings) if isinstance(code, type) else functools.partial(code, **settings)


def checked_function(spec: str, argument: str) -> str:
    """`with_defaults` for a spec that `function_of` will be given."""
    return with_defaults(spec) if isinstance(code_of(spec), type) else with_defaults(spec, argument)


_COLLECTING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def _survives_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False

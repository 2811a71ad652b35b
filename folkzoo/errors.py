"""The errors that users see, and the words for them."""

import difflib
import linecache
from collections.abc import Iterable


class InputError(ValueError):
    """Something that a user gave us is wrong. The message says what; no traceback is needed."""


class SettingError(InputError):
    """A bad setting; `path` holds the keys that lead to it."""

    def __init__(self, cause: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(cause, path)
        self.cause = cause
        self.path = path

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path))}: {self.cause}" if self.path else self.cause


class UnknownKeyError(SettingError, TypeError):
    """A key that does not exist. Libraries offer a keyword, and drop it on a `TypeError`."""


class NoEffectError(SettingError):
    """A setting that would change nothing, given the others."""


class DivergedError(InputError):
    """Training produced a NaN or an infinity."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices, with the nearest one."""
    names = list(choices)
    by_lower = {choice.lower(): choice for choice in names}
    near = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" (did you mean {by_lower[near[0]]!r}?)" if near else ""
    return f"unknown {kind} {name!r}{hint}; the choices are: {', '.join(names) or 'none'}"


def at_line(file: str, line: int, function: str, cause: str) -> str:
    """The message for a fault in a user's code: its place, its cause, and the line itself."""
    place = f"{file}, line {line}" + ("" if function == "<module>" else f", in {function}()")
    source = linecache.getline(file, line).strip()
    return f"{place}: {cause}" + (f"\n    {source}" if source else "")

"""A digest of a function and of everything that it names.

numba's own cache looks at the kernel's file alone. Ours follows the names that the kernel uses,
into rules and constants in any module, so an edit anywhere recompiles exactly what depends on it.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_VERSIONED_LIBRARIES = {"llvmlite", "math", "numba", "numpy"}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def fingerprint(function: Any, records: Iterable[type], *extras: object) -> str:
    """Digest `function` as it is compiled for rows of these record classes."""
    return _Walk(records).digest((repr(extras), function))[:32]


class _Walk:
    """Visits code, and the constants and other code that it names."""

    def __init__(self, records: Iterable[type]) -> None:
        self.records = list(records)
        self.seen: dict[int, tuple[int, Any]] = {}
        """By id: when each was first visited, and the object, so that its id is not reused."""

    def digest(self, value: Any) -> str:
        digest = hashlib.sha256()
        for part in self.parts(value):
            digest.update(len(part).to_bytes(8) + part)
        return digest.hexdigest()

    def follows(self, module: str | None) -> bool:
        return str(module).partition(".")[0] not in _VERSIONED_LIBRARIES

    def is_new(self, value: Any) -> bool:
        """Whether this is the first visit to it."""
        visit = len(self.seen), value
        return self.seen.setdefault(id(value), visit) is visit

    def parts(self, value: Any) -> Iterator[bytes]:
        if isinstance(value, np.ndarray):
            yield repr((value.dtype, value.shape)).encode() + value.tobytes()
        elif isinstance(value, tuple):
            yield f"tuple of {getattr(value, '_fields', len(value))}".encode()
            for item in value:
                yield from self.parts(item)
        elif isinstance(value, frozenset):
            yield repr(sorted(map(repr, value))).encode()
        elif isinstance(value, CodeType):
            yield value.co_code + repr(value.co_names).encode()
            yield from self.parts(value.co_consts)
            yield from self.parts((value.co_varnames, value.co_exceptiontable))
        elif isinstance(value, slice):
            yield from self.parts((b"slice", value.start, value.stop, value.step))
        elif isinstance(value, type):
            yield from self.class_parts(value)
        elif isinstance(value, int | float | str | bytes | Enum | np.generic | np.dtype | None):
            yield repr(value).encode()
            if isinstance(value, np.void):  # whose repr leaves out the middle of a long field
                yield from self.parts(value.tobytes())
        elif callable(value) and self.is_new(value):
            yield from self.callable_parts(value)
        else:
            yield from self.other_parts(value)

    def other_parts(self, value: Any) -> Iterator[bytes]:
        """For a value of any other type, and for code that has been visited before."""
        if isinstance(value, ModuleType):
            yield value.__name__.encode()
        elif not callable(value) and not isinstance(value, list | set | dict):
            yield from self.object_parts(value)
        elif not self.is_new(value):
            yield f"visit {self.seen[id(value)][0]}".encode()
        elif isinstance(value, set):
            yield from self.parts(frozenset(value))
        else:
            yield from self.parts(tuple(value.items() if isinstance(value, dict) else value))

    def object_parts(self, value: Any) -> Iterator[bytes]:
        yield _ADDRESS.sub("", f"{type(value).__name__} {value!r}").encode()

    def class_parts(self, value: type) -> Iterator[bytes]:
        members = list(value) if issubclass(value, Enum) else getattr(value, "_fields", None)
        yield repr((value, members)).encode()

    def callable_parts(self, value: Any) -> Iterator[bytes]:
        if hasattr(value, "rule_for"):
            yield from self.parts(tuple(map(value.rule_for, self.records)))
        function = getattr(value, "_defn", None) or getattr(value, "py_func", value)
        if not isinstance(function, FunctionType):
            yield from self.object_parts(value)
            yield from self.parts(getattr(value, "__wrapped__", None))
            return
        yield f"{function.__module__}.{function.__name__}".encode()
        if not self.follows(function.__module__):
            return
        names = list(_names_in(function.__code__))
        yield from self.parts(function.__code__)
        yield from self.parts((function.__defaults__, *(function.__kwdefaults__ or {}).items()))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the variable is not set yet
                yield from self.named_parts([cell.cell_contents], names, set())
        yield from self.named_parts(_named(function.__globals__, names), names, set())

    def named_parts(
        self, values: list[Any], names: list[str], entered: set[str]
    ) -> Iterator[bytes]:
        """Of a module among the values, only the attributes with these names count."""
        for value in values:
            yield from self.parts(value)
            is_module = isinstance(value, ModuleType)
            if is_module and self.follows(value.__name__) and value.__name__ not in entered:
                inner = _named(vars(value), names)
                yield from self.named_parts(inner, names, entered | {value.__name__})


def _named(scope: dict[str, Any], names: list[str]) -> list[Any]:
    return [scope[name] for name in names if name in scope]


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function's code names, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)

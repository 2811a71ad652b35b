"""A digest of a function and of everything that it names.

numba's own cache looks at the kernel's file alone. Ours follows the names that the kernel uses,
into rules and constants in any module, so an edit anywhere recompiles exactly what depends on it.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_VERSIONED_LIBRARIES = {"llvmlite", "math", "numba", "numpy"}


def is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == "folkzoo"


def fingerprint(function: Any, records: Iterable[type], *extras: object) -> str:
    """Digest `function` as it is compiled for rows of these record classes."""
    return Walk(records).digest((repr(extras), function))[:32]


class Walk:
    """Visits code, and the constants and other code that it names."""

    names_modules = True  # cached code imports its module by name

    def __init__(self, records: Iterable[type] = ()) -> None:
        self.records = list(records)
        self.seen: set[int] = set()

    def digest(self, value: Any) -> str:
        digest = hashlib.sha256()
        for part in self.parts(value):
            digest.update(len(part).to_bytes(8) + part)
        return digest.hexdigest()

    def follows(self, module: str | None) -> bool:
        return str(module).partition(".")[0] not in _VERSIONED_LIBRARIES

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
        elif isinstance(value, type):
            yield from self.class_parts(value)
        elif isinstance(value, int | float | str | bytes | Enum | np.generic | np.dtype | None):
            yield repr(value).encode()
        elif callable(value) and id(value) not in self.seen:
            self.seen.add(id(value))
            yield from self.callable_parts(value)

    def class_parts(self, value: type) -> Iterator[bytes]:
        members = list(value) if issubclass(value, Enum) else getattr(value, "_fields", None)
        yield repr((value, members)).encode()

    def callable_parts(self, value: Any) -> Iterator[bytes]:
        if hasattr(value, "rule_for"):
            yield from self.parts(tuple(map(value.rule_for, self.records)))
        function = getattr(value, "_defn", None) or getattr(value, "py_func", value)
        if not isinstance(function, FunctionType):
            return
        yield f"{self.names_modules and function.__module__}.{function.__name__}".encode()
        if not self.follows(function.__module__):
            return
        yield from self.parts(function.__code__)
        yield from self.parts((function.__defaults__, *(function.__kwdefaults__ or {}).items()))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the variable is not set yet
                yield from self.parts(cell.cell_contents)
        yield from self.named_parts(function.__globals__, list(_names(function.__code__)), set())

    def named_parts(
        self, scope: dict[str, Any], names: list[str], entered: set[str]
    ) -> Iterator[bytes]:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield from self.parts(value)
            elif self.follows(value.__name__) and value.__name__ not in entered:
                yield from self.named_parts(vars(value), names, entered | {value.__name__})


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)

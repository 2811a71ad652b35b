"""A digest of everything that goes into a compiled kernel.

numba's own cache looks at the kernel's file alone. Ours follows the names that the kernel uses,
into rules and constants in any module, so an edit anywhere recompiles exactly what depends on it.
"""

import hashlib
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_VERSIONED_LIBRARIES = {"llvmlite", "math", "numba", "numpy"}


def fingerprint(function: Any, dtypes: Iterable[np.dtype[Any]], *extras: object) -> str:
    """Digest `function` as compiled for arguments with these dtypes."""
    digest = hashlib.sha256(repr(extras).encode())
    for part in _Walk(list(dtypes)).parts(function):
        digest.update(part)
    return digest.hexdigest()[:32]


class _Walk:
    def __init__(self, dtypes: list[np.dtype[Any]]) -> None:
        self.dtypes = dtypes
        self.seen: set[int] = set()

    def parts(self, value: Any) -> Iterator[bytes]:
        if isinstance(value, np.ndarray):
            yield repr((value.dtype, value.shape)).encode() + value.tobytes()
        elif isinstance(value, tuple):
            for item in value:
                yield from self.parts(item)
        elif isinstance(value, frozenset):
            yield repr(sorted(map(repr, value))).encode()
        elif isinstance(value, CodeType):
            yield value.co_code + repr(value.co_names).encode()
            yield from self.parts(value.co_consts)
        elif isinstance(value, int | float | str | np.generic | np.dtype | type):
            yield repr(value).encode()
        elif callable(value) and id(value) not in self.seen:
            self.seen.add(id(value))
            yield from self.callable_parts(value)

    def callable_parts(self, value: Any) -> Iterator[bytes]:
        for dtype in self.dtypes:
            yield from self.parts(getattr(value, "implementations", {}).get(dtype))
        function = getattr(value, "py_func", None) or getattr(value, "_defn", value)
        if not isinstance(function, FunctionType) or _is_versioned(function.__module__):
            return
        yield str(function.__module__).encode()  # cached code imports its module by name
        yield from self.parts(function.__code__)
        yield from self.parts(function.__defaults__)
        yield from self.parts(tuple(cell.cell_contents for cell in function.__closure__ or ()))
        yield from self.named_parts(function.__globals__, list(_names(function.__code__)), set())

    def named_parts(
        self, scope: dict[str, Any], names: list[str], entered: set[str]
    ) -> Iterator[bytes]:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield from self.parts(value)
            elif not _is_versioned(value.__name__) and value.__name__ not in entered:
                yield from self.named_parts(vars(value), names, entered | {value.__name__})


def _is_versioned(module: str) -> bool:
    return module.partition(".")[0] in _VERSIONED_LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)

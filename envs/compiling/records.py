"""Typed classes that describe one row of a numpy record array."""

import functools
import typing
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Flag = Annotated[bool, np.bool_]
Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]
Int64 = Annotated[int, np.int64]

Rows = NDArray[Any]
"""An array of records, one row each."""


class Record:
    """Subclasses only declare fields; their instances are rows of an array of `dtype_of(cls)`.

    A fixed-length field reads `hands: Annotated[list[int], np.int64, 4]`.
    """


def dtype_of(record: type[Record]) -> np.dtype[Any]:
    return _dtype_of(typing.cast(Any, record))


@functools.cache
def _dtype_of(record: Any) -> np.dtype[Any]:
    fields = [
        (name, np.dtype(hint.__metadata__[0]), hint.__metadata__[1:])
        for name, hint in typing.get_type_hints(record, include_extras=True).items()
    ]
    # Widest first, so that all are aligned with no gaps, and equal rows have equal bytes.
    fields.sort(key=lambda field: -field[1].itemsize)
    # The filler's name keeps two games with the same fields apart.
    filler = 8 - np.dtype(fields).itemsize % 8
    name = f"{record.__module__}.{record.__qualname__}"
    return np.dtype((np.record, [*fields, (name, np.int8, (filler,))]))

"""Typed classes that describe one row of a numpy record array."""

import typing
import weakref
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError
from folkzoo.user_code import is_ours

from .fingerprint import fingerprint

Flag = Annotated[bool, np.bool_]
Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]
Int64 = Annotated[int, np.int64]
Float64 = Annotated[float, np.float64]

Rows = NDArray[Any]
"""An array of records, one row each."""


class Record:
    """The base of classes that declare the fields of a row in an array of `dtype_of(cls)`.

    A fixed-length field reads `hands: Annotated[list[int], np.int64, 4]`.
    """

    def __init_subclass__(cls) -> None:
        setattr(cls, _RULES, {})


# A class keeps its dtype and its rules among its own attributes, so that both go along when
# cloudpickle sends a notebook's class to another process.
_DTYPE, _RULES = "_record_dtype", "_record_rules"
_classes_by_tag: weakref.WeakValueDictionary[str, type[Record]] = weakref.WeakValueDictionary()


def dtype_of(record: type[Record]) -> np.dtype[Any]:
    """The numpy dtype whose rows have the fields that the class declares."""
    dtype = vars(record).get(_DTYPE)
    return bind(record, _new_dtype(record) if dtype is None else dtype)


def bind(record: type[Record], dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Let rows of this dtype follow the class's rules. Another process may have made the dtype."""
    assert dtype.names is not None
    _classes_by_tag[dtype.names[-1]] = record
    if _DTYPE not in vars(record):
        setattr(record, _DTYPE, dtype)
    return dtype


def class_of(dtype: np.dtype[Any]) -> type[Record] | None:
    return _classes_by_tag.get(dtype.names[-1]) if dtype.names else None


def own_rules(record: type) -> dict[Any, Any]:
    """For each generic, the rule that is registered for this very class."""
    rules: dict[Any, Any] = vars(record).get(_RULES, {})
    return rules


def rules_from_elsewhere() -> list[tuple[type, Any, Any]]:
    """(class, generic, rule) for the users' rules that importing the class would not bring."""
    records = {base for record in _classes_by_tag.values() for base in record.__mro__}
    return [
        (record, generic, rule)
        for record in records
        for generic, rule in own_rules(record).items()
        if rule.py_func.__module__ != record.__module__ and not is_ours(rule.py_func.__module__)
    ]


def users_rules_digest(record: type[Record]) -> str:
    """Of the rules that users have registered for the class or its bases; empty without any."""
    rules = [rule for base in record.__mro__ for rule in own_rules(base).values()]
    theirs = tuple(rule for rule in rules if not is_ours(rule.py_func.__module__))
    return fingerprint(theirs, [record]) if theirs else ""


def _new_dtype(record: type[Record]) -> np.dtype[Any]:
    fields = []
    for name, hint in typing.get_type_hints(record, include_extras=True).items():
        if not hasattr(hint, "__metadata__"):
            raise InputError(
                f"the field {record.__name__}.{name} needs a size: annotate it with Flag, Int8, "
                "Int16, Int32 or Int64, or as Annotated[list[int], np.int8, LENGTH]"
            )
        fields.append((name, np.dtype(hint.__metadata__[0]), hint.__metadata__[1:]))
    # Widest first, so that all are aligned with no gaps, and equal rows have equal bytes.
    fields.sort(key=lambda field: -field[1].itemsize)
    # The filler's name keeps two games with the same fields apart, and two edits of one game.
    filler = 8 - np.dtype(fields).itemsize % 8
    tag = f"{record.__module__}.{record.__qualname__}"
    if not is_ours(record.__module__):
        tag += "_" + fingerprint((), [], fields, users_rules_digest(record))[:12]
    return np.dtype((np.record, [*fields, (tag, np.int8, (filler,))]))

"""What rules are written with: decorators, typed records, bit sets and scratch memory."""

from .bits import bit, count, has, highest, lowest, members, nth, spread
from .jit import generic, kernel, large_rule, rule
from .records import Flag, Int8, Int16, Int32, Int64, Record, Rows, dtype_of
from .stack import copy_of, overwrite, scratch

__all__ = [
    "Flag",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "Record",
    "Rows",
    "bit",
    "copy_of",
    "count",
    "dtype_of",
    "generic",
    "has",
    "highest",
    "kernel",
    "large_rule",
    "lowest",
    "members",
    "nth",
    "overwrite",
    "rule",
    "scratch",
    "spread",
]

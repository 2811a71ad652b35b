"""Tables of integers that rules look up while they run.

An array that a rule names is compiled into it. These are found by a number instead, so one
compiled kernel serves any tables, and can be cached. The number comes from their content, so a
state that holds it means the same in every process.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive
from .target import call_for_target

DIRECTORY = "folkzoo.directory"
"""The symbol of the function that gives the address of each slot's address and width."""

_SYMBOL = "folkzoo_shared_tables"
SLOTS, _TABLES_IN_A_SET = 1 << 21, 8

_tables: dict[int, NDArray[np.int64]] = {}
_addresses_and_widths = np.zeros((SLOTS, 2), np.int64)  # pages that stay zero take no memory
llvmlite.binding.add_symbol(_SYMBOL, _addresses_and_widths.ctypes.data)


def share(tables: Sequence[NDArray[np.int64]]) -> int:
    """Keep up to eight tables for good. Returns the first one's slot; the others' follow it."""
    digest = hashlib.sha256()
    for table in tables:
        digest.update(np.ascontiguousarray(table).data)
    first = int.from_bytes(digest.digest()) * _TABLES_IN_A_SET % SLOTS
    for slot, table in enumerate(tables, first):
        kept = _tables.setdefault(slot, np.ascontiguousarray(table, np.int64))
        if not np.array_equal(kept, table):
            raise RuntimeError("two sets of tables have the same slot; use a process for each")
        _addresses_and_widths[slot] = kept.ctypes.data, kept.shape[1]
    return first


def shared_tables() -> Mapping[int, NDArray[np.int64]]:
    """All that were shared so far, by slot."""
    return _tables


def _host_directory(builder: Any) -> Any:
    word = ir.IntType(64)
    return builder.ptrtoint(cgutils.add_global_variable(builder.module, word, _SYMBOL), word)


def _look_up(typing_context: Any, slot: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, row, column = args
        word = ir.IntType(64)
        address = call_for_target(builder, DIRECTORY, _host_directory)
        directory = builder.inttoptr(address, word.as_pointer())
        entry = builder.gep(directory, [builder.add(slot, slot)])
        table = builder.inttoptr(builder.load(entry), word.as_pointer())
        width = builder.load(builder.gep(entry, [word(1)]))
        return builder.load(builder.gep(table, [builder.add(builder.mul(row, width), column)]))

    return types.int64(types.int64, types.int64, types.int64), generate


@primitive(_look_up)
def look_up(slot: int, row: int, column: int) -> int:
    """One entry of a shared table."""
    return int(_tables[slot][row, column])

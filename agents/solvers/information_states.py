"""Telling which of many states look the same to a seat, by 64-bit hashes of their views."""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import Rows, kernel, rule
from folkzoo.envs.view import view_hashes

Ints = NDArray[np.int64]


def distinct(hashes: Ints) -> tuple[Ints, Ints]:
    """The first place of each distinct hash, and each hash's number among those.

    This is `np.unique` without its sorting, which would take most of a best response's time.
    """
    firsts, numbers = np.empty((2, len(hashes)), np.int64)
    table = np.full(2 << len(hashes).bit_length(), -1, np.int32)
    return firsts[: _number(hashes, table, firsts, numbers)], numbers


def public_states(states: Rows, seats: list[int]) -> Ints:
    """A label for each state. States that any of these seats cannot tell apart share one."""
    rows, labels = np.arange(len(states)), np.arange(len(states))
    for seat in seats:
        firsts, numbers = distinct(view_hashes(states, rows, seat))
        _join(firsts[numbers], labels)
    return labels


@kernel
def _number(hashes: Ints, table: NDArray[np.int32], firsts: Ints, numbers: Ints) -> int:
    found, mask = 0, len(table) - 1
    for index, key in enumerate(hashes):
        slot = key & mask
        while table[slot] >= 0 and hashes[firsts[table[slot]]] != key:
            slot = slot + 1 & mask
        if table[slot] < 0:
            table[slot], firsts[found] = found, index
            found += 1
        numbers[index] = table[slot]
    return found


@kernel
def _join(partners: Ints, labels: Ints) -> None:
    """Union-find, in which a set's label is its lowest member."""
    for row, partner in enumerate(partners):
        one, other = _root(labels, row), _root(labels, partner)
        labels[max(one, other)] = min(one, other)
    for row in range(len(labels)):
        labels[row] = labels[labels[row]]


@rule
def _root(labels: Ints, row: int) -> int:
    while labels[row] != row:
        labels[row] = labels[labels[row]]
        row = labels[row]
    return row

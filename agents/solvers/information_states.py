"""Telling which of many states look the same to a seat, by 64-bit hashes of their views."""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import Rows, kernel, overwrite, rule
from folkzoo.envs.contract import conceal

MOVER = -1

Ints = NDArray[np.int64]

_SALT, _MIX_A, _MIX_B = (
    np.uint64(each) for each in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def view_hashes(states: Rows, rows: Ints, seat: int) -> Ints:
    """For each of `states[rows]`, the hash of this seat's view, or of the `MOVER`'s."""
    hashes, view = np.empty(len(rows), np.int64), np.empty(1, states.dtype)
    _hash_views(states, rows, seat, view, view.view(np.uint64), hashes)
    return hashes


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
def _hash_views(
    states: Rows, rows: Ints, seat: int, view: Rows, words: NDArray[np.uint64], hashes: Ints
) -> None:
    """`words` is the memory of `view`."""
    for index, row in enumerate(rows):
        overwrite(view[0], states[row])
        conceal(view[0], view[0].player if seat == MOVER else seat)
        total = np.uint64(0)
        for place in range(len(words)):
            word = words[place] + np.uint64(place + 1) * _SALT
            word = (word ^ word >> np.uint64(30)) * _MIX_A
            word = (word ^ word >> np.uint64(27)) * _MIX_B
            total += word ^ word >> np.uint64(31)
        hashes[index] = total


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

"""Expanding states into all their successors, for exact analysis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, count, kernel, lowest, overwrite
from ..contract import (
    CHANCE,
    apply_event,
    chance_weight,
    draw_outcome,
    legal_actions,
    possible_events,
    total_weight,
)
from ..devices.arrays import joined
from ..rows import take_rows
from ..streams import draw_member, make_streams, spawn_keys

_PATHS = 4000
_HOPELESS = 1e40  # leaves


class Successors(NamedTuple):
    """Sorted by parent, and then by move."""

    states: Rows
    parents: NDArray[np.int64]
    moves: NDArray[np.int64]
    """The action, or the chance outcome, that leads here."""
    chances: NDArray[np.float64]
    """The outcome's probability; 1 after an action."""


class TreeSize(NamedTuple):
    """Estimates, by Knuth's method: the mean of one over the chance of a random path."""

    leaves: float
    openings: float
    """The states in which a seat first has to move."""
    has_several_deals: bool


def estimated_size(start: Rows) -> TreeSize:
    """Of the tree below this one state. The paths are the same in every call."""
    states = take_rows(start, np.zeros(_PATHS, np.intp))
    leaves, openings = np.ones((2, _PATHS))
    _follow_paths(states, make_streams(spawn_keys(0, np.arange(_PATHS))), leaves, openings)
    goes_on = (states["deals_done"] > 0) & (states["player"] >= CHANCE)
    return TreeSize(float(leaves.mean()), float(openings.mean()), bool(goes_on.any()))


def count_successors(states: Rows) -> int:
    return _count(states)


def successors(states: Rows) -> Successors:
    size = count_successors(states)
    kinds = states.dtype, np.int64, np.int64, np.float64
    found = Successors(*(np.empty(size, kind) for kind in kinds))
    _expand(states, *found)
    return found


def after_chance(states: Rows) -> tuple[Rows, NDArray[np.int64], NDArray[np.float64]]:
    """Where chance alone can lead: those states, the row that each came from, and its chance."""
    sources, chances, parts = np.arange(len(states)), np.ones(len(states)), []
    while True:
        settled, rest = (np.flatnonzero((states["player"] == CHANCE) == is_it) for is_it in (0, 1))
        parts.append((take_rows(states, settled), sources[settled], chances[settled]))
        if not len(rest):
            reached, rows, weights = zip(*parts)
            return joined(reached), np.concatenate(rows), np.concatenate(weights)
        found = successors(take_rows(states, rest))
        parents = rest[found.parents]
        states, sources, chances = found.states, sources[parents], chances[parents] * found.chances


@kernel
def _count(states: Rows) -> int:
    total = 0
    for row in range(len(states)):
        total += count(possible_events(states[row]))
    return total


@kernel
def _expand(
    states: Rows,
    children: Rows,
    parents: NDArray[np.int64],
    moves: NDArray[np.int64],
    chances: NDArray[np.float64],
) -> None:
    child = 0
    for row in range(len(states)):
        state, rest = states[row], possible_events(states[row])
        while rest:
            move = lowest(rest)
            rest &= rest - 1
            overwrite(children[child], state)
            parents[child], moves[child], chances[child] = row, move, 1.0
            if state.player == CHANCE:
                chances[child] = chance_weight(state, move) / total_weight(state)
            apply_event(children[child], move)
            child += 1


@kernel
def _follow_paths(
    states: Rows, streams: Rows, leaves: NDArray[np.float64], openings: NDArray[np.float64]
) -> None:
    for row in range(len(states)):
        state, has_moved = states[row], False
        while state.player >= CHANCE and state.deals_done == 0 and leaves[row] < _HOPELESS:
            if state.player == CHANCE:
                event = draw_outcome(state, streams[row])
                leaves[row] *= total_weight(state) / chance_weight(state, event)
            else:
                event, has_moved = draw_member(streams[row], legal_actions(state)), True
                leaves[row] *= count(legal_actions(state))
            if not has_moved:
                openings[row] = leaves[row]
            apply_event(state, event)

"""Exact beliefs: the chance of each world that fits a view, if the other seats are a known agent.

Every such world is replayed from its deal. By Bayes' rule, its weight is the chance of that deal
times the chance of each move that another seat made.
"""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import Rows, count, kernel, overwrite
from folkzoo.envs.contract import (
    CHANCE,
    MAX_DEAL_EVENTS,
    apply_event,
    can_happen,
    chance_weight,
    legal_actions,
    list_worlds,
    retrace,
    total_weight,
)
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import take_rows
from folkzoo.envs.view import MOVER, count_worlds, listed_worlds, view_hashes
from folkzoo.envs.world_history import past_of_deal

from .agent_policy import AgentPolicy
from .best_response import Floats
from .information_states import Ints, distinct
from .whole_tree import MAX_NODES, TreeTooLargeError

_MAX_WORLDS = 100_000_000
_WORLDS_AT_ONCE = 260_000
_DONE, _FORCED, _CHOICE = range(3)


def has_exact_beliefs(game: AnyGame) -> bool:
    return list_worlds.supports(game.dtype) and retrace.supports(game.dtype)


def checked_world_count(view: Rows, seat: int) -> int:
    if (total := count_worlds(view, seat)) > _MAX_WORLDS:
        raise TreeTooLargeError(f"{total:,} deals fit what a seat has seen")
    return total


def posterior(policy: AgentPolicy, view: Rows, seat: int) -> tuple[Rows, Floats]:
    """The worlds in which the agent can have played as it was seen to, and the chance of each.

    `view` is an array of one state, as the seat sees it. If no world fits, both are empty.
    """
    total = checked_world_count(view, seat)
    worlds, weights = [view[:0]], [np.zeros(0)]
    for first in range(0, total, _WORLDS_AT_ONCE):
        listed = listed_worlds(view, seat, first, _WORLDS_AT_ONCE)
        likelihoods = _likelihoods(policy, listed, seat)
        worlds.append(take_rows(listed, kept := np.flatnonzero(likelihoods)))
        weights.append(likelihoods[kept])
        if sum(map(len, weights)) > MAX_NODES:
            raise TreeTooLargeError(f"over {MAX_NODES:,} deals fit what a seat has seen")
    chances = np.concatenate(weights)
    return joined(worlds), chances / chances.sum()


def _likelihoods(policy: AgentPolicy, worlds: Rows, seat: int) -> Floats:
    """The worlds are replayed in step, so that the agent is asked once about each of its views."""
    pasts = (past_of_deal(policy.game, worlds[row : row + 1]) for row in range(len(worlds)))
    if (past := next(filter(None, pasts), None)) is None:
        return np.zeros(len(worlds))
    states, events = np.empty_like(worlds), np.empty((len(worlds), MAX_DEAL_EVENTS), np.int8)
    places, ends = np.zeros((2, len(worlds)), np.int64)
    _rewind(worlds, past.start, states, events, ends)
    weights, rows = np.ones(len(worlds)), np.arange(len(worlds))
    while len(rows):
        stops = np.empty(len(rows), np.int8)
        _replay(states, events, places, ends, rows, seat, weights, stops)
        choosing = rows[stops == _CHOICE]
        hashes = view_hashes(states, choosing, MOVER)
        firsts, numbers = distinct(hashes)
        chances = policy(states, choosing[firsts], hashes[firsts])
        weights[choosing] *= chances[numbers, events[choosing, places[choosing]]]
        rows = rows[(stops != _DONE) & (weights[rows] > 0)]
        _make_moves(states, events, places, rows)
    return weights


@kernel
def _rewind(worlds: Rows, start: Rows, states: Rows, events: NDArray[np.int8], ends: Ints) -> None:
    for row in range(len(worlds)):
        ends[row] = retrace(worlds[row], events[row])
        overwrite(states[row], start[0])


@kernel
def _replay(
    states: Rows,
    events: NDArray[np.int8],
    places: Ints,
    ends: Ints,
    rows: Ints,
    seat: int,
    weights: Floats,
    stops: NDArray[np.int8],
) -> None:
    """Replay each row until another seat is to move. A world that breaks the rules weighs 0."""
    for index, row in enumerate(rows):
        state, stops[index] = states[row], _DONE
        while places[row] < ends[row]:
            event = events[row, places[row]]
            if not can_happen(state, event):
                weights[row] = 0
                break
            if state.player == CHANCE:
                weights[row] *= chance_weight(state, event) / total_weight(state)
            elif state.player != seat:
                stops[index] = _CHOICE if count(legal_actions(state)) > 1 else _FORCED
                break
            apply_event(state, event)
            places[row] += 1


@kernel
def _make_moves(states: Rows, events: NDArray[np.int8], places: Ints, rows: Ints) -> None:
    for row in rows:
        apply_event(states[row], events[row, places[row]])
        places[row] += 1

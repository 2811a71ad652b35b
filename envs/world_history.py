"""A history for a sampled world: one that leads to its cards, and not to the true ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiling import Rows, kernel, overwrite
from .contract import (
    MAX_DEAL_EVENTS,
    apply_event,
    can_happen,
    rewind,
)
from .rows import Playable, sampled_worlds, take_rows
from .streams import spawn_keys


class Past(NamedTuple):
    start: Rows
    events: bytes


def past_of_world(game: Playable, world: Rows, seat: int, key: int, truth: Past) -> Past:
    """As far back as can be told: the whole episode, the current deal, or nothing."""
    if (deal := past_of_deal(game, world)) is None:
        return Past(world, b"")
    if (states := _states_along(truth)) is None:
        return deal
    # A deal can end with cards unplayed, so the earlier ones are sampled too.
    ends = np.flatnonzero(np.diff(states["deals_done"]))[: deal.start["deals_done"][0]] + 1
    worlds = sampled_worlds(take_rows(states, ends), seat, spawn_keys(key, ends), 1)[:, 0]
    earlier = b"".join(_retraced(game, worlds[i : i + 1]).events for i in range(len(worlds)))
    episode = Past(truth.start, earlier + deal.events)
    return episode if _leads_to(episode, world) else deal


def past_of_deal(game: Playable, state: Rows) -> Past | None:
    """From the game's `retrace`. `None` if it has none, or if that leads somewhere else."""
    past = _retraced(game, state)
    if (states := _states_along(past)) is None:
        return None
    if past.start["deals_done"][0]:
        past.start["score"] += state["score"] - states["score"][-1]
    return past if _leads_to(past, state) else None


def _retraced(game: Playable, state: Rows) -> Past:
    start, events = game.initial_state(), np.zeros(MAX_DEAL_EVENTS, np.int8)
    size = _retrace(state, start, events)
    return Past(start, events[:size].tobytes())


def _leads_to(past: Past, state: Rows) -> bool:
    states = _states_along(past)
    return states is not None and states[-1].tobytes() == state.tobytes()


def _states_along(past: Past) -> Rows | None:
    states = take_rows(past.start, np.zeros(len(past.events) + 1, np.intp))
    return states if _follow(states, np.array(list(past.events), np.int64)) else None


@kernel
def _follow(states: Rows, events: NDArray[np.int64]) -> bool:
    for index, event in enumerate(events):
        if not can_happen(states[index], event):
            return False
        overwrite(states[index + 1], states[index])
        apply_event(states[index + 1], event)
    return True


@kernel
def _retrace(states: Rows, starts: Rows, events: NDArray[np.int8]) -> int:
    return rewind(states[0], starts[0], events)

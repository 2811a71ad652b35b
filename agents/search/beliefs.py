"""Sampling the worlds in which a network would have bid and played as the others did.

A uniform world is replayed from its deal, and each choice of another seat lowers its weight by how
far the network prefers something else there. It is kept with the chance of that weight over a bar.
The bar sinks until a kept world costs `_EFFORT` calls of the network. So if the others are unlike
the network, the search still gets as many different worlds: the likeliest that it saw.
"""

import numpy as np

from folkzoo.envs import View
from folkzoo.envs.compiling import (
    Rows,
    copy_of,
    count,
    has,
    kernel,
    large_rule,
    overwrite,
    rule,
    scratch,
)
from folkzoo.envs.contract import (
    MAX_DEAL_EVENTS,
    GameState,
    apply_event,
    is_blind,
    possible_events,
    redundant_actions,
    retrace,
    sample_worlds,
    start_of_deal,
)
from folkzoo.envs.streams import Stream, draw_uniform

from ..networks.inference import OUTPUTS, best_of, score_actions
from .rollout_policy import SearchPolicy, temperature_of

_EFFORT = 32
_BAR_STEP = 0.5  # how far the bar's logarithm sinks in that effort
_MOST_FOR_ONE_WORLD = 0.5  # of the effort; in a long deal it may then be exceeded
_LEAST_BAR = 1e-30


def believed_worlds(policy: SearchPolicy, view: View, size: int) -> Rows:
    """[rows, size]: the worlds that a search with this policy would use."""
    worlds = np.empty((len(view), size), view.game.dtype)
    _draw_for_all(policy, view.states, view.streams(), worlds)
    return worlds


@kernel
def _draw_for_all(policy: SearchPolicy, views: Rows, streams: Rows, worlds: Rows) -> None:
    for row in range(len(views)):
        draw_worlds(policy, views[row], streams[row], 1.0, worlds[row])


@large_rule
def draw_worlds(
    policy: SearchPolicy, view: GameState, stream: Stream, bar: float, worlds: Rows
) -> float:
    """Fill `worlds`, uniformly if the policy has no beliefs. Returns the bar for the next call."""
    kept, height = 0, float(bar)
    while kept < len(worlds):
        sample_worlds(view, view.player, stream, worlds[kept:])
        if not policy.has_beliefs:
            break
        for index in range(kept, len(worlds)):
            needed = height * draw_uniform(stream)
            weight, calls = _weigh(policy, worlds[index], needed)
            is_kept = weight > needed or height < _LEAST_BAR
            if is_kept:
                overwrite(worlds[kept], worlds[index])
                kept += 1
            share = min(max(calls, 1) / _EFFORT, _MOST_FOR_ONE_WORLD)
            height = min(height * np.exp(_BAR_STEP * (is_kept - share)), 1.0)
    return height


@rule
def _weigh(policy: SearchPolicy, world: GameState, needed: float) -> tuple[float, int]:
    """From 0 to 1, and the calls of the network. It stops once the weight is below the need."""
    events, state = scratch(MAX_DEAL_EVENTS, np.int8), copy_of(policy.initial[0])
    scores, weight, calls = scratch(OUTPUTS, np.float32), 1.0, 0
    start_of_deal(world, state)
    for event in events[: retrace(world, events)]:
        possible = possible_events(state)
        if event < 0 or not has(possible, event):
            return 0.0, calls
        is_anothers = state.player >= 0 and state.player != world.player
        if is_anothers and _tells_something(state, possible):
            score_actions(policy.network, state, possible, scores)
            lost = scores[best_of(possible, scores)] - scores[event]
            gap = lost / temperature_of(policy.network, state)
            # A heavy tail: the other seat may not be this network.
            weight, calls = weight / (1 + gap * gap), calls + 1
            if weight <= needed:
                break
        apply_event(state, event)
    return weight, calls


@rule
def _tells_something(state: GameState, legal: int) -> bool:
    return count(legal & ~redundant_actions(state, legal)) > 1 and not is_blind(state)

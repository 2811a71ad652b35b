"""Beliefs: a posterior over the hidden cards, given what the other seats bid and played.

Each opponent is modelled as one of three *kinds*: it plays like the search's network, like the
heuristic, or at random. A world's weight is the likelihood of the opponents' moves in that world,
with their kinds marginalised out. So the kind that best explains the moves counts the most.
"""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import (
    Rows,
    copy_of,
    count,
    kernel,
    large_rule,
    lowest,
    overwrite,
    rule,
    scratch,
)
from folkzoo.envs.contract import (
    MAX_DEAL_EVENTS,
    MAX_SEATS,
    GameState,
    apply_event,
    can_happen,
    is_blind,
    mover_actions,
    rewind,
    sample_worlds,
)
from folkzoo.envs.streams import Stream, draw_uniform

from ..heuristics import heuristic_action
from ..networks.inference import OUTPUTS, best_of, score_actions
from .playouts import SearchPolicy, temperature_of

_KINDS = 3
_SEAT_KINDS = MAX_SEATS * _KINDS
_LIKE_NETWORK, _LIKE_HEURISTIC, _AT_RANDOM = range(_KINDS)
_KIND_PRIORS = (0.6, 0.38, 0.02)
_ALL_ALIKE = 0.9  # the prior chance that one kind is drawn for all seats together
_GAP_SCALE = 0.25  # logits behind the network's best, at which a move is half as likely
_HEURISTIC_EPSILON = 0.03
_BAYES_FACTOR_NEEDED = 20.0

_CALLS_PER_WORLD = 32  # network calls that rejection sampling aims to spend per accepted world
_BOUND_STEP = 0.5  # how far the log of the rejection bound falls in _CALLS_PER_WORLD calls
_FIRST_BOUND_STEP = 2.0  # the same, until the first world is accepted
_MOST_FOR_ONE_WORLD = 0.5  # share of the calls charged to one world; long deals may overspend
_LEAST_BOUND = 1e-60

Floats64 = NDArray[np.float64]


def importance_weights(weights: Floats64, under_random_play: Floats64) -> Floats64:
    """Normalised weights for uniformly sampled worlds of one decision, from `weigh_all`.

    They are used to report probabilities, which must also hold against random opponents. So they
    stay uniform until the opponent model explains the moves 20 times as well as random play does
    (a Bayes factor of 20).
    """
    if not weights.sum() > _BAYES_FACTOR_NEEDED * under_random_play.sum():
        return np.full(len(weights), 1 / len(weights))
    # Truncated importance sampling (Ionides, 2008), so that no one world decides.
    weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
    return np.asarray(weights / weights.sum())


@kernel
def weigh_all(
    policy: SearchPolicy, worlds: Rows, weights: Floats64, under_random_play: Floats64
) -> None:
    for index in range(len(worlds)):
        weights[index], under_random_play[index], _ = _weigh(policy, worlds[index], 0.0)


@large_rule
def draw_worlds(
    policy: SearchPolicy, view: GameState, stream: Stream, bound: float, worlds: Rows
) -> float:
    """Fill `worlds`, uniformly if the policy has no beliefs. Returns the bound for the next call.

    Worlds are drawn by rejection sampling: each is accepted with the chance of its weight over the
    bound. That starts at 1, and is lowered until an accepted world costs about 32 network calls.
    """
    kept, height = 0, float(bound)
    step = _FIRST_BOUND_STEP if bound == 1 else _BOUND_STEP
    while kept < len(worlds):
        sample_worlds(view, view.player, stream, worlds[kept:])
        if not policy.has_beliefs:
            break
        for index in range(kept, len(worlds)):
            needed = height * draw_uniform(stream)
            weight, _, calls = _weigh(policy, worlds[index], needed)
            is_kept = weight > needed or height < _LEAST_BOUND
            if is_kept:
                overwrite(worlds[kept], worlds[index])
                kept, step = kept + 1, _BOUND_STEP
            share = min(max(calls, 1) / _CALLS_PER_WORLD, _MOST_FOR_ONE_WORLD)
            height = min(height * np.exp(step * (is_kept - share)), 1.0)
    return height


@large_rule
def _weigh(policy: SearchPolicy, world: GameState, needed: float) -> tuple[float, float, int]:
    """The likelihood of the others' moves, the same under random play, and the network calls.

    The world is replayed from its deal. That stops early once the likelihood is below `needed`.
    """
    events, state = scratch(MAX_DEAL_EVENTS, np.int8), copy_of(policy.initial[0])
    likelihoods = scratch(_SEAT_KINDS, np.float64)  # by seat, and then by kind
    for index in range(len(likelihoods)):
        likelihoods[index] = 1.0
    weight, under_random_play, calls = 1.0, 1.0, 0
    for event in events[: rewind(world, state, events)]:
        if not can_happen(state, event):
            return 0.0, 0.0, calls
        legal = mover_actions(state)
        if state.player != world.player and count(legal) > 1 and not is_blind(state):
            own = likelihoods[state.player * _KINDS :]
            own[_LIKE_NETWORK] *= _chance_like_network(policy, state, legal, event)
            own[_LIKE_HEURISTIC] *= _chance_like_heuristic(policy, state, legal, event)
            own[_AT_RANDOM] /= count(legal)
            under_random_play /= count(legal)
            weight, calls = _over_kinds(likelihoods, state.seats), calls + 1
            if weight <= needed:
                break
        apply_event(state, event)
    return weight, under_random_play, calls


@rule
def _chance_like_network(policy: SearchPolicy, state: GameState, legal: int, move: int) -> float:
    """A Cauchy curve over each move's gap to the best. Its heavy tail rules out no move."""
    scores = scratch(OUTPUTS, np.float32)
    score_actions(policy.network, state, legal, scores)
    best, scale = scores[best_of(legal, scores)], _GAP_SCALE * temperature_of(policy.network, state)
    total = 0.0
    while legal:
        total += 1 / (1 + ((best - scores[lowest(legal)]) / scale) ** 2)
        legal &= legal - 1
    return float(1 / (1 + ((best - scores[move]) / scale) ** 2) / total)


@rule
def _chance_like_heuristic(policy: SearchPolicy, state: GameState, legal: int, move: int) -> float:
    if not policy.has_heuristic:
        return 1 / count(legal)
    is_its_move = heuristic_action(state, legal) == move
    return (1 - _HEURISTIC_EPSILON) * is_its_move + _HEURISTIC_EPSILON / count(legal)


@rule
def _over_kinds(likelihoods: Floats64, seats: int) -> float:
    """The likelihood of all seats' moves, with the seats' kinds summed out."""
    if_alike, if_independent = 0.0, 1.0
    for kind in range(_KINDS):
        together = _KIND_PRIORS[kind]
        for seat in range(seats):
            together *= likelihoods[seat * _KINDS + kind]
        if_alike += together
    for seat in range(seats):
        alone = 0.0
        for kind in range(_KINDS):
            alone += _KIND_PRIORS[kind] * likelihoods[seat * _KINDS + kind]
        if_independent *= alone
    return _ALL_ALIKE * if_alike + (1 - _ALL_ALIKE) * if_independent

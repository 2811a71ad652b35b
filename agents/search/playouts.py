"""The search policy: a search's playout (rollout) policy, its prior, and its leaf evaluation."""

from typing import Annotated, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from folkzoo.envs.compiling import Rows, bit, count, has, large_rule, lowest, rule
from folkzoo.envs.contract import (
    GameState,
    apply_action,
    at_stake,
    reach_choice,
    retrace,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import Stream, draw_member
from folkzoo.envs.validation import AnyCase, Whole
from folkzoo.errors import InputError

from ..heuristics import heuristic_action
from ..networks.inference import (
    ACTION_VALUES,
    POLICY,
    VALUE_TEMPERATURE,
    Network,
    add_position_values,
    best_of,
    network_action,
    network_policy,
)
from .network import NetworkChoice, SearchNetwork

Policy = Literal["random", "heuristic", "network"]
RANDOM, HEURISTIC, NETWORK = range(len(get_args(Policy)))
TO_THE_END = -1

Scores = NDArray[np.float64]
"""One score for each seat, in the game's integer units: `score_per_unit` make a reward of 1."""

_HEURISTIC_SHARE = 0.5  # the prior's mass on the heuristic's move; the rest is spread evenly
_LEAST_FOR_A_BID = 0.02  # floor on a bid's prior, so that bids the network never learned are tried
_DOUBT_IN_TRANSFER = 0.5  # share of a transferred network's bidding prior that is spread evenly


class SearchPolicySettings(NetworkChoice):
    """The settings that `pimc` and `ismcts` share."""

    rollout: Annotated[Policy, AnyCase] | None = None
    """The playout policy: random, heuristic or network.

    Defaults to the network if one is given, else the heuristic, else random.
    """
    prior: Annotated[Policy, AnyCase] | None = None
    """The prior over moves: random (uniform), heuristic or network. Defaults as `rollout` does."""
    horizon: Annotated[Whole, Field(ge=0, le=10_000)] | None = None
    """Stop each playout after this many choices, and take the network's value there."""

    beliefs: bool = False
    """Favour the worlds that best explain how the others bid and played."""

    @model_validator(mode="after")
    def _has_its_network(self) -> Self:
        needs_one = "network" in (self.rollout, self.prior) or self.horizon is not None
        if (needs_one or self.beliefs) and self.network is None:
            raise ValueError(
                "rollout=network, prior=network, horizon and beliefs need network=MODEL"
            )
        return self


class SearchPolicy(NamedTuple):
    """`SearchPolicySettings`, in a form that compiled code takes."""

    rollout: int
    prior: int
    horizon: int
    network: Network
    has_beliefs: bool
    has_heuristic: bool
    is_transferred: bool
    """Whether the network was trained under other game options, such as other contract payments."""
    bids: int
    initial: Rows


def make_search_policy(
    settings: SearchPolicySettings, game: AnyGame, network: SearchNetwork
) -> SearchPolicy:
    """Fill in the settings' defaults, and check that the game supports what they ask for."""
    has_heuristic = heuristic_action.supports(game.dtype)
    if "heuristic" in (settings.rollout, settings.prior) and not has_heuristic:
        raise InputError(f"there is no heuristic for {game.name}")
    if settings.beliefs and not retrace.supports(game.dtype):
        cause = "has no rule for retrace" if game.hides_information else "hides nothing"
        raise InputError(f"{game.name} {cause}, so a search has no beliefs in it")
    best = "network" if settings.network else "heuristic" if has_heuristic else "random"
    return SearchPolicy(
        rollout=get_args(Policy).index(settings.rollout or best),
        prior=get_args(Policy).index(settings.prior or best),
        horizon=TO_THE_END if settings.horizon is None else settings.horizon,
        network=network.compiled,
        has_beliefs=settings.beliefs,
        has_heuristic=has_heuristic,
        is_transferred=network.transferred_from is not None,
        bids=sum(1 << bid for bid in game.bid_actions),
        initial=game.initial_state(),
    )


@rule
def has_action_values(policy: SearchPolicy) -> bool:
    """Whether the prior is a network that knows what each move is worth under these rules."""
    is_of_values = policy.prior == NETWORK and policy.network.kind == ACTION_VALUES
    return is_of_values and not policy.is_transferred


@rule
def temperature_of(network: Network, state: GameState) -> float:
    """What the network's scores are divided by, to be read as logits."""
    return 1.0 if network.kind == POLICY else VALUE_TEMPERATURE * at_stake(state)


@large_rule
def playout_action(policy: SearchPolicy, state: GameState, legal: int, stream: Stream) -> int:
    if policy.rollout == HEURISTIC:
        return heuristic_action(state, legal)
    if policy.rollout == NETWORK:
        return network_action(policy.network, state, legal, 0.0, stream)
    return draw_member(stream, legal)


@large_rule
def play_out(
    policy: SearchPolicy, state: GameState, deals_done: int, stream: Stream, out: Scores
) -> None:
    """Play `state` on to the end of its deal, or to the horizon, and write the scores there."""
    choices = 0
    for seat in range(state.seats):
        out[seat] = 0
    while True:
        legal = reach_choice(state, deals_done, stream)
        if not legal:
            break
        if choices == policy.horizon:
            add_position_values(policy.network, state, legal, out)
            break
        apply_action(state, playout_action(policy, state, legal, stream))
        choices += 1
    for seat in range(state.seats):
        out[seat] += state.score[seat]


@large_rule
def write_prior(
    policy: SearchPolicy, state: GameState, legal: int, out: NDArray[np.float64]
) -> None:
    """The chance of each legal action."""
    if policy.prior == NETWORK:
        network_policy(policy.network, state, legal, temperature_of(policy.network, state), out)
        bids = legal & policy.bids
        if bids and policy.is_transferred:
            _doubt_the_bids(legal, bids, out)
        while bids:
            out[lowest(bids)] = max(out[lowest(bids)], _LEAST_FOR_A_BID)
            bids &= bids - 1
        return
    favoured = _HEURISTIC_SHARE if policy.prior == HEURISTIC else 0.0
    rest = legal
    while rest:
        out[lowest(rest)] = (1 - favoured) / count(legal)
        rest &= rest - 1
    if policy.prior == HEURISTIC:
        out[heuristic_action(state, legal)] += favoured


@rule
def _doubt_the_bids(legal: int, bids: int, prior: NDArray[np.float64]) -> None:
    """The tariffs may differ, so a share goes evenly to each bid and to the best other move."""
    choices = bids | (bit(best_of(legal & ~bids, prior)) if legal & ~bids else 0)
    while legal:
        even = has(choices, lowest(legal)) / count(choices)
        prior[lowest(legal)] += _DOUBT_IN_TRANSFER * (even - prior[lowest(legal)])
        legal &= legal - 1

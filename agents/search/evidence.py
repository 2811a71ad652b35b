"""What `pimc` has seen of each move, and how it weighs that against a network's values.

A few hundred rollouts are noisier than a good network. So each move's lead over the network's own
choice is shrunk towards the network's value of it, as for two normal errors.
"""

import numpy as np

from folkzoo.envs.compiling import Record, rule
from folkzoo.envs.compiling.records import Float64

_NETWORK_ERROR = 0.05  # of the stake
_NETWORK_WORLDS = 150  # where results vary much, the network's value is as good as this many
_SURE = 2.5  # standard errors


class Evidence(Record):
    """About one move. A *lead* is its result less that of the prior's best move in one world."""

    worlds: Float64
    total: Float64
    squares: Float64
    leads: Float64
    lead_squares: Float64
    network_lead: Float64


@rule
def clear(move: Evidence, network_lead: float) -> None:
    move.worlds = move.total = move.squares = move.leads = move.lead_squares = 0.0
    move.network_lead = network_lead


@rule
def add_result(move: Evidence, gain: float, lead: float) -> None:
    move.worlds += 1
    move.total += gain
    move.squares += gain * gain
    move.leads += lead
    move.lead_squares += lead * lead


@rule
def rollout_lead(move: Evidence, stake: float) -> tuple[float, float]:
    """The mean and its variance. One imagined result, a stake away, stands for what is rare."""
    mean = move.leads / move.worlds
    spread = max(move.lead_squares - move.worlds * mean * mean, 0.0) + stake * stake
    return mean, spread / (move.worlds * move.worlds)


@rule
def shrunk_lead(move: Evidence, stake: float) -> tuple[float, float]:
    mean, variance = rollout_lead(move, stake)
    doubt = (_NETWORK_ERROR * stake) ** 2 + variance * move.worlds / _NETWORK_WORLDS
    share = doubt / (doubt + variance)
    return move.network_lead + share * (mean - move.network_lead), share * variance


@rule
def is_beaten(move: Evidence, stake: float, best_lead: float, is_bid: bool) -> bool:
    """A bid is given up only on the evidence of its rollouts."""
    lead, variance = rollout_lead(move, stake) if is_bid else shrunk_lead(move, stake)
    return bool(lead + _SURE * np.sqrt(variance) < best_lead)


@rule
def is_ahead(lead: float, variance: float) -> bool:
    return bool(lead > _SURE * np.sqrt(variance))

"""Dealing into rare situations on purpose.

In Grasobern a hand for a Mord is rare, and a Mord played badly loses. Self-play therefore learns
not to bid it before it has learnt to play it. Deals in which the teacher plays for unusual stakes
are picked out and dealt more often, so that both are practised.
"""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.matches import Matches
from folkzoo.envs.streams import spawn_keys

from ..base import Agent
from ..playing import turns

_CANDIDATES_PER_DEAL = 12
_RAREST_SHARE = 0.01  # anything rarer is not raised further, or a few deals would keep repeating


def rare_deals(teacher: Agent, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Deal keys, drawn so that each size of result is about as common as any other.

    The size is the same whether a contract is won or lost, so this does not pick lucky deals.
    """
    keys = rng.integers(2**63, size=_CANDIDATES_PER_DEAL * count)
    matches = Matches(teacher.game, keys, spawn_keys(keys, -1))
    for _ in turns(matches, [teacher], np.zeros((len(keys), teacher.game.players), np.int64)):
        pass
    sizes = np.abs(matches.scores).max(axis=1)
    _, kinds, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(counts, _RAREST_SHARE * len(keys))[kinds]
    return np.asarray(rng.choice(keys, count, p=weights / weights.sum()))

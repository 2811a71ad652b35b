"""Dealing into rare situations on purpose.

Where a bold move loses unless it is followed up well, self-play learns to avoid the move before it
has learnt the follow-up. Deals that lead the teacher into rare situations are therefore picked out
and dealt more often, so that both are practised.
"""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.streams import spawn_keys

from ..base import Agent
from ..referee.turns import turns

_CANDIDATES_PER_DEAL = 12
_RAREST_SHARE = 0.01  # anything rarer is not raised further, or a few deals would keep repeating


def rare_deals(teacher: Agent, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Deal keys, drawn so that each of the game's `situations` is about as common as any other."""
    keys = rng.integers(2**63, size=_CANDIDATES_PER_DEAL * count)
    matches = Matches(teacher.game, keys, spawn_keys(keys, -1))
    for _ in turns(matches, [teacher], np.zeros((len(keys), teacher.game.players), np.int64)):
        pass
    situations = teacher.game.situations(matches.states)
    _, kinds, counts = np.unique(situations, return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(counts, _RAREST_SHARE * len(keys))[kinds]
    return np.asarray(rng.choice(keys, count, p=weights / weights.sum()))

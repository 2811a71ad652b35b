"""What the arena counts in Senet."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..game import Statistic
from .rules import PASS, WATER, State, target_of

_HITS, _WAS_HIT, _DROWNINGS, _BACKWARD, _PASSES, _STARTS = range(6)

STATISTICS = (
    Statistic("hits made", _HITS),
    Statistic("hits taken", _WAS_HIT),
    Statistic("drownings", _DROWNINGS),
    Statistic("backward moves", _BACKWARD),
    Statistic("passes", _PASSES),
    Statistic("share of games started", _STARTS),
)


@contract.tally.register
def tally(before: State, action: int, after: State, counts: NDArray[np.int32]) -> None:
    mover, other = before.turn, 1 - before.turn
    counts[mover, _STARTS] += before.steps == 0
    if action == PASS:
        counts[mover, _PASSES] += 1
        return
    target, is_hit = target_of(before, action + 1), after.pieces[other] != before.pieces[other]
    counts[mover, _HITS] += is_hit
    counts[other, _WAS_HIT] += is_hit
    counts[mover, _DROWNINGS] += target == WATER
    counts[mover, _BACKWARD] += target <= action

"""What the arena counts in Bauernfangen."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import bit, count
from ..game import Statistic
from .rules import FARMERS, State, is_catching

_FARMERS, _CENTS = 0, 2  # each for the first leg, and one further on for the return leg

STATISTICS = (
    Statistic("first leg: farmers taken", _FARMERS),
    Statistic("first leg: euros", _CENTS, is_score=True),
    Statistic("return leg: farmers taken", _FARMERS + 1),
    Statistic("return leg: euros", _CENTS + 1, is_score=True),
)


@contract.tally.register
def tally(before: State, card: int, after: State, counts: NDArray[np.int32]) -> None:
    if after.trick == 0:
        winner, leg = after.leader, is_catching(before)
        counts[winner, _FARMERS + leg] += count((before.trick | bit(card)) & FARMERS)
        counts[winner, _CENTS + leg] += after.score[winner] - before.score[winner]

"""What the arena counts in Grasobern."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..game import Statistic
from .rules import AUCTION, BETTEL, CUT, KNOCK, NORMAL_GAME, PASS, SEATS, State

CONTRACTS = ("Bettel", "Herrenbettel", "Mord", "Herrenmord", "Retourbettel", "Schleichmord")

(
    _DEALS,
    _CUTS,
    _KNOCKS,
    _CALLS,
    _BIDS,
    _FOREHAND,
    _FOREHAND_REWARD,
    _NORMAL,
    _NORMAL_REWARD,
    _BAUER,
    _DEFENDED,
    _BROKEN,
    _DECLARED,
) = range(13)
# From _DECLARED on, three counters (played, won, profit) for all contracts and then for each.


def _contract_rows(name: str, first: int) -> list[Statistic]:
    return [
        Statistic(f"{name}: declared per deal", first, per=_DEALS),
        Statistic(f"{name}: share won", first + 1, per=first),
        Statistic(f"{name}: profit each", first + 2, per=first),
    ]


STATISTICS = (
    Statistic("reward as forehand", _FOREHAND_REWARD, per=_FOREHAND),
    Statistic("knocks per cut", _KNOCKS, per=_CUTS),
    Statistic("bids per call", _BIDS, per=_CALLS),
    Statistic("normal game: reward each", _NORMAL_REWARD, per=_NORMAL),
    Statistic("normal game: Bauer rate", _BAUER, per=_NORMAL),
    Statistic("defence: share of contracts broken", _BROKEN, per=_DEFENDED),
    *(
        row
        for index, name in enumerate(("any contract", *CONTRACTS))
        for row in _contract_rows(name, _DECLARED + 3 * index)
    ),
)


@contract.tally.register
def tally(before: State, action: int, after: State, counts: NDArray[np.int32]) -> None:
    mover = before.player
    if before.phase == CUT:
        counts[mover, _CUTS] += 1
        counts[mover, _KNOCKS] += action == KNOCK
    elif before.phase == AUCTION:
        counts[mover, _CALLS] += 1
        counts[mover, _BIDS] += action != PASS
    if after.deals_done == before.deals_done:
        return
    for seat in range(SEATS):
        reward = after.score[seat] - before.score[seat]
        counts[seat, _DEALS] += 1
        if seat == (after.dealer + 1) % SEATS:
            counts[seat, _FOREHAND] += 1
            counts[seat, _FOREHAND_REWARD] += reward
        if after.contract == NORMAL_GAME:
            counts[seat, _NORMAL] += 1
            counts[seat, _NORMAL_REWARD] += reward
            counts[seat, _BAUER] += after.penalties[seat] == 4
        elif seat != after.declarer:
            counts[seat, _DEFENDED] += 1
            counts[seat, _BROKEN] += reward > 0
        else:
            for first in (_DECLARED, _DECLARED + 3 * (1 + after.contract - BETTEL)):
                counts[seat, first] += 1
                counts[seat, first + 1] += reward > 0
                counts[seat, first + 2] += reward

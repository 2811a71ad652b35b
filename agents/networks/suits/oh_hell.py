"""The facts of Oh Hell for the `suits` network."""

from folkzoo.envs import oh_hell
from folkzoo.envs.compiling import bit
from folkzoo.envs.contract import seats_after

from .features import Facts, plain_facts, write_facts

_NEEDS = 8  # for each seat: it has too many tricks, or needs from 0 to 6 and more
_SPARE_TRICKS = 48


@write_facts.register
def _facts(view: oh_hell.State, facts: Facts) -> None:
    plain_facts(view, facts)
    spare = view.hand_size - view.tricks_done
    for seat in range(view.seats):
        if view.bids[seat] != oh_hell.NO_BID:
            needed = view.bids[seat] - view.tricks_won[seat]
            place = seats_after(view, view.player, seat)
            facts.table |= bit(place * _NEEDS + min(max(needed + 1, 0), _NEEDS - 1))
            spare -= max(needed, 0)
    facts.table |= bit(_SPARE_TRICKS + min(max(spare + 3, 0), 7))

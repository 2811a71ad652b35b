"""A seat's observation in Grasobern."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import has, highest, rule, spread
from ..contract import seats_after
from ..tricks.observation import observe_tricks, trick_layout
from ..tricks.play import NO_CARD, NOBODY
from .rules import BETTEL, CARDS, KNOCK, NORMAL_GAME, SEATS, State, open_seat

LAYOUT = trick_layout(CARDS, SEATS)
_TOP = LAYOUT.add("top", CARDS, "in each suit, the highest card in another hand, and mine above it")
_PHASE = LAYOUT.add("phase", 6, "one-hot: cut, auction, call, give, answer, play")
_KNOCKED = LAYOUT.add("knocked", 1, "whether payments are doubled")
_PENALTIES = LAYOUT.add("penalties", SEATS, "by seat, the blocks incurred in this deal", high=4)
_DODGED = LAYOUT.add("dodged", SEATS, "by seat: it played another card when the Grasober was due")
_DEALS_LEFT = LAYOUT.add(
    "deals_left", 1, "the share of the episode's deals to finish, in %", high=100, spans_deals=True
)
CONTRACT_FIELDS = _BIDS = LAYOUT.add(
    "bids", SEATS * 4, "by seat, one-hot: pass, Bettel, Herrenbettel, Mord"
)
_CONTRACT = LAYOUT.add(
    "contract", 6, "one-hot: Bettel, Herrenbettel, Mord, Herrenmord, Retourbettel, Schleichmord"
)
_DECLARER = LAYOUT.add("declarer", SEATS, "one-hot; in the auction, the highest bidder")
_SCHLEICH = LAYOUT.add("schleich_tricks", 1, "the tricks before Schleichmord was said", high=5)
_HOLDER = LAYOUT.add("holder", SEATS, "one-hot: who held the called card")
_CALLED = LAYOUT.add("called_card", CARDS, "one-hot")
_GIVEN = LAYOUT.add("given_card", CARDS, "one-hot, for the two seats that saw it")
_OPEN_HAND = LAYOUT.add("open_hand", CARDS, "the declarer's cards in an open Herrenbettel")


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    observe_tricks(view, seat, out, CARDS, SEATS)
    spread(_top_cards(view, seat), out, _TOP, CARDS)
    out[_PHASE + view.phase] = 1
    out[_KNOCKED] = view.knocked
    out[_DEALS_LEFT] = (
        100 if view.deals_done == 0 else 100 * (view.deals - view.deals_done) // view.deals
    )
    for other in range(SEATS):
        place = seats_after(view, seat, other)
        out[_PENALTIES + place] = view.penalties[other]
        out[_DODGED + place] = has(view.dodgers, other)
    if view.contracts:
        _observe_contract(view, seat, out)


@rule
def _top_cards(view: State, seat: int) -> int:
    hand, top = view.hands[seat], 0
    for suit in range(4):
        in_play = 0xFF << 8 * suit & ~view.gone & ~view.undealt
        rival = max(highest(in_play & ~hand), 0)
        top |= in_play >> rival << rival
    return top


@rule
def _observe_contract(view: State, seat: int, out: NDArray[np.int8]) -> None:
    # A field that does not apply gets a 0 in its first entry. That is quicker than a branch.
    for other in range(SEATS):
        call = view.bids[other]
        out[_BIDS + 4 * seats_after(view, seat, other) + max(call - KNOCK, 0)] = call != 0
    has_contract, has_called = view.contract != NORMAL_GAME, view.called_card != NO_CARD
    saw_gift = (view.given_card != NO_CARD) & ((seat == view.caller) | (seat == view.holder))
    out[_CONTRACT + max(view.contract - BETTEL, 0)] = has_contract
    out[_DECLARER + has_contract * seats_after(view, seat, view.declarer)] = has_contract
    out[_SCHLEICH] = view.schleich_tricks
    out[_HOLDER + has_called * seats_after(view, seat, view.holder)] = has_called
    out[_CALLED + has_called * view.called_card] = has_called
    out[_GIVEN + saw_gift * view.given_card] = saw_gift
    spread((open_seat(view) != NOBODY) * view.hands[view.declarer], out, _OPEN_HAND, CARDS)

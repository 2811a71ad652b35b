"""A seat's observation in Grasobern."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import has, highest, rule, spread
from ..contract import seats_after
from ..tricks.observation import observe_tricks, trick_layout
from ..tricks.play import NO_CARD, NOBODY
from .rules import BETTEL, CARDS, MORD, NORMAL_GAME, PASS, SEATS, State, open_seat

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
    out[_DEALS_LEFT] = 100 * (view.deals - view.deals_done) // view.deals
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
    for other in range(SEATS):
        call = view.bids[other]
        if call:
            slot = 0 if call == PASS else 3 - (MORD - call)
            out[_BIDS + 4 * seats_after(view, seat, other) + slot] = 1
    if view.contract == NORMAL_GAME:
        return
    out[_CONTRACT + view.contract - BETTEL] = 1
    out[_DECLARER + seats_after(view, seat, view.declarer)] = 1
    out[_SCHLEICH] = view.schleich_tricks
    if view.called_card != NO_CARD:
        out[_HOLDER + seats_after(view, seat, view.holder)] = 1
        out[_CALLED + view.called_card] = 1
    if view.given_card != NO_CARD and (seat == view.caller or seat == view.holder):
        out[_GIVEN + view.given_card] = 1
    if open_seat(view) != NOBODY:
        spread(view.hands[open_seat(view)], out, _OPEN_HAND, CARDS)

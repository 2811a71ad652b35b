"""What a seat knows in Grasobern, and the deals that fit it."""

from .. import contract
from ..compiling import Rows, bit, copy_of
from ..streams import Stream, draw_member
from ..tricks.play import NO_CARD, conceal_hands
from ..tricks.sampling import deal_unseen_cards
from .rules import GIVE, State, open_seat


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    conceal_hands(state, seat, open_seat(state))
    if seat != state.caller and seat != state.holder:
        state.given_card = NO_CARD


@contract.sample_worlds.register
def sample_worlds(view: State, seat: int, stream: Stream, worlds: Rows) -> None:
    known = copy_of(view)
    has_exchanged = view.called_card != NO_CARD and view.phase != GIVE
    if view.called_card != NO_CARD:
        owner = view.caller if has_exchanged else view.holder
        known.hands[owner] |= bit(view.called_card) & ~view.gone
    if view.given_card != NO_CARD:
        known.hands[view.holder] |= bit(view.given_card) & ~view.gone
    deal_unseen_cards(known, stream, worlds)
    if has_exchanged and view.given_card == NO_CARD:
        # To the other two seats, any of the holder's eight cards may be the one he was given.
        for index in range(len(worlds)):
            cards = worlds[index].hands[view.holder] | view.played[view.holder]
            worlds[index].given_card = draw_member(stream, cards)

"""The course of a deal in any trick game, and the rules by which a game makes it its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Rows, bit, generic, has, lowest, rule
from ..compiling.jit import Generic
from ..contract import next_seat
from ..streams import Stream
from .knowledge import deal_unseen_cards, list_unseen_cards, write_cards, write_dealing
from .play import (
    NOBODY,
    TrickState,
    awaits_call,
    awaits_dealer,
    conceal_hands,
    deal_card,
    end_deal,
    following_suit,
    gather_cards,
    give_lead,
    is_small,
    play_card,
    take_trick,
    trick_is_complete,
    turns_dealers_card,
)

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


@generic
def begin_deal(state: TrickState) -> None:
    """Optional: once the cards are dealt, set `trumps` or `is_calling`, and clear your own fields.

    The seat after the dealer is to move, unless you set `state.player`. It must read no hand.
    """


@generic
def legal_calls(state: TrickState) -> int:
    """For a game with calls: the mover's, as a bit set of places in the game's `calls`.

    It must read no hand, since the kit learns nothing of the cards from a call.
    """
    return bit(state.kinds_of_call) - 1


@generic
def make_call(state: TrickState, seat: int, call: int) -> None:
    """For a game with calls: what follows from this one, such as a contract or the trumps.

    The next seat is to call, unless you set `state.player`. `give_lead` ends the calls.
    """
    if seat == state.dealer:
        give_lead(state, next_seat(state, seat))


@generic
def limit_play(state: TrickState, cards: int) -> int:
    """Optional: of the cards that following suit leaves the mover, those that it may play.

    Return at least one, and read no hand. The kit also asks about other cards, to work out what a
    play shows. So a limit must have the form "if it holds one of these, it may play only those".
    """
    return cards


@generic
def score_trick(state: TrickState, cards: int) -> None:
    """Optional: add to `score` for the trick of these cards, which `state.leader` has taken."""


@generic
def is_decided(state: TrickState) -> bool:
    """Optional: whether the deal ends after this trick, although cards are left."""
    return False


@generic
def score_deal(state: TrickState) -> None:
    """Optional: add to `score` at the end of a deal."""


DEAL_RULES: tuple[Generic[..., Any], ...] = (
    begin_deal,
    legal_calls,
    make_call,
    limit_play,
    score_trick,
    is_decided,
    score_deal,
)


@generic
def wants_trick(state: TrickState) -> bool:
    """Optional: whether the plain `heuristic` tries to take the current trick, or to lose it."""
    return True


@rule
def first_call(state: TrickState) -> int:
    """The action of the first call. The cards come before it."""
    return 4 * state.suit_length


@contract.apply_chance.register
def apply_chance(state: TrickState, place: int) -> None:
    if awaits_dealer(state):
        gather_cards(state, place)
        return
    deal_card(state, place)
    if state.undealt:
        return
    if turns_dealers_card(state):
        state.hands[state.dealer] |= state.turned
        for seat in range(state.seats):
            state.lacks[seat] = 0 if seat == state.dealer else state.turned
    give_lead(state, next_seat(state, state.dealer))
    begin_deal(state)
    state.leader = state.player
    if is_small(state) and (state.trumps or state.is_calling):
        raise ValueError("for trumps or calls, a state must subclass TrickState itself")


@contract.legal_actions.register
def legal_actions(state: TrickState) -> int:
    if awaits_call(state):
        return legal_calls(state) << first_call(state)
    cards = following_suit(state)
    allowed = limit_play(state, cards)
    if cards and not allowed:
        raise ValueError("limit_play must allow at least one of its cards")
    return allowed


@contract.apply_action.register
def apply_action(state: TrickState, action: int) -> None:
    if awaits_call(state):
        _call(state, action - first_call(state))
        return
    _note_what_the_limits_show(state, action)
    play_card(state, action)
    if trick_is_complete(state):
        score_trick(state, take_trick(state))
        state.leader = state.player  # which that may have changed
        if state.tricks_done == state.hand_size or is_decided(state):
            score_deal(state)
            end_deal(state)


@rule
def _call(state: TrickState, call: int) -> None:
    if state.calls_made == len(state.calls):
        raise ValueError("a deal has at most 32 calls: make_call must end them with give_lead")
    seat = state.player
    state.calls[state.calls_made], state.callers[state.calls_made] = call, seat
    state.calls_made += 1
    state.player = next_seat(state, seat)
    make_call(state, seat, call)
    if not state.is_calling:
        state.leader = state.player


@rule
def _note_what_the_limits_show(state: TrickState, card: int) -> None:
    """The mover lacks each card beside which this one would have been forbidden."""
    rivals = state.suit_led if has(state.suit_led, card) else state.pack & ~state.suit_led
    if has(limit_play(state, rivals | bit(card)), card):
        return
    while rivals:
        rival = bit(lowest(rivals))
        rivals ^= rival
        if not has(limit_play(state, rival | bit(card)), card):
            state.lacks[state.player] |= rival


@contract.conceal.register
def conceal(state: TrickState, seat: int) -> None:
    conceal_hands(state, seat, NOBODY)


@contract.sample_worlds.register
def sample_worlds(view: TrickState, seat: int, stream: Stream, worlds: Rows) -> None:
    deal_unseen_cards(view, stream, worlds)


@contract.list_worlds.register
def list_worlds(view: TrickState, seat: int, first: int, worlds: Rows) -> int:
    return list_unseen_cards(view, first, worlds)


@contract.retrace.register
def retrace(state: TrickState, events: NDArray[np.int8]) -> int:
    events[0] = state.dealer
    size = 1 + write_dealing(state, events[1:])
    for place in range(state.calls_made):
        events[size + place] = first_call(state) + state.calls[place]
    size += state.calls_made
    return size + write_cards(state, events[size:])

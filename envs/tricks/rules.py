"""The course of a deal in any trick game, and the rules by which a game makes it its own."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Rows, bit, count, generic, has, lowest, rule
from ..contract import MAX_ACTIONS, next_seat
from ..streams import Stream, draw_below
from .exchange import (
    complete_exchange,
    conceal_exchange,
    giver_of,
    hidden_exchanges,
    pass_card,
    places_to_pass,
)
from .knowledge import deal_unseen_cards, list_unseen_cards, write_cards, write_dealing
from .play import (
    NOBODY,
    TrickState,
    awaits_call,
    awaits_dealer,
    awaits_pass,
    conceal_hands,
    deal_card,
    end_deal,
    following_suit,
    gather_cards,
    give_lead,
    has_kitty,
    is_small,
    play_card,
    take_trick,
    trick_is_complete,
    turns_dealers_card,
)

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

_MOST_EXCHANGES_LISTED = 10_000  # a pass in Hearts has 18 million, for each deal of the cards


@generic
def begin_deal(state: TrickState) -> None:
    """Optional: set `trumps` or `is_calling`, and clear your own fields. It must read no hand.

    The cards have been dealt and passed. The seat after the dealer is to move, or the one with the
    game's `opening_card`, unless you set `state.player`.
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


@generic
def wants_trick(state: TrickState) -> bool:
    """Optional: whether the plain `heuristic` tries to take the current trick, or to lose it."""
    return True


@rule
def action_of_call(state: TrickState, call: int) -> int:
    """The calls follow the cards. Those that find no room there begin again at 0."""
    return (4 * state.suit_length + call) % MAX_ACTIONS


@rule
def call_of_action(state: TrickState, action: int) -> int:
    return (action + MAX_ACTIONS - 4 * state.suit_length) % MAX_ACTIONS


@contract.apply_chance.register
def apply_chance(state: TrickState, place: int) -> None:
    if awaits_dealer(state):
        gather_cards(state, place)
    else:
        deal(state, place)


@rule
def deal(state: TrickState, place: int) -> None:
    """Deal the next card, and after the last begin the pass, the calls or the play."""
    deal_card(state, place)
    if state.undealt:
        return
    if turns_dealers_card(state):
        state.hands[state.dealer] |= state.turned
        _show_holder(state, state.turned)
    if places_to_pass(state):
        state.is_passing, state.pass_size, state.player = True, state.cards_to_pass, 0
    else:
        _begin(state)


@rule
def _begin(state: TrickState) -> None:
    give_lead(state, next_seat(state, state.dealer))
    if not is_small(state) and state.opening_card:
        give_lead(state, _show_holder(state, state.opening_card))
    begin_deal(state)
    state.leader = state.player
    _turn_to_any_kitty(state)
    if is_small(state) and (state.trumps or state.is_calling):
        raise ValueError("for trumps or calls, a state must subclass TrickState itself")


@rule
def _show_holder(state: TrickState, card: int) -> int:
    """Make known who has this card, which is a set of one, and return that seat."""
    holder = 0
    for seat in range(state.seats):
        if state.hands[seat] & card:
            holder = seat
        else:
            state.lacks[seat] |= card
    return holder


@rule
def _turn_to_any_kitty(state: TrickState) -> None:
    """If the game's rule has called `take_stock`, what else it has set must wait."""
    if awaits_pass(state):
        state.leader, state.player = state.player, state.taker
        state.calls_go_on, state.is_calling = state.is_calling, False


@contract.legal_actions.register
def legal_actions(state: TrickState) -> int:
    if awaits_call(state):
        calls, room = legal_calls(state), MAX_ACTIONS - 4 * state.suit_length
        return (calls & bit(room) - 1) << 4 * state.suit_length | calls >> room
    if awaits_pass(state):
        return state.hands[state.player] & ~state.passed[state.player]
    return playable_cards(state)


@rule
def playable_cards(state: TrickState) -> int:
    cards = following_suit(state)
    allowed = limit_play(state, cards)
    if cards and not allowed:
        raise ValueError("limit_play must allow at least one of its cards")
    return allowed


@contract.apply_action.register
def apply_action(state: TrickState, action: int) -> None:
    if awaits_call(state):
        take_call(state, call_of_action(state, action))
    elif awaits_pass(state):
        _pass(state, action)
    else:
        play_and_score(state, action)


@rule
def take_call(state: TrickState, call: int) -> None:
    """Log the mover's call, and draw its consequences."""
    if state.calls_made == len(state.calls):
        raise ValueError("a deal has at most 32 calls: make_call must end them with give_lead")
    seat = state.player
    state.calls[state.calls_made], state.callers[state.calls_made] = call, seat
    state.calls_made += 1
    state.player = next_seat(state, seat)
    make_call(state, seat, call)
    if not state.is_calling:
        state.leader = state.player
    _turn_to_any_kitty(state)


@rule
def _pass(state: TrickState, card: int) -> None:
    pass_card(state, card)
    if state.is_passing:
        return
    if has_kitty(state):
        state.player, state.is_calling = state.leader, state.calls_go_on
    else:
        _begin(state)


@rule
def play_and_score(state: TrickState, card: int) -> None:
    """Play the mover's card, and score any trick and any deal that it ends."""
    _note_what_the_limits_show(state, card)
    play_card(state, card)
    if trick_is_complete(state):
        score_trick(state, take_trick(state))
        state.leader = state.player  # which that may have changed
        if state.tricks_done == state.hand_size or is_decided(state):
            score_deal(state)
            end_deal(state)


@rule
def _note_what_the_limits_show(state: TrickState, card: int) -> None:
    """The mover lacks each card beside which this one would have been forbidden."""
    rivals = state.suit_led if has(state.suit_led, card) else state.pack & ~state.suit_led
    allowed = limit_play(state, rivals | bit(card))
    while allowed & rivals and not has(allowed, card):
        rival = bit(lowest(allowed & rivals))
        rivals ^= rival
        if not has(limit_play(state, rival | bit(card)), card):
            state.lacks[state.player] |= rival
        allowed = limit_play(state, rivals | bit(card))


@contract.conceal.register
def conceal(state: TrickState, seat: int) -> None:
    conceal_hands(state, seat, NOBODY)
    conceal_exchange(state, seat)


@contract.sample_worlds.register
def sample_worlds(view: TrickState, seat: int, stream: Stream, worlds: Rows) -> None:
    deal_unseen_cards(view, stream, worlds)
    if not is_small(view) and view.pass_size:
        ways = hidden_exchanges(view, seat)
        for index in range(len(worlds)):
            complete_exchange(worlds[index], seat, draw_below(stream, ways))


@contract.list_worlds.register
def list_worlds(view: TrickState, seat: int, first: int, worlds: Rows) -> int:
    ways = hidden_exchanges(view, seat)
    if ways > _MOST_EXCHANGES_LISTED:
        return 0
    total = list_unseen_cards(view, ways, first, worlds)
    if not is_small(view) and view.pass_size:
        for index in range(len(worlds)):
            complete_exchange(worlds[index], seat, (first + index) % ways)
    return total


@contract.retrace.register
def retrace(state: TrickState, events: NDArray[np.int8]) -> int:
    events[0] = state.dealer
    size = 1 + write_dealing(state, events[1:])
    for place in range(state.calls_made):
        passes_before = state.cards_passed if place >= state.calls_before_kitty else 0
        events[size + passes_before + place] = action_of_call(state, state.calls[place])
    for place in range(state.cards_passed):
        events[size + state.calls_before_kitty + place] = state.passes[place]
    size += state.calls_made + state.cards_passed
    return size + write_cards(state, events[size:])


@contract.mask_hidden_moves.register
def mask_hidden_moves(view: TrickState, seat: int, events: NDArray[np.int8]) -> bool:
    first = 1 + count(view.pack) + view.calls_before_kitty
    for place in range(view.cards_passed):
        if giver_of(view, place) != seat:
            events[first + place] = -1
    return True

"""Cards that change hands before the play: a pass among all seats, or a kitty that one takes up.

A seat picks its cards one move at a time, and they stay in its hand until the last is picked.
"""

import math

import numpy as np

from ..compiling import bit, count, lowest, nth, rule
from ..contract import seats_after
from .play import MAX_IN_HAND, MAX_KITTY, TrickState, has_kitty, is_small, stock_size

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

_BINOMIALS = np.array(
    [[math.comb(n, k) for k in range(MAX_KITTY + 1)] for n in range(MAX_IN_HAND + MAX_KITTY + 1)]
)


def places_by_way(seats: int) -> dict[str, int]:
    """How far clockwise each way of passing goes. With an odd number of seats, none is across."""
    across = {} if seats % 2 else {"across": seats // 2}
    return {"none": 0, "left": 1, **across, "right": seats - 1}


@rule
def take_stock(state: TrickState, seat: int, is_shown: bool) -> None:
    """In `begin_deal` or `make_call`: the seat takes up the stock, as a kitty of up to 8 cards.

    It then lays away as many, face down, and the deal goes on as your rule has left it.
    """
    if is_small(state) or not 0 < stock_size(state) <= MAX_KITTY:
        raise ValueError("take_stock needs a stock of 1 to 8 cards")
    if state.pass_size or state.cards_played:
        raise ValueError("a deal has one pass or one kitty, before the play")
    if not 0 <= seat < state.seats:
        raise ValueError("take_stock needs a seat")
    state.pass_size, state.calls_before_kitty = stock_size(state), state.calls_made
    state.is_passing, state.taker, state.shows_kitty = True, seat, is_shown
    state.kitty, state.stock = state.stock, 0
    state.hands[seat] |= state.kitty
    for other in range(state.seats):
        if is_shown and other != seat:
            state.lacks[other] |= state.kitty


@rule
def places_to_pass(state: TrickState) -> int:
    """How far clockwise the cards are passed in this deal; 0 if they are not."""
    return 0 if is_small(state) else state.passing[state.dealer]


@rule
def receiver_from(state: TrickState, seat: int) -> int:
    return (seat + places_to_pass(state)) % state.seats


@rule
def giver_to(state: TrickState, seat: int) -> int:
    return seats_after(state, places_to_pass(state), seat)


@rule
def giver_of(state: TrickState, place: int) -> int:
    """Whose card has this place in `passes`. All seats pass at once, so seat 0 is asked first."""
    return state.taker if has_kitty(state) else place // state.pass_size


@rule
def received_by(state: TrickState, seat: int) -> int:
    """The cards that were passed to this seat, or the kitty if it has seen that."""
    if has_kitty(state):
        return state.kitty if state.shows_kitty or seat == state.taker else 0
    if places_to_pass(state) == 0 or state.is_passing:
        return 0
    return state.passed[giver_to(state, seat)]


@rule
def pass_card(state: TrickState, card: int) -> None:
    """The mover picks a card. After the last one, all of them change hands."""
    state.passed[state.player] |= bit(card)
    state.passes[state.cards_passed] = card
    state.cards_passed += 1
    if state.cards_passed < state.pass_size * (1 if has_kitty(state) else state.seats):
        state.player = giver_of(state, state.cards_passed)
        return
    state.is_passing = False
    for seat in range(state.seats):
        state.hands[seat] &= ~state.passed[seat]
    if has_kitty(state):
        state.stock = state.passed[state.taker]
        return
    for seat in range(state.seats):
        state.hands[receiver_from(state, seat)] |= state.passed[seat]


@rule
def conceal_exchange(state: TrickState, seat: int) -> None:
    """A seat knows which cards it received, but not in what order they were picked."""
    if is_small(state) or state.pass_size == 0:
        return
    received = received_by(state, seat)
    state.kitty &= received
    for other in range(state.seats):
        if other != seat:
            state.passed[other] = received if other == giver_to(state, seat) else 0
    for place in range(state.cards_passed):
        if giver_of(state, place) != seat:
            state.passes[place] = 0


@rule
def hidden_exchanges(view: TrickState, seat: int) -> int:
    """In how many ways the exchange can have gone, given where every card is now.

    That is the same wherever they are. So a uniform world is a uniform deal of the unseen cards,
    and then one of these ways.
    """
    if is_small(view):
        return 1
    ways = 1
    if _hides_kitty(view, seat):
        ways = _BINOMIALS[view.hand_size + view.pass_size, view.pass_size]
    for place in range(view.cards_passed):
        giver = giver_of(view, place)
        if giver != seat:
            ways *= _number_to_pick_from(view, seat, giver) - place % view.pass_size
    return int(ways)


@rule
def complete_exchange(world: TrickState, seat: int, way: int) -> None:
    """Write one of the `hidden_exchanges`, by its number, into a view whose hands are filled."""
    if _hides_kitty(world, seat):
        way, number = divmod(way, _BINOMIALS[world.hand_size + world.pass_size, world.pass_size])
        cards = world.hands[world.taker] | world.played[world.taker] | world.stock
        world.kitty = _subset(cards, world.pass_size, number)
    left = 0
    for place in range(world.cards_passed):
        giver = giver_of(world, place)
        if giver != seat:
            if place % world.pass_size == 0:
                left = _cards_to_pick_from(world, seat, giver)
            way, number = divmod(way, count(left))
            world.passes[place] = card = nth(left, number)
            world.passed[giver] |= bit(card)
            left ^= bit(card)


@rule
def _hides_kitty(view: TrickState, seat: int) -> bool:
    return has_kitty(view) and not view.shows_kitty and seat != view.taker


@rule
def _number_to_pick_from(view: TrickState, seat: int, giver: int) -> int:
    """How many `_cards_to_pick_from` there are in each world."""
    if view.is_passing:
        return view.hand_size + view.pass_size if has_kitty(view) else view.hand_size
    if has_kitty(view) or receiver_from(view, giver) == seat:
        return view.pass_size
    return view.hand_size


@rule
def _cards_to_pick_from(world: TrickState, seat: int, giver: int) -> int:
    """The cards among which the giver's lie, as far as the seat knows."""
    if world.is_passing:
        return world.hands[giver]
    if has_kitty(world):
        return world.stock
    receiver = receiver_from(world, giver)
    if receiver == seat:
        return world.passed[giver]
    return world.hands[receiver] | world.played[receiver]


@rule
def _subset(cards: int, size: int, number: int) -> int:
    """One of the subsets of this size, by its number."""
    chosen = 0
    while count(chosen) < size:
        card = bit(lowest(cards))
        cards ^= card
        with_it = _BINOMIALS[count(cards), size - count(chosen) - 1]
        if number < with_it:
            chosen |= card
        else:
            number -= with_it
    return chosen

"""The state of a trick game, and the small steps of dealing and of play."""

from typing import Annotated

import numpy as np

from .. import contract
from ..compiling import Flag, Int8, Int32, Int64, bit, count, generic, has, highest, lowest, rule
from ..contract import CHANCE, FINISHED, MAX_SEATS, GameState, next_seat

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

MAX_CARDS, MAX_IN_HAND, MAX_CALLS = 52, 13, 32
MAX_PASS, MAX_KITTY = 4, 8
NOBODY = -1
NO_CARD = -1

# The cards of each card's suit, by the number of ranks in a suit: a division is slower.
_SUIT_CARDS = np.array(
    [
        [((1 << n) - 1) << (card // n * n) if card < 4 * n else 0 for card in range(MAX_CARDS)]
        for n in range(MAX_CARDS // 4 + 1)
    ]
)


class TrickState(GameState):
    """A deal of a trick game. Cards are numbered suit by suit, from the lowest, and sets are bits.

    Subclass it, and register your game's rules for the subclass. Fields that you add are public.
    """

    pack: Int64
    """The cards in use."""
    suit_length: Int8
    """How many numbers each suit has, whether or not every rank is in the pack."""
    hand_size: Int8
    """How many cards each seat is dealt, and so how many tricks there are."""
    deals: Int8
    """How many deals a game has."""
    dealer: Int8
    """The first is drawn by lot, and then the deal passes clockwise."""
    hands: Annotated[list[int], np.int64, MAX_SEATS]
    """By seat. They are hidden, as are the stock, the kitty and the passed cards."""
    stock: Int64
    """The cards that were not dealt, without the turned one."""
    turned: Int64
    """The card that was turned up, as a set of one."""
    trumps: Int64
    """The cards that are trumps. They form one suit, whatever is printed on them."""
    is_calling: Flag
    """Whether the seats are making calls, which come before the play."""
    calls_made: Int8
    """How many calls this deal has had, up to 32."""
    calls: Annotated[list[int], np.int8, MAX_CALLS]
    """Those calls in order, each by its place in the game's `calls`."""
    callers: Annotated[list[int], np.int8, MAX_CALLS]
    """The seat that made each."""
    is_passing: Flag
    """Whether cards are being passed on, or laid away after `take_stock`."""
    passed: Annotated[list[int], np.int64, MAX_SEATS]
    """By seat, the cards that it has passed on or laid away."""
    taker: Int8
    """The seat that took up the stock, or -1."""
    kitty: Int64
    """The cards that it took up."""
    played: Annotated[list[int], np.int64, MAX_SEATS]
    """By seat, the cards that it has played."""
    won: Annotated[list[int], np.int64, MAX_SEATS]
    """By seat, the cards in the tricks that it has taken."""
    tricks_won: Annotated[list[int], np.int8, MAX_SEATS]
    """By seat."""
    tricks_done: Int8
    """How many tricks are complete."""
    gone: Int64
    """All played cards, the current trick's too."""
    trick: Int64
    """The cards in the current trick."""
    suit_led: Int64
    """All cards of the suit that was led. It is empty before the lead."""
    leader: Int8
    """Who leads the current trick, and so who took the last."""
    best_card: Int8
    """The card that heads the current trick."""
    best_seat: Int8
    """The seat that played it."""
    lacks: Annotated[list[int], np.int64, MAX_SEATS]
    """By seat, the cards that it has shown that it cannot hold."""
    order: Annotated[list[int], np.int8, MAX_CARDS]
    """Each played card's place in the deal, from 1."""
    cards_played: Int8
    """How many there are."""
    undealt: Int64
    """The cards that have still to be dealt."""
    pass_size: Int8
    """How many cards a seat passes on or lays away in this deal."""
    cards_passed: Int8
    """How many all seats have so far."""
    passes: Annotated[list[int], np.int8, MAX_SEATS * MAX_PASS]
    """Those cards in order."""
    shows_kitty: Flag
    """Whether all seats have seen the kitty."""
    calls_before_kitty: Int8
    """How many calls had been made when it was taken up."""
    calls_go_on: Flag
    """Whether more follow once the cards are laid away."""
    turns_a_card: Flag
    """From the game, as the rest are."""
    kinds_of_call: Int8
    """The length of its `calls`."""
    passing: Annotated[list[int], np.int8, MAX_SEATS]
    """By dealer, how many places clockwise the cards are passed."""
    cards_to_pass: Int8
    """How many."""
    opening_card: Int64
    """As a set of one."""
    score_per_unit: Int32
    """How much score makes a reward of 1."""


class SmallState(TrickState):
    """For up to five seats and 32 cards, without trumps, a stock, calls or passes: it is quick."""

    hands: Annotated[list[int], np.int64, 5]
    played: Annotated[list[int], np.int64, 5]
    lacks: Annotated[list[int], np.int64, 5]
    tricks_won: Annotated[list[int], np.int8, 5]
    order: Annotated[list[int], np.int8, 32]
    calls: Annotated[list[int], np.int8, 1]
    callers: Annotated[list[int], np.int8, 1]
    won: Annotated[list[int], np.int8, 1]
    passed: Annotated[list[int], np.int8, 1]
    passes: Annotated[list[int], np.int8, 1]
    passing: Annotated[list[int], np.int8, 1]


@rule
def is_small(state: TrickState) -> bool:
    """Whether it is a `SmallState`. The compiler knows, and drops the code that is not needed."""
    return len(state.order) < MAX_CARDS


@rule
def trumps_of(state: TrickState) -> int:
    return 0 if is_small(state) else state.trumps


@rule
def awaits_call(state: TrickState) -> bool:
    return not is_small(state) and state.is_calling


@rule
def awaits_pass(state: TrickState) -> bool:
    return not is_small(state) and state.is_passing


@rule
def has_kitty(state: TrickState) -> bool:
    """Whether a seat has taken up the stock in this deal."""
    return not is_small(state) and state.taker != NOBODY


@rule
def passed_by(state: TrickState, seat: int) -> int:
    return 0 if is_small(state) else state.passed[seat]


@rule
def printed_suit(state: TrickState, card: int) -> int:
    """All cards of the pack that show this card's suit."""
    return int(_SUIT_CARDS[state.suit_length, card]) & state.pack


@rule
def suit_of(state: TrickState, card: int) -> int:
    """All cards that follow suit to this one: the trumps, or the rest of its printed suit."""
    trumps = trumps_of(state)
    return trumps if has(trumps, card) else printed_suit(state, card) & ~trumps


@generic
def cards_above(state: TrickState, card: int) -> int:
    """Optional: the higher cards of this card's suit. By default, those with higher numbers.

    Register it if the trumps rank otherwise, as the jacks do in Euchre.
    """
    return suit_of(state, card) & ~(bit(card + 1) - 1)


@rule
def cards_below(state: TrickState, card: int) -> int:
    """The lower cards of this card's suit."""
    return suit_of(state, card) & ~(cards_above(state, card) | bit(card))


@rule
def cards_over(state: TrickState, card: int) -> int:
    """The cards that would take a trick from this one: the higher ones of its suit, and trumps."""
    return cards_above(state, card) | (0 if has(trumps_of(state), card) else trumps_of(state))


@contract.cards_in_hand.register
def cards_held(state: TrickState, seat: int) -> int:
    """How many cards a seat holds, from public knowledge."""
    held = state.hand_size - count(state.played[seat])
    return held + state.pass_size if awaits_pass(state) and seat == state.taker else held


@rule
def awaits_dealer(state: TrickState) -> bool:
    """Each deal opens with a chance event that names its dealer. Only the first is uncertain."""
    return state.player == CHANCE and state.undealt == 0


@rule
def spare_cards(state: TrickState) -> int:
    """How many cards go to no seat."""
    return 0 if is_small(state) else count(state.pack) - state.seats * state.hand_size


@rule
def turns_dealers_card(state: TrickState) -> bool:
    """Whether the turned card is the dealer's last, as it is where no card is spare."""
    return not is_small(state) and state.turns_a_card and spare_cards(state) == 0


@rule
def stock_size(state: TrickState) -> int:
    if has_kitty(state) and state.is_passing:
        return 0
    return max(spare_cards(state) - int(state.turns_a_card), 0)


@contract.chance_outcomes.register
def places_for_a_card(state: TrickState) -> int:
    """A card goes to a seat, or to the stock after them, or is turned up."""
    if is_small(state):
        return state.seats
    return state.seats + (2 if state.turns_a_card else int(spare_cards(state) > 0))


@contract.chance_weight.register
def dealing_weight(state: TrickState, place: int) -> int:
    """The weight of a seat as the next dealer, or of a place for the next card.

    Handing out the cards in order, each to a place in proportion to the room there, is a fair
    shuffle that reaches every deal by exactly one path.
    """
    if not state.undealt:
        is_next = state.deals_done == 0 or place == next_seat(state, state.dealer)
        return int(place < state.seats and is_next)
    if is_small(state) or place < state.seats:
        room = state.hand_size - count(state.hands[place])
        return room - (turns_dealers_card(state) and place == state.dealer)
    if place == state.seats:
        return stock_size(state) - count(state.stock)
    return int(state.turned == 0)


@contract.total_weight.register
def total_dealing_weight(state: TrickState) -> int:
    """It does not wait for the last card's seat, so the processor can draw several at once."""
    if state.undealt:
        return count(state.undealt)
    return 1 if state.deals_done else state.seats


@rule
def gather_cards(state: TrickState, dealer: int) -> None:
    for seat in range(len(state.hands)):
        state.hands[seat] = state.played[seat] = state.lacks[seat] = state.tricks_won[seat] = 0
    for card in range(len(state.order)):
        state.order[card] = 0
    for place in range(state.calls_made):
        state.calls[place] = state.callers[place] = 0
    state.cards_played = state.tricks_done = state.gone = state.calls_made = 0
    state.stock = state.turned = state.trumps = 0
    if not is_small(state):
        for seat in range(MAX_SEATS):
            state.won[seat] = state.passed[seat] = 0
        for place in range(len(state.passes)):
            state.passes[place] = 0
        state.pass_size = state.cards_passed = state.calls_before_kitty = 0
        state.taker, state.kitty = NOBODY, 0
        state.shows_kitty = state.calls_go_on = False
    state.dealer = dealer
    state.undealt = state.pack
    state.leader = next_seat(state, dealer)


@rule
def deal_card(state: TrickState, place: int) -> None:
    card = bit(lowest(state.undealt))
    state.undealt ^= card
    if is_small(state) or place < state.seats:
        state.hands[place] |= card
    elif place == state.seats:
        state.stock |= card
    else:
        state.turned = card


@rule
def give_lead(state: TrickState, seat: int) -> None:
    """End any calls, and have this seat lead to the next trick."""
    state.player = state.leader = seat
    state.is_calling = False


@rule
def following_suit(state: TrickState) -> int:
    """The mover's cards of the suit led; all of them if he has none, or leads."""
    hand = state.hands[state.player]
    return hand & state.suit_led if hand & state.suit_led else hand


@rule
def cards_that_beat(state: TrickState) -> int:
    """The cards that would head the current trick; none before the lead."""
    if is_small(state):  # whose best card is of the suit led
        return state.suit_led & ~(bit(state.best_card + 1) - 1)
    return cards_over(state, state.best_card) if state.suit_led else 0


@rule
def touching_cards(state: TrickState, legal: int, special: int) -> int:
    """The legal cards that lie next above another among those in play. Neither is `special`."""
    in_play = state.pack & ~state.gone | state.trick
    plain = rest = legal & state.pack & ~special
    touching = 0
    while rest:
        card = lowest(rest)
        rest ^= bit(card)
        below = in_play & cards_below(state, card)
        if below and has(plain, highest(below)):
            touching |= bit(card)
    return touching


@rule
def play_card(state: TrickState, card: int) -> None:
    seat = state.player
    if state.suit_led == 0:
        state.suit_led = suit_of(state, card)
        state.best_card, state.best_seat = card, seat
    else:
        state.lacks[seat] |= 0 if has(state.suit_led, card) else state.suit_led
        if has(cards_that_beat(state), card):
            state.best_card, state.best_seat = card, seat
    state.hands[seat] ^= bit(card)
    state.played[seat] |= bit(card)
    state.gone |= bit(card)
    state.trick |= bit(card)
    state.cards_played += 1
    state.order[card] = state.cards_played
    state.player = next_seat(state, seat)


@rule
def trick_is_complete(state: TrickState) -> bool:
    return state.player == state.leader


@rule
def take_trick(state: TrickState) -> int:
    """Give the complete trick and the lead to its winner, and return its cards."""
    cards = state.trick
    if not is_small(state):
        state.won[state.best_seat] |= cards
    state.tricks_won[state.best_seat] += 1
    state.tricks_done += 1
    give_lead(state, state.best_seat)
    state.trick = state.suit_led = state.best_card = state.best_seat = 0
    return cards


@rule
def end_deal(state: TrickState) -> None:
    """The cards stay on the table until the next dealer gathers them."""
    state.deals_done += 1
    state.player = FINISHED if state.deals_done == state.deals else CHANCE


@rule
def conceal_hands(state: TrickState, seat: int, open_seat: int) -> None:
    """Of the others' cards and the stock, a seat sees those that it put there."""
    for other in range(state.seats):
        if other != seat and other != open_seat:
            state.hands[other] &= passed_by(state, seat)
    state.stock &= passed_by(state, seat)

"""Dealing and playing tricks."""

from typing import Annotated

import numpy as np

from .. import contract
from ..compiling import Int8, Int64, bit, count, has, highest, lowest, rule
from ..contract import CHANCE, FINISHED, GameState, next_seat

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

MAX_HANDS = 5
NOBODY = -1
NO_CARD = -1

# The cards of each card's suit, by the number of ranks in a suit: a division is slower.
_SUIT_CARDS = np.array(
    [[((1 << n) - 1) << (card // n * n) if n else 0 for card in range(32)] for n in range(9)]
)


class TrickState(GameState):
    pack: Int64
    suit_length: Int8  # of card ids, whether or not every rank is in the pack
    hand_size: Int8
    deals: Int8
    dealer: Int8
    undealt: Int64
    hands: Annotated[list[int], np.int64, MAX_HANDS]
    # The rest is public.
    played: Annotated[list[int], np.int64, MAX_HANDS]
    lacks: Annotated[list[int], np.int64, MAX_HANDS]  # cards that a seat has shown it cannot hold
    tricks_won: Annotated[list[int], np.int8, MAX_HANDS]
    order: Annotated[list[int], np.int8, 32]  # each played card's place in the deal, from 1
    cards_played: Int8
    tricks_done: Int8
    gone: Int64  # all played cards, the current trick's too
    trick: Int64
    suit_led: Int64  # all cards of that suit; empty before the lead
    leader: Int8
    best_card: Int8
    best_seat: Int8


@rule
def suit_of(state: TrickState, card: int) -> int:
    """All cards of the pack in this card's suit."""
    return int(_SUIT_CARDS[state.suit_length, card]) & state.pack


@rule
def cards_above(state: TrickState, card: int) -> int:
    return suit_of(state, card) & ~(bit(card + 1) - 1)


@rule
def cards_below(state: TrickState, card: int) -> int:
    return suit_of(state, card) & (bit(card) - 1)


@contract.cards_in_hand.register
def cards_held(state: TrickState, seat: int) -> int:
    """How many cards a seat holds, from public knowledge."""
    return state.hand_size - count(state.played[seat])


@rule
def awaits_dealer(state: TrickState) -> bool:
    """Each deal opens with a chance event that names its dealer. Only the first is uncertain."""
    return state.player == CHANCE and state.undealt == 0


@contract.chance_outcomes.register
def possible_seats(state: TrickState) -> int:
    return state.seats


@contract.chance_weight.register
def dealing_weight(state: TrickState, seat: int) -> int:
    """The weight of `seat` as the next dealer, or as the seat that gets the next card.

    Handing out the cards in order, each to a seat in proportion to the room in its hand, is a fair
    shuffle that reaches every deal by exactly one path.
    """
    if state.undealt:
        return state.hand_size - count(state.hands[seat])
    return int(state.deals_done == 0 or seat == next_seat(state, state.dealer))


@rule
def total_dealing_weight(state: TrickState) -> int:
    """It does not wait for the last card's seat, so the processor can draw several at once."""
    if state.undealt:
        return count(state.undealt)
    return 1 if state.deals_done else state.seats


@rule
def gather_cards(state: TrickState, dealer: int) -> None:
    for seat in range(MAX_HANDS):
        state.hands[seat] = state.played[seat] = state.lacks[seat] = state.tricks_won[seat] = 0
    for card in range(len(state.order)):
        state.order[card] = 0
    state.cards_played = state.tricks_done = state.gone = 0
    state.dealer = dealer
    state.undealt = state.pack
    state.leader = next_seat(state, dealer)


@rule
def deal_card(state: TrickState, seat: int) -> None:
    card = bit(lowest(state.undealt))
    state.hands[seat] |= card
    state.undealt ^= card


@rule
def give_lead(state: TrickState, seat: int) -> None:
    state.player = state.leader = seat


@rule
def following_suit(state: TrickState) -> int:
    """The mover's cards of the suit led; all of them if he has none, or leads."""
    hand = state.hands[state.player]
    return hand & state.suit_led if hand & state.suit_led else hand


@rule
def cards_that_beat(state: TrickState) -> int:
    """The cards that would head the current trick; none before the lead."""
    return state.suit_led & ~(bit(state.best_card + 1) - 1)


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
    elif not has(state.suit_led, card):
        state.lacks[seat] |= state.suit_led
    elif card > state.best_card:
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
    for other in range(state.seats):
        if other != seat and other != open_seat:
            state.hands[other] = 0

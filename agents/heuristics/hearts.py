"""The Hearts heuristic: the points that a card may take now, against those it may take later.

It never tries for the moon, but it takes a few points to stop another seat that is close to it.
"""

from folkzoo.envs.compiling import bit, count, has, lowest, rule
from folkzoo.envs.contract import next_seat
from folkzoo.envs.hearts import HEARTS, JACK, PACK, PENALTY_CARDS, QUEEN, SEATS, State, points_in
from folkzoo.envs.tricks.exchange import receiver_from
from folkzoo.envs.tricks.play import cards_above, cards_below, suit_of

from .contract import heuristic_action
from .counting import chance_to_win, holds_none, strength, unseen

_SPADES = PACK.suit("S")
_LOW_SPADES = _SPADES & QUEEN - 1
_WORTH_OF_STOPPING = 6.0


@heuristic_action.register
def choose(view: State, legal: int) -> int:
    hand = view.hands[view.player] & ~view.passed[view.player]
    best, best_gain = lowest(legal), -1e9
    while legal:
        card = lowest(legal)
        legal ^= bit(card)
        gain = _points_later(view, hand, card)
        if not view.is_passing:
            gain -= _points_now(view, card)
        if gain > best_gain:
            best, best_gain = card, gain
    return best


@rule
def _points_now(view: State, card: int) -> float:
    chance = chance_to_win(view, card, True)
    if chance == 0:
        # A spade that is led may flush the queen out of another hand.
        return -0.5 if view.trick == 0 and has(_LOW_SPADES, card) and unseen(view) & QUEEN else 0.0
    suit, points = suit_of(view, card), float(points_in(view, view.trick | bit(card)))
    may_discard = view.tricks_done > 0 or not view.no_pts_on_first_trick
    seat = next_seat(view, view.player)
    while seat != view.leader:
        is_void, has_queen = holds_none(view, seat, suit), _holds_queen(view, seat)
        if suit == HEARTS:
            points += 1 - is_void
        if cards_below(view, card) & QUEEN:
            points += 13 * has_queen
        if may_discard:
            points += is_void * (0.7 + (0 if suit == _SPADES else 13 * has_queen))
        seat = next_seat(view, seat)
    if (view.trick | bit(card)) & PENALTY_CARDS and _moon_threatens(view):
        points -= _WORTH_OF_STOPPING
    return chance * points


@rule
def _points_later(view: State, hand: int, card: int) -> float:
    """What the card might take if it were kept. Lower cards of its suit guard it."""
    guards = count(hand & cards_below(view, card) & ~QUEEN)
    if bit(card) == QUEEN:
        return 3 + 12 / (1 + guards) if view.trick else 12 * 0.6**guards
    if bit(card) == JACK and view.jd_bonus:
        return -4.0
    queen_is_out = unseen(view) & QUEEN != 0
    if has(_SPADES, card) and (queen_is_out or hand & QUEEN):
        if has(_LOW_SPADES, card):
            return -1.0 / count(hand & _LOW_SPADES) + 0.02 * guards
        return 8 * 0.6**guards if queen_is_out else 0.5
    if not unseen(view) & suit_of(view, card):
        return 0.3
    prey = 3.0 if has(HEARTS, card) or queen_is_out else 2.0
    if _moon_threatens(view) and not unseen(view) & cards_above(view, card):
        prey = -1.0
    length = count(hand & suit_of(view, card))
    void = 0.0 if has(HEARTS, card) else (1.5 if hand & QUEEN else 0.6) / length
    return prey * strength(view, card) * 0.8**guards + 0.1 * guards + void


@rule
def _holds_queen(view: State, seat: int) -> float:
    if not unseen(view) & QUEEN:
        return 0.0
    if view.passed[view.player] & QUEEN:
        return 1.0 if seat == receiver_from(view, view.player) else 0.0
    return 1 - holds_none(view, seat, QUEEN)


@rule
def _moon_threatens(view: State) -> bool:
    """Whether another seat has all the penalty cards so far, and those are many."""
    taken = view.gone & ~view.trick & PENALTY_CARDS
    for seat in range(SEATS):
        if seat != view.player and view.won[seat] & PENALTY_CARDS == taken:
            return count(taken) >= (5 if taken & QUEEN else 8)
    return False

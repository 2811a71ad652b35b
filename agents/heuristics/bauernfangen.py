"""The Bauernfangen heuristic: the cents that a card may take now, against its use later."""

from folkzoo.envs.bauernfangen import FARMERS, State, is_catching, worth
from folkzoo.envs.compiling import bit, has, lowest, rule
from folkzoo.envs.contract import next_seat
from folkzoo.envs.tricks.play import cards_below, suit_of

from .contract import heuristic_action
from .counting import chance_to_win, holds_none, strength, suit_length, unseen, would_head


@heuristic_action.register
def choose(view: State, legal: int) -> int:
    sign = 1 if is_catching(view) else -1
    best, best_gain = lowest(legal), -1e9
    while legal:
        card = lowest(legal)
        legal ^= bit(card)
        gain = sign * (_cents_now(view, card) - _cents_later(view, card))
        if gain > best_gain:
            best, best_gain = card, gain
    return best


@rule
def _cents_now(view: State, card: int) -> float:
    if not would_head(view, card):
        return 0.0
    suit, loose = suit_of(view, card), unseen(view) & FARMERS
    farmer = loose & cards_below(view, card)
    # The lead is worth a little: it tends to bring more tricks.
    cents = worth(view.trick | bit(card)) + 0.08 * worth(FARMERS & ~view.gone)
    seat = next_seat(view, view.player)
    while seat != view.leader:
        holds_it = 1 - holds_none(view, seat, farmer) if farmer else 0.0
        if is_catching(view):
            # Others part with a farmer only when it is their last card of the suit.
            cents += worth(farmer) * holds_it * holds_none(view, seat, suit & ~farmer)
        else:
            discard = 0.25 * worth(loose & ~suit) * holds_none(view, seat, suit)
            cents += worth(farmer) * holds_it + discard
        seat = next_seat(view, seat)
    return cents * chance_to_win(view, card, not is_catching(view))


@rule
def _cents_later(view: State, card: int) -> float:
    """What the card might take if it were kept."""
    power = strength(view, card)
    if has(FARMERS, card):
        return worth(bit(card)) * (0.2 + 0.4 * power)
    prey = worth(unseen(view) & cards_below(view, card))
    shortness = 0.0 if is_catching(view) else 2 / suit_length(view, card)
    return power * (0.3 * prey + 0.1 * worth(FARMERS & ~view.gone)) + shortness

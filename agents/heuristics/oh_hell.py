"""The Oh Hell heuristic: it expects so many tricks of its cards, and steers that to its bid."""

from folkzoo.envs.compiling import bit, count, has, lowest, rule
from folkzoo.envs.contract import next_seat
from folkzoo.envs.oh_hell import State
from folkzoo.envs.tricks.play import cards_above, cards_below, cards_held, suit_of
from folkzoo.envs.tricks.rules import action_of_call, legal_calls

from .contract import heuristic_action
from .counting import holds_none, unseen, would_head

_BID_SHARE = 0.95  # of the expected tricks, since a trick is easier to lose than to win
_WINS_UNWILLINGLY = 0.25  # how often a seat that has its tricks takes one that it can beat


@heuristic_action.register
def choose(view: State, legal: int) -> int:
    expected, cards = 0.0, view.hands[view.player]
    while cards:
        expected += _chance_later(view, lowest(cards))
        cards &= cards - 1
    if view.is_calling:
        return action_of_call(view, _nearest(legal_calls(view), _BID_SHARE * expected))
    needed = view.bids[view.player] - view.tricks_won[view.player]
    if needed < 0 and not view.off_bid_penalty:
        needed = view.hand_size  # the bonus is lost, and each trick still counts
    best, least = lowest(legal), 1e9
    while legal:
        card = lowest(legal)
        legal ^= bit(card)
        chance, short = _chance_now(view, card), needed - expected + _chance_later(view, card)
        miss = chance * _cost(short - 1, needed - 1) + (1 - chance) * _cost(short, needed)
        if miss < least:
            best, least = card, miss
    return best


@rule
def _nearest(bids: int, tricks: float) -> int:
    best = lowest(bids)
    while bids:
        if abs(lowest(bids) - tricks) < abs(best - tricks):
            best = lowest(bids)
        bids &= bids - 1
    return best


@rule
def _cost(short: float, needed: int) -> float:
    """Of expecting so many tricks fewer than are needed. One trick too many cannot be undone."""
    return short * short + (4.0 if needed < 0 else 0.0)


@rule
def _chance_now(view: State, card: int) -> float:
    """That the card takes the current trick."""
    if not would_head(view, card):
        return 0.0
    led = view.suit_led or suit_of(view, card)
    chance, seat = 1.0, next_seat(view, view.player)
    while seat != view.leader:
        is_void = holds_none(view, seat, led)
        can_beat = 1 - holds_none(view, seat, cards_above(view, card))
        if not has(led, card):
            can_beat *= is_void
        elif not has(view.trumps, card):
            can_beat += is_void * (1 - holds_none(view, seat, view.trumps))
        has_its_tricks = view.tricks_won[seat] == view.bids[seat]
        chance *= 1 - min(can_beat, 1.0) * (_WINS_UNWILLINGLY if has_its_tricks else 1.0)
        seat = next_seat(view, seat)
    return chance


@rule
def _chance_later(view: State, card: int) -> float:
    """That the card takes some trick. Each lower card of its suit can wait out a higher one."""
    hand, others, held = view.hands[view.player], view.seats - 1, cards_held(view, view.player)
    in_hands = min(others * held / max(count(unseen(view)), 1), 1.0)  # and not in the stock
    higher = count(unseen(view) & cards_above(view, card)) * in_hands
    guards, rounds = count(hand & cards_below(view, card)), count(hand & cards_above(view, card))
    each_holds = count(unseen(view) & suit_of(view, card)) * in_hands / others
    if has(view.trumps, card):
        ruffs = 0.3 * (held > 1) + 0.5 * min(max(rounds + 1 - each_holds, 0.0), 1.0)
        return float(ruffs + (1 - ruffs) * (0.75 if guards else 0.5) ** higher)
    trumps_out = min(count(unseen(view) & view.trumps) * in_hands / others, 1.0)
    follows = each_holds / (each_holds + 0.15 * (1 + rounds + 0.5 * higher) ** 2)
    unruffed = (1 - (1 - follows) * trumps_out) ** others
    return float(unruffed * (0.6 if guards else 0.35) ** higher)

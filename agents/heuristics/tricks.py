"""A plain heuristic for any trick game: win a trick cheaply, or lose it with a high card."""

from folkzoo.envs.compiling import copy_of, count, has, lowest, rule
from folkzoo.envs.contract import conceal, next_seat, team_of
from folkzoo.envs.tricks import (
    TrickState,
    cards_above,
    cards_that_beat,
    legal_calls,
    wants_trick,
)
from folkzoo.envs.tricks.play import MAX_CARDS, cards_below, stock_size
from folkzoo.envs.tricks.rules import action_of_call, take_call

from .contract import heuristic_action
from .counting import unseen


@heuristic_action.register
def plain_trick_action(view: TrickState, legal: int) -> int:
    """The kit's own heuristic. A game's better one can leave some decisions to it.

    It makes the first legal call, or if that names trumps, the call that names its best ones. It
    gives away the cards that suit its aim least.
    """
    if view.is_calling:
        return action_of_call(view, _call(view))
    if view.is_passing:
        return _weakest(view, legal) if wants_trick(view) else _strongest(view, legal)
    if view.trick == 0:
        sure = _unbeaten(view, legal) if wants_trick(view) else 0
        return _weakest(view, sure or legal)
    winners, is_last = legal & cards_that_beat(view), next_seat(view, view.player) == view.leader
    if not wants_trick(view):
        if legal & ~winners or is_last:
            return _strongest(view, legal & ~winners or legal)
        return _weakest(view, legal)
    if not winners or team_of(view, view.best_seat) == team_of(view, view.player):
        return _weakest(view, legal)
    if is_last or winners & ~view.suit_led:
        return _weakest(view, winners)
    return _weakest(view, _unbeaten(view, winners) or winners)


@rule
def _call(view: TrickState) -> int:
    calls = legal_calls(view)
    best, most = lowest(calls), _trump_holding(view, lowest(calls))
    while most >= 0 and calls:
        holding = _trump_holding(view, lowest(calls))
        if holding > most:
            best, most = lowest(calls), holding
        calls &= calls - 1
    return best


@rule
def _trump_holding(view: TrickState, call: int) -> int:
    """By the number of its trumps after this call, and then their ranks. -1 if it names none."""
    after = copy_of(view)
    conceal(after, view.player)
    # A call may turn up the stock, so it gets stand-ins that tell nothing of the true cards.
    others = unseen(view) & ~after.stock
    while others and count(after.stock) < stock_size(after):
        after.stock |= others & -others
        others &= others - 1
    take_call(after, call)
    if not after.trumps or after.trumps == view.trumps:
        return -1
    own, holding = view.hands[view.player] & after.trumps, 0
    while own:
        holding += _strength(after, lowest(own))
        own &= own - 1
    return holding


@rule
def _unbeaten(view: TrickState, cards: int) -> int:
    """Those of the cards that are the highest still in play in their suits."""
    rest, found = cards, 0
    while rest:
        if not unseen(view) & cards_above(view, lowest(rest)):
            found |= rest & -rest
        rest &= rest - 1
    return found


@rule
def _strength(view: TrickState, card: int) -> int:
    return count(cards_below(view, card)) + MAX_CARDS * has(view.trumps, card)


@rule
def _extreme(view: TrickState, cards: int, sign: int) -> int:
    best = lowest(cards)
    while cards:
        if sign * _strength(view, lowest(cards)) > sign * _strength(view, best):
            best = lowest(cards)
        cards &= cards - 1
    return best


@rule
def _weakest(view: TrickState, cards: int) -> int:
    return _extreme(view, cards, -1)


@rule
def _strongest(view: TrickState, cards: int) -> int:
    return _extreme(view, cards, 1)

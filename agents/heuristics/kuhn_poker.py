"""The Kuhn poker heuristic: bet the king, call with the queen, and never bluff."""

from folkzoo.envs.kuhn_poker.game import BET, PASS, State

from .contract import heuristic_action

_QUEEN = 1


@heuristic_action.register
def choose(view: State, legal: int) -> int:
    card = view.cards[view.player]
    return BET if card > _QUEEN or (card == _QUEEN and view.bets != 0) else PASS

"""Whether a seat is shown anything that `conceal` erases."""

import numpy as np

from ..compiling import Rows, members
from ..drivers.view import concealed, observations, take_rows
from ..game import AnyGame
from . import faults
from .compiled_play import Positions, legal_actions_in
from .faults import ContractError, blaming, require, shown


def check_observations(game: AnyGame, pending: Positions, seat: int) -> bool:
    """Returns whether anything is hidden from the seat in any of these positions."""
    states, seats = pending.states, np.full(len(pending.states), seat)
    views = concealed(states, seat)
    for field in ("player", "seats", "deals_done"):
        cause = f"it changes {field}, which every seat knows"
        require(views[field] == states[field], states, "leak", "conceal", cause)
    whole, hidden = observations(game, states, seats), observations(game, views, seats)
    faults.check_observations(game, states, whole)
    for name, differs in game.layout.split(whole != hidden).items():
        cause = f"what it writes into {name} for player_{seat} depends on what conceal erases"
        require(~differs.any(axis=1), states, "leak", "observe", cause)
    moving = np.flatnonzero(states["player"] == seat)
    is_same = legal_actions_in(take_rows(views, moving)) == pending.legal[moving]
    cause = "the mover's actions depend on what conceal erases from its view"
    require(is_same, take_rows(states, moving), "leak", "legal_actions", cause)
    return views.tobytes() != states.tobytes()


def check_texts(game: AnyGame, state: Rows, world: Rows, seat: int) -> None:
    """The methods that are given a whole state must say the same of any world that fits it."""
    with blaming("describe"):
        game.describe(state[0], None)
        game.describe(concealed(state, seat)[0], seat)
    legal, in_world = (int(legal_actions_in(each)[0]) for each in (state, world))
    for action in members(legal & in_world):
        with blaming("announce"):
            words = {game.announce(each[0], action, seat) for each in (state, world)}
        if len(words) > 1:
            cause = f"what player_{seat} is told depends on hidden cards: {sorted(words)}"
            raise ContractError("leak", "announce", cause + shown(state[0]))
    for action in members(~legal & (1 << game.num_actions) - 1) if state[0].player == seat else []:
        with blaming("why_illegal"):
            reasons = {game.why_illegal(each[0], action) for each in (state, world)}
        if len(reasons) > 1:
            cause = f"the reason depends on hidden cards: {reasons}"
            raise ContractError("leak", "why_illegal", cause + shown(state[0]))

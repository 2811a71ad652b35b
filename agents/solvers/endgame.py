"""The endgame responder: it plays as another agent does, and then a best response to that agent."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel, members
from folkzoo.envs.contract import cards_in_hand
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Settings, Whole
from folkzoo.errors import InputError

from ..base import Agent
from ..referee import ask_actions
from .agent_policy import AgentPolicy, states_its_policy
from .best_response import best_response
from .information_states import Ints
from .posterior import has_exact_beliefs, posterior

TIE = 1e-9
"""Values that are closer than this differ by rounding alone."""


class EndgameSettings(Settings):
    against: str = "champion"
    """The spec of the agent that it copies and then exploits, which must state probabilities."""
    cards: Annotated[Whole, Field(ge=1)] = 3
    """It responds once it holds this many cards. Each one more takes tens of times as long."""


class EndgameAgent(Agent):
    """Plays as another agent does, and in the last tricks an exact best response to that agent.

    If the other seats did something that this agent never would, it goes on copying the agent.
    """

    settings_class = EndgameSettings

    def __init__(self, game: AnyGame, against: Agent, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if against.sees_all:
            raise InputError(f"{against.spec_text} sees all cards, so endgame cannot copy it")
        if reason := why_no_endgame(against):
            raise InputError(f"there is no endgame responder, because {reason}")
        self.against, self.transferred_from = against, against.transferred_from

    def act(self, view: View) -> NDArray[np.int64]:
        values, actions = self.values(view), ask_actions(self.against, view[:]).copy()
        for row in np.flatnonzero(~np.isnan(values).all(axis=1)):
            if np.nanmax(values[row]) > values[row, actions[row]] + TIE:
                actions[row] = np.nanargmax(values[row])
        return actions

    def values(self, view: View) -> NDArray[np.float64]:
        self.require_own_game(view)
        values, policy = np.full(view.action_mask.shape, np.nan), AgentPolicy(self.against)
        for row in np.flatnonzero(movers_cards(view.states) <= self.settings.cards):
            seat, legal = int(view.player[row]), members(view.legal[row])
            if len(legal) == 1:
                continue
            worlds, chances = posterior(policy, view.states[row : row + 1], seat)
            if len(worlds):
                so_far = view.states["score"][row, seat] / self.game.score_per_unit
                response = best_response(policy, worlds, chances, [seat])
                values[row, legal] = response.first_actions - so_far
        return values


def why_no_endgame(agent: Agent) -> str | None:
    """What keeps the endgame responder from this agent and its game, if anything does."""
    if not has_exact_beliefs(agent.game):
        return f"{agent.game.name} does not register both list_worlds and retrace"
    if not states_its_policy(agent):
        return f"{agent.spec_text} does not state its probabilities"
    return None


def movers_cards(states: Rows) -> Ints:
    """How many cards the seat to move holds in each state."""
    cards = np.empty(len(states), np.int64)
    _write_cards(np.ascontiguousarray(states), cards)
    return cards


@kernel
def _write_cards(states: Rows, cards: Ints) -> None:
    for row in range(len(states)):
        cards[row] = cards_in_hand(states[row], states[row].player)

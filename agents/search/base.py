"""What the searches over sampled worlds share: their policy, and decisions made before the deal."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View, make_matches
from folkzoo.envs.compiling import Rows, copy_of, has, kernel, scratch
from folkzoo.envs.contract import MAX_ACTIONS, MAX_SEATS, apply_action, legal_actions
from folkzoo.envs.drivers.view import blind_rows
from folkzoo.envs.streams import child_key, make_streams

from ..base import Agent, best_actions
from ..networks.inference import OUTPUTS, score_actions
from .rollout_policy import SearchPolicy, has_action_values, roll_out, write_prior

_DEALS_FOR_EACH_WORLD = 100
_MAX_DEALS = 20_000
_CLEAR = 3.0  # standard errors

Table = NDArray[np.float64]
"""[rows, actions]"""


class WorldSearch(Agent):
    """A decision before the deal, such as the knock, is the same each time, and mostly luck.

    So it is worked out once, from many deals, and follows the prior unless another move is clearly
    better. A network of action values has seen more deals still, and is taken at its word.
    """

    def set_policy(self, policy: SearchPolicy, worlds: int) -> None:
        self.policy, self._blind_deals = policy, min(_DEALS_FOR_EACH_WORLD * worlds, _MAX_DEALS)

    def act(self, view: View) -> NDArray[np.int64]:
        return best_actions(self._judge(view, is_best_enough=True)[1], view)

    def values(self, view: View) -> Table:
        return np.asarray(self._judge(view, is_best_enough=False)[0])

    @abstractmethod
    def search(self, view: View, *, is_best_enough: bool) -> tuple[Table, Table]:
        """Each move's mean reward, and a score of which the highest is played."""

    def _judge(self, view: View, *, is_best_enough: bool) -> NDArray[np.float64]:
        self.require_own_game(view)
        found, blind = np.empty((2, *view.action_mask.shape)), blind_rows(view)
        found[:, ~blind] = self.search(view[np.flatnonzero(~blind)], is_best_enough=is_best_enough)
        if blind.any():
            found[:, blind] = self._blind_results[:, None]
        return found

    @cached_property
    def _blind_results(self) -> Table:
        """Deals are independent and seats are alike, so a game's first decision stands for all."""
        states, found = (
            make_matches(self.game, 1, 0).states,
            np.full((2, self.game.num_actions), np.nan),
        )
        _play_many_deals(self.policy, states, make_streams([0]), self._blind_deals, found)
        return np.asarray(found / self.game.score_per_unit)


@kernel
def _play_many_deals(
    policy: SearchPolicy, states: Rows, streams: Rows, deals: int, found: Table
) -> None:
    state, legal, prior = states[0], legal_actions(states[0]), scratch(MAX_ACTIONS, np.float64)
    if has_action_values(policy):
        values = scratch(OUTPUTS, np.float32)
        score_actions(policy.network, state, legal, values)
        for action in range(found.shape[1]):
            if has(legal, action):
                found[0, action] = found[1, action] = values[action] * policy.network.score_per_unit
        return
    write_prior(policy, state, legal, prior)
    usual = 0
    for action in range(found.shape[1]):
        usual = action if prior[action] > prior[usual] else usual
    totals, squares = scratch(MAX_ACTIONS, np.float64), scratch(MAX_ACTIONS, np.float64)
    gains, scores = scratch(MAX_ACTIONS, np.float64), scratch(MAX_SEATS, np.float64)
    for deal in range(deals):
        for action in range(found.shape[1]):
            if has(legal, action):
                after, luck = copy_of(state), copy_of(streams[0])
                luck.key = child_key(luck.key, deal)
                apply_action(after, action)
                roll_out(policy, after, state.deals_done, luck, scores)
                gains[action] = scores[state.player]
        for action in range(found.shape[1]):
            totals[action] += gains[action]
            squares[action] += (gains[action] - gains[usual]) ** 2
    for action in range(found.shape[1]):
        if has(legal, action):
            found[0, action] = totals[action] / deals
            found[1, action] = (totals[action] - _CLEAR * np.sqrt(squares[action])) / deals

"""The base class of `pimc` and `ismcts`, which search over determinizations of the hidden cards.

A determinization, here called a *world*, is a whole state that fits what the mover knows.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View, make_matches
from folkzoo.envs.compiling import Rows, copy_of, has, kernel, rule, scratch
from folkzoo.envs.contract import MAX_ACTIONS, MAX_SEATS, apply_action, legal_actions
from folkzoo.envs.streams import child_key, make_streams
from folkzoo.envs.view import blind_rows
from folkzoo.loader import Loader

from ..base import Agent, Analysis, best_actions
from ..networks.inference import OUTPUTS, best_of, score_actions
from .beliefs import importance_weights, weigh_all
from .network import SearchNetwork
from .playouts import (
    SearchPolicy,
    SearchPolicySettings,
    has_action_values,
    make_search_policy,
    play_out,
    write_prior,
)

_DEALS_FOR_EACH_WORLD = 100
_MAX_DEALS = 20_000
_CLEAR = 3.0  # standard errors by which a move before the deal must beat the prior's favourite

MoveTable = NDArray[np.float64]
"""[rows, actions, the four columns below], in units of score. NaN where a move was not tried."""
VALUE, SCORE, VISITS, ERROR = range(4)
"""A move's estimated value, its selection score, its visit count, and the value's error."""


class DeterminizingSearch(Agent):
    """A search over determinizations (worlds) of the mover's view. A subclass defines `search`.

    A decision before the cards are dealt, such as Grasobern's knock, is the same in every deal, and
    its result is mostly luck. So it is evaluated once, over many deals, and the prior's favourite
    is played unless another move is clearly better. If the prior is an action-value network, its
    values decide instead, since it was trained on still more deals.
    """

    def set_policy(self, settings: SearchPolicySettings, loader: Loader, worlds: int) -> None:
        """Set the search policy. `worlds` scales the budget for a decision before the deal."""
        needs_values = settings.horizon is not None
        self.network = SearchNetwork(settings, self.game, loader, needs_values=needs_values)
        self.transferred_from = self.network.transferred_from
        self.policy, self._worlds = make_search_policy(settings, self.game, self.network), worlds
        self._blind_tables: dict[tuple[bool, int], MoveTable] = {}

    def over_rows(self, search: Callable[[SearchPolicy, slice], object], rows: int) -> None:
        """Have `search` cover so many rows, with a policy whose network it can ask."""
        self.network.run(
            lambda asked, part: search(self.policy._replace(network=asked), part), rows
        )

    def act(self, view: View) -> NDArray[np.int64]:
        return best_actions(self._table_for(view, best_only=True)[..., SCORE], view)

    def values(self, view: View) -> NDArray[np.float64]:
        return self.analyse(view).values

    def analyse(self, view: View) -> Analysis:
        table, unit = self._table_for(view, best_only=False), self.game.score_per_unit
        visits = np.nan_to_num(table[..., VISITS]).astype(np.int64)
        return Analysis(table[..., VALUE] / unit, visits, table[..., ERROR] / unit)

    @abstractmethod
    def search(self, view: View, *, best_only: bool) -> MoveTable:
        """Search each row of `view`, and return the table of its moves.

        With `best_only`, it may skip work that cannot change which move scores highest.
        """

    def world_weights(self, worlds: Rows) -> NDArray[np.float64]:
        """How likely it believes each of these worlds of one decision to be. They sum to 1."""
        likelihoods = np.ones((2, len(worlds)))
        if self.policy.has_beliefs:
            self.over_rows(
                lambda policy, part: weigh_all(policy, worlds[part], *likelihoods[:, part]),
                len(worlds),
            )
        return importance_weights(*likelihoods)

    def empty_table(self, rows: int) -> MoveTable:
        return np.full((rows, self.game.num_actions, 4), np.nan)

    def _table_for(self, view: View, *, best_only: bool) -> MoveTable:
        self.require_own_game(view)
        table, blind = self.empty_table(len(view)), blind_rows(view.states)
        table[~blind] = self.search(view[np.flatnonzero(~blind)], best_only=best_only)
        if blind.any():
            table[blind] = self._before_the_deal(best_only)
        return table

    def _before_the_deal(self, best_only: bool) -> MoveTable:
        """The cached table for a decision made before the cards are dealt.

        Deals are independent and seats are symmetric, so a game's first decision stands for all.
        """
        if (key := (best_only, self.network.version)) not in self._blind_tables:
            states, table = make_matches(self.game, 1, 0).states, self.empty_table(1)
            deals = min(_DEALS_FOR_EACH_WORLD * self._worlds, _MAX_DEALS)
            if has_action_values(self.policy):  # then the deals only measure the network's error
                deals = 1 if best_only else min(self._worlds, deals)
            rest = states, make_streams([0]), deals, table[0]
            self.over_rows(lambda policy, _: _play_many_deals(policy, *rest), 1)
            self._blind_tables[key] = table
        return self._blind_tables[key]


@rule
def write_estimate(
    table: MoveTable, value: float, tries: float, total: float, squares: float
) -> None:
    """Fill one move's columns. If `value` is not the mean result, their gap adds to its error."""
    mean = total / tries
    variance = max(squares / tries - mean * mean, 0.0) / (tries - 1) if tries > 1 else np.nan
    table[VALUE], table[VISITS] = value, tries
    table[ERROR] = np.sqrt(variance + (value - mean) ** 2)


@kernel
def _play_many_deals(
    policy: SearchPolicy, states: Rows, streams: Rows, deals: int, table: MoveTable
) -> None:
    state, legal, prior = states[0], legal_actions(states[0]), scratch(MAX_ACTIONS, np.float64)
    write_prior(policy, state, legal, prior)
    favourite = best_of(legal, prior)
    totals, squares = scratch(MAX_ACTIONS, np.float64), scratch(MAX_ACTIONS, np.float64)
    gains, scores = scratch(MAX_ACTIONS, np.float64), scratch(MAX_SEATS, np.float64)
    lead_squares, values = scratch(MAX_ACTIONS, np.float64), scratch(OUTPUTS, np.float32)
    for deal in range(deals):
        for action in range(len(table)):
            if has(legal, action):
                after, luck = copy_of(state), copy_of(streams[0])
                luck.key = child_key(luck.key, deal)
                apply_action(after, action)
                play_out(policy, after, state.deals_done, luck, scores)
                gains[action] = scores[state.player]
        for action in range(len(table)):
            totals[action] += gains[action]
            squares[action] += gains[action] ** 2
            lead_squares[action] += (gains[action] - gains[favourite]) ** 2
    if has_action_values(policy):
        score_actions(policy.network, state, legal, values)
    for action in range(len(table)):
        if has(legal, action):
            value = totals[action] / deals
            table[action, SCORE] = value - _CLEAR * np.sqrt(lead_squares[action]) / deals
            if has_action_values(policy):
                value = table[action, SCORE] = values[action] * policy.network.score_per_unit
            write_estimate(table[action], value, float(deals), totals[action], squares[action])

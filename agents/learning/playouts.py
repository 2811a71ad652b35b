"""Playing out every legal move of some decisions, each in its true deal."""

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import Matches, View
from folkzoo.envs.compiling import Rows, kernel
from folkzoo.envs.contract import redundant_actions
from folkzoo.envs.drivers.view import action_masks, take_rows

from ..base import best_actions
from ..networks.agent import NetworkAgent


def play_out(
    agent: NetworkAgent,
    view: View,
    states: Rows,
    tried: NDArray[np.bool_],
    gae_lambda: float,
    horizon: int,
) -> NDArray[np.float32]:
    """[rows, actions, seats from the mover]: each tried move's λ-return, with greedy play after it.

    Moves that are sure to be worth the same get it too, and the rest NaN. The λ-return mixes the
    deal's result with the mover's own values at its later decisions. Other seats' values would not
    do, since they do not know the mover's hand. The moves of a row share the luck of its key.
    """
    game, (_, kinds) = view.game, _kinds(view)
    roots, first_moves = np.nonzero(tried)
    matches = Matches(game, view.keys[roots], view.keys[roots], start=take_rows(states, roots))
    by_kind = np.full((kinds.max() + 1, game.players), np.nan, np.float32)
    by_kind[kinds[tried]] = _play_on(agent, matches, first_moves, gae_lambda, horizon)
    return np.asarray(by_kind[kinds])


def distinct_moves(view: View, best: NDArray[np.int64]) -> NDArray[np.bool_]:
    """[rows, actions]: one legal move of each kind, other than the best move's kind."""
    is_first, kinds = _kinds(view)
    return np.asarray(is_first & (kinds != kinds[np.arange(len(view)), best, None]))


def _kinds(view: View) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """The first move of each kind, and a number that only equivalent moves share; 0 if illegal."""
    is_first = action_masks(_distinct(view), view.game.num_actions)
    return is_first, np.asarray(np.cumsum(is_first).reshape(is_first.shape) * view.action_mask)


def _distinct(view: View) -> NDArray[np.int64]:
    distinct = np.empty_like(view.legal)
    _distinct_actions(view.states, view.legal, distinct)
    return distinct


def _play_on(
    agent: NetworkAgent,
    matches: Matches,
    actions: NDArray[np.int64],
    gae_lambda: float,
    horizon: int,
) -> NDArray[np.float64]:
    game, rows = matches.game, np.arange(len(actions))
    movers, deals, before = (
        matches.players.copy(),
        matches.states["deals_done"].copy(),
        matches.scores,
    )
    seats = (movers[:, None] + np.arange(game.players)) % game.players
    returns, weights = np.zeros(before.shape), np.ones(len(rows))
    decisions = np.zeros(len(rows), np.int64)
    # The network knows the value of the contracts that it plays, and not of any other.
    trusts_values = ~np.isin(actions, game.bid_actions)

    def paid(rows: NDArray[np.intp]) -> NDArray[np.float64]:
        gains = (matches.deal_scores(rows) - before[rows]) / game.score_per_unit
        return np.take_along_axis(gains, seats[rows], axis=1)

    while len(rows):
        matches.step(rows, actions)
        rows = rows[
            (matches.players[rows] >= 0) & (matches.states["deals_done"][rows] == deals[rows])
        ]
        view = matches.view(rows)
        actions, is_choice = view.action_mask.argmax(axis=1), np.bitwise_count(_distinct(view)) > 1
        choices, view = rows[is_choice], view[np.flatnonzero(is_choice)]
        scores, values = agent.outputs(view)
        actions[is_choice] = best_actions(scores, view)

        is_own = (matches.players[choices] == movers[choices]) & trusts_values[choices]
        own = choices[is_own]
        decisions[own] += 1
        shares = weights[own] * np.where(decisions[own] < horizon, 1 - gae_lambda, 1)
        returns[own] += shares[:, None] * (paid(own) + values[is_own])
        weights[own] -= shares
        rows, actions = rows[weights[rows] > 0], actions[weights[rows] > 0]
    return returns + weights[:, None] * paid(np.arange(len(weights)))


@kernel
def _distinct_actions(views: Rows, legal: NDArray[np.int64], out: NDArray[np.int64]) -> None:
    for row in range(len(views)):
        out[row] = legal[row] & ~redundant_actions(views[row], legal[row])

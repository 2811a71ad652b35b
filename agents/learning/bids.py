"""Rehearsing contracts: a bonus on each bid, so that a learner keeps making it.

A learner that plays a contract badly stops bidding it, and then never learns to play or defend it.
Random bids do not help, since nearly all are hopeless. A bonus picks the hands that suit it best.
It is adapted in each update, so that the bid is made in about `train.bid_share` of the games.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms

from ..base import Agent, best_actions
from ..networks.agent import NetworkAgent
from .experience import Experience

_NOISE = 0.1  # on a bid, as a share of the stake
_MOST_OF_ITS_CHANCES = 0.15  # a bid that is seldom legal must leave room for the other moves
_GAIN = 2.0  # a policy's bonus, for each factor of e by which it makes a bid too seldom
_MOST_SHORTFALL = 10.0  # in factors of e


class BidBonuses:
    """A bonus for each action, which is 0 for all but the bids.

    A network of values has them added, in stakes, to its values as it plays: see `explorer`. A
    policy has them added to its advantages as it learns, so that it stays on-policy: see `loss`.
    """

    def __init__(self, game: AnyGame) -> None:
        self.game, self.bonuses = game, np.zeros(game.num_actions)

    def adapt(self, agent: NetworkAgent, experience: Experience, times: float) -> None:
        """Set the bonuses with which the agent would have made each bid so many times."""
        is_open = experience.view.action_mask[:, list(self.game.bid_actions)].any(axis=1)
        view, self.bonuses = experience.view[np.flatnonzero(is_open)], 0 * self.bonuses
        if not len(view):
            return
        if (values := agent.values(view)) is None:
            self.bonuses = policy_bonuses(self.game, agent.policy(view), view.action_mask, times)
        else:
            scores = np.where(view.action_mask, values, -np.inf).astype(np.float32)
            scores /= self.game.stakes(view.states)[:, None]
            self.bonuses = value_bonuses(self.game, scores, times)

    def explorer(self, agent: NetworkAgent, epsilon: float) -> Agent:
        """For a network of values: greedy with the bonuses where it can bid, and else ε-greedy."""
        return Explorer(agent, self.bonuses, epsilon)

    def loss(self, log_policy: Tensor) -> Tensor:
        """For a policy: minus the bonus that it expects. Add this to its loss."""
        return -(log_policy.exp() @ log_policy.new_tensor(self.bonuses)).mean()

    def state_dict(self) -> dict[str, Any]:
        return {"bonuses": self.bonuses}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.bonuses = state["bonuses"]


class Explorer(Agent):
    """Greedy, with a bonus and noise on each bid. Where no bid is legal it is ε-greedy."""

    def __init__(self, agent: NetworkAgent, bonuses: NDArray[np.float64], epsilon: float) -> None:
        super().__init__(agent.game)
        self.agent, self.bonuses, self.epsilon = agent, bonuses, epsilon

    def act(self, view: View) -> NDArray[np.int64]:
        scores, bids = self.agent.values(view), list(self.game.bid_actions)
        assert scores is not None
        rows = np.flatnonzero(view.action_mask[:, bids].any(axis=1))
        draws = _draws(view.keys[rows], bids)
        extras = self.bonuses[bids] + _NOISE * np.log(draws / (1 - draws) + 1e-30)
        scores[rows[:, None], np.array(bids, np.intp)] += (
            extras * self.game.stakes(view[rows].states)[:, None]
        )
        explorers = np.setdiff1d(np.flatnonzero(uniforms(view.keys) < self.epsilon), rows)
        scores[explorers] = _draws(view.keys[explorers], range(scores.shape[1]))
        return best_actions(scores, view)


def value_bonuses(game: AnyGame, scores: NDArray[np.floating], times: float) -> NDArray[np.float64]:
    """[actions]: what would have had each bid made so many times. Illegal moves score -inf."""
    bonuses = np.zeros(game.num_actions)
    for bid in game.bid_actions:
        if len(own := scores[scores[:, bid] > -np.inf]):
            gaps = np.delete(own, bid, axis=1).max(axis=1) - own[:, bid]
            bonuses[bid] = np.quantile(gaps, min(times / len(own), _MOST_OF_ITS_CHANCES))
    return bonuses.clip(0)


def policy_bonuses(
    game: AnyGame, policy: NDArray[np.float64], masks: NDArray[np.bool_], times: float
) -> NDArray[np.float64]:
    """[actions]: in proportion to the logarithm of how much too seldom each bid is made."""
    bonuses = np.zeros(game.num_actions)
    for bid in game.bid_actions:
        if wanted := min(times, _MOST_OF_ITS_CHANCES * masks[:, bid].sum()):
            shortfall = -np.log(policy[:, bid].sum() / wanted + 1e-30)
            bonuses[bid] = _GAIN * np.clip(shortfall, 0, _MOST_SHORTFALL)
    return bonuses


def _draws(keys: NDArray[np.int64], actions: Sequence[int]) -> NDArray[np.float64]:
    keys = spawn_keys(keys[:, None], np.array(actions, np.int64))
    return uniforms(keys.ravel()).reshape(keys.shape)

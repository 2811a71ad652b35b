"""Rehearsing contracts: a bonus on each bid, so that a learner keeps making it.

A learner that plays a contract badly stops bidding it, and then never learns to play or defend it.
Random bids do not help, since nearly all are hopeless. A bonus picks the hands that suit it best.
It is adapted in each update, so that the bid is made in about `train.bid_share` of the games.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms

from ..base import Agent, Extras, best_actions
from ..networks.agent import OWN_SCORES, NetworkAgent
from .experience import Experience, reported_outputs

_NOISE = 0.1  # on a bid, as a share of the stake
_MOST_OF_ITS_CHANCES = 0.15  # a bid that is seldom legal must leave room for the other moves
_GAIN = 1.0  # a policy's advantage in stakes, for each factor of e by which a bid is too rare
_MOST_SHORTFALL = 3.0  # in factors of e
_BIDS_REMEMBERED = 50  # a bid's cost is a running mean over about so many


class BidBonuses:
    """A bonus for each action, in stakes. It is 0 for all but the bids.

    A network of values has it added to the bid's value as it plays: see `explorer`. A policy is
    paid it as a reward, so that its games stay on-policy: see `adapt`.
    """

    def __init__(self, game: AnyGame) -> None:
        self.game, self.bonuses = game, np.zeros(game.num_actions)
        self._costs = np.zeros(game.num_actions)

    def adapt(self, agent: NetworkAgent, experience: Experience, times: float) -> Experience:
        """Aim at each bid being made so many times. Returns the experience to learn from."""
        is_open = experience.view.action_mask[:, list(self.game.bid_actions)].any(axis=1)
        if not len(rows := np.flatnonzero(is_open)):
            return experience
        view = experience.view[rows]
        stakes = self.game.stakes(view.states)
        if (worths := agent.values(view)) is not None:
            scores = np.where(view.action_mask, worths, -np.inf).astype(np.float32)
            self.bonuses = value_bonuses(self.game, scores / stakes[:, None], times)
            return experience

        def paid() -> Experience:
            amounts = np.zeros(len(experience))
            amounts[rows] = self.bonuses[experience.actions[rows]] * stakes
            # If the others did not pay it, all would gain by raising the stakes.
            return experience.with_transfers(amounts)

        logits, values = reported_outputs(experience, rows) or agent.outputs(view)
        advantages = (paid().returns()[rows, 0] - values[:, 0]) / stakes
        policy = softmax(np.where(view.action_mask, logits.astype(float), -np.inf), axis=1)
        self.pay_for(experience.actions[rows], advantages, policy, times)
        return paid()

    def pay_for(
        self,
        actions: NDArray[np.int64],
        advantages: NDArray[np.floating],
        policy: NDArray[np.float64],
        times: float,
    ) -> None:
        """Cover what each bid costs a policy on average, and more or less as it is too rare or not.

        The `advantages` are in stakes, and include the present bonuses.
        """
        self.bonuses = self.bonuses.copy()
        for bid in self.game.bid_actions:
            costs = self.bonuses[bid] - advantages[actions == bid]
            self._costs[bid] += (costs - self._costs[bid]).sum() / max(len(costs), _BIDS_REMEMBERED)
            wanted = min(times, _MOST_OF_ITS_CHANCES * np.count_nonzero(policy[:, bid]))
            shortfall = np.log((wanted + 1e-30) / (policy[:, bid].sum() + 1e-30))
            self.bonuses[bid] = max(self._costs[bid] + _GAIN * min(shortfall, _MOST_SHORTFALL), 0)

    def explorer(self, agent: NetworkAgent, epsilon: float) -> Agent:
        """For a network of values: greedy with the bonuses where it can bid, and else ε-greedy."""
        return Explorer(agent, self.bonuses, epsilon)

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint keeps."""
        return {"bonuses": self.bonuses, "_costs": self._costs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        vars(self).update(state)


class Explorer(Agent):
    """Greedy, with a bonus and noise on each bid. Where no bid is legal it is ε-greedy."""

    def __init__(self, agent: NetworkAgent, bonuses: NDArray[np.float64], epsilon: float) -> None:
        super().__init__(agent.game)
        self.agent, self.bonuses, self.epsilon = agent, bonuses, epsilon

    def act(self, view: View) -> NDArray[np.int64]:
        return self.act_with_extras(view)[0]

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        """The extras are the action values without the bonuses. An illegal move's is NaN."""
        scores, bids = self.agent.values(view), list(self.game.bid_actions)
        assert scores is not None
        extras = {OWN_SCORES: scores.astype(np.float32)}
        rows = np.flatnonzero(view.action_mask[:, bids].any(axis=1))
        draws = _draws(view.keys[rows], bids)
        bonuses = self.bonuses[bids] + _NOISE * np.log(draws / (1 - draws) + 1e-30)
        scores[rows[:, None], np.array(bids, np.intp)] += (
            bonuses * self.game.stakes(view[rows].states)[:, None]
        )
        explorers = np.setdiff1d(np.flatnonzero(uniforms(view.keys) < self.epsilon), rows)
        scores[explorers] = _draws(view.keys[explorers], range(scores.shape[1]))
        return best_actions(scores, view), extras


def value_bonuses(game: AnyGame, scores: NDArray[np.floating], times: float) -> NDArray[np.float64]:
    """[actions]: what would have had each bid made so many times. Illegal moves score -inf."""
    bonuses = np.zeros(game.num_actions)
    for bid in game.bid_actions:
        if len(own := scores[scores[:, bid] > -np.inf]):
            gaps = np.delete(own, bid, axis=1).max(axis=1) - own[:, bid]
            bonuses[bid] = np.quantile(gaps, min(times / len(own), _MOST_OF_ITS_CHANCES))
    return bonuses.clip(0)


def _draws(keys: NDArray[np.int64], actions: Sequence[int]) -> NDArray[np.float64]:
    keys = spawn_keys(keys[:, None], np.array(actions, np.int64))
    return uniforms(keys.ravel()).reshape(keys.shape)

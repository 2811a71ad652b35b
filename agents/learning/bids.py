"""Rehearsing contracts: a bonus on each bid, so that a learner keeps making it.

A learner that plays a contract badly stops bidding it, and then never learns to play or defend it.
Random bids do not help, since nearly all are hopeless. A bonus picks the hands that suit it best.
It is adapted in each update, so that the bid is made in about `train.bid_share` of the games.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.devices.arrays import (
    as_type,
    device_of,
    library_of,
    moved,
    numbered,
    rows_where,
    zeros,
)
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
        if not len(rows := _rows_with_bids(experience.view)):
            return experience
        view, xp, device = experience.view[rows], library_of(rows), device_of(rows)
        stakes, actions = self.game.stakes(view.states), experience.actions[rows]
        if (worths := agent.values(view)) is not None:
            scores = as_type(xp.where(view.action_mask, worths, -np.inf), np.float32)
            self.bonuses = value_bonuses(self.game, scores / stakes[:, None], times)
            return experience

        def paid() -> Experience:
            amounts = zeros(len(experience), np.float64, device)
            amounts[rows] = moved(self.bonuses, device)[actions] * stakes
            # If the others did not pay it, all would gain by raising the stakes.
            return experience.with_transfers(amounts)

        logits, values = reported_outputs(experience, rows) or agent.outputs(view)
        advantages = (paid().returns()[rows, 0] - values[:, 0]) / stakes
        logits = xp.where(view.action_mask, as_type(logits, np.float64), -np.inf)
        odds = xp.exp(logits - xp.amax(logits, 1)[:, None])
        self.pay_for(actions, advantages, odds / odds.sum(1)[:, None], times)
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
            costs = float(self.bonuses[bid]) - as_type(advantages[actions == bid], np.float64)
            surplus = float((costs - float(self._costs[bid])).sum())
            self._costs[bid] += surplus / max(len(costs), _BIDS_REMEMBERED)
            wanted = min(times, _MOST_OF_ITS_CHANCES * int((policy[:, bid] > 0).sum()))
            shortfall = np.log((wanted + 1e-30) / (float(policy[:, bid].sum()) + 1e-30))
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
        scores, xp, device = self.agent.values(view), library_of(view.legal), device_of(view.legal)
        assert scores is not None
        extras = {OWN_SCORES: as_type(scores, np.float32)}
        rows, bids = _rows_with_bids(view), moved(np.array(self.game.bid_actions, np.int64), device)
        draws = _draws(view.keys[rows], bids)
        bonuses = moved(self.bonuses, device)[bids] + _NOISE * xp.log(draws / (1 - draws) + 1e-30)
        scores[rows[:, None], bids] += bonuses * self.game.stakes(view[rows].states)[:, None]
        is_random = uniforms(view.keys) < self.epsilon
        is_random[rows] = False
        explorers = rows_where(is_random)
        scores[explorers] = _draws(view.keys[explorers], numbered(scores.shape[1], device))
        return best_actions(scores, view), extras


def value_bonuses(game: AnyGame, scores: NDArray[np.floating], times: float) -> NDArray[np.float64]:
    """[actions]: what would have had each bid made so many times. Illegal moves score -inf."""
    bonuses, xp = np.zeros(game.num_actions), library_of(scores)
    for bid in game.bid_actions:
        if len(own := scores[scores[:, bid] > -np.inf]):
            others = own[:, numbered(game.num_actions, device_of(own)) != bid]
            gaps = xp.amax(others, 1) - own[:, bid]
            bonuses[bid] = float(xp.quantile(gaps, min(times / len(own), _MOST_OF_ITS_CHANCES)))
    return bonuses.clip(0)


def _rows_with_bids(view: View) -> NDArray[np.intp]:
    return rows_where(view.legal & sum(1 << bid for bid in view.game.bid_actions))


def _draws(keys: NDArray[np.int64], actions: NDArray[np.int64]) -> NDArray[np.float64]:
    """[keys, actions]"""
    return uniforms(spawn_keys(keys[:, None], actions))
